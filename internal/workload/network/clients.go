package network

import (
	"cmp"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// This file tells how several clients shared one server.

// clientsKey has no default, for the same reason as flowsKey.
var clientsKey = param.Int("clients", "pods or hosts that load the one server together; 1 if left out", 1, 64).
	Implies(1).Examples("2")

// The metrics that several clients add.
const (
	slowestClient record.MetricName = "slowest-client"
	fairness      record.MetricName = "fairness"
)

// describeClients follows the workload's first metric, which is the clients' total.
func (l load) describeClients(p *workload.Description) error {
	switch {
	case l.clients == 1:
		return nil
	case l.background.Runs():
		return target.Unsupported("background= would fill the path of just one of the clients; leave it out")
	}
	p.Needs.Clients = l.clients
	p.Metrics = append(p.Metrics, record.Metric{
		Name: slowestClient, Unit: p.Metrics[0].Unit, Better: vocab.Higher, Role: record.SlowestClient,
		Words: "rate of the slowest * client", Help: "What the client that got least had in each trial.",
	}, record.Metric{
		Name: fairness, Unit: unit.Ratio, Better: vocab.Higher, Role: record.Fairness,
		Words: "fairness among * clients",
		Help:  "Jain's index of the clients' rates: 100% where all get the same, and 1/N where one of N gets all.",
	})
	p.Least = probe.Slice{Warmup: 100 * time.Millisecond, Duration: 500 * time.Millisecond}
	if l.mode == probe.TCPStream { // One that loses its first packets may wait out a shorter slice.
		p.Least = probe.Slice{Warmup: 500 * time.Millisecond, Duration: 2 * time.Second}
	}
	return nil
}

// alone makes a reference tool's engine refuse other clients and a second load.
func alone(tool workload.Engine[load]) workload.Engine[load] {
	describe := tool.Describe
	tool.Describe = func(l load, p *workload.Description) error {
		if l.clients > 1 {
			return target.Unsupported("clients= needs engine=%s, as several runs of %s would share no window",
				workload.Builtin, tool.Name)
		}
		return cmp.Or(l.background.RefuseTool(tool.Name), describe(l, p))
	}
	return tool
}

// setShares stores each client's part of the total.
func setShares(o *workload.Outcome, spec probe.Spec, clients, servers tallies) {
	if len(clients) == 1 {
		return
	}
	for i, client := range clients {
		rate := client.Requests.Rate(spec.Forward)
		if spec.Mode.IsStream() {
			rate = 8 * tallies{client, servers[i]}.sum(spec.Slice).rate
		}
		o.Clients = append(o.Clients, rate)
	}
	least, sum, squares := o.Clients[0], 0.0, 0.0
	for _, rate := range o.Clients {
		least, sum, squares = min(least, rate), sum+rate, squares+rate*rate
	}
	o.Set(slowestClient, least)
	if sum > 0 {
		o.Set(fairness, sum*sum/(float64(len(clients))*squares))
	}
}
