package lab

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/rpc"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/lab/netns"
	"tare/internal/target/lab/relay"
	"tare/internal/vocab"
)

// A counter is a running total that the kernel keeps.
type counter struct {
	name string
	read func() (int64, error)
}

// An expectation is how some counters must move in a trial.
//
// Bytes are counted where they arrive, so that loss cannot fail a proof, and
// nothing is asked to stand still, so that a stray packet cannot either.
type expectation struct {
	counters []counter
	// prove gets how far each has moved. It returns false where this traffic proves nothing.
	prove func(moved []int64, t target.Traffic) (record.Proof, bool)
}

// A trafficPart is the part of a trial's traffic that a counter must have seen.
type trafficPart func(target.Traffic) int64

// sent leaves a background stream out where the load is datagrams, as the two may go different ways.
func sent(t target.Traffic) int64 {
	if t.Datagrams {
		return t.Sent
	}
	return t.Sent + t.Background
}

func returned(t target.Traffic) int64 { return t.Returned }
func bothWays(t target.Traffic) int64 { return sent(t) + t.Returned }

func atLeast(c counter, least trafficPart) expectation {
	return expectation{[]counter{c}, func(moved []int64, t target.Traffic) (record.Proof, bool) {
		return record.Proof{Counter: c.name, Saw: moved[0], Least: least(t)}, least(t) > 0
	}}
}

// when limits an expectation to some kinds of traffic.
func (e expectation) when(applies func(target.Traffic) bool) expectation {
	return expectation{e.counters, func(moved []int64, t target.Traffic) (record.Proof, bool) {
		proof, ok := e.prove(moved, t)
		return proof, ok && applies(t)
	}}
}

func received(d netns.Device) counter {
	return counter{d.String() + " rx bytes", func() (int64, error) {
		stats, err := d.Stats()
		if err != nil {
			return 0, err
		}
		return int64(stats.RxBytes), nil
	}}
}

// between expects traffic to arrive on a device of the client and on one of the server.
func between(client, server netns.Device) []expectation {
	return []expectation{atLeast(received(server), sent), atLeast(received(client), returned)}
}

// Sets of paths that a layer can lie on.
var (
	wirePaths     = []vocab.Path{vocab.Host, vocab.Pod, vocab.Service, vocab.NodePort}
	crossPodPaths = []vocab.Path{vocab.Pod, vocab.Service, vocab.NodePort}
	podPaths      = []vocab.Path{vocab.Pod, vocab.Service, vocab.NodePort, vocab.SameNode}
	onlyPod       = []vocab.Path{vocab.Pod}
	onlyService   = []vocab.Path{vocab.Service}
	onlySameNode  = []vocab.Path{vocab.SameNode}
)

// expect adds to what every trial on these paths must show.
func (l *lab) expect(paths []vocab.Path, e ...expectation) {
	for _, path := range paths {
		l.expected[path] = append(l.expected[path], e...)
	}
}

// expectPodDevices demands that traffic arrives by the pods' own interfaces.
func (l *lab) expectPodDevices() {
	answered := atLeast(sumOf(lists.Map(l.clients, func(p *pod) counter { return received(p.dev) })), returned)
	l.expect(onlyPod, atLeast(received(l.server.dev), sent), answered)
	// A service's answers may come by another interface, which its layer knows.
	byOwnDevice := func(target.Traffic) bool { return !l.onWire || l.balancer() == ebpfBalancer }
	l.expect(onlyService, atLeast(received(l.server.dev), sent))
	l.expect(onlyService, answered.when(byOwnDevice))
	l.expect(onlySameNode, atLeast(received(l.neighbour.dev), sent), answered)
}

// A snapshot holds the counters of one path at one moment.
type snapshot struct {
	path      vocab.Path
	counts    [][]int64 // for each expectation, its counters
	tunnelCPU time.Duration
	relayed   [2]relay.Counts
	// wire has what each node received from it.
	wire [2]struct{ frames, bytes int64 }
}

func (l *lab) takeSnapshot(path vocab.Path) (snapshot, error) {
	m := snapshot{path: path, relayed: l.relayCounts()}
	for _, e := range l.expected[path] {
		counts := make([]int64, len(e.counters))
		for i, c := range e.counters {
			var err error
			if counts[i], err = c.read(); err != nil {
				return m, fmt.Errorf("read %s: %w", c.name, err)
			}
		}
		m.counts = append(m.counts, counts)
	}
	for i := 0; i < len(l.nodes) && slices.Contains(wirePaths, path); i++ {
		stats, err := l.nodes[i].dev.Stats()
		if err != nil {
			return m, err
		}
		m.wire[i].frames, m.wire[i].bytes = int64(stats.RxPackets), int64(stats.RxBytes)
	}
	var err error
	if slices.Contains(l.encryptedPaths(), path) {
		m.tunnelCPU, err = l.tunnelCPU()
	}
	return m, err
}

func (l *lab) watchPath(_ context.Context, path vocab.Path) (_ rpc.None, err error) {
	l.before, err = l.takeSnapshot(path)
	return rpc.None{}, err
}

func (l *lab) readPath(_ context.Context, traffic target.Traffic) (target.PathReport, error) {
	now, err := l.takeSnapshot(l.before.path)
	if err != nil {
		return target.PathReport{}, err
	}
	t := target.PathReport{TunnelCPU: now.tunnelCPU - l.before.tunnelCPU}
	for i, wire := range now.wire {
		if bytes := wire.bytes - l.before.wire[i].bytes; bytes > t.FrameBytes {
			t.Frames, t.FrameBytes = wire.frames-l.before.wire[i].frames, bytes
		}
	}
	for i, e := range l.expected[now.path] {
		moved := now.counts[i]
		for j, before := range l.before.counts[i] {
			moved[j] -= before
		}
		if proof, ok := e.prove(moved, traffic); ok {
			t.Proofs = append(t.Proofs, proof)
		}
	}
	if l.relay != nil && slices.Contains(wirePaths, now.path) {
		l.judgeRelay(&t, l.before.relayed, now.relayed)
	}
	return t, nil
}
