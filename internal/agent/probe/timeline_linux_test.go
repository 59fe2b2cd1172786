package probe

import (
	"net/netip"
	"slices"
	"testing"
	"time"
)

// longSlice has steps of 100 ms, which a busy machine's delays disturb little.
var longSlice = Slice{Warmup: 200 * time.Millisecond, Duration: 3 * time.Second}

func total(work []int64) (sum int64) {
	for _, n := range work {
		sum += n
	}
	return sum
}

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
	for _, spec := range []Spec{
		{Mode: TCPStream, Slice: longSlice, Size: 1000, Forward: 2, Pace: 100_000},
		{Mode: UDPStream, Slice: longSlice, Size: 1000, Pace: 200},
	} {
		t.Run(string(spec.Mode), func(t *testing.T) {
			t.Parallel()
			_, server := trial(t, spec, nil)
			// A delay only moves work to the next step, so the median holds on a busy machine.
			work := slices.Sorted(slices.Values(server.Timeline.Work))
			if median := work[len(work)/2]; median < 15_000 || median > 25_000 || total(work) > server.AllBytes {
				t.Errorf("%d bytes give %v, want steps of 20000", server.AllBytes, server.Timeline)
			}
		})
	}
}

func TestPauseLeavesAHoleInTheTimeline(t *testing.T) {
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
		var sum int64
		for _, flow := range tally.Flows {
			sum += flow.Bytes
			if flow.Reverse != reverse {
				t.Errorf("flow %+v has the wrong direction", flow)
			}
		}
		if sum == 0 || sum != tally.Bytes {
			t.Errorf("the flows %v do not add up to %d", tally.Flows, tally.Bytes)
		}
	}
}
