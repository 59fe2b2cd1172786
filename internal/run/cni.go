package run

import (
	"context"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
)

const (
	// cniSlice is the shortest slice that holds the kubelet's last two readings,
	// which may be 20 seconds apart and 20 seconds old.
	cniSlice = 40 * time.Second
	// cniSpan is the least time between two readings that gives a rate, as they are stamped in whole seconds.
	cniSpan = 20 * time.Second
	// cniTimeout bounds one look at the kubelets.
	cniTimeout = 10 * time.Second
)

func (s *subject) cniAtRest() []target.PodSample {
	if meter, ok := s.live.(target.CNIMeter); ok {
		return meter.CNIAtRest()
	}
	return nil
}

// sampleCNI returns nothing where the CNI's pods cannot be read.
func (s *subject) sampleCNI(ctx context.Context) []target.PodSample {
	meter, ok := s.live.(target.CNIMeter)
	if !ok || len(meter.CNIAtRest()) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cniTimeout)
	defer cancel()
	samples, _ := meter.SampleCNI(ctx) // The CNI's usage is then absent, and the trials stand.
	return samples
}

// cniAfter returns what the CNI used on the nodes of a trial that has just
// ended, if that loaded them for long enough to tell.
func (c *cell) cniAfter(ctx context.Context, slice probe.Slice, endpoints []*target.Endpoint) []record.PodUsage {
	if slice.Total() < cniSlice || c.job.Description.Untimed > 0 {
		return nil
	}
	return slices.DeleteFunc(byNode(c.subject.sampleCNI(ctx)), func(u record.PodUsage) bool {
		onNode := func(e *target.Endpoint) bool { return e.Node == u.Node }
		return len(endpoints) > 0 && !slices.ContainsFunc(endpoints, onNode)
	})
}

// meterCNI saves what the CNIs used at rest. What it returns saves what they have used since.
func (r *runner) meterCNI(ctx context.Context) (stop func()) {
	save := func(s *subject, idle bool, samples []target.PodSample) {
		if len(samples) > 0 {
			r.save(record.Line{CNI: &record.CNIUsage{Subject: s.Name, Idle: idle, Nodes: byNode(samples)}})
		}
	}
	before := make([][]target.PodSample, len(r.subjects))
	for i, s := range r.subjects {
		save(s, true, s.cniAtRest())
		before[i] = s.sampleCNI(ctx)
	}
	return func() {
		for i, s := range r.subjects {
			save(s, false, since(before[i], s.sampleCNI(ctx)))
		}
	}
}

// since gives the later samples their rates from the earlier ones on. It
// returns none unless each pod has lived and been counted for long enough.
func since(earlier, later []target.PodSample) []target.PodSample {
	if len(earlier) != len(later) {
		return nil
	}
	for i, now := range later {
		j := slices.IndexFunc(earlier, func(p target.PodSample) bool { return p.UID == now.UID })
		if j < 0 || now.CPU < earlier[j].CPU || now.Taken.Sub(earlier[j].Taken) < cniSpan {
			return nil
		}
		later[i].Cores = new((now.CPU - earlier[j].CPU).Seconds() / now.Taken.Sub(earlier[j].Taken).Seconds())
	}
	return later
}

// byNode adds up the pods of each node. Its rate is known only if all of theirs are.
func byNode(samples []target.PodSample) []record.PodUsage {
	var nodes []record.PodUsage
	for _, p := range samples {
		i := slices.IndexFunc(nodes, func(u record.PodUsage) bool { return u.Node == p.Node })
		if i < 0 {
			i, nodes = len(nodes), append(nodes, record.PodUsage{Node: p.Node, Cores: new(0.0)})
		}
		nodes[i].Memory += p.Memory
		if p.Cores == nil || nodes[i].Cores == nil {
			nodes[i].Cores = nil
			continue
		}
		*nodes[i].Cores += *p.Cores
	}
	return nodes
}
