package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// sideNetwork defines the network that the second cluster gives to pods that ask for it.
const (
	attachmentDefinitions = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: network-attachment-definitions.k8s.cni.cncf.io}
spec:
  group: k8s.cni.cncf.io
  scope: Namespaced
  names: {plural: network-attachment-definitions, kind: NetworkAttachmentDefinition}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`
	sideNetwork = `{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: side},
  spec: {config: '{"type": "macvlan", "master": "eth1"}'}}`
)

func TestAMacvlanBesideKubeRouterIsJudgedByItself(t *testing.T) {
	t.Parallel()
	c := testcluster.Second(t).Own(t)
	namespace := c.Namespace(t)
	c.Apply(t, attachmentDefinitions)
	c.Kubectl(t, "wait", "--for=condition=Established", "crd/network-attachment-definitions.k8s.cni.cncf.io")
	c.Apply(t, sideNetwork, "-n", namespace)
	template := writeFile(t, "pod.yaml", "metadata: {annotations: {k8s.v1.cni.cncf.io/networks: side}}")

	run := kubeRun(t, c, "interface=net1,pod-template="+template, "--namespace", namespace, "--allow", "privileged",
		"--check", "policy", "--check", "mtu", "--check", "encryption",
		"--workload", quickRR, "--path", "pod", "--rounds", "1").start().wait().exits(0)
	r := run.summary()
	r.answers("k", "policy-ingress", "no", "on the measured interface")
	r.answers("k", "policy-egress", "no", "on the measured interface")
	r.answers("k", "mtu", "yes", "path 9000, pod 9000, node 9000")
	r.answers("k", "encryption", "no", "on eth1 of node")
	const network = "CNI macvlan (macvlan); proxy mode none"
	if r.Subjects[0].Network != network || !strings.Contains(run.stderr.String(), network) {
		t.Errorf("the notice and the report do not both say %q: %s", network, run)
	}
}

func TestKubeRouterIsNamedMeteredAndAllowedNoCipher(t *testing.T) {
	t.Parallel()
	c := testcluster.Second(t).Own(t)
	awaitSettledCNI(t, c)
	template := writeFile(t, "pod.yaml", `metadata: {annotations: {test/mtu: "1430"}}`)
	run := kubeRun(t, c, "pod-template="+template, "--check", "mtu", "--workload", quickRR, "--path", "pod",
		"--rounds", "1").start().wait().exits(0)
	r := run.summary()
	// IPsec would explain these 70 bytes, and tare's pods may not list its policies.
	r.answers("k", "mtu", "no", "needlessly low", "path 1430, pod 1430, node 1500")

	line := regexp.MustCompile(`CNI kube-router v2[.\d]+ \(bgp\); proxy mode nftables`)
	if text := tare(t, "report", run.runFile()).exits(0); !line.MatchString(text.stdout.String()) {
		t.Errorf("the report does not name the network: %s", text)
	}
	if !line.MatchString(run.stderr.String()) {
		t.Errorf("the notice does not name the network: %s", run)
	}
	doctor := tare(t, "doctor", "--kubeconfig", c.Kubeconfig, "--context", c.Context, "--agent", testenv.Agent(t))
	if !regexp.MustCompile(`yes +network: ` + line.String()).MatchString(doctor.stdout.String()) {
		t.Errorf("doctor does not name the network: %s", doctor)
	}
	var idle []string
	for _, row := range r.Resources {
		if row.Workload == "" && row.CNICores != nil && *row.CNICores < 1 && row.CNIMemory > 1e6 {
			idle = append(idle, row.Node)
		}
	}
	if !slices.Equal(idle, []string{"node1", "node2"}) || !r.explainsCNI("tcp-rr", "duration=40s") {
		t.Errorf("want the CNI's idle use on each node, and why there is none under load: %s", run)
	}
}

// awaitSettledCNI waits only on a cluster that has just started: a CNI's first 80 seconds
// are not its rest, and the kubelet's reading may be 20 seconds old.
func awaitSettledCNI(t *testing.T, c testcluster.Cluster) {
	t.Helper()
	for text := range strings.FieldsSeq(c.Kubectl(t, "get", "pods", "-n", "kube-system", "-l", "k8s-app=kube-router",
		"-o", "jsonpath={..running.startedAt}")) {
		started, err := time.Parse(time.RFC3339, text)
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Until(started.Add(105 * time.Second)))
	}
}

// explainsCNI reports whether the CNI's use under a workload, or idle, is missing for a reason with these words.
func (r report) explainsCNI(workload, words string) bool {
	return slices.ContainsFunc(r.MissingResources, func(gap summary.ResourceGap) bool {
		return gap.Of == summary.CNIUse && gap.Workload == workload && strings.Contains(gap.Reason, words)
	})
}
