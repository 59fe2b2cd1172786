package kube

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"tare/internal/target"
	"tare/internal/vocab"
)

// nodes makes one from each description: its name, and then labels and states.
func nodes(descriptions ...string) []corev1.Node {
	list := make([]corev1.Node, len(descriptions))
	for i, description := range descriptions {
		n, words := &list[i], strings.Fields(description)
		n.Name = words[0]
		n.Labels = map[string]string{corev1.LabelOSStable: "linux", corev1.LabelHostname: "not-its-name"}
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		for _, word := range words[1:] {
			switch key, value, _ := strings.Cut(word, "="); key {
			case "zone":
				n.Labels[corev1.LabelTopologyZone] = value
			case "cordoned":
				n.Spec.Unschedulable = true
			case "lost":
				n.Status.Conditions[0].Status = corev1.ConditionUnknown
			case "pressure":
				n.Status.Conditions = append(n.Status.Conditions,
					corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue})
			case "taint":
				n.Spec.Taints = []corev1.Taint{{Key: value, Effect: corev1.TaintEffectNoSchedule}}
			default:
				n.Labels[key] = value
			}
		}
	}
	return list
}

func TestChoiceOfNodes(t *testing.T) {
	const master = " node-role.kubernetes.io/control-plane"
	tolerant := templateOption(t, "spec: {tolerations: [{key: gpu, operator: Exists}]}")
	for _, c := range []struct {
		name           string
		nodes          []corev1.Node
		options        []string
		runtime        *nodev1.Scheduling
		want, wantFail string
	}{
		{name: "passes over the unfit", want: "g h", nodes: nodes("h", "g", "a cordoned", "b lost", "c pressure",
			"d taint=x", "e kubernetes.io/os=windows", "f type=virtual-kubelet")},
		{name: "prefers one zone", want: "b c", nodes: nodes("a zone=1", "b zone=2", "c zone=2")},
		{name: "crosses zones if it must", want: "a b", nodes: nodes("a zone=1", "b zone=2")},
		{name: "prefers workers", want: "b c", nodes: nodes("a zone=1"+master, "b zone=1", "c zone=2")},
		{name: "takes an untainted control plane if it must", want: "a b", nodes: nodes("a"+master, "b")},
		{
			name: "crosses zones on request", want: "c a", nodes: nodes("a zone=1", "b zone=1", "c zone=2"),
			options: []string{"placement=cross-zone", "zone=2"},
		},
		{
			name: "leaves the server its only node", want: "b a", nodes: nodes("a pool=x", "b"),
			options: []string{"server-selector=pool=x"},
		},
		{name: "spreads pairs", want: "a b c d", nodes: nodes("a", "b", "c", "d", "e"), options: []string{"pairs=2"}},
		{
			name: "takes the template's tolerations", want: "a b", nodes: nodes("a taint=gpu", "b", "c"),
			options: []string{tolerant},
		},
		{
			name: "follows the runtime class", want: "b c", nodes: nodes("a", "b kata=on", "c kata=on"),
			runtime: &nodev1.Scheduling{NodeSelector: map[string]string{"kata": "on"}},
		},
		{
			name: "no such node", wantFail: `no such node`, nodes: nodes("node1", "node2"),
			options: []string{"server-node=node3"},
		},
		{
			name: "a named node's taint", wantFail: "a has the taint gpu:NoSchedule", nodes: nodes("a taint=gpu", "b"),
			options: []string{"client-node=a"},
		},
		{
			name: "a selector that fits none", wantFail: "a (like 1 more) lacks the label pool=x",
			nodes: nodes("a", "b"), options: []string{"node-selector=pool=x"},
		},
		{
			name: "too many pairs", wantFail: "has nodes for 1", nodes: nodes("a", "b", "c"),
			options: []string{"pairs=2"},
		},
		{
			name: "one zone demanded", wantFail: "placement=same-zone", nodes: nodes("a zone=1", "b zone=2"),
			options: []string{"placement=same-zone"},
		},
		{
			name: "unlabelled nodes prove no two zones", wantFail: "placement=cross-zone",
			nodes: nodes("a", "b zone=2"), options: []string{"placement=cross-zone"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := mustBuilder(t, onPaths(vocab.Pod), c.options...)
			err := newChooser(b, c.nodes, c.runtime).choose()
			if c.wantFail != "" {
				wantError(t, err, c.wantFail)
				return
			}
			var got []string
			for _, pair := range b.pairs {
				got = append(got, pair.client.node, pair.server.node)
			}
			if err != nil || strings.Join(got, " ") != c.want {
				t.Errorf("got %v, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestOneNodeNeverPassesForTwo(t *testing.T) {
	b := mustBuilder(t, onPaths(vocab.Pod, vocab.SameNode))
	if err := newChooser(b, nodes("a", "b cordoned"), nil).choose(); err != nil {
		t.Fatal(err)
	}
	c := b.pairs[0]
	if c.client.node != "a" || !errors.Is(c.server.noNode, errors.ErrUnsupported) {
		t.Fatalf("got %+v and %+v", c.client, c.server)
	}
	wantError(t, c.server.noNode, "same-node", "b is cordoned")
}

func TestAVolumeOnlyPrefersTheClientsNode(t *testing.T) {
	b := mustBuilder(t, needing(target.HasStorage), "storage-class=zonal")
	if err := newChooser(b, nodes("a"), nil).choose(); err != nil {
		t.Fatal(err)
	}
	affinity := b.placedPod(b.storage).Spec.Affinity.NodeAffinity
	if affinity.RequiredDuringSchedulingIgnoredDuringExecution != nil ||
		affinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference.MatchFields[0].Values[0] != "a" {
		t.Errorf("got %v", affinity)
	}
}
