// Package cluster checks that the test clusters are what the end-to-end tests take them for.
package cluster

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"tare/internal/testenv/testcluster"
)

// A namespace is one that a test has made in a cluster.
type namespace struct {
	testcluster.Cluster
	t    *testing.T
	name string
}

func newNamespace(t *testing.T, c testcluster.Cluster) namespace {
	return namespace{c, t, c.Own(t).Namespace(t, "pod-security.kubernetes.io/enforce=restricted")}
}

func (s namespace) kubectl(args ...string) string {
	s.t.Helper()
	return s.Kubectl(s.t, append([]string{"-n", s.name}, args...)...)
}

// pod starts a restricted pod that serves its /etc over HTTP on port 8080, and has volume at /v.
func (s namespace) pod(name, node, image, volume string) {
	s.t.Helper()
	s.Apply(s.t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  nodeSelector: {kubernetes.io/hostname: %[2]s}
  terminationGracePeriodSeconds: 1
  securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: v, %[4]s}]
  containers:
    - name: main
      image: %[3]s
      command: [httpd, -f, -p, "8080", -h, /etc]
      volumeMounts: [{name: v, mountPath: /v}]
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
`, name, node, image, volume), "-n", s.name)
	s.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "pod/"+name)
}

// pair starts a client and a server on different nodes, and returns the addresses of the server and of its Service.
func (s namespace) pair() []string {
	s.t.Helper()
	s.pod("server", "node2", "busybox:1.35", "emptyDir: {}")
	s.Apply(s.t, `{apiVersion: v1, kind: Service, metadata: {name: server},
  spec: {selector: {app: server}, ipFamilyPolicy: RequireDualStack, ports: [{port: 8080}]}}`, "-n", s.name)
	s.pod("client", "node1", "busybox:1.35", "emptyDir: {}")
	addresses := strings.Fields(s.kubectl("get", "pod/server", "service/server",
		"-o", "jsonpath={..podIPs[*].ip} {..clusterIPs[*]}"))
	if len(addresses) != 4 {
		s.t.Fatalf("want an IPv4 and an IPv6 address for the pod and the service, got %q", addresses)
	}
	return addresses
}

func (s namespace) reaches(host string) bool {
	url := "http://" + net.JoinHostPort(host, "8080") + "/hostname"
	out, _ := s.Command(s.t, "-n", s.name, "exec", "client", "--", "timeout", "5", "wget", "-qO-", url).Output()
	return string(out) == "server\n"
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func TestNetworkAndPolicy(t *testing.T) {
	t.Parallel()
	s := newNamespace(t, testcluster.Second(t))
	addresses := s.pair()
	for _, host := range append(addresses, "server") {
		eventually(t, host+" answers", func() bool { return s.reaches(host) })
	}
	s.Apply(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny},
  spec: {podSelector: {}}}`, "-n", s.name)
	for _, host := range addresses {
		eventually(t, host+" is denied", func() bool { return !s.reaches(host) })
	}
}

func TestVolumesAreEncryptedByClassAndWiped(t *testing.T) {
	t.Parallel()
	for class, encrypted := range map[string]bool{"local": false, "fscrypt": true} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			s := newNamespace(t, testcluster.First(t))
			s.Apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: v}, spec: {
  storageClassName: `+class+`, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, "-n", s.name)
			s.pod("writer", "node1", "busybox:1.35", "persistentVolumeClaim: {claimName: v}")
			s.kubectl("exec", "writer", "--", "sh", "-c", "echo marker >/v/file && sync /v/file")
			volume := s.kubectl("get", "pvc/v", "-o", "jsonpath={.spec.volumeName}")
			path := s.kubectl("get", "pv", volume, "-o", "jsonpath={.spec.local.path}")

			onDevice := s.OnNode(t, "node1", "sh", "-c", `block=$(filefrag -e "$1" | awk '$1 == "0:" {print $4 + 0}') &&
				dd if="$(findmnt -no SOURCE -T "$1")" iflag=direct bs=4096 skip="$block" count=1`, "sh", path+"/file")
			if strings.HasPrefix(onDevice, "marker") == encrypted {
				t.Errorf("the file's block starts with %.8q", onDevice)
			}

			s.kubectl("delete", "pod/writer", "pvc/v")
			eventually(t, volume+" is offered again", func() bool {
				return s.kubectl("get", "pv", volume, "-o", "jsonpath={.spec.claimRef.namespace}") != s.name
			})
			s.OnNode(t, "node1", "test", "!", "-e", path+"/file")
		})
	}
}

func TestToolsImageRunsRestricted(t *testing.T) {
	t.Parallel()
	s := newNamespace(t, testcluster.First(t))
	s.pod("tools", "node1", s.ToolsImage(t), "emptyDir: {}")
	for command, want := range map[string]string{
		"iperf3 --version":          "iperf 3",
		"sockperf --version":        "sockperf, version",
		"fio --enghelp":             "libaio",
		"redis-server --version":    "Redis server",
		"redis-benchmark --version": "redis-benchmark 7",
		"nginx -v":                  "nginx/",
		"curl --version":            " ftp ",
		"vsftpd -v 0>&1":            "vsftpd: version",
		"ssh -V":                    "OpenSSH",
		"/usr/sbin/sshd -V":         "OpenSSH",
		"haproxy -v":                "HAProxy version",
		"dnsmasq --version":         "Dnsmasq version",
		"id -un":                    "nonroot",
	} {
		if got := s.kubectl("exec", "tools", "--", "sh", "-c", command+" 2>&1; true"); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, want %q in it", command, got, want)
		}
	}
}
