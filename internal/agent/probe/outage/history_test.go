package outage

import (
	"testing"
	"time"
)

const ms = time.Millisecond

// made returns the history of one request a millisecond for 2 s, with the change at 500 ms. Each takes
// a tenth of that, unless plant says otherwise. A request that plant takes the time from was never sent.
func made(plant func(a *attempt)) history {
	h := history{start: 500 * ms, interval: ms, timeout: 400 * ms}
	var paused time.Duration
	for sent := time.Duration(0); sent < 2000*ms; sent += ms {
		a := attempt{sent: sent, done: sent + ms/10, paused: paused}
		if plant(&a); a.done == 0 {
			paused += ms
			continue
		}
		h.attempts = append(h.attempts, a)
	}
	return h
}

func (a *attempt) within(from, to time.Duration) bool { return from*ms <= a.sent && a.sent < to*ms }

func TestGapsAndFailures(t *testing.T) {
	fail := func(from, to time.Duration, how Failure, after time.Duration) func(*attempt) {
		return func(a *attempt) {
			if a.within(from, to) {
				a.failure, a.done = how, a.sent+after
			}
		}
	}
	stall := func(a *attempt) {
		if a.within(700, 750) {
			a.done = 750*ms + ms/10
		}
	}
	freeze := func(from, to time.Duration, also func(*attempt)) func(*attempt) {
		return func(a *attempt) {
			if also(a); a.within(from, to) {
				a.done = 0
			}
		}
	}
	for name, c := range map[string]struct {
		plant     func(*attempt)
		leastWait time.Duration
		failed    int64
		gap       Gap
	}{
		"clean":   {plant: func(*attempt) {}},
		"refused": {plant: fail(700, 750, Refused, ms), failed: 50, gap: Gap{200 * ms, 50 * ms}},
		"dated from the send": {
			plant: fail(700, 750, TimedOut, 400*ms), failed: 50, gap: Gap{200 * ms, 50 * ms},
		},
		"one failure":       {plant: fail(700, 701, Reset, ms), failed: 1, gap: Gap{200 * ms, ms}},
		"before the change": {plant: fail(100, 150, Refused, ms)},
		"to the end": {
			plant: fail(1900, 2000, Refused, ms), failed: 100, gap: Gap{1400 * ms, 100 * ms},
		},
		"stalled":                     {plant: stall, gap: Gap{200 * ms, 50 * ms}},
		"stalled for under LeastWait": {plant: stall, leastWait: 200 * ms},
		"sent again by TCP": {
			plant: fail(700, 750, "", 210*ms), leastWait: 200 * ms, gap: Gap{200 * ms, 50 * ms},
		},
		"one slow reply":        {plant: fail(700, 701, "", 300*ms)},
		"a frozen client":       {plant: freeze(700, 1000, fail(695, 700, "", 305*ms))},
		"timed out by a freeze": {plant: freeze(700, 1200, fail(698, 700, TimedOut, 502*ms))},
		"frozen after a failure": {
			plant: freeze(700, 1000, fail(699, 700, Reset, ms)), failed: 1, gap: Gap{199 * ms, ms},
		},
		"frozen between failures": {
			plant: freeze(700, 1000, fail(690, 1010, Reset, ms)), failed: 20, gap: Gap{190 * ms, 20 * ms},
		},
	} {
		h := made(c.plant)
		h.leastWait = c.leastWait
		got, err := h.tally()
		var drawn int64
		for _, n := range got.Timeline.Failed[-got.Timeline.Start/got.Timeline.Step:] {
			drawn += n
		}
		if failed := got.Asked - got.Latency.Count; err != nil || failed != c.failed ||
			drawn != failed || got.Gap != c.gap {
			t.Errorf("%s: %d failed, %d drawn, gap %v, %v; want %d and %v", name,
				failed, drawn, got.Gap, err, c.failed, c.gap)
		}
	}
}

func TestFailuresCountAsTrafficToTheBackendThatHasGone(t *testing.T) {
	// Each of three backends gets every third request. It answers until it is gone, and gets them until it is removed.
	rotation := func(gone, removed [2]time.Duration) []Backend {
		return made(func(a *attempt) {
			turn := int(a.sent / ms % 3)
			switch a.backend = string(rune('a' + turn)); {
			case a.within(1800, 1850):
				a.failure = Refused // This outage is no backend's.
			case turn < 2 && a.sent >= removed[turn]*ms:
				a.backend = "c"
			case turn < 2 && a.sent >= gone[turn]*ms:
				a.failure = Refused
			}
		}).backends()
	}
	apart := rotation([2]time.Duration{600, 1200}, [2]time.Duration{900, 1200})
	if a, b := apart[0], apart[1]; a.Last != 97*ms || a.Missed != 397*ms || b.Missed != b.Last || a.Shared || b.Shared {
		t.Errorf("one after the other: %+v", apart)
	}
	if both := rotation([2]time.Duration{600, 700}, [2]time.Duration{800, 1200}); !both[0].Shared || both[1].Shared {
		t.Errorf("overlapping: %+v", both)
	}
}
