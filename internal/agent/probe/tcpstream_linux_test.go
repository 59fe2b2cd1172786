package probe

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestOutOfOrderBytesCountOnlyBehindAQueue(t *testing.T) {
	for name, c := range map[string]struct {
		info unix.TCPInfo
		want int64
	}{
		"a full queue":   {unix.TCPInfo{Rtt: 15000, Sacked: 10, Bytes_sent: 144800, Data_segs_out: 100}, 14480},
		"small segments": {unix.TCPInfo{Rtt: 15000, Sacked: 10, Bytes_sent: 10000, Data_segs_out: 100}, 1000},
		"no queue":       {unix.TCPInfo{Rtt: 1100, Sacked: 10, Bytes_sent: 144800, Data_segs_out: 100}, 0},
		"an old kernel":  {unix.TCPInfo{Rtt: 15000, Sacked: 10}, 0},
	} {
		if got := outOfOrder(&c.info, time.Millisecond); got != c.want {
			t.Errorf("%s: got %d bytes, want %d", name, got, c.want)
		}
	}
}

func TestEachStreamIsCorrectedByItsOwnOutOfOrderBytes(t *testing.T) {
	opening, closing := &Sending{OutOfOrder: []int64{100, 0, 900}}, &Sending{OutOfOrder: []int64{0, 50, 0}}
	received := Tally{Flows: []Flow{{Rate: 1000}, {Rate: 1000}, {Rate: 1000}}}
	received.CountOutOfOrder(closing.since(opening), Slice{Duration: 500 * time.Millisecond})
	if want := []Flow{{Rate: 800}, {Rate: 1100}, {Rate: 0}}; !slices.Equal(received.Flows, want) {
		t.Errorf("got %v, want %v", received.Flows, want)
	}
}
