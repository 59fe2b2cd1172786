package experiment

import (
	"context"
	"errors"
	"slices"
	"time"

	"tare/internal/agent"
	"tare/internal/machine"
	"tare/internal/record"
	"tare/internal/rpc"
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
	for i, at := range m.ends {
		if k := m.subject.kernels[after[i].Boot]; k == nil {
			m.subject.kernels[after[i].Boot] = &kernel{node: at.Node}
		} else if k.node != at.Node {
			k.shared = true
		}
	}
	usage := &record.Usage{}
	for i, end := range after {
		start, k := m.before[i], m.subject.kernels[end.Boot]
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

// The length of an idle slice.
const (
	labIdle    = 80 * time.Millisecond
	remoteIdle = 200 * time.Millisecond
	// firstIdle is that of real nodes when they are first seen, and long enough to be reported.
	firstIdle = 1100 * time.Millisecond
	// renewTime bounds a restart of the probes. Pods that have gone are replaced within it.
	renewTime = 3 * time.Minute
)

// renew starts a batch: it restarts the probes of every agent, and then
// records what the nodes use with no load. What fails here fails again in a
// trial, which records it.
func (e *experiment) renew(ctx context.Context, batch int) error {
	bounded, cancel := context.WithTimeout(ctx, renewTime)
	defer cancel()
	ends := make([][]*target.Endpoint, len(e.subjects))
	err := each(e.subjects, func(i int, s *subject) (err error) {
		ends[i], err = e.renewSubject(bounded, s, batch)
		return s.named(err)
	})
	if err != nil || len(slices.Concat(ends...)) == 0 {
		return err
	}
	usages := make([]*record.Usage, len(e.subjects))
	_ = each(e.subjects, func(i int, s *subject) error {
		m := s.startMeter(bounded, ends[i])
		switch {
		case s.Profile.Remote && batch <= max(s.Profile.Pairs, 1):
			pause(bounded, firstIdle)
		case e.plan.Remote():
			pause(bounded, remoteIdle)
		default:
			pause(bounded, labIdle)
		}
		usages[i] = m.stop(bounded)
		return nil
	})
	for i, usage := range usages {
		if usage == nil {
			continue
		}
		for _, name := range e.names(e.subjects[i]) {
			e.save(record.Line{Idle: &record.Idle{Subject: name, Batch: batch, Nodes: usage.Nodes}})
		}
	}
	return e.saveErr
}

// renewSubject returns the endpoints that it renewed.
func (e *experiment) renewSubject(ctx context.Context, s *subject, batch int) ([]*target.Endpoint, error) {
	var ends []*target.Endpoint
	for _, c := range s.cells {
		if c.lack != nil || c.givenUp() {
			continue
		}
		site, err := e.site(ctx, s, c.Path, c.needs(), batch)
		if errors.Is(err, target.ErrAbort) {
			return nil, err
		}
		if err != nil {
			break
		}
		ends = append(ends, endpoints(site)...)
	}
	ends = distinct(ends)
	_ = each(ends, func(_ int, at *target.Endpoint) error {
		_, err := agent.Renew.Call(ctx, at.Conn, rpc.None{})
		return err
	})
	return ends, nil //nolint:nilerr // The next trial records a site that cannot be had.
}
