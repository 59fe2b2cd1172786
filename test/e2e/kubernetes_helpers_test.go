package e2e

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

// quickRR is a load that leaves the machine to the tests beside it.
const quickRR = "tcp-rr,duration=100ms,warmup=20ms"

// inDefaultNamespace spares a serial test the five seconds for which Kubernetes keeps a deleted namespace.
const inDefaultNamespace = "--namespace=default"

// kubeRun prepares `tare run` on a cluster's one subject, "k", which has these options after its context.
func kubeRun(t *testing.T, c testcluster.Cluster, options string, args ...string) *command {
	t.Helper()
	subject := strings.TrimSuffix("k=kubernetes,context="+c.Context+","+options, ",")
	return prepare(t, append([]string{"run", "--yes", "--format", "json", "--kubeconfig", c.Kubeconfig,
		"--agent", testenv.Agent(t), "--subject", subject}, args...)...)
}

// endlessRun starts a run that goes on until it is stopped, and returns once it measures.
func endlessRun(t *testing.T, c testcluster.Cluster, args ...string) *command {
	t.Helper()
	return kubeRun(t, c, "", append([]string{"--workload", quickRR, "--rounds", "2000"}, args...)...).start().
		awaitTrials(2)
}

// objectsOfRun lists all that carries a run's label.
func objectsOfRun(t *testing.T, c testcluster.Cluster, id string) string {
	t.Helper()
	if id == "" {
		t.Fatal("the run has no id")
	}
	return c.Kubectl(t, "get", "-A", "-o", "name", "-l", "tare/run="+id,
		"namespaces,pods,services,pvc,leases,priorityclasses")
}

// leavesNothing fails the test if an ended run still has objects on a cluster.
func (c *command) leavesNothing(clusters ...testcluster.Cluster) *command {
	c.t.Helper()
	for _, cluster := range clusters {
		if left := objectsOfRun(c.t, cluster, c.saved().ID); left != "" {
			c.t.Errorf("left on %s:\n%s", cluster.Context, left)
		}
	}
	return c
}

// awaitRecovery waits until the run has said something, and two trials have then succeeded on each path.
func (c *command) awaitRecovery(said string, paths ...vocab.Path) {
	c.t.Helper()
	good, seen, heard := map[vocab.Path]int{}, 0, false
	await(c.t, func() bool {
		trials, stderr := c.saved().Trials, c.stderr.String()
		if strings.Contains("\n"+stderr, "\ntare: ") {
			c.t.Fatalf("the run did not recover: %s", c)
		}
		for _, trial := range trials[seen:] {
			if trial.Error == "" && heard {
				good[trial.Path]++
			}
		}
		seen, heard = len(trials), strings.Contains(stderr, said)
		return !slices.ContainsFunc(paths, func(p vocab.Path) bool { return good[p] < 2 })
	}, "trials after "+said)
}

// ctrlC interrupts a running command, and waits for it.
func (c *command) ctrlC() *command {
	c.t.Helper()
	if err := c.Process.Signal(os.Interrupt); err != nil {
		c.t.Fatal(err)
	}
	return c.wait()
}

// kubeconfigCopy returns the same cluster through a kubeconfig of its own, changed by `kubectl config` commands.
func kubeconfigCopy(t *testing.T, c testcluster.Cluster, edits ...[]string) testcluster.Cluster {
	t.Helper()
	c.Kubeconfig = testcluster.Merge(t, c)
	for _, edit := range edits {
		c.Kubectl(t, append([]string{"config"}, edit...)...)
	}
	return c
}

// throughServer returns the same cluster and credentials at another address.
func throughServer(t *testing.T, c testcluster.Cluster, address string) testcluster.Cluster {
	t.Helper()
	name := c.Kubectl(t, "config", "view", "--minify", "-o", "jsonpath={.clusters[0].name}")
	return kubeconfigCopy(t, c, []string{"set-cluster", name, "--server=https://" + address,
		"--tls-server-name=kubernetes.default.svc"})
}

// withLeastRights applies deploy/role.yaml in a namespace, and returns the cluster as its
// service account sees it. The token comes from a credential plugin.
func withLeastRights(t *testing.T, c testcluster.Cluster, namespace string) testcluster.Cluster {
	t.Helper()
	c.Kubectl(t, "apply", "--validate=false", "-n", namespace,
		"-f", filepath.Join(testenv.ModuleRoot(t), "deploy", "role.yaml"))
	const version = "client.authentication.k8s.io/v1beta1"
	credential := writeFile(t, "credential.json",
		`{"apiVersion": "`+version+`", "kind": "ExecCredential", "status": {"token": "`+
			c.Kubectl(t, "create", "token", "tare", "-n", namespace)+`"}}`)
	return kubeconfigCopy(t, c,
		[]string{"set-credentials", "least", "--exec-api-version=" + version, "--exec-command=cat",
			"--exec-arg=" + credential},
		[]string{"set-context", c.Context, "--user=least"})
}

// A relay forwards connections to an API server, and can cut them.
type relay struct {
	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// throughRelay returns the cluster as seen through a new relay.
func throughRelay(t *testing.T, c testcluster.Cluster) (testcluster.Cluster, *relay) {
	t.Helper()
	server, err := url.Parse(c.Kubectl(t, "config", "view", "--minify", "-o", "jsonpath={.clusters[0].cluster.server}"))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	forwarder := &relay{}
	t.Cleanup(func() { listener.Close(); forwarder.setCut(true) })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			forwarder.forward(near, server.Host)
		}
	}()
	return throughServer(t, c, listener.Addr().String()), forwarder
}

func (r *relay) forward(near net.Conn, server string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", server)
	if err != nil {
		near.Close()
		return
	}
	r.conns = append(r.conns, near, far)
	go func() { _, _ = io.Copy(near, far); near.Close() }()
	go func() { _, _ = io.Copy(far, near); far.Close() }()
}

// setCut ends all connections. While the relay is cut, it takes no new ones.
func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.cut, r.conns = cut, nil
}
