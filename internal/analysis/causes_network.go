package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// counters sums those of the cell's trials, and reports whether it has any that are its own load's.
func (c *cell) counters() (sum record.Counters, known bool) {
	if c.workload.hasBackground() {
		return sum, false
	}
	for _, t := range c.trials {
		if t.Usage != nil && t.Usage.Network != nil {
			sum, known = sum.Plus(1, *t.Usage.Network), true
		}
	}
	return sum, known && sum.Packets > 0
}

// sender returns the medians of TCP's account of the cell's streams, or nil.
func (c *cell) sender() *record.Sender {
	median := func(figure func(*record.Sender) float64) float64 {
		v, _ := c.usually(func(t trial) (float64, bool) {
			return figure(cmp.Or(t.Sender, &record.Sender{})), t.Sender != nil
		})
		return v
	}
	size := func(figure func(*record.Sender) unit.Size) unit.Size {
		return unit.Size(median(func(s *record.Sender) float64 { return float64(figure(s)) }))
	}
	s := &record.Sender{
		MSS:           int(median(func(s *record.Sender) float64 { return float64(s.MSS) })),
		SendBuffer:    size(func(s *record.Sender) unit.Size { return s.SendBuffer }),
		ReceiveBuffer: size(func(s *record.Sender) unit.Size { return s.ReceiveBuffer }),
		OnPath:        size(func(s *record.Sender) unit.Size { return s.OnPath }),
		SendWait:      median(func(s *record.Sender) float64 { return s.SendWait }),
		ReceiveWait:   median(func(s *record.Sender) float64 { return s.ReceiveWait }),
	}
	if s.MSS == 0 {
		return nil
	}
	return s
}

func bytes(size unit.Size) string { return unit.Format(unit.Byte, float64(size)) }

// tcpWindow also takes a buffer that is only waited for, where the faster cell's may grow much larger.
func (c contrast) tcpWindow() string {
	slow, fast := c.slow.sender(), c.fast.sender()
	if slow == nil || fast == nil || c.slow.workload.Paced {
		return ""
	}
	buffer := slow.TightestBuffer()
	theirs, other := fast.Buffers()
	if other.Name == buffer.Name {
		theirs = other
	}
	role := cmp.Or(c.slow.workload.Sender, vocab.Client)
	if buffer.Name == other.Name {
		role = role.Other()
	}
	own, others := c.slow.subject.mostOf(buffer.Sysctl, role), c.fast.subject.mostOf(buffer.Sysctl, role)
	isSetSmaller := own > 0 && 2*own <= others && 2*buffer.Size <= theirs.Size
	seen := fmt.Sprintf("waited on the %s for %s of the time", buffer.Name, percent(buffer.Wait))
	if !buffer.IsWaitedFor {
		seen = fmt.Sprintf("each had %s on the path, which is most of the %s", bytes(slow.OnPath), buffer.Name)
	}
	switch {
	case isSetSmaller && (buffer.IsLimit || buffer.IsWaitedFor):
		return fmt.Sprintf("%s's streams %s; its %s ends at %s, and %s's at %s; raise it",
			c.slow, seen, buffer.Sysctl, bytes(own), c.fast, bytes(others))
	case buffer.IsLimit && !theirs.IsLimit:
		return fmt.Sprintf("%s's streams %s, of %s, and %s's were not held back by theirs; "+
			"raise %s, or use more streams", c.slow, seen, bytes(buffer.Size), c.fast, buffer.Sysctl)
	}
	return ""
}

// mostOf returns the least that a node in a role has as the last figure of a sysctl, or 0.
func (s *subject) mostOf(sysctl string, role vocab.Role) (least unit.Size) {
	for _, e := range s.environments {
		for _, n := range e.Nodes {
			set, _ := lists.Find(n.Machine.Sysctls, func(x record.Sysctl) bool { return x.Name == sysctl })
			most, err := unit.ParseSize(set.Value[strings.LastIndex(set.Value, " ")+1:])
			if err == nil && n.Role == string(role) {
				least = min(cmp.Or(least, most), most)
			}
		}
	}
	return least
}

// dropPlaces lists where packets are dropped, and what to try for each.
var dropPlaces = []struct {
	where, advice string
	count         func(record.Drops) int64
}{
	{"over the instance's allowances", "choose a larger instance", func(d record.Drops) int64 { return d.Allowance }},
	{"in conntrack", "raise net.netfilter.nf_conntrack_max", func(d record.Drops) int64 { return d.Conntrack }},
	{"in the backlog", "raise net.core.netdev_max_backlog", func(d record.Drops) int64 { return d.Backlog }},
	{"in the qdisc", "look at its rate and its limit", func(d record.Drops) int64 { return d.Qdisc }},
	{"at the device", "look at its rings and its MTU", func(d record.Drops) int64 { return d.Device }},
	{"at the socket", "raise its buffer or net.core.somaxconn", func(d record.Drops) int64 { return d.Socket }},
}

