package testcluster

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"tare/internal/testenv"
)

// Options say how a private cluster differs from cluster a.
type Options struct {
	Nodes      int  // workers; zero means two
	WireGuard  bool // pod traffic between workers goes through user-space WireGuard
	ToolsImage bool // load the tools image, as cluster a has it
}

// Start starts a cluster that is removed at the end of the test, for tests that
// need another kind or would harm a shared one. It takes 10 to 40 seconds.
func Start(t testing.TB, options Options) Cluster {
	t.Helper()
	first := First(t).Own(t) // shows that this machine can run such clusters, and that the user wants it to
	port := freePort(t)
	name := fmt.Sprint("t", port)
	c := Cluster{Context: name, state: filepath.Join(filepath.Dir(first.state), name)}
	c.Kubeconfig = filepath.Join(c.state, "kubeconfig")

	when := func(wanted bool, value string) string {
		if wanted {
			return value
		}
		return ""
	}
	up := c.script(t, "up.sh")
	up.Env = append(up.Env,
		fmt.Sprint("API_PORT=", port), fmt.Sprint("NODES=", cmp.Or(options.Nodes, 2)), "PROXY_MODE=iptables",
		"ENCRYPT="+when(options.WireGuard, "wireguard-go"), "CNI=bridge", "RUNTIME=crun",
		"TOOLS_IMAGE="+when(options.ToolsImage, filepath.Join(first.state, "images", "tools.tar")))
	t.Cleanup(func() { output(t, c.script(t, "down.sh")) })
	output(t, up)
	return c
}

// Own returns c if test/cluster started it and the test runs as root, and else
// ends the test. Such a cluster has the workers node1 and node2, each with the
// uplink eth0, and the storage classes "local" and "fscrypt".
func (c Cluster) Own(t testing.TB) Cluster {
	t.Helper()
	if c.state == "" {
		testenv.Lack(t, "own-cluster", "context "+c.Context+" is not from make cluster-up")
	}
	testenv.Root(t)
	return c
}

// NodeCommand returns a command that runs in all the namespaces of a worker, not yet started.
func (c Cluster) NodeCommand(t testing.TB, node string, argv ...string) *exec.Cmd {
	t.Helper()
	return c.Own(t).script(t, "enter.sh", append([]string{node}, argv...)...)
}

// OnNode runs a NodeCommand and returns its output, trimmed. An error ends the test.
func (c Cluster) OnNode(t testing.TB, node string, argv ...string) string {
	t.Helper()
	return output(t, c.NodeCommand(t, node, argv...))
}

// Shape limits what node1 and node2 send to a rate in tc's notation, such as
// "200mbit", until the test ends. It waits while another test shapes the
// cluster, so call it once a test for each cluster, and for a before b.
func (c Cluster) Shape(t testing.TB, rate string) {
	t.Helper()
	lock, err := os.Create(filepath.Join(c.Own(t).state, "shape.lock"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { lock.Close() })
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	for _, node := range []string{"node1", "node2"} {
		c.OnNode(t, node, "tc", "qdisc", "replace", "dev", "eth0", "root", "tbf", "rate", rate, "burst", "128k",
			"latency", "10ms")
		t.Cleanup(func() { c.OnNode(t, node, "tc", "qdisc", "delete", "dev", "eth0", "root") })
	}
}

// StopAPI kills the API server, and returns once it no longer listens. Pods go
// on running. Use it on a cluster from Start.
func (c Cluster) StopAPI(t testing.TB) {
	t.Helper()
	output(t, c.Own(t).script(t, "api.sh", "stop"))
}

// StartAPI starts the API server again, and returns once it is ready.
func (c Cluster) StartAPI(t testing.TB) {
	t.Helper()
	output(t, c.Own(t).script(t, "api.sh", "start"))
}

func (c Cluster) script(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(filepath.Join(testenv.ModuleRoot(t), "test", "cluster", name),
		append([]string{c.Context}, args...)...)
	cmd.Env = append(os.Environ(), "STATE_ROOT="+filepath.Dir(c.state))
	return cmd
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
