package machine

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	cards "github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"

	"tare/internal/record"
)

// A device is an interface, and whether it is EC2's card, which counts what exceeds the instance's allowances.
type device struct {
	net.Interface
	hasAllowances bool
}

// devices holds that of each address. Finding one lists all of a node's, and there may be hundreds.
var devices sync.Map

// Count reads the running totals of the agent's network stack, and of the device that holds an address.
func Count(addr netip.Addr) (record.Counters, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return record.Counters{}, err
	}
	c, err := countStack("/", addr.Is6())
	// Only a kernel with these parts has their files, and one without them drops nothing there.
	backlogs, _ := fs.NetSoftnetStat()
	for _, cpu := range backlogs {
		c.Drops.Backlog += int64(cpu.Dropped)
	}
	tracked, _ := fs.ConntrackStat()
	for _, cpu := range tracked {
		c.Drops.Conntrack += int64(cpu.Drop)
	}
	err = errors.Join(err, countDevice(addr, &c))
	return c, err
}

func countDevice(addr netip.Addr, c *record.Counters) error {
	known, found := devices.Load(addr)
	if !found {
		iface, err := InterfaceOf(addr)
		if err != nil {
			return err
		}
		known, _ = devices.LoadOrStore(addr, device{iface, DescribeCard(iface).Driver == "ena"})
	}
	d := known.(device)
	link, err := netlink.LinkByIndex(d.Index)
	if err != nil {
		return err
	}
	if s := link.Attrs().Statistics; s != nil {
		c.Frames, c.FrameBytes = int64(s.RxPackets), int64(s.RxBytes)
		c.Drops.Device = int64(s.RxDropped + s.TxDropped + s.RxMissedErrors)
	}
	qdiscs, err := netlink.QdiscList(link)
	for _, qdisc := range qdiscs {
		if a := qdisc.Attrs(); a.Parent == netlink.HANDLE_ROOT && a.Statistics != nil && a.Statistics.Queue != nil {
			c.Drops.Qdisc = int64(a.Statistics.Queue.Drops)
		}
	}
	if err != nil || !d.hasAllowances {
		return err
	}
	statistics, err := cards.Stats(d.Name)
	c.Drops.Allowance = exceededAllowances(statistics)
	return err
}

func exceededAllowances(statistics map[string]uint64) (packets int64) {
	for name, n := range statistics {
		if strings.HasSuffix(name, "_allowance_exceeded") {
			packets += int64(n)
		}
	}
	return packets
}
