package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file names what counters show of an established change. Each cause is something that the slower of the two
// has, that the faster has not, and that is large enough to matter. Those of the network are in causes_network.go.

// A contrast is two cells of which one is established to be slower.
type contrast struct {
	*data
	slow, fast *cell
	// loss is the fraction of the faster one's speed that the slower lacks.
	loss float64
	// found has the messages of the causes so far.
	found []string
}

// causeFinders return the evidence and what to try, or nothing.
var causeFinders = []struct {
	code string
	find func(contrast) string
}{
	{"cpu-limit", contrast.cpuLimit},
	{"tcp-window", contrast.tcpWindow},
	{"drops", contrast.drops},
	{"distance", contrast.distance},
	{"small-mtu", contrast.smallMTU},
	{"no-offload", contrast.noOffload},
	{"one-core", contrast.oneCore},
	{"setting", contrast.setting},
}

func (d *data) causes() []summary.Cause {
	var causes []summary.Cause
	for _, own := range d.cells {
		for _, base := range slices.Compact([]*cell{d.reference(own), own.beneath()}) {
			change := d.changed(own, base)
			if change == nil {
				continue
			}
			c := contrast{data: d, slow: own, fast: base, loss: -math.Expm1(-math.Abs(change.Mean))}
			if change.series.betterOrWorse(change.Mean) == summary.Better {
				c.slow, c.fast = base, own
			}
			if change.scale == linear {
				c.loss = 1
			}
			for _, finder := range causeFinders {
				isKnown := func(old summary.Cause) bool {
					return old.Code == finder.code && old.Scope == change.series.scope()
				}
				if message := finder.find(c); message != "" && !slices.ContainsFunc(causes, isKnown) {
					c.found = append(c.found, message)
					causes = append(causes, summary.Cause{
						Code: finder.code, Scope: change.series.scope(), Message: message,
					})
				}
			}
		}
	}
	return causes
}

// usually returns the median of a figure, and whether most of the cell's trials have it.
func (c *cell) usually(figure func(trial) (float64, bool)) (float64, bool) {
	var values []float64
	for _, t := range c.trials {
		if v, ok := figure(t); ok {
			values = append(values, v)
		}
	}
	if 2*len(values) <= len(c.trials) {
		return 0, false
	}
	return stats.Median(values), true
}

// throttled returns the fraction of the time in which a CPU limit held the load back, and whether that is known.
func (c *cell) throttled() (float64, bool) {
	var held, all unit.Seconds
	for _, t := range c.trials {
		if t.Usage != nil && len(t.Usage.Nodes) > 0 {
			held, all = held+t.Usage.Throttled, all+t.Usage.Nodes[0].Span
		}
	}
	return min(float64(held/all), 1), all > 0
}

func (c contrast) cpuLimit() string {
	slow, known := c.slow.throttled()
	fast, alsoKnown := c.fast.throttled()
	if !known || !alsoKnown || slow-fast < c.loss/3 {
		return ""
	}
	return fmt.Sprintf("a CPU limit throttled %s for %s of the time, and %s for %s; "+
		"raise or remove it, on a cluster with pod-template=", c.slow, percent(slow), c.fast, percent(fast))
}

// fullCore returns the share of softirqs on a core that the load usually fills while others are free, if it does.
func (c *cell) fullCore() (softirq float64, isFull bool) {
	return c.usually(func(t trial) (float64, bool) {
		if t.Usage == nil {
			return 0, false
		}
		n, found := lists.Find(t.Usage.Nodes, func(n record.NodeUsage) bool {
			return c.subject.filledACoreOf(t, n) && n.Busy < 0.75*unit.Seconds(n.Cores)*n.Span
		})
		return min(float64(n.FullestSoftirq/n.FullestCore), 1), found
	})
}

// oneCore leaves out the lab and compute workloads, which fill a core by design.
func (c contrast) oneCore() string {
	slow, isFull := c.slow.fullCore()
	fast, isAlsoFull := c.fast.fullCore()
	if c.slow.subject.Lab || c.slow.workload.Loads == vocab.Compute || c.slow.workload.hasBackground() || !isFull ||
		!slices.ContainsFunc(c.fast.trials, func(t trial) bool { return t.Usage != nil }) {
		return ""
	}
	other := fmt.Sprintf("%s filled none", c.fast)
	if isAlsoFull {
		if slow < 0.5 || fast > slow/2 {
			return ""
		}
		other = fmt.Sprintf("on %s they took %s", c.fast, percent(fast))
	}
	return fmt.Sprintf("%s filled one core while others were free, and softirqs took %s of it; %s; "+
		"try more flows, and spread the work with more queues, RSS or RPS", c.slow, percent(slow), other)
}

// A tunable is some facts that bear on a kind of load, by the start of their names.
type tunable struct {
	names   []string
	applies func(*workload) bool
}

var tunables = []tunable{
	{[]string{"CPU governor", "store bypass", "mitigation "}, func(*workload) bool { return true }},
	{[]string{"huge pages"}, func(w *workload) bool { return w.Loads == vocab.Compute }},
	{[]string{"mount options", "I/O scheduler"}, func(w *workload) bool { return w.Loads == vocab.Storage }},
	{[]string{"net.core.busy_", "net.ipv4.tcp_tw_reuse", "net.ipv4.ip_local_port_range"},
		func(w *workload) bool { return w.Loads == vocab.Network && !w.isBulk() }},
	{[]string{"card's qdiscs", "qdiscs", "card's queues", "card's speed",
		"congestion control", "net.core.rmem", "net.core.wmem",
		"net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem", "net.ipv4.tcp_window_scaling", "net.ipv4.tcp_sack",
		"net.ipv4.tcp_moderate_rcvbuf", "net.ipv4.tcp_limit_output_bytes", "net.ipv4.tcp_notsent_lowat",
	}, func(w *workload) bool { return w.isBulk() || w.hasBackground() }},
}

// isBulk reports whether the workload streams data across the network.
func (w *workload) isBulk() bool {
	return w.Loads == vocab.Network &&
		slices.ContainsFunc(w.Metrics, func(m record.Metric) bool { return m.Role == record.DataRate })
}

// setting names only suspects, since no counter shows what a setting costs.
func (c contrast) setting() string {
	const most = 3
	slow, fast := c.slow.subject, c.fast.subject
	if c.switchedAgainst(slow) == fast || c.switchedAgainst(fast) == slow {
		return "" // The user has made them differ, and the answer says in what.
	}
	var differences []string
	for _, f := range c.allFacts() {
		applies := slices.ContainsFunc(tunables, func(t tunable) bool {
			isNamed := slices.ContainsFunc(t.names, func(name string) bool { return strings.HasPrefix(f.name, name) })
			return isNamed && t.applies(c.slow.workload)
		})
		isTold := slices.ContainsFunc(c.found, func(message string) bool { return strings.Contains(message, f.name) })
		// A bare host's interface is its card, and a pod's is not.
		isAlike := f.name != "qdiscs" || !slow.Bare && !fast.Bare
		if applies && !isTold && isAlike && f.knownOf(slow) && f.knownOf(fast) && f.of(slow) != f.of(fast) {
			differences = append(differences, fmt.Sprintf("%s (%s, against %s)", f.name, f.of(slow), f.of(fast)))
		}
	}
	if len(differences) == 0 {
		return ""
	}
	if rest := len(differences) - most; rest > 0 {
		differences = append(differences[:most], fmt.Sprintf("%d more", rest))
	}
	return fmt.Sprintf("%s differs from %s in %s; make them equal and run again, to see whether that is the cause",
		c.slow, c.fast, strings.Join(differences, ", "))
}
