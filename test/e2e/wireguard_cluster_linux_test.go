package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// busyCNI looks like a network plugin's DaemonSet, and uses a twentieth of a core on each node.
const busyCNI = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kindnet, namespace: kube-system}
spec:
  selector: {matchLabels: {app: kindnet}}
  template:
    metadata: {labels: {app: kindnet}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: kindnet-cni
          image: busybox:1.35
          command: [sh, -c, "while :; do :; done"]
          resources: {limits: {cpu: 50m}}
`

// Serial up to its call of t.Parallel, because the first part reads the whole machine's use of CPU.
// This file sorts last, so that its cluster does not idle beside all the other serial tests.
func TestEncryptedCluster(t *testing.T) {
	plain := testcluster.First(t)
	encrypted := testcluster.Start(t, testcluster.Options{WireGuard: true})
	kubeconfig := testcluster.Merge(t, plain, encrypted)
	run := func(t *testing.T, args ...string) report {
		return measure(t, append([]string{"--yes", "--kubeconfig", kubeconfig, "--agent", testenv.Agent(t),
			"--path", "pod", "--check", "mtu"}, args...)...)
	}
	subject := "encrypted=kubernetes,context=" + encrypted.Context

	t.Run("costs more than a plain one", func(t *testing.T) {
		testenv.WholeMachine(t)
		r := run(t, "--subject", "plain=kubernetes,context="+plain.Context, "--subject", subject,
			"--check", "encryption", "--allow", "privileged", "--workload", "tcp-stream,duration=200ms,warmup=50ms",
			"--rounds", "12", inDefaultNamespace)
		r.answers("plain", "encryption", "no")
		r.answers("encrypted", "encryption", "yes", "the host path is readable")
		r.answers("plain", "mtu", "yes", "path 1500, pod 1500, node 1500")
		r.answers("encrypted", "mtu", "yes", "path 1420, pod 1420, node 1500")
		if change := r.result("encrypted/pod", "tcp-stream", "throughput").Change; change.Verdict != summary.Worse {
			t.Errorf("throughput is %s: %s", change.Verdict, r.c)
		}
		costsMoreCPU(t, r)
	})

	t.Parallel()
	encrypted.Apply(t, busyCNI)
	awaitKubeletStatistics(t, encrypted, "kindnet-")

	// A trial must outlast two of the kubelet's readings. Its load is light, so that other tests can use the time.
	t.Run("shows what its CNI uses", func(t *testing.T) {
		r := run(t, "--subject", subject+",ip-family=ipv6", "--check", "encryption", "--allow", "privileged",
			"--workload", "udp-stream,offered=1Mbit,duration=40s", "--rounds", "1")
		r.answers("encrypted", "mtu", "yes", "path 1420, pod 1420, node 1500")
		r.answers("encrypted", "encryption", "yes")
		var found []string
		for _, row := range r.Resources {
			if row.CNICores == nil {
				continue
			}
			t.Logf("%q on %s: %.3f cores, %v", row.Workload, row.Node, *row.CNICores, row.CNIMemory)
			found = append(found, row.Workload+"@"+row.Node)
			if *row.CNICores < 0.005 || *row.CNICores > 0.065 || row.CNIMemory == 0 {
				t.Error("want up to a twentieth of a core, and some memory")
			}
		}
		// Only on a very slow machine has this CNI had the time to settle.
		if slices.Contains(found, "@node1") == r.explainsCNI("", "start-up") {
			t.Errorf("want the idle row withheld as the CNI's start-up, or else given: %s", r.c)
		}
		for _, want := range []string{"udp-stream@node1 udp-stream@node2", "whole run@node1 whole run@node2"} {
			if !strings.Contains(strings.Join(found, " "), want) {
				t.Errorf("the CNI's usage is known for %q, which lacks %q", found, want)
			}
		}
	})

	t.Run("tells a tenant what it can", func(t *testing.T) {
		namespace := encrypted.Namespace(t, "pod-security.kubernetes.io/enforce=restricted")
		r := run(t, "--subject", "tenant=kubernetes,context="+addTenant(t, encrypted, kubeconfig, namespace),
			"--namespace", namespace,
			"--check", "encryption", "--allow", "privileged", "--workload", "tcp-rr", "--rounds", "1")
		r.answers("tenant", "mtu", "unknown", "no black hole", "path 1420, pod 1420, node unknown")
		r.answers("tenant", "encryption", "unknown", "refuses")
		if !r.explainsCNI("", "nodes/proxy") || !r.explainsCNI("tcp-rr", "nodes/proxy") {
			t.Errorf("got the reasons %+v", r.MissingResources)
		}
		for _, row := range r.Resources {
			if row.CNICores != nil || row.CNIMemory != 0 {
				t.Errorf("got %+v", row)
			}
		}
	})

	t.Run("is read on the narrow second card by which its pods leave", func(t *testing.T) {
		encrypted.Kubectl(t, "-n", "kube-system", "delete", "daemonset", "kindnet", "--wait=false")
		addSideLink(t, encrypted, 1300)
		r := run(t, "--subject", subject, "--check", "encryption", "--allow", "privileged", "--workload", "tcp-rr",
			"--rounds", "1")
		r.answers("encrypted", "encryption", "no", "readable", "eth0+side0")
		r.answers("encrypted", "mtu", "no", "ICMP", "path 1300, pod 1420, node 1500")
	})
}

// awaitKubeletStatistics waits until the kubelet of each worker has a rate of CPU use for a pod with this prefix.
func awaitKubeletStatistics(t *testing.T, c testcluster.Cluster, prefix string) {
	t.Helper()
	type pod struct {
		PodRef struct{ Name string }
		CPU    struct{ UsageNanoCores int64 }
	}
	for _, node := range []string{"node1", "node2"} {
		await(t, func() bool {
			time.Sleep(2 * time.Second) // The kubelet reads them only every ten seconds or so.
			text := c.Kubectl(t, "get", "--raw", "/api/v1/nodes/"+node+"/proxy/stats/summary?only_cpu_and_memory=true")
			return slices.ContainsFunc(decodeJSON[struct{ Pods []pod }](t, text).Pods, func(p pod) bool {
				return strings.HasPrefix(p.PodRef.Name, prefix) && p.CPU.UsageNanoCores > 0
			})
		}, "the kubelet's statistics on "+node)
	}
}

// costsMoreCPU compares cpu-system, which is what a load adds to the idle
// nodes. On a busy host a load adds nothing, so the nodes are taken to idle at zero.
func costsMoreCPU(t *testing.T, r report) {
	t.Helper()
	cost := map[string]float64{}
	for _, x := range r.withIdleBusy("0").Results {
		if x.Metric == "cpu-system" {
			cost[x.Subject] = x.Value
		}
	}
	if len(cost) != 2 || cost["encrypted"] <= cost["plain"] {
		t.Errorf("the nodes' seconds for each byte are %v: %s", cost, r.c)
	}
}

// addTenant adds a context that has the rights of the files in deploy, and returns its name.
func addTenant(t *testing.T, c testcluster.Cluster, kubeconfig, namespace string) string {
	t.Helper()
	deploy := filepath.Join(testenv.ModuleRoot(t), "deploy")
	c.Kubectl(t, "apply", "--validate=false", "-n", namespace, "-f", deploy+"/role.yaml", "-f", deploy+"/cluster.yaml")
	c.Kubectl(t, "create", "clusterrolebinding", "tare", "--clusterrole", "tare", "--serviceaccount", namespace+":tare")
	c.Kubeconfig = kubeconfig
	c.Kubectl(t, "config", "set-credentials", "tenant",
		"--token", c.Kubectl(t, "create", "token", "tare", "-n", namespace))
	cluster := c.Kubectl(t, "config", "view", "--minify", "-o", "jsonpath={.clusters[0].name}")
	c.Kubectl(t, "config", "set-context", "tenant", "--cluster", cluster, "--user", "tenant")
	return "tenant"
}

// addSideLink moves the pods' IPv4 traffic of a private cluster to a second link, in the clear.
// As on EKS, a rule on the source address chooses it.
func addSideLink(t *testing.T, c testcluster.Cluster, mtu int) {
	t.Helper()
	netns := "tare-" + c.Context + "-node"
	add := exec.Command(testenv.Program(t, "ip"), "-n", netns+"1", "link", "add", "side0", "type", "veth", "peer",
		"side0", "netns", netns+"2")
	if out, err := add.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for here := 1; here <= 2; here++ {
		c.OnNode(t, fmt.Sprint("node", here), "sh", "-ec", fmt.Sprintf(
			"ip address add 192.0.2.%d/24 dev side0; ip link set side0 up mtu %d; "+
				"ip route add 10.244.%[3]d.0/24 via 192.0.2.%[3]d table 2; "+
				"ip rule add from 10.244.%[1]d.0/24 lookup 2", here, mtu, 3-here))
	}
}
