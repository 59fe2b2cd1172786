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
	offloadKey = param.Switch("offload", "off cuts packets to the MTU before the wire and merges them after it, "+
		"as a network card does").Default(true).About(param.Link)
	subnetKey = param.Choice("subnet", "cross puts a router between the nodes (default same)", "same", "cross").
			About(param.Network)
)

func (s spec) crossesRouter() bool { return subnetKey.Of(s.Options) == "cross" }

func describeWire(s spec, p *target.Description) error {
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
