package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
)

const (
	// cniSpan is the least time between two readings that gives a rate, as they are stamped in whole seconds.
	cniSpan = 20 * time.Second
	// cniSettled is the least age of a pod whose reading is of its rest. It gives
	// a minute to the start-up, and the rest to the span of the kubelet's rate.
	cniSettled = time.Minute + cniSpan
	// cniTimeout bounds one look at the kubelets.
	cniTimeout = 10 * time.Second
)

func (s *subject) readCNIAtRest() target.CNIReading {
	if meter, ok := s.live.(target.CNIMeter); ok {
		return meter.CNIAtRest()
	}
	return target.CNIReading{}
}

// sampleCNI does not try again where the CNI's pods could not be read at first.
func (s *subject) sampleCNI(ctx context.Context) target.CNIReading {
	meter, ok := s.live.(target.CNIMeter)
	if !ok || len(s.cniAtRest.Pods) == 0 {
		return s.cniAtRest
	}
	ctx, cancel := context.WithTimeout(ctx, cniTimeout)
	defer cancel()
	return meter.SampleCNI(ctx)
}

// cniAfter returns what the CNI used on the nodes of a trial that has just
// ended, if that loaded them for long enough to tell.
func (c *cell) cniAfter(ctx context.Context, slice probe.Slice, endpoints []*target.Endpoint) []record.PodUsage {
	if slice.Total() < record.CNISlice || c.job.Description.Untimed > 0 {
		return nil
	}
	return slices.DeleteFunc(byNode(c.subject.sampleCNI(ctx).Pods), func(u record.PodUsage) bool {
		onNode := func(e *target.Endpoint) bool { return e.Node == u.Node }
		return len(endpoints) > 0 && !slices.ContainsFunc(endpoints, onNode)
	})
}

// meterCNI saves what the CNIs used at rest. What it returns saves what they have used since.
func (r *runner) meterCNI(ctx context.Context) (stop func()) {
	save := func(s *subject, idle bool, reading target.CNIReading) {
		if len(reading.Pods) > 0 || reading.Reason != "" {
			r.save(record.Line{CNI: &record.CNIUsage{
				Subject: s.Name, Idle: idle, Nodes: byNode(reading.Pods), Reason: reading.Reason,
			}})
		}
	}
	sample := func(s *subject) target.CNIReading {
		if r.plan.Alternates(s.Subject) && len(s.cniAtRest.Pods) > 0 {
			return target.CNIReading{Reason: "the run switched the cluster between states, which that figure would mix"}
		}
		return s.sampleCNI(ctx)
	}
	before := make([]target.CNIReading, len(r.subjects))
	for i, s := range r.subjects {
		save(s, true, settled(s.cniAtRest))
		before[i] = sample(s)
	}
	return func() {
		for i, s := range r.subjects {
			save(s, false, since(before[i], sample(s)))
		}
	}
}

// settled withholds a reading that may be of a pod's start-up.
func settled(reading target.CNIReading) target.CNIReading {
	for _, p := range reading.Pods {
		if age := p.Taken.Sub(p.Started); age < cniSettled {
			return target.CNIReading{Reason: fmt.Sprintf(
				"a pod of the CNI was read %v after it started, which would show its start-up; run again in %v",
				max(age, 0), cniSettled)}
		}
	}
	return reading
}

// since gives the later samples their rates from the earlier ones on. It
// returns none unless each pod has lived and been counted for long enough.
func since(earlier, later target.CNIReading) target.CNIReading {
	if reason := cmp.Or(earlier.Reason, later.Reason); reason != "" {
		return target.CNIReading{Reason: reason}
	}
	changed := target.CNIReading{Reason: "the CNI's pods, or the nodes in use, changed during the run"}
	if len(earlier.Pods) != len(later.Pods) {
		return changed
	}
	for i, now := range later.Pods {
		j := slices.IndexFunc(earlier.Pods, func(p target.PodSample) bool { return p.UID == now.UID })
		if j < 0 || now.CPU < earlier.Pods[j].CPU {
			return changed
		}
		span := now.Taken.Sub(earlier.Pods[j].Taken)
		if span < cniSpan {
			return target.CNIReading{Reason: fmt.Sprintf(
				"the run was too short for the kubelet's readings to span %v; give it more rounds", cniSpan)}
		}
		later.Pods[i].Cores = new((now.CPU - earlier.Pods[j].CPU).Seconds() / span.Seconds())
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
