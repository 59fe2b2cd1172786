package probe

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"tare/internal/testenv"
)

// longSlice has steps of 100 ms, which a busy machine's delays disturb little.
var longSlice = Slice{Warmup: 200 * time.Millisecond, Duration: 3 * time.Second}

func total(work []int64) (sum int64) {
	for _, n := range work {
		sum += n
	}
	return sum
}

// median is what the tests ask of some steps. A busy machine's delay only moves work
// from one step to the next, and so leaves the median alone.
func median(work []int64) int64 { return slices.Sorted(slices.Values(work))[len(work)/2] }

func TestTimelineHasWholeEqualSteps(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		slice Slice
		step  time.Duration
		steps int
	}{
		{Slice{}, 5 * ms, 0},
		{Slice{5 * ms, 32 * ms}, 5 * ms, 7},
		{longSlice, 100 * ms, 32},
		{Slice{0, time.Second + 7}, 31250 * time.Microsecond, 32},
	} {
		timeline := NewTimeline(c.slice)
		for at := -c.step; at <= c.slice.Total()+c.step; at += c.step / 2 {
			timeline.Add(at, 3)
		}
		if timeline.Step != c.step || !slices.Equal(timeline.Work, slices.Repeat([]int64{6}, c.steps)) {
			t.Errorf("%v gives %v, want %d steps of %v that hold 6 each", c.slice, timeline, c.steps, c.step)
		}
	}
}

func TestPacedStreamGivesEvenSteps(t *testing.T) {
	testenv.Speed(t)
	for _, spec := range []Spec{
		{Mode: TCPStream, Slice: longSlice, Size: 1000, Forward: 2, Pace: 100_000},
		{Mode: UDPStream, Slice: longSlice, Size: 1000, Pace: 200},
	} {
		t.Run(string(spec.Mode), func(t *testing.T) {
			t.Parallel()
			_, server := trial(t, spec, nil)
			work := server.Timeline.Work
			if median(work) < 15_000 || median(work) > 25_000 || total(work) > server.AllBytes {
				t.Errorf("%d bytes give %v, want steps of 20000", server.AllBytes, server.Timeline)
			}
		})
	}
}

func TestTimelineShowsAStepInRateAndAddsUpToTheTotal(t *testing.T) {
	testenv.Speed(t)
	// The relay passes 200 kB/s for 2 s, then 50 kB/s for 2 s, and then nothing for the rest of the slice.
	spec := Spec{Mode: TCPStream, Slice: Slice{Duration: 6400 * time.Millisecond}, Size: 1000, Forward: 1}
	_, server := trial(t, spec, func(at netip.AddrPort) netip.AddrPort {
		return relay(t, at, underLoad, func(out, in net.Conn) {
			due := time.Now()
			for _, chunk := range []int64{4000, 1000} {
				for range 100 {
					_, _ = io.CopyN(out, in, chunk)
					due = due.Add(20 * time.Millisecond)
					time.Sleep(time.Until(due))
				}
			}
		})
	})
	work := server.Timeline.Work
	before, after := median(work[:10]), median(work[10:20])
	if before < 30_000 || before > 50_000 || after < 7_500 || after > 12_500 {
		t.Errorf("got %v, want ten steps of 40000 and ten of 10000", server.Timeline)
	}
	// Of the first 2000 bytes, the token and the connection's number are no load.
	// The first chunks may come before the receiver's slice has begun.
	want := int64(2000 - len(Token{}) - 2 + 500_000)
	if total(work) > want || total(work) < want-20_000 || server.AllBytes != want {
		t.Errorf("the timeline holds %d bytes and the tally %d, want %d", total(work), server.AllBytes, want)
	}
}

func TestPauseLeavesAHoleInTheTimeline(t *testing.T) {
	t.Parallel()
	for _, spec := range []Spec{
		{Mode: TCPStream, Slice: longSlice, Size: 1000, Forward: 1, Pace: 100_000},
		{Mode: TCPRR, Slice: longSlice, Size: 1000, Pace: 100},
	} {
		t.Run(string(spec.Mode), func(t *testing.T) {
			t.Parallel()
			client, server := trial(t, spec, func(at netip.AddrPort) netip.AddrPort {
				return pausingRelay(t, at, time.Second)
			})
			work := server.Timeline.Work
			if spec.Mode == TCPRR {
				work = client.Timeline.Work
			}
			// The pause of ten steps begins within the first, or later on a busy machine.
			for i := 1; i+5 < len(work); i++ {
				if total(work[:i]) > 0 && total(work[i:i+5]) == 0 && total(work[i+5:]) > 0 {
					return
				}
			}
			t.Errorf("a pause of 1s left no hole in %v", work)
		})
	}
}

func TestFlowsAddUpToTheTotal(t *testing.T) {
	spec := Spec{Mode: TCPStream, Slice: Slice{100 * time.Millisecond, time.Second}, Size: 1000, Forward: 3, Reverse: 2}
	client, server := trial(t, spec, nil)
	if len(server.Flows) != spec.Forward || len(client.Flows) != spec.Reverse {
		t.Fatalf("the server has the flows %v and the client %v", server.Flows, client.Flows)
	}
	for reverse, tally := range map[bool]Tally{false: server, true: client} {
		var sum float64
		for _, flow := range tally.Flows {
			sum += flow.Rate * spec.Slice.Duration.Seconds()
			if flow.Reverse != reverse {
				t.Errorf("flow %+v has the wrong direction", flow)
			}
		}
		if sum == 0 || sum > float64(tally.AllBytes) || sum < 0.5*float64(tally.Bytes) {
			t.Errorf("the flows %v do not add up to %d", tally.Flows, tally.Bytes)
		}
	}
}
