package requests

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"tare/internal/agent/probe/ask"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
	"tare/internal/workload"
)

// Counts is how the requests of a trial ended, by any engine.
type Counts struct {
	Asked, Good, Lost int64
	// ByResult counts them by name, such as status-503 or lost.
	ByResult map[string]int64
}

// CountsOf reads a built-in client's tally. name gives the names of the protocol's own codes.
func CountsOf(t ask.Tally, name func(ask.Code) string) Counts {
	c := Counts{Asked: t.Asked, Good: t.Good, Lost: t.Codes[ask.Lost], ByResult: map[string]int64{}}
	for code, n := range t.Codes {
		result, ok := map[ask.Code]string{ask.Wrong: "wrong", ask.Broken: "broken", ask.Lost: "lost"}[code]
		if !ok {
			result = name(code)
		}
		c.ByResult[result] = n
	}
	return c
}

func (c Counts) String() string {
	var parts []string
	for _, result := range slices.Sorted(maps.Keys(c.ByResult)) {
		if n := c.ByResult[result]; n > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", result, n))
		}
	}
	return strings.Join(parts, ", ")
}

// AddTo stores the counts, and fails a trial that got only wrong replies. One that got none at all has stalled.
func (c Counts) AddTo(o *workload.Outcome) error {
	o.Asked = c.Asked
	o.Count("requests", c.Asked)
	o.Count("good", c.Good)
	for result, n := range c.ByResult {
		o.Count(record.Counter(result), n)
	}
	switch {
	case c.Asked == 0:
		return nil
	case c.Good == 0 && c.Lost < c.Asked:
		return fmt.Errorf("none of %d requests got the right reply (%v)", c.Asked, c)
	case c.Good < c.Asked:
		o.AddDoubt("error-replies", fmt.Sprintf(
			"%d of %d requests in a trial did not get the right reply (%v), and are left out of rate and latency; "+
				"the server may be overloaded or limit its rate, so try a lower offered=", c.Asked-c.Good, c.Asked, c))
	}
	o.Set(errorsMetric.Name, float64(c.Asked-c.Good-c.Lost)/float64(c.Asked))
	return nil
}

// SetTally stores what a built-in client measured, except its Counts.
func (l Load) SetTally(o *workload.Outcome, t ask.Tally) {
	o.Set(record.Rate, t.Rate)
	o.SetWindow(t.Span, t.PutOff)
	l.doubtQueue(o, t)
	o.SetLatency(t.Latency)
	o.SetTimeline(t.Timeline)
	o.Count("sent-late-ns", int64(t.Late))
	o.Work, o.Traffic = float64(t.AllGood), target.Traffic{Sent: t.Sent, Returned: t.Received, Connections: t.Flows}
}

// doubtQueue notes requests at a fixed rate that spent much of their latency waiting to be sent.
func (l Load) doubtQueue(o *workload.Outcome, t ask.Tally) {
	const slight, spare = time.Millisecond, 2
	if l.Offered == Max || t.Good == 0 {
		return
	}
	late := t.Late / time.Duration(t.Asked)
	if late < slight || 5*late < t.Latency.Mean {
		return
	}
	needed := int(math.Ceil(spare * float64(l.Offered) * (t.Latency.Mean - late).Seconds()))
	advice := "the client may lack CPU, so try more threads= or a lower offered="
	if needed > l.Connections {
		advice = fmt.Sprintf("%d connections are too few for this rate, so try connections=%d", l.Connections, needed)
	}
	o.AddDoubt("generator-bound", fmt.Sprintf(
		"requests waited in the client's own queue for %s of their mean latency of %s; %s",
		unit.Format(unit.Second, late.Seconds()), unit.Format(unit.Second, t.Latency.Mean.Seconds()), advice))
}

// SetToolTotals stores what a reference tool measured, except its Counts.
func SetToolTotals(o *workload.Outcome, r tool.Requests) {
	o.Set(record.Rate, float64(r.Good)/r.Elapsed.Seconds())
	o.Work, o.Traffic = float64(r.Good), target.Traffic{Returned: r.Bytes, Connections: 1}
}

// SetCPU stores what one program used in the whole trial, for each good reply.
func SetCPU(o *workload.Outcome, name record.MetricName, used time.Duration) {
	if o.Work > 0 && used > 0 {
		o.Set(name, used.Seconds()/o.Work)
	}
}
