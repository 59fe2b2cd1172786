package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// loaded returns a run on two nodes of four cores. Idle, each uses 0.25 of one
// and 1 GB. Under load a uses 1.5 and 2 GB, with 0.1 stolen, and b uses 0.5.
func loaded(rounds int, shared bool) fixture {
	nodes := func(a, b record.NodeUsage) []record.NodeUsage {
		a.Node, a.Cores, a.Shared, b.Node, b.Cores = "a", 4, shared, "b", 4
		if shared {
			return []record.NodeUsage{a}
		}
		return []record.NodeUsage{a, b}
	}
	f := newRun("k/pod").fill(rounds, 1e9).change(func(t *record.Trial) {
		t.Usage = &record.Usage{Nodes: nodes(
			record.NodeUsage{Span: 0.2, Busy: 0.3, Steal: 0.02, Memory: 2e9},
			record.NodeUsage{Span: 0.2, Busy: 0.1, Memory: 1e9})}
	})
	for batch := 1; batch <= (rounds+3)/4; batch++ {
		rest := record.NodeUsage{Span: 0.6, Busy: 0.15, Memory: 1e9}
		f.Idles = append(f.Idles, record.Idle{Subject: "k", Batch: batch, Nodes: nodes(rest, rest)})
	}
	return f
}

func resourceLines(s *summary.Summary) []string {
	var lines []string
	for _, r := range s.Resources {
		words := []string{r.Workload + "@" + r.Node}
		for _, figure := range []struct {
			name  string
			value *float64
		}{{"cores", r.Cores}, {"steal", r.Steal}, {"cni", r.CNICores}} {
			if figure.value != nil {
				words = append(words, fmt.Sprintf("%s=%.2f", figure.name, *figure.value))
			}
		}
		for _, size := range []unit.Size{r.Memory, r.CNIMemory} {
			if size != 0 {
				words = append(words, fmt.Sprintf("%dMB", size/1e6))
			}
		}
		if r.Added {
			words = append(words, "added")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestResources(t *testing.T) {
	lab := loaded(8, true).change(func(t *record.Trial) { t.Usage.Nodes[0].Shared = false })
	lab.Plan.Subjects[0].Lab = true
	withCNI := loaded(8, true).change(func(t *record.Trial) {
		t.Usage.CNI = []record.PodUsage{{Node: "b", Cores: new(0.4)}}
	})
	withCNI.CNI = []record.CNIUsage{
		{Subject: "k", Idle: true, Nodes: []record.PodUsage{{Node: "b", Memory: 5e7}}},
		{Subject: "k", Nodes: []record.PodUsage{{Node: "b", Cores: new(0.2), Memory: 6e7}}},
	}
	crowded := loaded(8, true).change(func(t *record.Trial) { t.Usage.Nodes[0].Busy = 0.78 })
	for _, idle := range crowded.Idles {
		idle.Nodes[0].Busy = 2
	}
	const added = "tcp-stream@ cores=1.25 steal=0.10 added"
	for name, c := range map[string]struct {
		run  fixture
		want []string
	}{
		"each node": {loaded(8, false), []string{
			"@a cores=0.25 steal=0.00 1000MB", "@b cores=0.25 steal=0.00 1000MB",
			"tcp-stream@a cores=1.50 steal=0.10 2000MB", "tcp-stream@b cores=0.50 steal=0.00 1000MB",
		}},
		"under a second": {loaded(4, false), nil},
		"one kernel":     {loaded(8, true), []string{added}},
		"the lab":        {lab, []string{added}},
		"a full machine": {crowded, nil},
		"drowned": {loaded(8, true).change(func(t *record.Trial) {
			t.Usage.Nodes[0].Busy = unit.Seconds(t.Round%2) * 0.12
		}), nil},
		"the CNI on one kernel": {withCNI, []string{
			"@b 50MB", added, "tcp-stream@b cni=0.40", "whole run@b cni=0.20 60MB",
		}},
	} {
		if got := resourceLines(c.run.summary(t)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEveryMissingResourceHasItsReason(t *testing.T) {
	withCNI := func(f fixture, idle, whole string) fixture {
		for i, reason := range []string{idle, whole} {
			line := record.CNIUsage{Subject: "k", Idle: i == 0, Reason: reason}
			if reason == "" {
				line.Nodes = []record.PodUsage{{Node: "b", Cores: new(0.2)}}
			}
			f.CNI = append(f.CNI, line)
		}
		return f
	}
	sandboxed, long := loaded(8, false), loaded(8, false)
	sandboxed.Environments = []record.Environment{{Subject: "k", Cluster: &record.Cluster{RuntimeClass: "kata"}}}
	long.workload().Duration = 40
	const sharedIdle = "nodes@: the nodes share a kernel"
	for name, c := range map[string]struct {
		run  fixture
		want []string
	}{
		"all there":      {loaded(8, false), nil},
		"no agent":       {newRun("k/pod").fill(8, 1e9), nil},
		"under a second": {loaded(4, false), []string{"nodes@: the slices add", "nodes@tcp-stream: the slices add"}},
		"one kernel":     {loaded(8, true), []string{sharedIdle}},
		"a sandbox":      {sandboxed, []string{"nodes@tcp-stream: under a runtime class"}},
		"unread": {loaded(8, false).change(func(t *record.Trial) { t.Usage, t.Nodes = nil, &record.TrialNodes{} }),
			[]string{"nodes@tcp-stream: the nodes' counters"}},
		"drowned": {loaded(8, true).change(func(t *record.Trial) {
			t.Usage.Nodes[0].Busy = unit.Seconds(t.Round%2) * 0.12
		}), []string{sharedIdle, "nodes@tcp-stream: what the load added"}},
		"a short run": {withCNI(loaded(8, false), "", "too short"),
			[]string{"CNI@tcp-stream: the kubelet reads pods only", "CNI@whole run: too short"}},
		"no right": {withCNI(loaded(8, false), "refused", "refused"),
			[]string{"CNI@: refused", "CNI@tcp-stream: refused", "CNI@whole run: refused"}},
		"a long trial with no reading": {withCNI(long, "", ""), []string{"CNI@tcp-stream: the kubelet gave no"}},
	} {
		var got []string
		for _, gap := range c.run.summary(t).MissingResources {
			got = append(got, fmt.Sprintf("%s@%s: %s", gap.Of, gap.Workload, gap.Reason))
		}
		if !slices.EqualFunc(got, c.want, strings.HasPrefix) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
