package analysis

import (
	"cmp"
	"math"

	"tare/internal/record"
)

// A Precision follows how narrow one workload's intervals are while a run goes
// on, by the same analysis that the report will show. It keeps 16 bytes of each
// primary value, so that a long run stays small.
type Precision struct {
	subjects []record.Subject
	baseline string
	workload record.Workload
	// points has an entry for each cell that was tried, and in it a list for each of the workload's metrics.
	points map[record.Cell][][]point
}

type point struct {
	round, batch int32
	value        float64
}

// NewPrecision follows one of the plan's workloads. A cell that is never tried counts as skipped.
func NewPrecision(plan record.Plan, w record.Workload) *Precision {
	subjects := shownSubjects(plan)
	return &Precision{
		subjects: subjects, baseline: cmp.Or(plan.Baseline, subjects[0].Name), workload: w,
		points: map[record.Cell][][]point{},
	}
}

// Add takes in one of the workload's trials, whether it failed or not.
func (p *Precision) Add(t record.Trial) {
	if p.points[t.Cell] == nil {
		p.points[t.Cell] = make([][]point, len(p.workload.Metrics))
	}
	for i, m := range p.workload.Metrics {
		if value, ok := t.Values[m.Name]; ok && m.Primary && !m.CanBeZero && t.Error == "" {
			p.points[t.Cell][i] = append(p.points[t.Cell][i], point{int32(t.Round), int32(t.Batch), value})
		}
	}
}

// Drop forgets the values of a cell that was given up, so that it does not keep the others running.
func (p *Precision) Drop(c record.Cell) { p.points[c] = make([][]point, len(p.workload.Metrics)) }

// Width returns the half-width, as a fraction, of the widest primary interval:
// that of a change, or of a value where nothing is compared.
func (p *Precision) Width() float64 {
	d := p.data()
	d.compareAll()
	var changes, values float64
	compared := false
	for _, x := range d.series {
		values = max(values, x.estimate.HalfWidth())
		for _, c := range []*comparison{x.change, x.overhead} {
			if c != nil {
				changes, compared = max(changes, c.HalfWidth()), true
			}
		}
	}
	if compared {
		return math.Expm1(changes)
	}
	return math.Expm1(values)
}

func (p *Precision) data() *data {
	d, w := &data{Options: Options{Baseline: p.baseline}}, &workload{Workload: p.workload}
	for _, s := range p.subjects {
		d.subjectOf("", s)
	}
	for planned, byMetric := range p.points {
		shown := shownCell(planned)
		c := w.cellOf(d.subject("", shown.Subject), shown.Path)
		for i, points := range byMetric {
			x := &series{cell: c, metric: w.Metrics[i]}
			for _, v := range points {
				x.add(origin{batch: v.batch, round: int(v.round)}, v.value)
			}
			d.addSeries(x)
		}
	}
	w.sortCells()
	return d
}
