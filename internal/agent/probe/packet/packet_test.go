package packet

import (
	"net/netip"
	"slices"
	"testing"
)

func TestSearchFindsEveryLimit(t *testing.T) {
	const least, most = 46, 1500
	for _, beyond := range []outcome{refused, lost} {
		for limit := least; limit <= most; limit++ {
			got, err := search(least, most, func(size, _ int) (outcome, error) {
				if size > limit {
					return beyond, nil
				}
				return returned, nil
			})
			if want := (Limit{Path: limit, Silent: limit < most && beyond == lost}); err != nil || got != want {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
		}
	}
}

func TestSearchTakesNoLossForABlackHole(t *testing.T) {
	calls := 0
	got, err := search(46, 1500, func(int, int) (outcome, error) {
		calls++
		if calls <= 2 {
			return lost, nil
		}
		return returned, nil
	})
	if err != nil || got != (Limit{Path: 1500}) {
		t.Errorf("after two losses by chance: %+v, %v", got, err)
	}
	got, err = search(46, 1500, func(_, tries int) (outcome, error) {
		if tries < confirmTries {
			return lost, nil
		}
		return returned, nil
	})
	if err == nil {
		t.Errorf("a path that loses most packets gave %+v", got)
	}
}

var (
	here4, there4 = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	here6, there6 = netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("2001:db8::2")
	watch         = Watch{
		Marker: Marker([]byte("0123456789abcdef")),
		Here:   []netip.Addr{here4, here6}, There: []netip.Addr{there4, there6},
	}
)

func packet(from, to netip.Addr, protocol byte, body string) []byte {
	header := []byte{0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol, 0, 0}
	if from.Is6() {
		header = []byte{0x60, 0, 0, 0, 0, 0, protocol, 64}
	}
	return slices.Concat(header, from.AsSlice(), to.AsSlice(), []byte(body))
}

func TestCount(t *testing.T) {
	for name, c := range map[string]struct {
		outgoing bool
		head     []byte
		want     Captured
	}{
		"sealed": {true, packet(here4, there4, 17, "noise"), Captured{Out: Flow{Bytes: 100}}},
		"marked": {
			false, packet(there6, here6, 6, "..0123456789abcdef.."), Captured{In: Flow{Bytes: 100, Marked: 1}},
		},
		"ESP": {false, packet(there6, here6, 50, "noise"), Captured{In: Flow{Bytes: 100, ESP: 100}}},
		"ESP in UDP": {
			true, packet(here4, there4, 17, "\x00\x01\x11\x94"), Captured{Out: Flow{Bytes: 100, ESP: 100}},
		},
		"to a stranger": {true, packet(here4, there4.Next(), 17, "0123456789abcdef"), Captured{Out: Flow{Marked: 1}}},
		"the wrong way": {true, packet(there4, here4, 17, "noise"), Captured{}},
	} {
		var got Captured
		watch.count(&got, c.outgoing, c.head, 100)
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func FuzzCount(f *testing.F) {
	f.Add(packet(here4, there4, 17, "\x11"))
	f.Add(append([]byte{0x4f}, packet(here4, there4, 17, "")[1:]...))
	f.Add(packet(here6, there6, 50, "")[:39])
	f.Fuzz(func(t *testing.T, head []byte) {
		var s Captured
		watch.count(&s, true, head, len(head))
		if s.In != (Flow{}) || s.Out.ESP > s.Out.Bytes || s.Out.Bytes > int64(len(head)) {
			t.Errorf("got %+v", s)
		}
	})
}
