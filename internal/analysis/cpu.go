package analysis

import (
	"fmt"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file says where CPU for each unit of work cannot be right, or cannot be compared.

// whyNodesMislead says why the busy time of a subject's nodes is not what its load costs, or says nothing.
func (s *subject) whyNodesMislead() string {
	for _, e := range s.environments {
		switch {
		case e.Cluster != nil && !slices.Contains([]string{"", "runc", "crun"}, e.Cluster.RuntimeClass):
			return "under a runtime class a pod may see only its sandbox's CPUs, and not the node's; " +
				"compare the nodes' own metrics"
		case e.Network != nil && e.Network.Card.Driver == record.RelayDriver:
			return "a relay carries the wire, and the receiving node's work is done in the relay's time; " +
				"a kernel with netem needs none"
		}
	}
	return ""
}

// isCrowded reports whether a load took its CPU time from a machine's other work, and so added less than it used.
func isCrowded(capacity, others, busy unit.Seconds) bool {
	const slight, full = 0.1, 0.8
	return capacity > 0 && others > slight*capacity && busy > full*capacity
}

const nodeWasFull = "a node was full, so the load took its time from other work and added less than it used; " +
	"stop that work, or choose quieter nodes"

// whySystemCPUMisleads is whyNodesMislead for one cell.
func (c *cell) whySystemCPUMisleads() string {
	crowded := lists.Filter(c.trials, func(t trial) bool {
		return t.Usage != nil && slices.ContainsFunc(t.Usage.Nodes, func(n record.NodeUsage) bool {
			idle, _ := c.subject.lastIdle(t, n.Node)
			return isCrowded(unit.Seconds(n.Cores)*n.Span, idle.cores*n.Span, n.Busy+n.Steal)
		})
	})
	if 2*len(crowded) > len(c.trials) {
		return nodeWasFull
	}
	return c.subject.whyNodesMislead()
}

// arrived returns the share of a stream's datagrams that its receiver read, and 1 for any other load.
func (c *cell) arrived() float64 {
	share := 1.0
	for _, role := range []record.Role{record.PathLoss, record.ProbeLoss} {
		if x := c.seriesIn(role); x != nil && c.seriesIn(record.DataRate) != nil {
			share -= x.value()
		}
	}
	return share
}

// lossesDiffer reports whether a series is CPU time that holds another share of lost datagrams than the other cell's.
func (x *series) lossesDiffer(other *cell) bool {
	const tolerance = 0.1
	if other == nil || x.metric.Role != record.ProcessCPU && x.metric.Role != record.SystemCPU {
		return false
	}
	own, theirs := x.arrived(), other.arrived()
	return math.Abs(own-theirs) > tolerance*max(own, theirs)
}

func warnCPU(d *data) []summary.Warning {
	var found []summary.Warning
	add := func(code string, scope summary.Scope, message string) {
		if w := warning(code, scope, "%s", message); !slices.Contains(found, w) {
			found = append(found, w)
		}
	}
	for _, c := range d.cells {
		scope := c.subject.scope()
		if c.noSystemCPU != "" {
			m, _ := lists.Find(c.workload.Metrics, func(m record.Metric) bool { return m.Role == record.SystemCPU })
			scope.Metric = string(m.Name)
			add("cpu-withheld", scope, scope.Metric+" is left out: "+c.noSystemCPU)
		}
		x := c.seriesIn(record.ProcessCPU)
		if x == nil {
			continue
		}
		for _, other := range []*cell{d.reference(c), c.beneath()} {
			if x.lossesDiffer(other) {
				add("cpu-withheld", x.scope(), fmt.Sprintf(
					"%s of the datagrams were lost here and %s on %s, and those that arrived bear their cost, "+
						"so CPU for each byte is not compared; give an offered= that all can carry",
					percent(1-c.arrived()), percent(1-other.arrived()), other))
			}
		}
		if scope.Metric = string(x.metric.Name); c.workload.Loads == vocab.Network && c.subject.accountsForIRQs() {
			add("cpu-incomplete", scope, "this kernel bills interrupts to no process (IRQ time accounting), "+
				"so cpu-process misses most of the network's cost; compare cpu-system")
		}
	}
	return found
}

func (s *subject) accountsForIRQs() bool {
	return slices.ContainsFunc(s.environments, func(e record.Environment) bool {
		return slices.ContainsFunc(e.Nodes, func(n record.Node) bool { return n.Machine.IRQAccounting == "on" })
	})
}
