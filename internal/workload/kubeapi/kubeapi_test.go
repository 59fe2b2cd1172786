package kubeapi

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

func describe(t *testing.T, text string) (workload.Description, error) {
	t.Helper()
	words := strings.Split(text, ",")
	kind := Kinds()[slices.IndexFunc(Kinds(), func(k workload.Kind) bool { return k.Name == words[0] })]
	values := param.Values{}
	for _, decl := range kind.Params {
		if len(decl.Defaults) > 0 {
			values[decl.Name] = decl.Defaults[0]
		}
	}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		decl, _ := param.Find(kind.Params, name)
		var err error
		if values[name], err = decl.Parse(value); err != nil {
			t.Fatal(err)
		}
	}
	return kind.Describe(values)
}

func TestDescriptions(t *testing.T) {
	for _, c := range []struct {
		workload, primary string
		objective         float64
		allow             target.Permission
	}{
		{"api,verb=get", "latency-p50", 1, ""},
		{"api,verb=list", "latency-p50", 30, ""},
		{"api,resource=deployments,verb=scale", "latency-p50", 1, ""},
		{"authz", "latency-p50 rate", 0, ""},
		{"authz,offered=10/s", "latency-p50", 0, ""},
		{"api-proxy", "latency-p50 rate", 0, ""},
		{"pod-start", "ready", 5, ""},
		{"burst", "ready-half ready-all", 30, target.Disruptive},
		{"schedule", "rate latency-p50", 0, target.ClusterWide},
	} {
		description, err := describe(t, c.workload)
		var primary []string
		objective := 0.0
		for _, m := range description.Metrics {
			if m.Primary {
				primary = append(primary, string(m.Name))
			}
			objective += m.Objective
		}
		if err != nil || strings.Join(primary, " ") != c.primary || objective != c.objective ||
			description.Allow != c.allow {
			t.Errorf("%s: primary %v, objective %v, allow %q, error %v",
				c.workload, primary, objective, description.Allow, err)
		}
	}
}

func TestMeaningIsDeclared(t *testing.T) {
	words := map[record.MetricName]string{
		"latency-mean": "mean * latency", "latency-p50": "median * latency",
		"latency-p99": "p99 * latency", "latency-p99.9": "p99.9 * latency",
	}
	for _, kind := range Kinds() {
		if kind.Name == rolloutKind().Name {
			continue // It measures the network, and not the control plane.
		}
		if want := map[string]string{"api": "API"}[kind.Name]; kind.Noun != want {
			t.Errorf("%s has the noun %q, want %q", kind.Name, kind.Noun, want)
		}
		for _, decl := range kind.Params {
			if decl.Private != "" || decl.About != "" {
				t.Errorf("%s: %s is private as %q and about %q", kind.Name, decl.Name, decl.Private, decl.About)
			}
		}
		description, err := describe(t, kind.Name)
		if err != nil || description.Resource() != vocab.ControlPlane {
			t.Errorf("%s loads %q: %v", kind.Name, description.Resource(), err)
		}
		// The list call's latencies in burst must not take the words of the workload's own.
		for _, m := range description.Metrics {
			if m.Words != words[m.Name] || m.Limit != "" || m.IsAmount || m.Unit == "" || m.Better == "" {
				t.Errorf("%s declares %+v", kind.Name, m)
			}
		}
	}
}

