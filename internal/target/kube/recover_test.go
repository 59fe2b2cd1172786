package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/target"
	"tare/internal/vocab"
)

// placedSubject returns a subject whose nodes were chosen among some, on a cluster that now has others.
func placedSubject(t *testing.T, before, now []corev1.Node, settings ...string) *subject {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		var err error
		switch i := slices.IndexFunc(now, func(n corev1.Node) bool { return n.Name == path.Base(r.URL.Path) }); {
		case i >= 0:
			err = json.NewEncoder(w).Encode(now[i])
		case r.URL.Path == "/api/v1/nodes":
			err = json.NewEncoder(w).Encode(corev1.NodeList{Items: now})
		default:
			w.WriteHeader(http.StatusNotFound)
		}
		if err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	b := mustBuilder(t, onPaths(vocab.Pod), settings...)
	s := &subject{builder: b, api: clientOf(t, server), survey: &survey{chooser: newChooser(b, before, nil)}}
	if err := s.survey.chooser.choose(); err != nil {
		t.Fatal(err)
	}
	s.monitor = startMonitor(t.Context(), s.api, b.lease())
	s.monitor.stop() // The tests check the nodes themselves.
	s.monitor.follow(s.usedNodes())
	return s
}

func TestAnUnhealthyNodeAbortsTheNextCall(t *testing.T) {
	for state, want := range map[string]string{
		"b lost": "node b is NotReady", "b pressure": "node b reports DiskPressure",
	} {
		s := placedSubject(t, nodes("a", "b"), nodes("a", state))
		s.monitor.checkNodes(t.Context())
		_, err := s.Group(t.Context(), vocab.Pod, target.Placement{})
		wantError(t, err, want)
		if !errors.Is(err, target.ErrAbort) {
			t.Errorf("%v does not abort the run", err)
		}
	}
	s := placedSubject(t, nodes("a", "b", "c"), nodes("a cordoned", "c lost"))
	s.monitor.checkNodes(t.Context())
	if context.Cause(s.monitor.aborted) != nil {
		t.Errorf("a cordoned, a removed or an unused node raised %v", context.Cause(s.monitor.aborted))
	}
}

func TestASlotMovesOnlyToANodeLikeItsOwn(t *testing.T) {
	const large = " " + corev1.LabelInstanceTypeStable + "=large"
	for _, c := range []struct {
		now     []corev1.Node
		options []string
		want    string // empty for an error
	}{
		{now: nodes("a", "b", "c"), want: "b"},
		{now: nodes("a", "b cordoned", "c"+large, "d"), want: "d"},
		{now: nodes("a", "c"+large, "d zone=2")},
		{now: nodes("a", "b cordoned", "c"), options: []string{"server-node=b"}, want: "b"},
	} {
		s := placedSubject(t, nodes("a", "b"), c.now, c.options...)
		server := s.pairs[0].server
		err := s.relocate(t.Context(), server)
		if (err != nil) != (c.want == "") || err == nil && server.node != c.want {
			t.Errorf("got %s, %v; want %q", server.node, err, c.want)
		}
	}
}
