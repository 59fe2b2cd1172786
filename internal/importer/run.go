package importer

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/vocab"
)

// Read reads a file of another tool's output, or a CSV table, as a run with
// one trial for each measurement. Runs within the file that gave nothing are
// its Skips; if none gave anything, that is the error. name is for messages.
func Read(name string, r io.Reader) (*record.Run, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	found := scan(data)
	if len(found.measurements) == 0 {
		return nil, fmt.Errorf("%s: %w", name, summarise(found.refusals))
	}
	run := assemble(found.measurements)
	run.File = name
	for _, refusal := range found.refusals {
		run.Skips = append(run.Skips, record.Skip{File: name, Reason: "in part: " + refusal.Error()})
	}
	return run, nil
}

// summarise puts the first few different causes on one line.
func summarise(refusals []error) error {
	const most = 5
	var causes []string
	for _, refusal := range refusals {
		if cause := refusal.Error(); !slices.Contains(causes, cause) {
			if len(causes) == most {
				causes = append(causes, "and more")
				break
			}
			causes = append(causes, cause)
		}
	}
	return errors.New(strings.Join(causes, "; "))
}

// assemble derives the plan that would have given the measurements.
func assemble(measurements []Measurement) *record.Run {
	run := &record.Run{Header: record.Header{Format: record.Format}, Imported: measurements[0].Tool}
	type place struct {
		workload string
		cell     record.Cell
	}
	index, placed := map[string]int{}, map[place]bool{}
	for _, m := range measurements {
		id := m.workloadID()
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
	run.Plan.Subjects = subjectsOf(measurements)
	return run
}

// workloadID is the same in every file for the same load.
func (m *Measurement) workloadID() string {
	return strings.TrimSuffix(m.Kind+","+m.Params.String(), ",")
}

// subjectsOf lists the subjects in order of appearance. One that is only on the
// host path, where others have pods, is bare.
func subjectsOf(measurements []Measurement) []record.Subject {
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