func (c contrast) drops() string {
	slow, known := c.slow.counters()
	fast, alsoKnown := c.fast.counters()
	// TCP finds the limit of a CPU or of a full link by loss, which is then the effect and not the cause.
	rate := c.slow.seriesIn(record.DataRate)
	isAtLimit := rate != nil && (c.isCPUBound() || c.ceiling(rate) > 0)
	if !known || !alsoKnown || isAtLimit && slow.Drops.Allowance == 0 {
		return ""
	}
	// Much less loss holds a stream back on a long path, but any full link has that much.
	const fewest, leastShare, times = 10, 0.001, 5
	standsOut := func(own, all, theirs, theirAll int64) bool {
		share := float64(own) / float64(all)
		return own >= fewest && share >= leastShare && share >= times*float64(theirs)/float64(max(theirAll, 1))
	}
	var seen []string
	advice := "they were lost beyond the endpoints, so look for a faulty link, or a slower one that is full"
	if standsOut(slow.Retransmits, slow.Segments, fast.Retransmits, fast.Segments) {
		seen = append(seen, fmt.Sprintf("%s sent %s of its TCP segments again, and %s %s", c.slow,
			finePercent(slow.Retransmits, slow.Segments), c.fast, finePercent(fast.Retransmits, fast.Segments)))
	}
	for _, place := range dropPlaces {
		own, theirs := place.count(slow.Drops), place.count(fast.Drops)
		if standsOut(own, own+slow.Packets, theirs, theirs+fast.Packets) {
			seen = append(seen, fmt.Sprintf("%s dropped %d packets %s, and %s %d",
				c.slow, own, place.where, c.fast, theirs))
			advice = place.advice
			break
		}
	}
	if seen == nil {
		return ""
	}
	return strings.Join(append(seen, advice), "; ")
}

func finePercent(part, whole int64) string {
	if part == 0 {
		return "none"
	}
	return fmt.Sprintf("%.2g%%", min(100*float64(part)/float64(whole), 99))
}

// distance goes by the host paths where both have one, as a pod path's round trip also holds its own work.
func (c contrast) distance() string {
	const least, times = 250e-6, 1.5
	slow, fast := c.slow.subject.roundTrips[vocab.Host], c.fast.subject.roundTrips[vocab.Host]
	if slow == 0 || fast == 0 {
		slow, fast = c.slow.subject.roundTrips[c.slow.path], c.fast.subject.roundTrips[c.fast.path]
	}
	extra := float64(slow - fast)
	if c.slow.path == vocab.NoPath || c.slow.path == vocab.SameNode || fast == 0 || extra < least || slow < times*fast {
		return ""
	}
	if !c.feelsDistance(extra) {
		return ""
	}
	return fmt.Sprintf("%s's least round trip is %s, and %s's %s; bring the ends closer, as in one zone, "+
		"or keep more in flight", c.slow, unit.Format(unit.Second, float64(slow)), c.fast,
		unit.Format(unit.Second, float64(fast)))
}

// feelsDistance reports whether so much more round trip can account for the change.
func (c contrast) feelsDistance(extra float64) bool {
	if c.slow.workload.isBulk() { // It slows a stream only by way of its window or of loss.
		sender := c.slow.sender()
		return c.drops() != "" || sender != nil && sender.TightestBuffer().IsLimit
	}
	latency, cpu := c.riseOf(record.MeanLatency), c.riseOf(record.ProcessCPU)
	return extra >= latency/5 && (c.slow.workload.WorkUnit() != unit.SecondsPerOp || cpu <= extra/3)
}

// riseOf returns how much more of a metric the slower cell has, and 0 where that is not known.
func (c contrast) riseOf(role record.Role) float64 {
	slow, fast := c.slow.seriesIn(role), c.fast.seriesIn(role)
	if slow == nil || fast == nil {
		return 0
	}
	return slow.value() - fast.value()
}

// A packetSize is how much a cell's bulk load carries in each.
type packetSize struct {
	// segment is the payload that fits the path.
	segment float64
	// frame is the mean size at the receiving device, and packet that at the IP layer, after any merging.
	frame, packet float64
}

// isSingle reports whether a size is that of one segment, and not of several that offloads carry as one.
func (p packetSize) isSingle(size float64) bool { return size > 0 && size < 2*p.segment }

// headers is what IPv4 and TCP with timestamps take of a packet.
const headers = 52

