package importer

import (
	"math"
	"slices"
	"time"

	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// assemble derives the plan that would have given the measurements.
func assemble(measurements []output.Measurement) *record.Run {
	run := &record.Run{Header: record.Header{Format: record.Format}, Imported: measurements[0].Tool}
	type place struct {
		workload string
		cell     record.Cell
	}
	index, placed := map[string]int{}, map[place]bool{}
	for _, m := range measurements {
		id := m.WorkloadID()
		i, known := index[id]
		if !known {
			i = len(run.Plan.Workloads)
			index[id] = i
			run.Plan.Workloads = append(run.Plan.Workloads, record.Workload{
				ID: id, Kind: m.Kind, Params: m.Params, Concurrency: m.Concurrency, Paced: m.Paced,
			})
		}
		w := &run.Plan.Workloads[i]
		if at := (place{id, m.Cell}); !placed[at] {
			placed[at] = true
			w.Cells = append(w.Cells, m.Cell)
		}
		for _, v := range m.Values {
			if !slices.ContainsFunc(w.Metrics, func(have record.Metric) bool { return have.Name == v.Name }) {
				w.Metrics = append(w.Metrics, v.Metric)
			}
		}
		run.Trials = append(run.Trials, record.Trial{Cell: m.Cell, Workload: id, Round: m.Round, Outcome: m.Outcome()})
	}
	setTimes(run, measurements)
	run.Plan.Subjects = subjectsOf(measurements)
	run.Plan.InferMeanings()
	return run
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