func TestCombinationsThatDoNotApply(t *testing.T) {
	for _, text := range []string{
		"api,resource=pods,verb=scale", "schedule,nodes=1,tenants=1,pods=111", "schedule,pods=5",
	} {
		if _, err := describe(t, text); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestTimeUntil(t *testing.T) {
	for _, c := range []struct{ apps, percent, want int }{
		{1, 50, 1}, {5, 50, 3}, {50, 50, 25}, {50, 99, 50}, {500, 99, 495}, {500, 100, 500},
	} {
		times := make([]time.Duration, c.apps)
		for i := range times {
			times[i] = time.Duration(i + 1)
		}
		if got := timeUntil(times, c.percent); got != time.Duration(c.want) {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestStoreBinds(t *testing.T) {
	began := time.Now()
	created, bound := firstSeen{}, firstSeen{}
	for i, name := range strings.Fields("a b c d e") {
		created.note(name, began.Add(100*time.Millisecond))
		bound.note(name, began.Add(time.Duration(i+1)*time.Second))
		bound.note(name, began.Add(time.Hour))
	}
	var out workload.Outcome
	if err := storeBinds(began, created, bound, &out); err != nil || len(out.Doubts) > 0 {
		t.Fatal(err, out.Doubts)
	}
	wantNear(t, out, record.Rate, 1)
	wantNear(t, out, createRate, 50)
	wantNear(t, out, record.LatencyP50, 2.9)
	if err := storeBinds(began, bound, bound, &out); err != nil || len(out.Doubts) != 1 {
		t.Errorf("a scheduler that kept up: %v, %v", err, out.Doubts)
	}
}

var pullMessages = map[string]time.Duration{
	`Successfully pulled image "b:1" in 1.2s (3.5s including waiting). Image size: 216 bytes.`: 3500 * time.Millisecond,

	`Successfully pulled image "busybox:1.35" in 812.5ms`:       812500 * time.Microsecond,
	`Container image "busybox:1.35" already present on machine`: 0,
}

func TestParsePull(t *testing.T) {
	for message, want := range pullMessages {
		if got, ok := parsePull(message); !ok || got != want {
			t.Errorf("%s: got %v, %v", message, got, ok)
		}
	}
	if _, ok := parsePull(`Successfully pulled image "busybox:1.35"`); ok {
		t.Error("a pull of unknown length was taken as known")
	}
}

func FuzzParsePull(f *testing.F) {
	for message := range pullMessages {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		if d, ok := parsePull(message); d < 0 || !ok && d != 0 {
			t.Errorf("got %v, %v", d, ok)
		}
	})
}

func TestHazards(t *testing.T) {
	like := &corev1.Node{}
	like.Labels = map[string]string{corev1.LabelOSStable: "linux"}
	everything := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for name, c := range map[string]struct {
		node corev1.NodeSpec
		pod  corev1.PodSpec
		want string
	}{
		"plain":         {},
		"cloud":         {node: corev1.NodeSpec{ProviderID: "aws:///eu-west-1a/i-1"}, want: "belongs to aws"},
		"kind":          {node: corev1.NodeSpec{ProviderID: "kind://docker/kind/worker"}},
		"ranges":        {node: corev1.NodeSpec{PodCIDR: "10.0.0.0/24"}, want: "has 10.0.0.0/24"},
		"tolerates all": {pod: corev1.PodSpec{Tolerations: everything}, want: "DaemonSets"},
		"by effect": {pod: corev1.PodSpec{Tolerations: []corev1.Toleration{{
			Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
		}}}, want: "DaemonSets"},
		"other nodes": {pod: corev1.PodSpec{Tolerations: everything, NodeSelector: map[string]string{"gpu": "yes"}}},
	} {
		var found hazards
		found.inNode(&corev1.Node{Spec: c.node})
		template := corev1.PodTemplateSpec{Spec: c.pod}
		found.inDaemonSet(&appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: template}}, like)
		if got := strings.Join(found.causes(), "; "); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestJudge(t *testing.T) {
	held := finding{rule: rule{by: "pod"}, blocked: true, controlOpen: true, after: 1500 * time.Millisecond}
	leaked := finding{rule: rule{by: "port"}}
	for _, c := range []struct {
		second finding
		others []string
		status vocab.Status
		detail string
	}{
		{held, []string{"allow-dns"}, vocab.Yes, "held after 1.5s"},
		{leaked, nil, vocab.No, "by port did not hold"},
		{leaked, []string{"allow-all"}, vocab.Unknown, "allow-all also selects"},
		{finding{rule: rule{by: "port"}, blocked: true}, nil, vocab.Unknown, "by port also blocked"},
		{
			finding{rule: rule{by: "address block", optional: true}, blocked: true}, nil, vocab.Yes,
			"by address block also blocked",
		},
	} {
		status, detail := judge([]finding{held, c.second}, c.others)
		if status != c.status || !strings.Contains(detail, c.detail) {
			t.Errorf("got %s (%s), want %s (%s)", status, detail, c.status, c.detail)
		}
	}
}
