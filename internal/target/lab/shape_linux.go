package lab

import (
	"context"
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"

	"tare/internal/target/lab/netns"
)

// shapeWire puts a token bucket on each node's end of the wire. It charges for
// the headers of every frame, also within a packet that is not cut up.
func shapeWire(_ context.Context, l *lab) error {
	rate, shaped := linkKey.Lookup(l.Options)
	if !shaped {
		return nil
	}
	perSecond := float64(rate) / 8
	// The bucket must hold two frames and bridge a late timer, yet be empty
	// early in the warm-up. The queue holds 10 ms, and never under two of the
	// kernel's largest packets.
	const packets = 128 << 10
	burst := max(min(packets, perSecond*0.005), perSecond*0.0001, float64(2*(l.wireMTU()+ethernetHeader)))
	queue := max(perSecond*0.010, packets)
	for i, n := range l.nodes {
		err := n.QdiscAdd(&netlink.Tbf{
			QdiscAttrs: netlink.QdiscAttrs{
				LinkIndex: n.dev.Index(), Handle: netlink.MakeHandle(1, 0), Parent: netlink.HANDLE_ROOT,
			},
			Rate: uint64(perSecond), Limit: uint32(burst + queue),
			Buffer: netlink.Xmittime(uint64(perSecond), uint32(burst)),
		})
		if err != nil {
			return missingFeature("token bucket filter", "sch_tbf", fmt.Errorf("shape %s: %w", n.dev, err))
		}
		l.expect(wirePaths, atLeast(shapedBytes(n.dev), [...]trafficPart{sent, returned}[i]))
	}
	return nil
}

func shapedBytes(d netns.Device) counter {
	return counter{d.String() + " shaped bytes", func() (int64, error) {
		qdiscs, err := d.NS.QdiscList(d.Link)
		if err != nil {
			return 0, err
		}
		for _, q := range qdiscs {
			if stats := q.Attrs().Statistics; q.Type() == "tbf" && stats != nil && stats.Basic != nil {
				return int64(stats.Basic.Bytes), nil
			}
		}
		return 0, errors.New("the shaper has gone")
	}}
}
