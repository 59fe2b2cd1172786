package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// This file fits each workload's slice to what is measured of its subjects.

func (j *job) slice() probe.Slice {
	return probe.Slice{Warmup: j.Warmup.Duration(), Duration: j.Duration.Duration()}
}

// grown returns the job's slice, with the parts that the user left open raised to those of another.
// A part that is nearly there stays as it is.
func (j *job) grown(to probe.Slice) probe.Slice {
	slice := j.slice()
	if _, given := workload.Warmup.Lookup(j.Params); !given && 4*to.Warmup > 5*slice.Warmup {
		slice.Warmup = to.Warmup
	}
	if _, given := workload.Duration.Lookup(j.Params); !given && 4*to.Duration > 5*slice.Duration {
		slice.Duration = to.Duration
	}
	return slice
}

func (j *job) wouldGrow(to probe.Slice) bool {
	return j.Description.Untimed == 0 && !j.isFitted && j.grown(to) != j.slice()
}

// grow lengthens the slice on all subjects, so that they stay alike.
func (r *runner) grow(j *job, to probe.Slice, because string) {
	if !j.wouldGrow(to) {
		return
	}
	slice := j.grown(to)
	j.Warmup, j.Duration, j.hasGrown = unit.SecondsOf(slice.Warmup), unit.SecondsOf(slice.Duration), true
	r.Log(fmt.Sprintf("%s: measuring for %v after %v of warm-up, because %s",
		j.ID, slice.Duration, slice.Warmup, because))
}

// measureRoundTrip times each of a subject's paths once.
func (r *runner) measureRoundTrip(ctx context.Context, c *cell) error {
	if _, tried := c.subject.roundTrips[c.Path]; !tried && c.Path != vocab.NoPath {
		c.subject.roundTrips[c.Path] = r.roundTripOf(ctx, c.subject, c.Path)
	}
	return ctx.Err()
}

// fitToRoundTrips saves them, and fits each workload's slice to its longest path.
func (r *runner) fitToRoundTrips() {
	for _, s := range r.subjects {
		for _, path := range vocab.Paths() {
			if least := unit.SecondsOf(s.roundTrips[path]); least > 0 {
				r.save(record.Line{RoundTrip: &record.PathRoundTrip{Subject: s.Name, Path: path, Least: least}})
			}
		}
	}
	for _, j := range r.jobs {
		farthest := slices.MaxFunc(j.cells, func(a, b *cell) int { return int(a.roundTrip() - b.roundTrip()) })
		r.grow(j, j.Description.AtRoundTrip(farthest.roundTrip()).Good,
			fmt.Sprintf("the round trip of %s is %s", farthest.Cell, inWords(farthest.roundTrip())))
	}
}

func (c *cell) roundTrip() time.Duration { return c.subject.roundTrips[c.Path] }

func inWords(d time.Duration) string { return unit.Format(unit.Second, d.Seconds()) }

// roundTripOf returns 0 for a path that does not answer. Its trials will say why.
func (r *runner) roundTripOf(ctx context.Context, s *subject, path vocab.Path) time.Duration {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, 2*timeout)
	defer cancel()
	site, err := r.site(ctx, s, siteRequest{path: path}, target.Placement{})
	var roundTrip time.Duration
	if err == nil {
		var port uint16
		var answering *rpc.Running[rpc.None]
		if port, answering, err = agent.Answer.Start(ctx, site.Group.Server().Conn, site.Listen()); err == nil {
			client := site.Group.Client()
			roundTrip, err = agent.RoundTrip.Call(ctx, client.Conn,
				probe.Attempt{Dial: site.Dial(client, port), Timeout: timeout})
			_, _ = answering.Stop(ctx) // This frees the port. An agent that has gone is found by the next step.
		}
	}
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		r.Log(fmt.Sprintf("%s/%s: the round trip is not known, so slices are not fitted to it: %v", s.Name, path, err))
	}
	return roundTrip
}

// latencyIn returns how long a closed loop's requests took, or 0 if the trial does not say.
// Beside a second load, a request takes at least the round trip that this has seen.
func (j *job) latencyIn(t *record.Trial) time.Duration {
	return max(j.latencyByRate(t), t.LoadedRoundTrip.Duration())
}

// latencyByRate goes by Little's law. A lone request that took most of the slice
// may have been a stall, and says nothing of the others.
func (j *job) latencyByRate(t *record.Trial) time.Duration {
	i := slices.IndexFunc(j.Metrics, func(m record.Metric) bool {
		return m.Role == record.RequestRate || m.Role == record.DiskRate
	})
	if i < 0 || j.Description.InFlight == 0 || t.Values[j.Metrics[i].Name] <= 0 {
		return 0
	}
	latency := unit.Seconds(math.Min(float64(j.Description.InFlight)/t.Values[j.Metrics[i].Name], 3600))
	if j.Description.InFlight == 1 && 2*latency > j.Duration {
		return 0
	}
	return latency.Duration()
}

// measureFitted is for a cell's first trial. Where that finds the slice too short for its requests,
// and a second try agrees, the slice grows and the trial is measured anew.
func (r *runner) measureFitted(ctx context.Context, c *cell, now turn) (record.Trial, error) {
	j := c.job
	asksForMore := func(latency time.Duration) bool {
		need := j.Description.AtLatency(latency)
		return j.wouldGrow(need.Good) && (!need.IsMetBy(j.slice()) || 4*latency > j.slice().Duration)
	}
	first, err := r.measureUnfrozen(ctx, c, now)
	if err != nil || !asksForMore(j.latencyIn(&first)) {
		return first, err
	}
	second, err := r.measureUnfrozen(ctx, c, now)
	latency := min(j.latencyIn(&first), j.latencyIn(&second))
	switch {
	case err != nil:
		return second, err
	case !asksForMore(latency):
		return first, nil
	}
	r.grow(j, j.Description.AtLatency(latency).Good, fmt.Sprintf("a request of %s takes %s", c.Cell, inWords(latency)))
	return r.measureUnfrozen(ctx, c, now)
}

// doubtSlice notes a slice that was given, or could grow no further, and is too short.
func (c *cell) doubtSlice(t *record.Trial, slice probe.Slice) {
	doubt := func(need workload.Need, cause string, length time.Duration) {
		if c.job.Description.Untimed == 0 && length >= time.Millisecond && !need.IsMetBy(slice) {
			t.Doubts = append(t.Doubts, record.Doubt{Code: "short-slice", Message: fmt.Sprintf(
				cause+" in %v after a warm-up of %v; try warmup=%v,duration=%v", inWords(length),
				slice.Duration, slice.Warmup,
				max(need.Good.Warmup, slice.Warmup), max(need.Good.Duration, slice.Duration))})
		}
	}
	roundTrip, latency := c.roundTrip(), c.job.latencyIn(t)
	doubt(c.job.Description.AtRoundTrip(roundTrip), "the round trip is %s, which is too long to measure", roundTrip)
	doubt(c.job.Description.AtLatency(latency), "a request takes %s, which is too long to measure", latency)
}

// budget is that of the plain rounds. It grows with the slices and the switches, unless the user gave it.
func (r *runner) budget() time.Duration {
	round := r.switchTime()
	for _, j := range r.jobs {
		round += j.RoundTime()
	}
	return r.plan.TimeForRounds(round, r.roundsStart.Sub(r.began)+r.CleanUp)
}
