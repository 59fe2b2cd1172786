// Package requests holds what the workloads http and dns share: an offered rate,
// their metrics, and the count of how requests ended.
package requests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/background"
	"tare/internal/workload/toolrun"
)

// The metrics of one program's CPU time for each request.
const (
	CPUClient record.MetricName = "cpu-client"
	CPUServer record.MetricName = "cpu-server"
	CPUProxy  record.MetricName = "cpu-proxy"
)

// Errors is the fraction of requests that got no good reply.
const Errors record.MetricName = "errors"

var errorsMetric = record.Metric{
	Name: Errors, Unit: unit.Ratio, Better: vocab.Lower, CanBeZero: true,
	Help: "The fraction of requests whose reply was an error, wrong or cut short. " +
		"They add to neither rate nor latency.",
}

func cpuMetric(name record.MetricName) record.Metric {
	m := name.Metric().In(unit.SecondsPerOp)
	m.Better = vocab.Lower
	if name == CPUClient {
		m.Help = "The load generator's CPU time for each good reply. " +
			"cpu-server and cpu-proxy are those of the server and of HAProxy."
	}
	return m
}

// Max is the offered rate of a closed loop.
const Max unit.Rate = 0

const (
	// pacedRequests is how many a slice at a fixed rate holds by default, and
	// fewestRequests how many it must.
	pacedRequests, fewestRequests = 500, 20
	// longestPacedSlice bounds the default slice of a low rate.
	longestPacedSlice = 20 * time.Second
)

// OfferedKey has no default, as each kind gives its own.
var OfferedKey = param.New("offered", "rate", "requests a second (500/s), or max for as fast as they are answered",
	func(text string) (unit.Rate, error) {
		if strings.EqualFold(text, "max") {
			return Max, nil
		}
		rate, err := unit.ParseRate(text)
		if err != nil || rate < 1 || rate > 10e6 {
			return 0, errors.New("want max, or a rate from 1/s to 10000000/s such as 500/s")
		}
		return rate, nil
	},
	func(rate unit.Rate) param.Value {
		if rate == Max {
			return param.Text("max")
		}
		return param.Text(rate.String())
	})

// ThreadsKey is the number of clients, which share the connections and the rate.
var ThreadsKey = param.Int("threads",
	"threads that make the load, and that answer it where tare starts the server", 1, 64).
	Default(1)

// A Load is the parameters that http and dns share.
type Load struct {
	Connections, Threads int
	Offered              unit.Rate
	Given                probe.Slice
	Background           background.Load
}

// Check refuses a thread that would have no connection.
func (l Load) Check() error {
	if l.Threads > l.Connections {
		return target.Unsupported("threads=%d needs at least as many connections, and there are %d",
			l.Threads, l.Connections)
	}
	return nil
}

// Description describes a load whose replies have about that size. At a fixed rate
// the rate says little, so the median latency is primary.
func (l Load) Description(kind string, reply unit.Size, cpu ...record.MetricName) workload.Description {
	p := workload.Description{Paced: l.Offered != Max}
	p.Metrics = slices.Concat(
		[]record.Metric{record.Rate.Metric()}, workload.LatencyMetrics(), []record.Metric{errorsMetric})
	for _, name := range cpu {
		p.Metrics = append(p.Metrics, cpuMetric(name))
	}
	primary := record.LatencyP50
	if !p.Paced {
		primary, p.Concurrency, p.InFlight = record.Rate, l.Connections, l.Connections
	}
	for i, m := range p.Metrics {
		p.Metrics[i].Primary = m.Name == primary
	}
	p.KeepsTo = func(maxLoad unit.BitRate) error {
		if l.Offered == Max || 8*float64(reply)*float64(l.Offered) > float64(maxLoad) {
			return target.Unsupported(
				"%s keeps to the subject's cap of %v only with an offered= whose replies fit within it", kind, maxLoad)
		}
		return nil
	}
	return p
}

// DescribeBuiltin makes a slice at a fixed rate hold enough requests.
func (l Load) DescribeBuiltin(p *workload.Description) error {
	p.WeighByRequests()
	if holds := float64(l.Offered) * l.Given.Duration.Seconds(); holds > 0 && holds < fewestRequests {
		return fmt.Errorf("%v at %v holds fewer than %d requests; raise duration= or offered=",
			l.Given.Duration, l.Offered, fewestRequests)
	}
	enough := min(probe.Pace(l.Offered).Due(pacedRequests), longestPacedSlice).Round(time.Millisecond)
	p.Least.Duration = max(p.Least.Duration, enough)
	l.Background.Describe(p)
	return nil
}

// Beside returns the trial with the load's background around it, if it has one.
func (l Load) Beside(site workload.Site, trial workload.TrialFunc) workload.TrialFunc {
	atSite := func(ctx context.Context, _ workload.Site, slice probe.Slice) (workload.Outcome, error) {
		return trial(ctx, slice)
	}
	return l.Background.Beside(site, atSite, record.CPUProcess, CPUClient, CPUServer, CPUProxy)
}

// DescribeTool fits the description to a reference tool, which runs a closed loop and gives no latency.
func (l Load) DescribeTool(name string, p *workload.Description) error {
	if err := l.Background.RefuseTool(name); err != nil {
		return err
	}
	if p.Paced {
		return target.Unsupported("%s does not time a request from when it was due, so it takes only offered=max", name)
	}
	p.Metrics = slices.DeleteFunc(p.Metrics, func(m record.Metric) bool {
		return slices.Contains(workload.LatencyMetrics(), m)
	})
	// The tool's start counts towards its CPU time, and must be a small part of it.
	p.Least, p.IsCoarse = probe.Slice{Duration: 2 * time.Second}, true
	program := target.Program{Name: name, Package: name, Only: vocab.Client}
	p.Needs.Programs = slices.Insert(p.Needs.Programs, 0, program)
	return toolrun.CheckWholeSeconds(name, "duration", l.Given.Duration)
}
