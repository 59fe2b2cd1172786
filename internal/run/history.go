package run

import "tare/internal/record"

// A history holds what stopping needs of a cell's good trials, in a few bytes
// each: a long run must not grow.
type history []point

// A point is one primary value.
type point struct {
	round, batch int32
	metric       int32 // its place among the workload's metrics
	value        float64
}

func (h *history) add(t record.Trial, metrics []record.Metric) {
	for i, m := range metrics {
		if v, ok := t.Values[m.Name]; ok && m.Primary {
			*h = append(*h, point{int32(t.Round), int32(t.Batch), int32(i), v})
		}
	}
}

// trials turns the points back into trials.
func (h history) trials(at record.Cell, w record.Workload) []record.Trial {
	var trials []record.Trial
	for i, p := range h {
		if i == 0 || p.round != h[i-1].round {
			t := record.Trial{Cell: at, Workload: w.ID, Round: int(p.round), Batch: int(p.batch)}
			t.Values = map[record.MetricName]float64{}
			trials = append(trials, t)
		}
		trials[len(trials)-1].Values[w.Metrics[p.metric].Name] = p.value
	}
	return trials
}
