package record

import (
	"io"

	"github.com/go-json-experiment/json"
)

// maxHistograms is the most that Skim keeps of one workload in one cell.
const maxHistograms = 64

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
	if skimmed.Trial != nil {
		skimmed.Line.Trial = &skimmed.Trial.Trial
	}
	return skimmed.Line, err
}

// A thinning keeps an even selection of a growing series of histograms.
type thinning struct {
	seen, skipped int   // one in skipped+1 is kept
	kept          []int // indexes of trials
}

// Skim is Read for a summary, in far less memory. It leaves out the trials' raw
// counts, proofs and tools' output, and keeps the histograms of evenly spread rounds.
func Skim(name string, r io.Reader) (*Run, error) {
	run, thinnings := &Run{File: name}, map[series]*thinning{}
	err := run.read(r, decodeSkimmed, func() {
		if t := &run.Trials[len(run.Trials)-1]; t.Latency != "" {
			key := series{t.Cell, t.Workload}
			if thinnings[key] == nil {
				thinnings[key] = &thinning{}
			}
			thinnings[key].addLast(run.Trials)
		}
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}

func (t *thinning) addLast(trials []Trial) {
	last := len(trials) - 1
	t.seen++
	if (t.seen-1)%(t.skipped+1) != 0 {
		trials[last].Latency = ""
		return
	}
	t.kept = append(t.kept, last)
	if len(t.kept) <= maxHistograms {
		return
	}
	for i, index := range t.kept {
		if i%2 == 0 {
			t.kept[i/2] = index
		} else {
			trials[index].Latency = ""
		}
	}
	t.kept, t.skipped = t.kept[:(len(t.kept)+1)/2], 2*t.skipped+1
}
