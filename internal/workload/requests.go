package workload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// The metrics that http and dns add. Each CPU is for one request.
const (
	errorShare record.MetricName = "errors"
	cpuClient  record.MetricName = "cpu-client"
	cpuServer  record.MetricName = "cpu-server"
	cpuProxy   record.MetricName = "cpu-proxy"
)

const (
	// saturate is the rate of a closed loop, which users write as max.
	saturate unit.Rate = 0
	// pacedRequests is how many a slice at a fixed rate holds by default, and
	// fewestRequests how many it must.
	pacedRequests, fewestRequests = 500, 20
	// longestPacedSlice bounds the default slice of a low rate.
	longestPacedSlice = 20 * time.Second
)

var requestRateKey = param.New("offered", "rate", "requests a second (500/s), or max for as fast as they are answered",
	func(text string) (unit.Rate, error) {
		if strings.EqualFold(text, "max") {
			return saturate, nil
		}
		rate, err := unit.ParseRate(text)
		if err != nil || rate < 1 || rate > 10e6 {
			return 0, errors.New("want max, or a rate from 1/s to 10000000/s such as 500/s")
		}
		return rate, nil
	},
	func(rate unit.Rate) param.Value {
		if rate == saturate {
			return param.Text("max")
		}
		return param.Text(rate.String())
	})

// A requestLoad is the parameters that http and dns share.
type requestLoad struct {
	connections int
	offered     unit.Rate
	engine      string
	given       probe.Slice
}

// profile describes the load. At a fixed rate the rate says little, so the
// median latency is primary.
func (l requestLoad) profile(cpu ...record.MetricName) (Profile, error) {
	p := Profile{Paced: l.offered != saturate, Metrics: []record.Metric{record.Rate.Metric()}}
	if l.engine == record.Builtin {
		p.Metrics = append(p.Metrics, LatencyMetrics()...)
	}
	primary := record.Rate
	if p.Concurrency = l.connections; p.Paced {
		primary, p.Concurrency = record.LatencyP50, 0
	}
	for i, m := range p.Metrics {
		p.Metrics[i].Primary = m.Name == primary
	}
	p.Metrics = append(p.Metrics, record.Metric{Name: errorShare, Unit: unit.Ratio, Better: vocab.Lower, CanBeZero: true})
	for _, name := range cpu {
		p.Metrics = append(p.Metrics, record.Metric{Name: name, Unit: unit.SecondsPerOp, Better: vocab.Lower})
	}
	switch holds := float64(l.offered) * l.given.Duration.Seconds(); {
	case l.engine != record.Builtin && p.Paced:
		return p, target.Unsupported("%s does not time a request from when it was due, so it takes only offered=max", l.engine)
	case l.engine != record.Builtin:
		// The tool's start counts towards its CPU, and must weigh little.
		p.askFor(probe.Slice{Duration: 2 * time.Second}, target.Program{Name: l.engine, Package: l.engine, Only: target.ClientRole})
		return p, wholeSeconds(l.engine, "duration", l.given.Duration)
	case holds > 0 && holds < fewestRequests:
		return p, fmt.Errorf("%v at %v holds fewer than %d requests; raise duration= or offered=", l.given.Duration, l.offered, fewestRequests)
	case p.Paced:
		p.Least.Duration = min(probe.Pace(l.offered).Due(pacedRequests), longestPacedSlice).Round(time.Millisecond)
	}
	return p, nil
}

func (l requestLoad) spec(site Site, port uint16, slice probe.Slice) ask.Spec {
	dial := site.Dial(port)
	return ask.Spec{
		From: dial.From, To: dial.To, Slice: slice,
		Connections: l.connections, Pace: probe.Pace(l.offered), Congestion: site.Group.Congestion,
	}
}

// requestCounts is how the requests of a trial ended, by any engine.
type requestCounts struct {
	asked, good, lost int64
	// ends counts them by name, such as status-503 or lost.
	ends map[string]int64
}

func countTally(t ask.Tally, name func(ask.Code) string) requestCounts {
	c := requestCounts{asked: t.Asked, good: t.Good, lost: t.Codes[ask.Lost], ends: map[string]int64{}}
	for code, n := range t.Codes {
		end, ok := map[ask.Code]string{ask.Wrong: "wrong", ask.Broken: "broken", ask.Lost: "lost"}[code]
		if !ok {
			end = name(code)
		}
		c.ends[end] = n
	}
	return c
}

func (c requestCounts) String() string {
	var parts []string
	for _, end := range slices.Sorted(maps.Keys(c.ends)) {
		if c.ends[end] > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", end, c.ends[end]))
		}
	}
	return strings.Join(parts, ", ")
}

// setCounts stores how requests ended, and fails a trial in which none ended well.
func (o *Outcome) setCounts(c requestCounts) error {
	o.Count("requests", c.asked)
	o.Count("good", c.good)
	for end, n := range c.ends {
		o.Count(record.Counter(end), n)
	}
	switch {
	case c.asked == 0:
		return errors.New("no request began within the slice; a longer duration= may help")
	case c.good == 0:
		return fmt.Errorf("none of %d requests got the right reply (%v)", c.asked, c)
	case c.good < c.asked:
		o.Doubts = append(o.Doubts, record.Doubt{Code: "error-replies", Message: fmt.Sprintf(
			"%d of %d requests in a trial did not get the right reply (%v), and are left out of rate and latency; "+
				"the server may be overloaded or limit its rate, so try a lower offered=", c.asked-c.good, c.asked, c)})
	}
	o.Set(errorShare, float64(c.asked-c.good-c.lost)/float64(c.asked))
	return nil
}

// setTally stores what a built-in client measured, but for its counts.
func (o *Outcome) setTally(t ask.Tally, slice probe.Slice) {
	o.Set(record.Rate, float64(t.Completed)/slice.Duration.Seconds())
	o.SetLatency(t.Latency)
	o.Count("sent-late-ns", int64(t.Late))
	o.Work, o.Traffic = float64(t.AllGood), target.Traffic{Sent: t.Sent, Returned: t.Received, Connections: t.Flows}
}

// setToolRequests stores what a reference tool measured, but for its counts.
func (o *Outcome) setToolRequests(r tool.Requests) {
	o.Set(record.Rate, float64(r.Good)/r.Elapsed.Seconds())
	o.Work, o.Traffic = float64(r.Good), target.Traffic{Returned: r.Bytes, Connections: 1}
}

// setCPU stores what one party used in the whole trial, for each good reply.
func (o *Outcome) setCPU(name record.MetricName, used time.Duration) {
	if o.Work > 0 && used > 0 {
		o.Set(name, used.Seconds()/o.Work)
	}
}
