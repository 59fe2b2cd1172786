package kube

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/record"
)

// describeNodes asks the first agent of each node and role. Under a runtime class that is the sandbox's view.
func (s *subject) describeNodes(ctx context.Context, endpoints []*endpoint) ([]record.Node, error) {
	var nodes []record.Node
	for _, e := range endpoints {
		isSame := func(n record.Node) bool { return n.Name == e.live.Node && n.Role == string(e.slot.role) }
		if slices.ContainsFunc(nodes, isSame) {
			continue
		}
		facts, err := agent.Describe.Call(ctx, e.live.Conn, rpc.None{})
		if err != nil {
			return nil, fmt.Errorf("describe node %s: %w", e.live.Node, err)
		}
		n := record.Node{Role: string(e.slot.role), Name: e.live.Node, Address: e.pod.Status.HostIP, Machine: facts}
		if node := s.survey.node(n.Name); node != nil {
			n.Zone, n.InstanceType = zoneOf(node), node.Labels[corev1.LabelInstanceTypeStable]
			n.Kubelet, n.Runtime = node.Status.NodeInfo.KubeletVersion, node.Status.NodeInfo.ContainerRuntimeVersion
			n.Machine.Confidential = cmp.Or(facts.Confidential, confidentialByLabel(node.Labels))
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// azureConfidential matches the DC and EC sizes that are confidential VMs: "a" on AMD and "e" on Intel.
var azureConfidential = regexp.MustCompile(`^Standard_[DE]C\d+i?([ae])d?s_v\d+$`)

// confidentialByLabel serves where the guest's kernel does not show its state.
func confidentialByLabel(labels map[string]string) string {
	const gkeLabel = "cloud.google.com/gke-confidential-nodes-instance-type"
	switch kind := strings.ToUpper(strings.ReplaceAll(labels[gkeLabel], "_", "-")); kind {
	case machine.SEV, machine.SEVSNP, machine.TDX:
		return kind
	}
	switch size := azureConfidential.FindStringSubmatch(labels[corev1.LabelInstanceTypeStable]); {
	case size == nil:
		return ""
	case size[1] == "a":
		return machine.SEVSNP
	}
	return machine.TDX
}
