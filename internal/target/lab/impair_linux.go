package lab

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/lab/netns"
	"tare/internal/target/lab/relay"
	"tare/internal/unit"
)

// This file gives the wire its delay and loss. They lie in a namespace between
// the nodes, so that a sender learns of them only as it would on a real path.

// impairedCable joins two namespaces as netns.Veth does, through one that delays and drops.
func (l *lab) impairedCable(a *netns.Namespace, b *netns.Namespace, bName string) (aEnd, bEnd netns.Device, err error) {
	wire, err := newStack("wire", anyCPU, "0")
	if err != nil {
		return aEnd, bEnd, err
	}
	var ports [2]netns.Device
	if aEnd, ports[0], err = netns.Veth(a, uplink, wire.Namespace, "west", l.wireMTU()); err != nil {
		return aEnd, bEnd, err
	}
	if bEnd, ports[1], err = netns.Veth(b, bName, wire.Namespace, "east", l.wireMTU()); err != nil {
		return aEnd, bEnd, err
	}
	l.stacks[stackName(wire.Name)], l.wirePorts = wire, ports[:]
	if err := errors.Join(ports[0].Up(), ports[1].Up()); err != nil {
		return aEnd, bEnd, err
	}
	if err = l.addNetem(wire, ports); errors.Is(err, unix.ENOENT) {
		err = l.addRelay(wire, ports)
	}
	return aEnd, bEnd, err
}

// addNetem fails with ENOENT where the kernel has none.
func (l *lab) addNetem(wire *stack, ports [2]netns.Device) error {
	const limit = 1 << 20 // packets, so that it drops only as asked
	for from := range ports {
		out := ports[1-from]
		err := wire.QdiscAdd(netlink.NewNetem(
			netlink.QdiscAttrs{LinkIndex: out.Index(), Handle: netlink.MakeHandle(1, 0), Parent: netlink.HANDLE_ROOT},
			netlink.NetemQdiscAttrs{
				Latency: uint32(l.oneWayDelay().Microseconds()),
				Loss:    float32(100 * lossKey.Of(l.Options)), Limit: limit,
			}))
		if err != nil {
			return fmt.Errorf("add netem to %s: %w", out, err)
		}
		read := func(name string, part func(*netlink.QdiscStatistics) int64) counter {
			return qdiscCounter(out, "netem", "netem "+name, part)
		}
		l.expectImpaired(from,
			read("bytes", func(s *netlink.QdiscStatistics) int64 { return int64(s.Basic.Bytes) }),
			read("frames", func(s *netlink.QdiscStatistics) int64 { return int64(s.Basic.Packets + s.Queue.Qlen) }),
			read("lost frames", func(s *netlink.QdiscStatistics) int64 { return int64(s.Queue.Drops) }))
	}
	bridge, err := wire.Add(&netlink.Bridge{LinkAttrs: netns.Attrs("bridge0", l.wireMTU())})
	if err != nil {
		return missingFeature("bridges", "bridge", err)
	}
	l.wireDriver = "veth, through netem"
	return errors.Join(setIfPresent(wire.Namespace, netns.Sysctls{"bridge/bridge-nf-call-iptables": "0"}),
		wire.LinkSetMaster(ports[0].Link, bridge.Link), wire.LinkSetMaster(ports[1].Link, bridge.Link), bridge.Up())
}

// addRelay runs the relay in the init process, and if it can on a CPU that the probes do not use.
func (l *lab) addRelay(wire *stack, ports [2]netns.Device) error {
	var r *relay.Relay
	err := wire.Do(func() (err error) {
		r, err = relay.Open(relay.Config{
			Interfaces: [2]int{ports[0].Index(), ports[1].Index()}, MTU: l.wireMTU(),
			Delay: l.oneWayDelay(), Loss: lossKey.Of(l.Options),
		})
		return err
	})
	if err != nil {
		return missingFeature("netem and no packet sockets", "sch_netem", err)
	}
	go func() {
		_ = netns.OnThread(func() error {
			_ = pinThread(l.spareCPU) // It was allowed a moment ago.
			r.Run()
			return nil
		})
	}()
	for from := range ports {
		read := func(name string, part func(relay.Counts) int64) counter {
			return counter{ports[1-from].String() + " relayed " + name, func() (int64, error) {
				return part(r.Counts(from)), nil
			}}
		}
		l.expectImpaired(from,
			read("bytes", func(c relay.Counts) int64 { return c.Bytes }),
			read("frames", func(c relay.Counts) int64 { return c.Frames }),
			read("lost frames", func(c relay.Counts) int64 { return c.Lost }))
	}
	l.relay, l.wireDriver = r, record.RelayDriver
	return nil
}

// expectImpaired demands that one direction's payload has passed, and that as many frames were lost as chance allows.
func (l *lab) expectImpaired(from int, bytes, passed, lost counter) {
	l.expect(wirePaths, atLeast(bytes, [...]trafficPart{sent, returned}[from]))
	loss := lossKey.Of(l.Options)
	if loss == 0 {
		return
	}
	prove := func(moved []int64, _ target.Traffic) (record.Proof, bool) {
		// Chance goes beyond this less than once in a thousand million trials.
		mean := loss * float64(moved[0]+moved[1])
		leeway := 7*math.Sqrt(mean) + 10
		return record.Proof{
			Counter: lost.name, Saw: moved[1], Least: int64(max(mean-leeway, 0)), Most: new(int64(mean + leeway)),
		}, mean > 0
	}
	l.expect(wirePaths, expectation{[]counter{passed, lost}, prove})
}

// relayCounts returns the relay's totals for each direction, and zeros where there is none.
func (l *lab) relayCounts() (counts [2]relay.Counts) {
	for from := 0; l.relay != nil && from < len(counts); from++ {
		counts[from] = l.relay.Counts(from)
	}
	return counts
}

// judgeRelay adds the delay that the relay gave to a report, and a doubt if it could not keep to it.
func (l *lab) judgeRelay(report *target.PathReport, before, now [2]relay.Counts) {
	var roundTrip time.Duration
	var overflowed int64
	for from := range now {
		held := l.oneWayDelay()
		if frames := now[from].Frames - before[from].Frames; frames > 0 {
			held = (now[from].Held - before[from].Held) / time.Duration(frames)
		}
		roundTrip, overflowed = roundTrip+held, overflowed+now[from].Overflowed-before[from].Overflowed
	}
	delay := 2 * l.oneWayDelay()
	report.Proofs = append(report.Proofs,
		record.Proof{Counter: "wire mean round trip µs", Saw: roundTrip.Microseconds(), Least: delay.Microseconds()})
	if late := roundTrip - delay; overflowed > 0 || late > max(delay/20, 200*time.Microsecond) {
		report.Doubts = append(report.Doubts, record.Doubt{Code: "relay-bound", Message: fmt.Sprintf(
			"the relay that carries the wire could not keep up: it added %s to the round trip and dropped %d frames, "+
				"so this measures the relay; give a lower link=, a larger mtu=, or a kernel with netem",
			unit.Format(unit.Second, late.Seconds()), overflowed)})
	}
}
