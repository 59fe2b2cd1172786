package record

import (
	"io"
	"slices"

	"github.com/go-json-experiment/json"
)

// ignored stands for a field that is not decoded.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// decodeSkimmed decodes a line without the parts of a trial that no summary uses.
func decodeSkimmed(data []byte) (Line, error) {
	var skimmed struct {
		Line
		Trial *struct {
			Trial
			Counts ignored `json:"counts"`
			Tool   ignored `json:"tool"`
			Proofs ignored `json:"proofs"`
		} `json:"trial"`
	}
	err := json.Unmarshal(data, &skimmed)
	if err != nil || skimmed.Trial == nil {
		return skimmed.Line, err
	}
	line := skimmed.Line
	line.Trial = &skimmed.Trial.Trial
	line.histograms, err = line.Trial.decodeHistograms()
	line.Trial.Latency, line.Trial.Latencies = "", nil
	if timeline := line.Trial.Timeline; timeline != nil && !slices.Contains(timeline.Work, 0) {
		if _, falls := timeline.StepDown(); !falls {
			line.Trial.Timeline = nil
		}
	}
	return line, err
}

// Skim is Read for a summary, in far less memory. It leaves out the trials' raw counts, proofs
// and tools' output, and each timeline that neither pauses nor steps down.
// It moves their histograms to the run's Latencies, and adds up each series' network counters in its first trial.
func Skim(name string, r io.Reader) (*Run, error) {
	run := &Run{File: name, Latencies: Latencies{}}
	lastNodes, counters := map[Cell]*TrialNodes{}, map[series]*Counters{}
	err := run.read(r, decodeSkimmed, func(line Line) {
		t := &run.Trials[len(run.Trials)-1]
		if last := lastNodes[t.Cell]; t.Nodes.equal(last) {
			t.Nodes = last
		}
		lastNodes[t.Cell] = t.Nodes
		if key := (series{t.Cell, t.Workload}); t.Usage != nil && t.Usage.Network != nil {
			if sum := counters[key]; sum == nil {
				counters[key] = t.Usage.Network
			} else {
				*sum, t.Usage.Network = sum.Plus(1, *t.Usage.Network), nil
			}
		}
		for _, h := range line.histograms {
			run.Latencies.AddHistogram(t, h.name, h.Histogram, run.Plan.Workload(t.Workload).Metrics)
		}
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}
