package ask

import (
	"math"
	"testing"
	"time"

	"tare/internal/agent/probe"
)

// One connection serves 100 requests a second in 1 ms each, but for a stall
// from 1.5 s that outlasts the window by 0.5 s.
func TestAStallCountsForEveryRequestThatItHeldUp(t *testing.T) {
	const ms = time.Millisecond
	s := NewSchedule(Spec{Pace: 100, Slice: probe.Slice{Warmup: time.Second, Duration: time.Second}})
	const start = time.Hour
	s.Begin(start)
	for now := start; ; {
		due, ok := s.Next(now)
		if !ok {
			break
		}
		now = max(now, due)
		s.Issue(due, now)
		if now >= start+1500*ms {
			now = max(now, start+2500*ms)
		}
		now += ms
		s.Complete(0, due, now, Reply{Good: true})
	}
	tally, err := s.End()
	latency := tally.Latency
	if err != nil || s.Asked != 100 || math.Abs(s.Rate-50) > 0.5 || s.AllGood != 200 || latency.Count != 100 {
		t.Fatalf("tally %+v, %d latencies, %v", s.Tally, latency.Count, err)
	}
	// Steps of 62.5 ms hold 6 or 7 replies until the stall, and none after.
	for i, work := range s.Timeline.Work {
		if stalled := i >= 24; stalled && work != 0 || !stalled && work != 6 && work != 7 {
			t.Errorf("step %d of the timeline holds %d replies", i, work)
		}
	}
	if len(s.Timeline.Work) != 32 {
		t.Errorf("the timeline is %v, want 32 steps", s.Timeline)
	}
	// The 50 that were held up took from 1001 ms down to 560 ms.
	if want := (50*ms + 50*(1001+560)*ms/2) / 100; (latency.Mean - want).Abs() > ms {
		t.Errorf("mean latency is %v, want %v", latency.Mean, want)
	}
}

func TestOnlyGoodRepliesHaveARateAndALatency(t *testing.T) {
	s := NewSchedule(Spec{Connections: 5, Slice: probe.Slice{Duration: time.Second}})
	for lane, r := range []Reply{{Code: 200, Good: true}, {Code: 503}, {Code: Wrong}, {Code: Broken}, {Code: Lost}} {
		s.Complete(lane, 0, time.Millisecond, r)
	}
	tally, _ := s.End()
	latency := tally.Latency
	if s.Asked != 5 || s.Rate != 1000 || s.AllAnswered != 3 || latency.Count != 1 || len(s.Codes) != 5 {
		t.Errorf("tally %+v with %d latencies", s.Tally, latency.Count)
	}
}

func TestAFixedRateIsReadInFullHoweverLateTheReplies(t *testing.T) {
	const ms = time.Millisecond
	s := NewSchedule(Spec{Pace: 100, Slice: probe.Slice{Warmup: 20 * ms, Duration: 500 * ms}})
	for due, ok := s.Next(0); ok; due, ok = s.Next(0) {
		s.Issue(due, due)
		s.Complete(0, due, due+100*ms, Reply{Good: true})
	}
	if tally, err := s.End(); err != nil || math.Abs(tally.Rate-100) > 1e-6 {
		t.Errorf("got a rate of %v, %v", tally.Rate, err)
	}
}
