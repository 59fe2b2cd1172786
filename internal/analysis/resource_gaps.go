package analysis

import (
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
)

// missingResources says why resources lacks each row or figure that it lacks.
func (d *data) missingResources() []summary.ResourceGap {
	var gaps []summary.ResourceGap
	note := func(scope summary.Scope, of summary.ResourcePart, reason string) {
		if reason != "" {
			gaps = append(gaps, summary.ResourceGap{Scope: scope, Of: of, Reason: reason})
		}
	}
	for _, s := range d.subjects {
		shared := d.sharedKernels(s)
		note(s.scope(), summary.NodeUse, d.whyNoIdleUse(s, shared))
		note(s.scope(), summary.CNIUse, d.whyNoCNIUsage(s, true))
		for _, c := range d.cells {
			if c.subject == s && len(c.trials) > 0 {
				note(c.scope(), summary.NodeUse, c.whyNoUse(shared))
				note(c.scope(), summary.CNIUse, d.whyNoCNIUse(c))
			}
		}
		whole := s.scope()
		whole.Workload = summary.WholeRun
		note(whole, summary.CNIUse, d.whyNoCNIUsage(s, false))
	}
	return gaps
}

func (d *data) whyNoIdleUse(s *subject, shared func(string) bool) string {
	for _, idle := range s.idles {
		if slices.ContainsFunc(idle.Nodes, func(n record.NodeUsage) bool { return shared(n.Node) }) {
			return "the nodes share a kernel, whose idle use is the whole machine's"
		}
	}
	return d.idleUse(s, shared).whyNoCores()
}

// whyNoUse is empty for a load that has no agent on any node, and so was never meant to have a row.
func (c *cell) whyNoUse(shared func(string) bool) string {
	switch {
	case !slices.ContainsFunc(c.trials, trial.hasUsage):
		if slices.ContainsFunc(c.trials, func(t trial) bool { return t.Nodes != nil }) {
			return "the nodes' counters could not be read"
		}
		return ""
	case c.subject.whyNodesMislead() != "":
		return c.subject.whyNodesMislead()
	}
	totals := c.use(shared)
	for _, n := range totals.nodes {
		if n.span > 0 {
			return totals.whyNoCores()
		}
	}
	return "the nodes share a kernel, and its idle use could not be read"
}

func (t trial) hasUsage() bool { return t.Usage != nil && len(t.Usage.Nodes) > 0 }

// whyNoCores gives the reason of the first node that was read and has no figure.
func (t scopeTotals) whyNoCores() string {
	for _, name := range t.names() {
		if n := t.nodes[name]; n.span > 0 && n.whyNoCores(name) != "" {
			return n.whyNoCores(name)
		}
	}
	return ""
}

// whyNoCNIUsage is empty where some run has the figures.
func (d *data) whyNoCNIUsage(s *subject, idle bool) string {
	lines := lists.Filter(d.cniLines(s), func(u record.CNIUsage) bool { return u.Idle == idle })
	if len(lines) == 0 || len(d.cniUsage(s, idle)) > 0 {
		return ""
	}
	return lines[0].Reason
}

func (d *data) whyNoCNIUse(c *cell) string {
	lines := d.cniLines(c.subject)
	hasCNI := func(t trial) bool { return t.Usage != nil && len(t.Usage.CNI) > 0 }
	if len(lines) == 0 || !slices.ContainsFunc(c.trials, trial.hasUsage) || slices.ContainsFunc(c.trials, hasCNI) {
		return ""
	}
	// One reason for both the idle row and the whole run is a reason why the pods cannot be read at all.
	if reason := d.whyNoCNIUsage(c.subject, true); reason != "" && reason == d.whyNoCNIUsage(c.subject, false) {
		return reason
	}
	slice := c.trials[0].slice()
	if float64(slice.Warmup+slice.Duration) < record.CNISlice.Seconds() {
		return fmt.Sprintf("the kubelet reads pods only every 10 to 20 seconds, so this takes trials of duration=%v",
			record.CNISlice)
	}
	return "the kubelet gave no reading that lies within a trial"
}
