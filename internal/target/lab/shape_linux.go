package lab

import (
	"context"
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
	bucket := burst + float64(burstKey.Of(l.Options))
	for i, n := range l.nodes {
		err := n.QdiscAdd(&netlink.Tbf{
			QdiscAttrs: netlink.QdiscAttrs{
				LinkIndex: n.dev.Index(), Handle: netlink.MakeHandle(1, 0), Parent: netlink.HANDLE_ROOT,
			},
			Rate: uint64(perSecond), Limit: uint32(burst + queue),
			Buffer: netlink.Xmittime(uint64(perSecond), uint32(bucket)),
		})
		if err != nil {
			return missingFeature("token bucket filter", "sch_tbf", fmt.Errorf("shape %s: %w", n.dev, err))
		}
		l.expect(wirePaths, atLeast(shapedBytes(n.dev), [...]trafficPart{sent, returned}[i]))
	}
	return nil
}

func shapedBytes(d netns.Device) counter {
	return qdiscCounter(d, "tbf", "shaped bytes", func(s *netlink.QdiscStatistics) int64 {
		return int64(s.Basic.Bytes)
	})
}

// qdiscCounter reads a part of the statistics of a device's qdisc of one kind.
func qdiscCounter(d netns.Device, kind, name string, part func(*netlink.QdiscStatistics) int64) counter {
	return counter{d.String() + " " + name, func() (int64, error) {
		qdiscs, err := d.NS.QdiscList(d.Link)
		if err != nil {
			return 0, err
		}
		for _, q := range qdiscs {
			stats := q.Attrs().Statistics
			if q.Type() == kind && stats != nil && stats.Basic != nil && stats.Queue != nil {
				return part(stats), nil
			}
		}
		return 0, fmt.Errorf("its %s has gone", kind)
	}}
}