func (c *cell) packetSize() (packetSize, bool) {
	counters, known := c.counters()
	if !known || !c.workload.isBulk() {
		return packetSize{}, false
	}
	p := packetSize{
		packet: float64(counters.Bytes) / float64(counters.Packets),
		frame:  float64(counters.FrameBytes) / float64(max(counters.Frames, 1)),
	}
	// The environment describes the pod path, or a bare host's.
	i := slices.IndexFunc(c.subject.environments, func(e record.Environment) bool { return e.Network != nil })
	switch sender := c.sender(); {
	case sender != nil:
		p.segment = float64(sender.MSS)
	case i >= 0 && c.path == vocab.Host:
		p.segment = float64(c.subject.environments[i].Network.NodeMTU - headers)
	case i >= 0:
		p.segment = float64(c.subject.environments[i].Network.PathMTU - headers)
	}
	return p, p.segment > 0
}

func (c contrast) smallMTU() string {
	const advice = "raise the MTU as far as the link allows"
	slowCounts, _ := c.slow.counters()
	fastCounts, known := c.fast.counters()
	if known && 5*slowCounts.Fragments > slowCounts.Packets && 20*fastCounts.Fragments < fastCounts.Packets {
		return fmt.Sprintf("%s of the packets that reached %s were fragments, and of %s's %s; %s, or send smaller ones",
			finePercent(slowCounts.Fragments, slowCounts.Packets), c.slow, c.fast,
			finePercent(fastCounts.Fragments, fastCounts.Packets), advice)
	}
	slow, known := c.slow.packetSize()
	fast, alsoKnown := c.fast.packetSize()
	if !known || !alsoKnown {
		return ""
	}
	// Small segments cost CPU unless offloads merge them, and on a full link their headers take room.
	const onWire, smaller = headers + 14, 0.8
	efficiency := func(p packetSize) float64 { return p.segment / (p.segment + onWire) }
	costsRoom := 1-efficiency(slow)/efficiency(fast) >= c.loss/2
	costsCPU := (slow.isSingle(slow.frame) || slow.isSingle(slow.packet)) && slow.segment <= smaller*fast.segment &&
		c.isCPUBound()
	if !costsRoom && !costsCPU {
		return ""
	}
	return fmt.Sprintf("%s's packets have room for %.0f bytes of data, and %s's for %.0f; %s",
		c.slow, slow.segment, c.fast, fast.segment, advice)
}

// noOffload speaks only where the CPU is the limit, since packets that trickle in are not merged either.
func (c contrast) noOffload() string {
	slow, known := c.slow.packetSize()
	fast, alsoKnown := c.fast.packetSize()
	if !known || !alsoKnown || !c.isCPUBound() {
		return ""
	}
	where, own, theirs := "IP layer", slow.packet, fast.packet
	if !slow.isSingle(own) && c.countFramesAlike() {
		where, own, theirs = "device", slow.frame, fast.frame
	}
	if !slow.isSingle(own) || theirs < 4*fast.segment {
		return ""
	}
	return fmt.Sprintf("%s's packets reach the %s with %s each, and %s's with %s, so no offload carries "+
		"them together; see that TSO, GSO and GRO are on for the card and for any tunnel (ethtool -k)",
		c.slow, where, bytes(unit.Size(own)), c.fast, bytes(unit.Size(theirs)))
}

// countFramesAlike reports whether the two have the same kind of device. A real card counts
// each frame on the wire, and a virtual one what it was handed, however large.
func (c contrast) countFramesAlike() bool {
	driver := shown("", ofNetwork("", func(n record.Network) string { return n.Card.Driver }))
	slow, fast := c.slow.subject, c.fast.subject
	return slow.Lab && fast.Lab || c.slow.path == vocab.Host && c.fast.path == vocab.Host &&
		driver.knownOf(slow) && driver.of(slow) == driver.of(fast)
}

// isCPUBound reports whether the slower cell's stream is held back by the CPU, and not by waiting.
// On a machine that is full the probes get less than a core, and then it goes by what the faster cell's got.
func (c contrast) isCPUBound() bool {
	cores := func(c *cell) float64 {
		cost, rate := c.seriesIn(record.ProcessCPU), c.seriesIn(record.DataRate)
		if cost == nil || rate == nil {
			return 0
		}
		return cost.value() * rate.value() / 8
	}
	fullest, _ := c.slow.usually(func(t trial) (most float64, known bool) {
		if t.Usage == nil {
			return 0, false
		}
		for _, n := range t.Usage.Nodes {
			most = max(most, float64(n.FullestCore/n.Span))
		}
		return most, true
	})
	return cores(c.slow) >= 0.5 || fullest >= 0.8 && cores(c.slow) >= 0.6*cores(c.fast)
}
