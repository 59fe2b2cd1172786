package lab

import (
	"errors"
	"time"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/unit"
)

var (
	linkKey = param.BitRate("link", "shape the wire to this rate in each direction").About(param.Link).
		Check(func(r unit.BitRate) error {
			if r < 1e6 || r > 400e9 {
				return errors.New("want 1Mbit to 400Gbit")
			}
			return nil
		})
	burstKey = param.Size("burst", "credit that the link may spend above its rate", 4*unit.KiB, 2*unit.GiB).
			About(param.Link)
	delayKey = param.Duration("delay", "added to the wire's round trip", 0, time.Second).About(param.Link)
	lossKey  = param.Fraction("loss", "random loss of packets, in each direction").About(param.Link).
			Check(func(loss float64) error {
			if loss > 0.5 {
				return errors.New("want at most 50%, as hardly a connection opens beyond that")
			}
			return nil
		})
	offloadKey = param.Switch("offload", "off cuts packets to the MTU before the wire and merges them after it, "+
		"as a network card does").Default(true).About(param.Link)
	subnetKey = param.Choice("subnet", "cross puts a router between the nodes (default same)", "same", "cross").
			About(param.Network)
)

func (s spec) crossesRouter() bool { return subnetKey.Of(s.Options) == "cross" }

// isImpaired reports whether the wire has a stretch that delays and drops. A value of 0 has
// one too, so that a sweep which starts there compares like with like.
func (s spec) isImpaired() bool { return s.has(delayKey) || s.has(lossKey) }

func (s spec) oneWayDelay() time.Duration { return delayKey.Of(s.Options) / 2 }

// offloads reports whether the wire passes packets that are larger than its MTU. One that drops must drop frames.
func (s spec) offloads() bool { return offloadKey.Of(s.Options) && !s.isImpaired() }

const longestBurst = 4 * time.Minute

func describeWire(s spec, p *target.Description) error {
	p.RoundTrip, p.HasBurst = delayKey.Of(s.Options), s.has(burstKey)
	if s.isImpaired() {
		addNote(p, "its wire carries frames one by one, as with offload=off")
	}
	switch {
	case !p.HasBurst:
	case !s.has(linkKey):
		return s.refuse(burstKey, "it needs link=, the rate that is left when the credit is spent")
	case 8*float64(burstKey.Of(s.Options))/float64(linkKey.Of(s.Options)) > longestBurst.Seconds():
		return s.refuse(burstKey, "the kernel's token bucket holds at most what the link carries in %v", longestBurst)
	}
	if rate, shaped := linkKey.Lookup(s.Options); shaped {
		// The usual slice is accurate down to this rate. Below it a slice must
		// be longer to hold as many packets and to outlast the shaper's queue.
		const accurate, longest = 200e6, 20
		scale := min(max(accurate/float64(rate), 1), longest)
		stretch := func(d time.Duration) time.Duration {
			return time.Duration(float64(d) * scale).Round(time.Millisecond)
		}
		p.Rated.Link, p.Duration, p.Warmup = rate, stretch(p.Duration), stretch(p.Warmup)
	}
	if s.crossesRouter() && s.is(routedKind, bridgeKind, ebpfKind, cniKind) && s.encryption() == "" {
		return s.refuse(subnetKey, "its pods are routed straight to the other node, which needs both in one subnet; "+
			"macvlan, ipvlan and tunnels cross a router")
	}
	return nil
}
