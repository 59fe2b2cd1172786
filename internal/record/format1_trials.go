package record

import (
	"slices"
	"strconv"
	"strings"

	"tare/internal/vocab"
)

// This file says what the trials of format 1 measured.

// upgradeTrial turns a trial that completed nothing, which format 1 saved as a
// failure, into rates of zero. It also notes a real server, which was started only once.
func (w *Workload) upgradeTrial(t *Trial) {
	if w.hadRealServer(t.Path) {
		t.Server = 1
	}
	name, wasZero := strings.CutSuffix(t.Error, " was zero: nothing was completed within the slice")
	stalled := wasZero && slices.ContainsFunc(w.Metrics, func(m Metric) bool {
		return string(m.Name) == name && m.IsRate()
	})
	for _, start := range []string{"no operation ended within the slice", "no request began within the slice"} {
		stalled = stalled || strings.HasPrefix(t.Error, start)
	}
	if !stalled {
		return
	}
	t.Error, t.Values = "", map[MetricName]float64{}
	for _, m := range w.Metrics {
		if m.IsRate() {
			t.Values[m.Name] = 0
		}
	}
}

// nodesOfFormat1 finds a trial's nodes in its subject's environment, which lists the
// pairs in the order in which the batches took them. A volume was always the first pair's.
func (r *Run) nodesOfFormat1(t *Trial) *TrialNodes {
	subject := slices.IndexFunc(r.Plan.Subjects, func(s Subject) bool { return s.Name == t.Subject && !s.Lab })
	environment := slices.IndexFunc(r.Environments, func(e Environment) bool { return e.Subject == t.Subject })
	loads := r.Plan.Workload(t.Workload).Loads
	if subject < 0 || environment < 0 || loads == vocab.ControlPlane {
		return nil
	}
	pairs, err := strconv.Atoi(r.Plan.Subjects[subject].Options["pairs"].String())
	if err != nil || pairs < 1 || loads == vocab.Storage {
		pairs = 1
	}
	in := func(role vocab.Role) []string {
		nodes := slices.DeleteFunc(slices.Clone(r.Environments[environment].Nodes), func(n Node) bool {
			return n.Role != string(role)
		})
		if turn := max(t.Batch-1, 0) % pairs; turn < len(nodes) {
			return []string{nodes[turn].Name}
		}
		return nil
	}
	nodes := &TrialNodes{Clients: in(vocab.Client)}
	switch {
	case nodes.Clients == nil:
		return nil
	case t.Path == vocab.SameNode:
		nodes.Servers = nodes.Clients
	case t.Path != vocab.NoPath:
		nodes.Servers = in(vocab.Server)
	}
	return nodes
}

func (w *Workload) hadRealServer(path vocab.Path) bool {
	isReal := func(name string) bool { return !slices.Contains([]string{"", "builtin"}, w.Params[name].String()) }
	switch w.Kind {
	case "redis", "http-download", "ftp", "scp", "dns":
		return true
	case "http", "command":
		return isReal("server") || path == vocab.Proxy
	}
	return w.Loads == vocab.Network && (isReal("engine") || isReal("peer"))
}

// inferQuantile marks a percentile. A trial had one histogram. For a disk it was that of
// the sync where there was one, and a mix of reads and writes had none.
func (w *Workload) inferQuantile(m *Metric) {
	kind, rest, found := strings.Cut(string(m.Name), "latency-")
	if !found {
		return
	}
	m.Quantile = MetricName("latency-" + rest).Metric().Quantile
	synced := slices.ContainsFunc(w.Metrics, func(other Metric) bool { return other.Name == "sync-"+LatencyP50 })
	hasHistogram := kind == "" || w.Loads == vocab.Storage && (kind == "sync-" || !synced)
	if m.Quantile > 0 && !hasHistogram {
		m.Histogram = strings.TrimSuffix(kind, "-")
	}
}
