package importer

import (
	"math"
	"slices"
	"time"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// assemble derives the plan that would have given the measurements.
func assemble(measurements []output.Measurement) *record.Run {
	run := &record.Run{Header: record.Header{Format: record.Format}, Imported: measurements[0].Tool}
	run.Plan = planOf(measurements)
	for _, m := range measurements {
		run.Trials = append(run.Trials,
			record.Trial{Cell: m.Cell, Workload: m.WorkloadID(), Round: m.Round, Outcome: m.Outcome()})
	}
	setTimes(run, measurements)
	return run
}

func planOf(measurements []output.Measurement) record.Plan {
	type place struct {
		workload string
		cell     record.Cell
	}
	plan := record.Plan{Subjects: subjectsOf(measurements)}
	index, placed := map[string]int{}, map[place]bool{}
	for _, m := range measurements {
		id := m.WorkloadID()
		i, known := index[id]
		if !known {
			i = len(plan.Workloads)
			index[id] = i
			plan.Workloads = append(plan.Workloads, record.Workload{
				ID: id, Kind: m.Kind, Params: m.Params, Concurrency: m.Concurrency, Paced: m.Paced,
			})
		}
		w := &plan.Workloads[i]
		if at := (place{id, m.Cell}); !placed[at] {
			placed[at] = true
			w.Cells = append(w.Cells, m.Cell)
		}
		for _, v := range m.Values {
			if !slices.ContainsFunc(w.Metrics, func(have record.Metric) bool { return have.Name == v.Name }) {
				w.Metrics = append(w.Metrics, v.Metric)
			}
		}
	}
	plan.InferMeanings()
	return plan
}

// replan derives a run's plan again, after trials were dropped, moved to other subjects or given other parameters.
func replan(run *record.Run, params map[*record.Trial]param.Values) {
	workloads := workloadsOf(run)
	measurements := make([]output.Measurement, len(run.Trials))
	for i := range run.Trials {
		t, m := &run.Trials[i], &measurements[i]
		w := workloads[t.Workload]
		*m = output.Measurement{
			Kind: w.Kind, Params: w.Params, Concurrency: w.Concurrency, Paced: w.Paced, Cell: t.Cell,
		}
		if changed, ok := params[t]; ok {
			m.Params = changed
		}
		for _, metric := range w.Metrics {
			if _, has := t.Values[metric.Name]; has {
				m.Values = append(m.Values, output.Value{Metric: metric})
			}
		}
		m.ChoosePrimary()
		t.Workload = m.WorkloadID()
	}
	run.Plan = planOf(measurements)
}

func workloadsOf(run *record.Run) map[string]*record.Workload {
	byID := map[string]*record.Workload{}
	for i, w := range run.Plan.Workloads {
		byID[w.ID] = &run.Plan.Workloads[i]
	}
	return byID
}

// setTimes says when each trial was made, if all the measurements do, so that runs which alternated can be paired.
func setTimes(run *record.Run, measurements []output.Measurement) {
	const year2200 = 7.258e9
	first := math.Inf(1)
	for _, m := range measurements {
		if !(0 < m.UnixTime && m.UnixTime < year2200) {
			return
		}
		first = min(first, math.Floor(m.UnixTime))
	}
	run.Started = time.Unix(int64(first), 0).UTC()
	for i, m := range measurements {
		run.Trials[i].Start = unit.Seconds(m.UnixTime - first)
	}
}

// subjectsOf lists the subjects in order of appearance. One that is only on the
// host path, where others have pods, is bare.
func subjectsOf(measurements []output.Measurement) []record.Subject {
	var subjects []record.Subject
	seen, onHost, hasPods := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, m := range measurements {
		if !seen[m.Subject] {
			seen[m.Subject] = true
			subjects = append(subjects, record.Subject{Name: m.Subject})
		}
		if m.Path == vocab.Host {
			onHost[m.Subject] = true
		} else if m.Path != vocab.NoPath {
			hasPods[m.Subject] = true
		}
	}
	for i, s := range subjects {
		subjects[i].Bare = onHost[s.Name] && !hasPods[s.Name] && len(hasPods) > 0
	}
	return subjects
}
