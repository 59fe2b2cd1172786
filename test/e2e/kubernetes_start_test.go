package e2e

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

// These tests stage what keeps a first run from starting on real clusters.

const nodeSelectorAnnotation = "scheduler.alpha.kubernetes.io/node-selector"

func kubeDoctor(t *testing.T, c testcluster.Cluster, options string, args ...string) *command {
	t.Helper()
	subject := strings.TrimSuffix("k=kubernetes,context="+c.Context+","+options, ",")
	return tare(t, append([]string{"doctor", "--kubeconfig", c.Kubeconfig, "--agent", testenv.Agent(t),
		"--subject", subject}, args...)...)
}

func TestKubernetesFollowsWhatAdmissionImposes(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t)
	namespace := c.Namespace(t)
	c.Kubectl(t, "annotate", "namespace", namespace, nodeSelectorAnnotation+"=kubernetes.io/hostname=node2")
	c.Apply(t, `{apiVersion: v1, kind: LimitRange, metadata: {name: least},
  spec: {limits: [{type: Container, min: {cpu: 110m}}]}}`, "-n", namespace)

	kubeDoctor(t, c, "", "--namespace", namespace).exits(0).
		prints("no      placement", "lacks the label kubernetes.io/hostname=node2, which admission adds",
			"yes     admission of pods")
	run := kubeRun(t, c, "", "--namespace", namespace, "--workload", "syscall,duration=100ms", "--rounds", "1").
		start().wait().exits(0, "pods client on node node2")
	if node := run.saved().Environments[0].Nodes[0]; node.Name != "node2" {
		t.Errorf("it ran on %s", node.Name)
	}
}

func TestDoctorSaysNoWhereARunWouldNotStart(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t)
	namespace := c.Namespace(t)
	kubeDoctor(t, c, "", "--namespace", namespace, "--image", "localhost/absent:1", "--start").exits(1).
		prints("no      start of the pods", "cannot pull the image localhost/absent:1")

	c.Apply(t, `{apiVersion: v1, kind: LimitRange, metadata: {name: least},
  spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 5Gi}}]}}`, "-n", namespace)
	kubeDoctor(t, c, "storage-class=local", "--namespace", namespace).exits(1).
		prints("no      admission of the claim", "request is 4Gi", "volume-size=")

	// Each pod fits in it, and two do not.
	c.Apply(t, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}, spec: {hard: {requests.cpu: 150m}}}`,
		"-n", namespace)
	kubeDoctor(t, c, "", "--namespace", namespace).exits(1).prints("no      admission of pods", "the 2 pods take 200m")
}

// undoLater runs kubectl when the test ends, as the cluster then goes on to another.
func undoLater(t *testing.T, c testcluster.Cluster, args ...string) {
	t.Cleanup(func() { c.Kubectl(t, args...) })
}

// testALockedDownPool has two nodes that only a RuntimeClass may use. One lets nothing run from the
// kubelet's folder, and the other takes from it no UDP and only some ports of TCP.
func testALockedDownPool(t *testing.T, c testcluster.Cluster) {
	c.Kubectl(t, "label", "node", "node3", "node4", "pool=sandbox")
	c.Kubectl(t, "taint", "node", "node3", "node4", "sandbox:NoSchedule")
	undoLater(t, c, "taint", "node", "node3", "node4", "sandbox-")
	c.Apply(t, `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: runc,
  scheduling: {nodeSelector: {pool: sandbox}, tolerations: [{key: sandbox, operator: Exists}]}}`)
	c.Apply(t, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ztunnel, namespace: kube-system},
  spec: {selector: {matchLabels: {app: ztunnel}}, template: {metadata: {labels: {app: ztunnel}},
    spec: {nodeSelector: {pool: none}, containers: [{name: proxy, image: none}]}}}}`)
	undoLater(t, c, "-n", "kube-system", "delete", "daemonset", "ztunnel")
	c.OnNode(t, "node3", "mount", "-o", "remount,bind,noexec", "/var/lib")
	t.Cleanup(func() { c.OnNode(t, "node3", "mount", "-o", "remount,bind,exec", "/var/lib") })
	client := c.Kubectl(t, "get", "node", "node3", "-o", "jsonpath={.status.addresses[0].address}")
	c.OnNode(t, "node4", "nft", `add table ip wall; add chain ip wall in { type filter hook input priority 0; };
		add rule ip wall in tcp dport 9100-9107 accept; add rule ip wall in ip saddr `+client+` drop`)
	t.Cleanup(func() { c.OnNode(t, "node4", "nft", "delete table ip wall") })

	const ambient = "istio.io/dataplane-mode=ambient"
	kubeDoctor(t, c, "runtime-class=sandbox").exits(0).
		prints("yes     admission of the host network", "no      in Istio's ambient mesh", "namespace-labels="+ambient)

	run := kubeRun(t, c, "runtime-class=sandbox,ports=9100-9107,namespace-labels="+ambient, "--path", "pod",
		"--workload", quickRR, "--workload", "udp-rr,duration=100ms,warmup=20ms", "--rounds", "2000").
		start().awaitTrials(6)
	namespace := c.Kubectl(t, "get", "namespace", "-l", ambient, "-o", "jsonpath={.items[0].metadata.name}")
	server := c.Kubectl(t, "-n", namespace, "get", "pod", "-l", "tare/role=server", "-o",
		"jsonpath={.items[0].status.podIP}")
	covered := c.Kubectl(t, "-n", namespace, "get", "endpointslices", "-l", "service.kubernetes.io/headless", "-o",
		"jsonpath={.items[*].endpoints[*].addresses[0]} {.items[0].ports[*].name}")
	if words := strings.Fields(covered); !slices.Contains(words, server) || !slices.Contains(words, "tcp-9107") {
		t.Errorf("the server has the address %s, and headless Services cover %s", server, covered)
	}
	if program := c.Kubectl(t, "-n", namespace, "exec", namespace+"-client", "--",
		"sh", "-c", "readlink /proc/$(cat /tmp/.tare-pid)/exe"); !strings.HasPrefix(program, "/var/tmp/") {
		t.Errorf("the agent runs from %s, so the node does not forbid programs", program)
	}
	run.ctrlC().exits(130, "tare's pods are enrolled", "k/host: its UDP workloads are skipped", "UDP ports 9100-9107").
		leavesNothing(c)
	measured := map[string]bool{}
	for _, trial := range run.saved().Trials {
		measured[trial.Workload[:3]+" "+string(trial.Path)] = trial.Error == ""
	}
	if !measured["tcp host"] || !measured["tcp pod"] || !measured["udp pod"] || len(measured) != 3 {
		t.Errorf("measured %v: %s", measured, run)
	}
}

