package run

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
)

// A kernel is one running Linux, which several nodes may share.
type kernel struct {
	node   string // the first that was seen on it
	shared bool
}

// A meter holds the readings at the start of a span.
type meter struct {
	subject   *subject
	endpoints []*target.Endpoint
	// hasPath is set where the network's counters are read too.
	hasPath bool
	before  []machine.Sample // nil where any could not be read
}

// sample reads the running totals of each endpoint's kernel, and returns nil unless it can read them all.
func sample(ctx context.Context, endpoints []*target.Endpoint, hasPath bool) []machine.Sample {
	samples := make([]machine.Sample, len(endpoints))
	err := inParallel(endpoints, func(i int, e *target.Endpoint) (err error) {
		var measured netip.Addr
		if hasPath {
			measured = e.Addr
		}
		samples[i], err = agent.Sample.Call(ctx, e.Conn, measured)
		return err
	})
	if err != nil {
		return nil
	}
	return samples
}

func (s *subject) startMeter(ctx context.Context, endpoints []*target.Endpoint, hasPath bool) meter {
	return meter{s, endpoints, hasPath, sample(ctx, endpoints, hasPath)}
}

// stop returns what the nodes used since the start, or nil if that is not known.
func (m meter) stop(ctx context.Context) *record.Usage {
	if len(m.before) == 0 {
		return nil
	}
	after := sample(ctx, m.endpoints, m.hasPath)
	if after == nil {
		return nil
	}
	m.subject.learnKernels(m.endpoints, after)
	return m.subject.usage(m.before, after)
}

func (s *subject) learnKernels(endpoints []*target.Endpoint, samples []machine.Sample) {
	for i, e := range endpoints {
		if k := s.kernels[samples[i].Boot]; k == nil {
			s.kernels[samples[i].Boot] = &kernel{node: e.Node}
		} else if k.node != e.Node {
			k.shared = true
		}
	}
}

// usage accounts for the span between two sets of samples, each kernel once.
func (s *subject) usage(before, after []machine.Sample) *record.Usage {
	usage := &record.Usage{Network: countersBetween(before, after)}
	for i, end := range after {
		start, k := before[i], s.kernels[end.Boot]
		usage.Throttled = max(usage.Throttled, unit.SecondsOf(end.ThrottledSince(start)))
		if slices.ContainsFunc(usage.Nodes, func(n record.NodeUsage) bool { return n.Node == k.node }) {
			continue
		}
		span, steal := end.Clock-start.Clock, end.Steal-start.Steal
		// Busy time is left as it comes, even below zero: its steps of 10 ms
		// must cancel out over many trials.
		busy := time.Duration(end.Cores)*span - (end.Idle - start.Idle) - steal
		fullest := end.FullestCoreSince(start)
		usage.Nodes = append(usage.Nodes, record.NodeUsage{
			Node: k.node, Shared: k.shared, Cores: end.Cores, Memory: end.Memory,
			Span: unit.SecondsOf(span), Busy: unit.SecondsOf(busy), Steal: unit.SecondsOf(steal),
			FullestCore: unit.SecondsOf(fullest.Busy), FullestSoftirq: unit.SecondsOf(fullest.Softirq),
		})
	}
	return usage
}

// countersBetween adds up what the endpoints' stacks counted, and returns nil unless all of them did.
func countersBetween(before, after []machine.Sample) *record.Counters {
	var all, most record.Counters
	for i, end := range after {
		if before[i].Network == nil || end.Network == nil {
			return nil
		}
		own := end.Network.Plus(-1, *before[i].Network)
		if slices.ContainsFunc(after[:i], func(s machine.Sample) bool { return s.Boot == end.Boot }) {
			own.Drops.Backlog = 0 // It is the whole kernel's.
		}
		if all = all.Plus(1, own); own.Bytes > most.Bytes {
			most = own
		}
	}
	all.Packets, all.Bytes, all.Frames, all.FrameBytes = most.Packets, most.Bytes, most.Frames, most.FrameBytes
	return &all
}
