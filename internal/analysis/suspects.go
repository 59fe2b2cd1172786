package analysis

import (
	"cmp"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/vocab"
)

// A Suspect is a node that seems slow in one role and cell, and is to be measured again.
type Suspect struct {
	Workload string // the ID in the plan
	Cell     record.Cell
	Node     string
	Role     vocab.Role
	// Typical lists the nodes that can take its place, and Partners those that they can be
	// measured with. Each has the most typical first.
	Typical, Partners []string
	// IsAlone is set where the workload has no partner.
	IsAlone bool

	// effects has one entry for each primary metric in which it seems slow.
	effects []*nodeEffect
	risk    float64
}

// Suspects lists them node by node, the most surely slow first, since time may run out.
func (s *Stopping) Suspects() []Suspect {
	var all []Suspect
	tests := 0
	for _, planned := range s.plan.Workloads {
		w := s.workloads[planned.ID]
		for _, c := range w.cells {
			var found []Suspect
			for _, m := range w.primaryMetrics() {
				if x := c.series[m.Name]; len(x.samples) > 0 {
					found = append(found, s.suspectsIn(x)...)
				}
			}
			tests += len(found)
			nodeInRole := func(s Suspect) [2]string { return [2]string{s.Node, string(s.Role)} }
			for _, same := range lists.GroupBy(found, nodeInRole) {
				for _, other := range same[1:] {
					same[0].effects = append(same[0].effects, other.effects...)
				}
				all = append(all, same[0])
			}
		}
	}
	for i := range all {
		all[i].risk = primaryRisk / float64(tests*len(s.workloads[all[i].Workload].primaryMetrics()))
	}
	sureLoss := func(s Suspect) float64 { return s.effects[0].loss() - 2*s.effects[0].Error }
	slices.SortStableFunc(all, func(a, b Suspect) int { return cmp.Compare(sureLoss(b), sureLoss(a)) })
	return slices.Concat(lists.GroupBy(all, func(s Suspect) [2]string { return [2]string{s.Cell.Subject, s.Node} })...)
}

func (s *Stopping) suspectsIn(x *series) []Suspect {
	var found []Suspect
	roles := s.d.peersOf(x)
	for i, p := range roles {
		for _, e := range p.effects {
			if !e.isSuspect() {
				continue
			}
			suspect := Suspect{
				Workload: x.workload.ID, Cell: s.planned[x.cell], Node: e.node,
				Role: p.role, Typical: p.ordinary(e.node),
				IsAlone: x.samples[0].nodes.In(vocab.Server) == "", effects: []*nodeEffect{e},
			}
			if len(roles) == 2 {
				suspect.Partners = roles[1-i].ordinary(e.node)
			}
			found = append(found, suspect)
		}
	}
	return found
}

// isSuspect leans towards a second look, since a few trials can hide a third of a loss.
func (e *nodeEffect) isSuspect() bool { return e.loss() > e.threshold*2/3 }

// ordinary lists the more typical half of the nodes that are not suspects, and leaves out one.
func (p *peers) ordinary(except string) []string {
	others := lists.Filter(p.effects, func(e *nodeEffect) bool { return e.node != except && !e.isSuspect() })
	slices.SortStableFunc(others, func(a, b *nodeEffect) int { return cmp.Compare(math.Abs(a.Mean), math.Abs(b.Mean)) })
	const fewest = 4
	others = others[:min(len(others), max(len(others)/2, fewest))]
	return lists.Map(others, func(e *nodeEffect) string { return e.node })
}

// IsSettledBy reports whether its rechecks so far clear the suspect, or show a loss and its size.
func (s Suspect) IsSettledBy(done []record.Recheck) bool {
	planned := &s.effects[0].series.workload.Workload
	rechecks := make([]recheck, len(done))
	for i := range done {
		rechecks[i] = newRecheck(&done[i], 0, planned)
	}
	return !slices.ContainsFunc(s.effects, func(e *nodeEffect) bool {
		e.takeRechecks(rechecks)
		isCleared := e.loss()+e.Error < e.threshold*2/3
		isShown := e.PValue() < s.risk && e.HalfWidth() <= e.loss()/3 && e.loss()-e.Error > e.threshold
		return !e.isRechecked || !isCleared && !isShown && e.HalfWidth() > e.threshold/4
	})
}