// testAnAutoscaler plays one, which gives the pool a node for each pod that waits.
func testAnAutoscaler(t *testing.T, c testcluster.Cluster) {
	c.Kubectl(t, "-n", "kube-system", "create", "configmap", "cluster-autoscaler-status")
	undoLater(t, c, "-n", "kube-system", "delete", "configmap", "cluster-autoscaler-status")
	undoLater(t, c, "label", "node", "--all", "grown-")
	run := kubeRun(t, c, "node-selector=grown=yes", "--namespace", "default", "--workload", quickRR, "--path", "pod",
		"--rounds", "1").start()
	for _, added := range [][2]string{{"client", "node4"}, {"server", "node2"}} {
		var pod string
		await(t, func() bool {
			pod = c.Kubectl(t, "get", "pod", "-n", "default", "-l", "tare/role="+added[0], "-o", "yaml")
			return strings.Contains(pod, "Unschedulable")
		}, "the "+added[0]+" to wait for a node")
		if strings.Contains(pod, "matchFields") || !strings.Contains(pod, `karpenter.sh/do-not-disrupt: "true"`) ||
			!strings.Contains(pod, `cluster-autoscaler.kubernetes.io/safe-to-evict: "false"`) {
			t.Errorf("an autoscaler would ignore or evict this pod:\n%s", pod)
		}
		c.Kubectl(t, "label", "node", added[1], "grown=yes")
	}
	saved := run.wait().exits(0, "wait up to 10m0s each for an autoscaler").leavesNothing(c).saved()
	if nodes := saved.Environments[0].Nodes; nodes[0].Name != "node4" || nodes[1].Name != "node2" ||
		nodes[1].Kubelet == "" ||
		!slices.ContainsFunc(saved.Trials, func(t record.Trial) bool { return t.Path == vocab.Host && t.Error == "" }) {
		t.Errorf("got the nodes %+v and the trials %+v", nodes, saved.Trials)
	}
}
