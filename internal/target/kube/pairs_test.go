package kube

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/target"
	"tare/internal/vocab"
)

func TestGroupsKeepToTheirZones(t *testing.T) {
	for _, c := range []struct {
		nodes   []corev1.Node
		options []string
		want    string
	}{
		{nodes: nodes("a", "b", "c cordoned", "d"), want: "[[a b d]] [{[c] it is cordoned}]"},
		{nodes: nodes("a zone=1", "b zone=2", "c zone=3"), want: "[[a b c]] []"},
		{
			nodes: nodes("a zone=1", "b zone=2", "c zone=1", "d zone=2", "e zone=1", "f zone=2", "g zone=3"),
			want:  "[[a c e] [b d f g]] []",
		},
		{
			nodes: nodes("a zone=1", "b zone=1", "c zone=2"), options: []string{"placement=same-zone"},
			want: "[[a b]] [{[c] it is the only eligible node of its zone}]",
		},
		{nodes: nodes("a", "b lost"), want: "takes two eligible nodes"},
	} {
		b := mustBuilder(t, onPaths(vocab.Pod), append(c.options, "pairs=all")...)
		err := newChooser(b, c.nodes, nil).choose()
		if got := fmt.Sprint(b.groups, b.ineligible, err); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestPodsOfAThousandNodesComeInBoundedGroups(t *testing.T) {
	var descriptions []string
	for i := range 1000 {
		descriptions = append(descriptions, fmt.Sprintf("node%d zone=%d", i, i%3))
	}
	b := mustBuilder(t, onPaths(vocab.Host, vocab.Pod), "pairs=all")
	if err := newChooser(b, nodes(descriptions...), nil).choose(); err != nil {
		t.Fatal(err)
	}
	all := slices.Concat(b.groups...)
	slices.Sort(all)
	if len(all) != 1000 || len(slices.Compact(all)) != 1000 {
		t.Errorf("the groups hold %d nodes, or one twice", len(all))
	}
	for _, group := range b.groups {
		b.dropSlots(slices.Clone(b.peers)...)
		for _, node := range group {
			b.addPeer(node)
		}
		if len(group) < 15 || len(b.endpoints) != 2*len(group) || len(group) > target.LargestGroup {
			t.Fatalf("a group of %d has %d pods", len(group), len(b.endpoints))
		}
	}
}

func TestSparePairsAreTakenOnlyWhereTheyAreLikeTheFirst(t *testing.T) {
	const master = " node-role.kubernetes.io/control-plane"
	for want, all := range map[string][]corev1.Node{
		"a b c d e f": nodes("a", "b", "c", "d", "e", "f", "g", "h"),
		"a b c d":     nodes("a", "b", "c", "d", "e"),
		"a b":         nodes("a zone=1", "b zone=1", "c zone=2", "d zone=3"),
		"b c":         nodes("a"+master, "b", "c", "d"),
		"a ":          nodes("a"),
	} {
		request := target.Request{Needs: onPaths(vocab.Pod), Options: options(t, "context=c")}
		delete(request.Options, target.Pairs.Name())
		b, err := newBuilder(request)
		if err == nil {
			err = newChooser(b, all, nil).choose()
		}
		if got := strings.Join(b.chosenNodes(), " "); err != nil || got != want || len(b.endpoints) != 2*len(b.pairs) {
			t.Errorf("got %q, %d pods and %v; want %q", got, len(b.endpoints), err, want)
		}
	}
}
