package lab

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/lab/netns"
	"tare/internal/vocab"
)

// A counter is a running total that the kernel keeps.
type counter struct {
	name string
	read func() (int64, error)
}

// A piece of evidence is how some counters must move in a trial.
//
// Bytes are counted where they arrive, so that loss cannot fail a proof, and
// nothing is asked to stand still, so that a stray packet cannot either.
type evidence struct {
	counters []counter
	// judge gets how far each has moved. It returns false where this traffic proves nothing.
	judge func(moved []int64, t target.Traffic) (record.Proof, bool)
}

// A measure is the part of a trial's traffic that a counter must have seen.
type measure func(target.Traffic) int64

func sent(t target.Traffic) int64     { return t.Sent }
func returned(t target.Traffic) int64 { return t.Returned }
func bothWays(t target.Traffic) int64 { return t.Sent + t.Returned }

func atLeast(c counter, least measure) evidence {
	return evidence{[]counter{c}, func(moved []int64, t target.Traffic) (record.Proof, bool) {
		return record.Proof{Counter: c.name, Saw: moved[0], Least: least(t)}, least(t) > 0
	}}
}

// when limits evidence to some kinds of traffic.
func (e evidence) when(applies func(target.Traffic) bool) evidence {
	return evidence{e.counters, func(moved []int64, t target.Traffic) (record.Proof, bool) {
		proof, tells := e.judge(moved, t)
		return proof, tells && applies(t)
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

// between is the evidence that traffic arrived on a device at each end.
func between(client, server netns.Device) []evidence {
	return []evidence{atLeast(received(server), sent), atLeast(received(client), returned)}
}

// Sets of paths that a layer can lie on.
var (
	wirePaths     = []vocab.Path{vocab.Host, vocab.Pod, vocab.Service}
	crossPodPaths = []vocab.Path{vocab.Pod, vocab.Service}
	podPaths      = []vocab.Path{vocab.Pod, vocab.Service, vocab.SameNode}
	onlyPod       = []vocab.Path{vocab.Pod}
	onlyService   = []vocab.Path{vocab.Service}
	onlySameNode  = []vocab.Path{vocab.SameNode}
)

// expect adds to what every trial on these paths must show.
func (s *site) expect(paths []vocab.Path, e ...evidence) {
	for _, path := range paths {
		s.evidence[path] = append(s.evidence[path], e...)
	}
}

// expectPodDevices demands that traffic arrives by the pods' own interfaces.
func (s *site) expectPodDevices() {
	s.expect(onlyPod, between(s.client.dev, s.server.dev)...)
	// A service's answers may come by another interface, which its layer knows.
	s.expect(onlyService, atLeast(received(s.server.dev), sent),
		atLeast(received(s.client.dev), returned).when(func(target.Traffic) bool { return !s.onWire || s.balancer() == ebpfBalancer }))
	s.expect(onlySameNode, between(s.client.dev, s.neighbour.dev)...)
}

// marks are the readings of one path at one moment.
type marks struct {
	path      vocab.Path
	counts    [][]int64 // for each piece of evidence, its counters
	tunnelCPU time.Duration
}

func (s *site) readMarks(path vocab.Path) (marks, error) {
	m := marks{path: path}
	for _, e := range s.evidence[path] {
		counts := make([]int64, len(e.counters))
		for i, c := range e.counters {
			var err error
			if counts[i], err = c.read(); err != nil {
				return m, fmt.Errorf("read %s: %w", c.name, err)
			}
		}
		m.counts = append(m.counts, counts)
	}
	var err error
	if slices.Contains(s.encryptedPaths(), path) {
		m.tunnelCPU, err = s.tunnelCPU()
	}
	return m, err
}

func (s *site) mark(_ context.Context, path vocab.Path) (_ rpc.None, err error) {
	s.marked, err = s.readMarks(path)
	return rpc.None{}, err
}

func (s *site) testify(_ context.Context, traffic target.Traffic) (testimony, error) {
	now, err := s.readMarks(s.marked.path)
	if err != nil {
		return testimony{}, err
	}
	t := testimony{TunnelCPU: now.tunnelCPU - s.marked.tunnelCPU}
	for i, e := range s.evidence[now.path] {
		moved := now.counts[i]
		for j, before := range s.marked.counts[i] {
			moved[j] -= before
		}
		if proof, tells := e.judge(moved, traffic); tells {
			t.Proofs = append(t.Proofs, proof)
		}
	}
	return t, nil
}
