package probe

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestRatesDoNotMoveInWholeEvents(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	within := func(most time.Duration) time.Duration { return time.Millisecond + time.Duration(r.Int64N(int64(most))) }
	for range 1000 {
		slice, interval := Slice{Warmup: within(time.Second), Duration: within(time.Second)}, within(2*time.Second)
		meter, ledger, timed := NewMeter(slice, within(time.Second)), Ledger{}, 0
		var lane Lane
		meter.Add(0, 0, 1)
		for now := time.Duration(0); now < slice.Total()+2*interval; now += interval {
			meter.Add(now, now+interval, 1)
			turn := Turn{Free: now, Began: now, Ended: now + interval, Answered: true}
			if counts, _ := lane.Add(slice, turn, &ledger); counts {
				timed++
			}
		}
		mean := ledger.WithMean(Latency{}).Mean
		if math.Abs(meter.Rate()*interval.Seconds()-1) > 1e-6 || math.Abs(ledger.Rate(1)*interval.Seconds()-1) > 1e-6 ||
			(mean-interval).Abs() > 5*time.Microsecond || timed == 0 {
			t.Fatalf("one event each %v in %v gives the rates %v and %v, and %d latencies of %v",
				interval, slice, meter.Rate(), ledger.Rate(1), timed, mean)
		}
	}
}

func TestMeterDoesNotMindWhereBurstsFall(t *testing.T) {
	const roundTrip, burst = 80 * time.Millisecond, 100
	for duration := 10 * roundTrip; duration < 12*roundTrip; duration += 7 * time.Millisecond {
		slice := Slice{Warmup: time.Second, Duration: duration}
		meter, period := NewMeter(slice, roundTrip), roundTrip*103/100
		var previous time.Duration
		for i := time.Duration(0); previous < slice.Total(); i++ {
			now := i/burst*period + i%burst*10*time.Microsecond
			meter.Add(previous, now, 1)
			previous = now
		}
		if got := meter.Rate() * period.Seconds() / burst; math.Abs(got-1) > 0.005 {
			t.Errorf("a window of %v gives %.4f of the true rate", duration, got)
		}
	}
}

// However often stalls come, and although each outlasts the slice, the ledger has their true cost.
func TestRandomStallsCountAsOftenAsTheyCome(t *testing.T) {
	const latency, stall = 200 * time.Microsecond, time.Second
	r, slice := rand.New(rand.NewPCG(2, 2)), Slice{Warmup: 20 * time.Millisecond, Duration: 100 * time.Millisecond}
	for _, every := range []int{20, 200, 2000} {
		var ledger Ledger
		for range 20_000 {
			var lane Lane
			for turn, last := (Turn{Answered: true}), false; !last; {
				turn.Free, turn.Began, turn.Ended = turn.Ended, turn.Ended, turn.Ended+latency
				if r.IntN(every) == 0 {
					turn.Ended += stall
				}
				_, last = lane.Add(slice, turn, &ledger)
			}
		}
		got, want := ledger.WithMean(Latency{}).Mean, latency+stall/time.Duration(every)
		if math.Abs(float64(got)/float64(want)-1) > 0.03 {
			t.Errorf("with a stall in one of %d, the mean latency is %v, want %v", every, got, want)
		}
	}
}

func TestAConnectionThatHangsFromItsStartCounts(t *testing.T) {
	var lane Lane
	var ledger Ledger
	slice := Slice{Warmup: time.Second, Duration: time.Second}
	counts, last := lane.Add(slice, Turn{Ended: 4 * time.Second, Answered: true}, &ledger)
	if !counts || !last || ledger.Rate(1) != 0.25 || ledger.Window(1) != time.Second {
		t.Errorf("got %v, %v and %+v", counts, last, ledger)
	}
}
