package requests

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/outage"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// The metrics of a load that goes on while something changes.
var (
	FailedRequests = record.Metric{
		Name: "failed-requests", Unit: unit.Count, Better: vocab.Lower, CanBeZero: true,
		Role: record.FailedRequests, IsAmount: true, Words: "failed * requests",
		Help: "The requests of one trial that were refused, reset, timed out or got a wrong status. " +
			"None is sent twice.",
	}
	LongestGap = record.Metric{
		Name: "longest-gap", Unit: unit.Second, Better: vocab.Lower, CanBeZero: true,
		Role: record.LongestGap, IsAmount: true, Words: "time in the longest * gap",
		Help: "The longest time in one trial in which every request failed or was held up, " +
			"from when the first of them was sent.",
	}
)

// The rates at which a change can be watched. Each request has a goroutine, and may need a port.
const (
	LeastWatchRate unit.Rate = 10
	MostWatchRate  unit.Rate = 5000
	// WatchRate is the default. It times a gap to 2 ms.
	WatchRate unit.Rate = 500
)

// CheckWatchRate refuses an offered rate at which a change cannot be watched.
func CheckWatchRate(offered unit.Rate) error {
	if offered < LeastWatchRate || offered > MostWatchRate {
		return fmt.Errorf("want a fixed rate from %v to %v, as failures are counted among requests that do not wait "+
			"for each other", LeastWatchRate, MostWatchRate)
	}
	return nil
}

// CalmsFor returns what a load waits for before and after a change. The slice is the one that the user gave.
func CalmsFor(given probe.Slice, offered unit.Rate) (before, after outage.Calm) {
	const fewestCalm = 20 // requests
	least := probe.Pace(offered).Due(fewestCalm)
	return outage.Calm{Span: cmp.Or(given.Warmup, max(300*time.Millisecond, least)), Patience: 10 * time.Second},
		outage.Calm{Span: cmp.Or(given.Duration, max(500*time.Millisecond, least)), Patience: 30 * time.Second}
}

// A Change is what a client saw of one.
type Change struct {
	outage.Tally
	// Began is on tare's clock, and late by the way back from the client.
	Began time.Time
	Took  time.Duration
	// request is what the client was asked.
	request outage.Request
}

// Watch makes a change while a client sends requests.
func Watch(
	ctx context.Context, client *target.Endpoint, r outage.Request, change func(context.Context) error,
) (Change, error) {
	load, err := agent.WatchChange.Prepare(ctx, client.Conn, r)
	if err != nil {
		return Change{}, fmt.Errorf("client: %w", err)
	}
	defer load.Cancel()
	c := Change{Began: time.Now(), request: r}
	if err := change(ctx); err != nil {
		return Change{}, err
	}
	c.Took = time.Since(c.Began)
	load.Release()
	if c.Tally, err = load.Wait(ctx); err != nil {
		return Change{}, fmt.Errorf("client: %w", err)
	}
	return c, nil
}

// Failed counts the requests that did.
func (c Change) Failed() int64 { return c.Asked - c.Latency.Count }

// Outcome has FailedRequests, LongestGap and the latencies. It has no values where no request was counted.
func (c Change) Outcome() (o workload.Outcome) {
	if c.Asked == 0 {
		return o
	}
	o.Set(FailedRequests.Name, float64(c.Failed()))
	o.Set(LongestGap.Name, c.Gap.Length.Seconds())
	o.SetLatency(c.Latency)
	o.Asked, o.Traffic = c.Asked, target.Traffic{Sent: c.Sent, Returned: c.Received, Connections: 1}
	o.Count("requests", c.Asked)
	o.Count("good", c.Latency.Count)
	o.Count("paused-ns", int64(c.Paused))
	o.Disruption = &record.Disruption{
		Took: unit.SecondsOf(c.Took), Failures: map[string]int64{}, GapStart: unit.SecondsOf(c.Gap.Start),
		Start: unit.SecondsOf(c.Timeline.Start), Step: unit.SecondsOf(c.Timeline.Step),
		Good: c.Timeline.Good, Failed: c.Timeline.Failed,
	}
	for failure, n := range c.Failures {
		o.Disruption.Failures[string(failure)] = n
	}
	c.doubt(&o)
	return o
}

func (c Change) doubt(o *workload.Outcome) {
	const slightPause = 50 // one part in so many
	if !c.WasCalm {
		o.AddDoubt("failing-before", fmt.Sprintf("the requests did not all go well for %v before the change began, "+
			"so some failures may not be its doing; try a lower offered=, and see whether they fail with no change",
			c.request.Before.Span))
	}
	if !c.IsCalm {
		o.AddDoubt("not-recovered", fmt.Sprintf("requests were still failing, or a new backend had got none, %v after "+
			"the change had ended, so the failures and the gap are only what was seen until then; "+
			"a longer duration= waits longer", c.request.After.Span+c.request.After.Patience))
	}
	if slightPause*c.Paused > c.Elapsed {
		o.AddDoubt("generator-bound", fmt.Sprintf("the client did not run for %s of a trial, and saw no failure or "+
			"gap of that time; give it more CPU, or try a lower offered=",
			unit.Format(unit.Second, c.Paused.Seconds())))
	}
}
