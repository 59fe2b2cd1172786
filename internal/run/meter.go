package run

import (
	"context"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
)

// A kernel is one running Linux, which several nodes may share.
type kernel struct {
	node   string
	shared bool
}

// A meter holds the readings at the start of a span.
type meter struct {
	subject *subject
	ends    []*target.Endpoint
	before  []machine.Sample // nil where any could not be read
}

func sample(ctx context.Context, ends []*target.Endpoint) []machine.Sample {
	samples := make([]machine.Sample, len(ends))
	if each(ends, func(i int, at *target.Endpoint) (err error) {
		samples[i], err = agent.Sample.Call(ctx, at.Conn, rpc.None{})
		return err
	}) != nil {
		return nil
	}
	return samples
}

func (s *subject) startMeter(ctx context.Context, ends []*target.Endpoint) meter {
	return meter{s, ends, sample(ctx, ends)}
}

// stop returns what the nodes used since the start, or nil if that is not known.
func (m meter) stop(ctx context.Context) *record.Usage {
	if len(m.before) == 0 {
		return nil
	}
	after := sample(ctx, m.ends)
	if after == nil {
		return nil
	}
	m.subject.learnKernels(m.ends, after)
	return m.subject.usage(m.before, after)
}

func (s *subject) learnKernels(ends []*target.Endpoint, samples []machine.Sample) {
	for i, at := range ends {
		if k := s.kernels[samples[i].Boot]; k == nil {
			s.kernels[samples[i].Boot] = &kernel{node: at.Node}
		} else if k.node != at.Node {
			k.shared = true
		}
	}
}

// usage accounts for the span between two sets of samples, each kernel once.
func (s *subject) usage(before, after []machine.Sample) *record.Usage {
	usage := &record.Usage{}
	for i, end := range after {
		start, k := before[i], s.kernels[end.Boot]
		usage.Throttled = max(usage.Throttled, unit.SecondsOf(end.Throttled-start.Throttled))
		if slices.ContainsFunc(usage.Nodes, func(n record.NodeUsage) bool { return n.Node == k.node }) {
			continue
		}
		span, steal := end.Clock-start.Clock, end.Steal-start.Steal
		// Busy time is left as it comes, even below zero: its steps of 10 ms
		// must cancel out over many trials.
		busy := time.Duration(end.Cores)*span - (end.Idle - start.Idle) - steal
		usage.Nodes = append(usage.Nodes, record.NodeUsage{
			Node: k.node, Shared: k.shared, Cores: end.Cores, Memory: end.Memory,
			Span: unit.SecondsOf(span), Busy: unit.SecondsOf(busy), Steal: unit.SecondsOf(steal),
		})
	}
	return usage
}
