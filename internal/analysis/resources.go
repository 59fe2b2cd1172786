package analysis

import (
	"maps"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

// leastSpan is the shortest time over which /proc/stat, with its steps of 10 ms, is believed.
const leastSpan unit.Seconds = 1

// resources lists what each subject's nodes used: idle, under each workload
// and path, and as far as the CNI goes over the whole run.
func (d *data) resources() []summary.Resource {
	var all []summary.Resource
	for _, s := range d.subjects {
		shared := d.sharedKernels(s)
		all = append(all, d.idleUse(s, shared).rows()...)
		for _, c := range d.cells {
			if c.subject == s {
				all = append(all, c.use(shared).rows()...)
			}
		}
		whole := newScopeTotals(s.scope())
		whole.scope.Workload = summary.WholeRun
		whole.addCNI(d.cniUsage(s, false))
		all = append(all, whole.rows()...)
	}
	return all
}

// sharedKernels tells of a node whether others run on its kernel, as all in the lab do.
func (d *data) sharedKernels(s *subject) func(node string) bool {
	shared := map[string]bool{}
	note := func(nodes []record.NodeUsage) {
		for _, n := range nodes {
			shared[n.Node] = shared[n.Node] || n.Shared
		}
	}
	for _, idle := range s.idles {
		note(idle.Nodes)
	}
	for _, c := range d.cells {
		for _, t := range c.trials {
			if c.subject == s && t.Usage != nil {
				note(t.Usage.Nodes)
			}
		}
	}
	return func(node string) bool { return s.Lab || shared[node] }
}

func (d *data) cniLines(s *subject) []record.CNIUsage {
	var found []record.CNIUsage
	for side, run := range d.runs() {
		for _, u := range run.CNI {
			if side == s.side && u.Subject == s.Name {
				found = append(found, u)
			}
		}
	}
	return found
}

func (d *data) cniUsage(s *subject, idle bool) []record.PodUsage {
	var found []record.PodUsage
	for _, u := range d.cniLines(s) {
		if u.Idle == idle {
			found = append(found, u.Nodes...)
		}
	}
	return found
}

// idleUse leaves out a shared kernel, whose idle use is the machine's and no node's.
func (d *data) idleUse(s *subject, shared func(string) bool) scopeTotals {
	t := newScopeTotals(s.scope())
	for _, idle := range s.idles {
		for _, n := range idle.Nodes {
			if !shared(n.Node) {
				t.of(n.Node).add(n)
			}
		}
	}
	t.addCNI(d.cniUsage(s, true))
	return t
}

func (c *cell) use(shared func(string) bool) scopeTotals {
	t, misleads := newScopeTotals(c.scope()), c.subject.whyNodesMislead() != ""
	for _, trial := range c.trials {
		if trial.Usage == nil {
			continue
		}
		for _, n := range trial.Usage.Nodes {
			idle, known := c.subject.lastIdle(trial, n.Node)
			others := idle.cores * n.Span
			switch {
			case misleads:
			case !shared(n.Node):
				t.of(n.Node).add(n)
			case known:
				n.Busy, n.Memory = n.Busy-others, 0
				t.of("").add(n)
				t.of("").others += others
			}
		}
		t.addCNI(trial.Usage.CNI)
	}
	return t
}

// A scopeTotals gathers the readings of one scope by node. Nodes that share a kernel have no name.
type scopeTotals struct {
	scope summary.Scope
	nodes map[string]*nodeTotals
}

type nodeTotals struct {
	capacity          int
	span, busy, steal unit.Seconds
	// others is the busy time that idle slices predict, where it was taken off.
	others unit.Seconds
	// These have one value for each reading.
	cores, memory, cniCores, cniMemory []float64
}

func newScopeTotals(scope summary.Scope) scopeTotals {
	return scopeTotals{scope, map[string]*nodeTotals{}}
}

func (t scopeTotals) of(node string) *nodeTotals {
	if t.nodes[node] == nil {
		t.nodes[node] = &nodeTotals{}
	}
	return t.nodes[node]
}

func (n *nodeTotals) add(u record.NodeUsage) {
	if u.Span <= 0 {
		return
	}
	n.capacity, n.span, n.busy, n.steal = u.Cores, n.span+u.Span, n.busy+u.Busy, n.steal+u.Steal
	n.cores = append(n.cores, float64(u.Busy/u.Span))
	if u.Memory > 0 {
		n.memory = append(n.memory, float64(u.Memory))
	}
}

func (t scopeTotals) addCNI(nodes []record.PodUsage) {
	for _, u := range nodes {
		n := t.of(u.Node)
		if u.Cores != nil {
			n.cniCores = append(n.cniCores, *u.Cores)
		}
		if u.Memory > 0 {
			n.cniMemory = append(n.cniMemory, float64(u.Memory))
		}
	}
}

// whyNoCores is empty where the readings give a figure. What a load added to a
// shared kernel, which has no name, must stand out from the machine's other work.
func (n *nodeTotals) whyNoCores(name string) string {
	cores := stats.Mean(n.cores)
	switch {
	case n.span < leastSpan:
		return "the slices add up to under a second, too little for the kernel's steps of 10 ms; give more rounds"
	case name != "":
	case isCrowded(unit.Seconds(n.capacity)*n.span, n.others, n.others+n.busy+n.steal):
		return "the machine's other work left the load no room; use a quieter one"
	case n.busy <= 0 || !(cores.Mean > 3*cores.Error):
		return "what the load added cannot be told from the machine's other work; give more rounds"
	}
	return ""
}

func (t scopeTotals) names() []string { return slices.Sorted(maps.Keys(t.nodes)) }

func (t scopeTotals) rows() []summary.Resource {
	var rows []summary.Resource
	for _, name := range t.names() {
		n := t.nodes[name]
		r := summary.Resource{Scope: t.scope, Node: name, Added: name == ""}
		r.CNIMemory = unit.Size(stats.Mean(n.cniMemory).Mean)
		if len(n.cniCores) > 0 {
			r.CNICores = new(stats.Mean(n.cniCores).Mean)
		}
		if n.whyNoCores(name) == "" {
			r.Capacity, r.Memory = n.capacity, unit.Size(stats.Mean(n.memory).Mean)
			r.Cores, r.Steal = new(float64(max(n.busy, 0)/n.span)), new(float64(max(n.steal, 0)/n.span))
		}
		if r.Cores != nil || r.CNICores != nil || r.CNIMemory > 0 {
			rows = append(rows, r)
		}
	}
	return rows
}
