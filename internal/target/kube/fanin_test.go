package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/lists"
	"tare/internal/vocab"
)

func TestClientsAreSpreadOverNodesOtherThanTheServers(t *testing.T) {
	zones := nodes("a zone=1", "b zone=1", "c zone=2", "d zone=1")
	for _, c := range []struct {
		nodes   []corev1.Node
		options []string
		want    string // the first client is on a, and the server on b
	}{
		{nodes: nodes("a", "b"), want: "a a a a"},
		{nodes: nodes("a", "b", "c", "d cordoned", "e"), want: "c e a c"},
		{nodes: nodes("a", "b", "c node-role.kubernetes.io/control-plane"), want: "a a a a"},
		{nodes: zones, want: "d c a d"},
		{nodes: zones, options: []string{"placement=same-zone"}, want: "d a d a"},
		{nodes: zones, options: []string{"client-node=a"}, want: "a a a a"},
	} {
		needs := onPaths(vocab.Host, vocab.Pod, vocab.Service)
		needs.Clients = 5
		b := mustBuilder(t, needs, append(c.options, "pairs=1")...)
		if err := newChooser(b, c.nodes, nil).choose(); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(lists.Map(b.moreClients, func(s *nodeSlot) string { return s.node }),
			" "); got != c.want {
			t.Errorf("%v: got %s, want %s", c.options, got, c.want)
		}
		manifests, err := b.manifests()
		if pods := strings.Count(manifests, "\nkind: Pod\n"); err != nil || pods != 12 {
			t.Errorf("the manifests have %d pods, want two for each client and for the server: %v", pods, err)
		}
		if notice := strings.Join(b.notice(nil), "\n"); !strings.Contains(notice, "more pods for clients= (client-2") {
			t.Errorf("the notice is %s", notice)
		}
	}
}
