package kube

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

func TestEveryPodAsksForWhatALimitRangeDemands(t *testing.T) {
	c := admitting(t, func(pod *corev1.Pod) string {
		if cpu := pod.Spec.Containers[0].Resources.Requests.Cpu(); cpu.Cmp(resource.MustParse("100m")) < 0 {
			return "minimum cpu usage per Container is 100m, but request is " + cpu.String()
		}
		return ""
	})
	b := mustBuilder(t, onPaths(vocab.Pod).Plus(needing(target.HasKubernetes)))
	must(c.admitAny(t.Context(), b, ""))(t)
	if got := b.idlePod("x").Spec.Containers[0].Resources.Requests; got.Cpu().String() != "100m" ||
		got.Memory().String() != "16Mi" {
		t.Errorf("an idle pod asks for %v", got)
	}

	small := templateOption(t, "spec: {containers: [{resources: {requests: {cpu: 50m}}}]}")
	_, err := c.admitAny(t.Context(), mustBuilder(t, onPaths(vocab.Pod), small), "")
	wantError(t, err, "request is 50m", "resources of a pod-template")
}

func TestNodesAreChosenForThePodAsAdmitted(t *testing.T) {
	for want, c := range map[string]struct {
		change  func(*corev1.Pod)
		options []string
	}{
		"c d": {change: func(pod *corev1.Pod) { pod.Spec.NodeSelector["pool"] = "y" }},
		"b c": {change: func(pod *corev1.Pod) {
			pods.RequireNode(pod, pods.NodeName(corev1.NodeSelectorOpNotIn, "a"))
		}},
		"e f": {options: []string{"node-selector=pool=z"}, change: func(pod *corev1.Pod) {
			pod.Spec.Tolerations = []corev1.Toleration{{Key: "own", Operator: corev1.TolerationOpExists}}
		}},
		// A policy that overrules the user must not have another pool measured in silence.
		"which admission adds": {
			options: []string{"node-selector=pool=x"},
			change:  func(pod *corev1.Pod) { pod.Spec.NodeSelector["pool"] = "y" },
		},
	} {
		b := mustBuilder(t, onPaths(vocab.Pod), c.options...)
		b.imposed = admitting(t, func(pod *corev1.Pod) string { c.change(pod); return "" }).foresee(t.Context(), b)
		all := nodes("a pool=x", "b pool=x", "c pool=y", "d pool=y", "e pool=z taint=own", "f pool=z taint=own")
		if err := newChooser(b, all, nil).choose(); err != nil {
			wantError(t, err, want)
		} else if got := strings.Join(b.chosenNodes(), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNodesAreListedInPages(t *testing.T) {
	all := nodes("a", "b", "c")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("limit") == "" {
			t.Errorf("%v asks for all at once", r.URL)
		}
		next, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		page := corev1.NodeList{Items: all[next : next+1]}
		if next+1 < len(all) {
			page.Continue = strconv.Itoa(next + 1)
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(page); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	got := must(clientOf(t, server).newChooser(t.Context(), mustBuilder(t, onPaths(vocab.Pod))))(t)
	if len(got.nodes) != 3 {
		t.Errorf("got %d nodes", len(got.nodes))
	}
}

func TestTheSchedulerMayNotPutAPairOnOneNode(t *testing.T) {
	s := &subject{builder: mustBuilder(t, onPaths(vocab.Pod))}
	if err := s.takeNode(s.pairs[0].client, "a"); err != nil {
		t.Fatal(err)
	}
	wantError(t, s.takeNode(s.pairs[0].server, "a"), "the server on a, beside the client")
}

func TestEnrolmentInAMesh(t *testing.T) {
	const ambient, mtls = "istio.io/dataplane-mode", "io.cilium/mtls-enabled"
	podLabel := func(label string) string { return templateOption(t, "metadata: {labels: {"+label+"}}") }
	istio, cilium := meshes[0], meshes[1]
	for _, c := range []struct {
		mesh    mesh
		options []string
		unread  error
		want    vocab.Status
	}{
		{mesh: istio, want: vocab.No},
		{mesh: istio, options: []string{"namespace-labels=a=b " + ambient + "=ambient"}, want: vocab.Yes},
		{mesh: istio, options: []string{podLabel(ambient + ": ambient")}, want: vocab.Yes},
		{
			mesh: istio, want: vocab.No,
			options: []string{"namespace-labels=" + ambient + "=ambient", podLabel(ambient + ": none")},
		},
		{mesh: cilium, options: []string{"namespace-labels=" + mtls + "=true"}, want: vocab.Yes},
		{mesh: cilium, options: []string{podLabel(mtls + `: "true"`)}, want: vocab.No},
		{mesh: cilium, unread: errors.New("forbidden"), want: vocab.Unknown},
	} {
		b := mustBuilder(t, onPaths(vocab.Pod), c.options...)
		got := c.mesh.enrolment(b, b.namespaceObject(), c.unread)
		if got.Status != c.want || strings.Contains(got.Remedy, c.mesh.label) == (c.want == vocab.Yes) {
			t.Errorf("%s with %q: got %+v, want %s", c.mesh.name, c.options, got, c.want)
		}
	}
}

func TestARefusedHeadlessServiceStopsOnlyARunInAMesh(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	s := &subject{builder: mustBuilder(t, onPaths(vocab.Pod)), api: clientOf(t, server)}
	pod := s.idlePod("x")
	if err := s.coverPodAddresses(t.Context(), pod); err != nil {
		t.Error(err)
	}
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "istio-proxy"})
	wantError(t, s.coverPodAddresses(t.Context(), pod), "in the clear")
}

func TestNamespaceLabelsThatCannotWork(t *testing.T) {
	_, err := describe(options(t, "context=a", "namespace-labels=tare/run=x"))
	wantError(t, err, "tare's own")
	_, err = newBuilder(target.Request{Options: options(t, "context=a", "namespace-labels=a=b"), Namespace: "mine"})
	wantError(t, err, "label mine yourself")
}

func TestOnlyADefaultClaimIsRaisedToTheSmallest(t *testing.T) {
	needs := needing(target.HasStorage).Plus(target.Needs{Volume: unit.GiB})
	for want, settings := range map[unit.Size][]string{
		2 * unit.GiB: nil, 4 * unit.GiB: {"storage-class=io2"}, unit.GiB: {"storage-class=gp3", "volume-size=1GiB"},
	} {
		if got := mustBuilder(t, needs, settings...).volumeSize; got != want {
			t.Errorf("%q: got %v, want %v", settings, got, want)
		}
	}
}

func TestATemplateMayMoveTheAgentsFolder(t *testing.T) {
	moved := templateOption(t, "spec: {containers: [{env: [{name: TMPDIR, value: /x}]}]}")
	b := mustBuilder(t, onPaths(vocab.Pod), moved)
	env := b.placedPod(b.endpoints[0]).Spec.Containers[0].Env
	if !slices.Equal(env, []corev1.EnvVar{{Name: "TMPDIR", Value: "/x"}}) || strings.Contains(prelude, "TMPDIR=") {
		t.Errorf("got %v, and the prelude %s", env, prelude)
	}
}
