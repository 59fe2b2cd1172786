package analysis

import (
	"math"
	"slices"

	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
)

// This file says how several clients shared one server.

func (d *data) fanIns() []summary.FanIn {
	var all []summary.FanIn
	for _, c := range d.cells {
		slowest, fairness := c.seriesIn(record.SlowestClient), c.seriesIn(record.Fairness)
		if slowest == nil || fairness == nil {
			continue
		}
		if total := c.series[c.workload.Metrics[0].Name]; total != nil {
			all = append(all, summary.FanIn{
				Scope: total.scope(), Clients: c.workload.Clients,
				Total: total.value(), Slowest: slowest.value(), Fairness: fairness.value(), Laggard: d.laggard(c),
			})
		}
	}
	return all
}

// laggard finds a client that is the slowest in most trials and more often than chance allows,
// and that is then usually behind the typical client by more than a slow node must be.
func (d *data) laggard(c *cell) *summary.Laggard {
	const risk = 0.05
	clients := c.workload.Clients
	trials := lists.Filter(c.trials, func(t trial) bool {
		return len(t.Clients) == clients && t.Nodes != nil && len(t.Nodes.Clients) == clients &&
			slices.Max(t.Clients) > 0
	})
	slowestIn := func(t trial) summary.Laggard {
		i := slices.Index(t.Clients, slices.Min(t.Clients))
		return summary.Laggard{Client: i + 1, Node: t.Nodes.Clients[i]}
	}
	for _, own := range lists.GroupBy(trials, slowestIn) {
		chance := float64(clients) * atLeastOf(len(own), len(trials), 1/float64(clients))
		behind := stats.Median(lists.Map(own, func(t trial) float64 {
			others := slices.Sorted(slices.Values(t.Clients))
			return math.Log(others[clients/2] / others[0])
		}))
		if 2*len(own) > len(trials) && chance < risk && behind > d.leastSlowness() {
			found := slowestIn(own[0])
			found.Times, found.Trials = len(own), len(trials)
			return &found
		}
	}
	return nil
}

// atLeastOf is the binomial chance of k or more in n tries.
func atLeastOf(k, n int, p float64) (chance float64) {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	for ; k <= n; k++ {
		chance += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) +
			float64(k)*math.Log(p) + float64(n-k)*math.Log1p(-p))
	}
	return chance
}
