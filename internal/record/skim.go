package record

import (
	"io"

	fastjson "github.com/go-json-experiment/json"
)

// maxHistograms is the most that Skim keeps of one workload in one cell.
const maxHistograms = 64

// ignored stands for a field that is not decoded.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func decodeLean(text []byte) (Line, error) {
	var lean struct {
		Line
		Trial *struct {
			Trial
			Counts ignored `json:"counts"`
			Tool   ignored `json:"tool"`
			Proofs ignored `json:"proofs"`
		} `json:"trial"`
	}
	// This decoder is the quicker. Any other line, and any doubt, is left to Read's.
	if fastjson.Unmarshal(text, &lean, fastjson.RejectUnknownMembers(true)) != nil || lean.Trial == nil {
		line, err := decodeWhole(text)
		if t := line.Trial; t != nil {
			t.Counts, t.Tool, t.Proofs = nil, nil, nil
		}
		return line, err
	}
	lean.Line.Trial = &lean.Trial.Trial
	return lean.Line, nil
}

// A thinning keeps an even selection of a growing series of histograms.
type thinning struct {
	seen, skipped int   // one in skipped+1 is kept
	kept          []int // indexes of trials
}

// Skim is Read for a summary, in far less memory. It leaves out the trials' raw
// counts, proofs and tools' output, and keeps the histograms of evenly spread rounds.
func Skim(name string, r io.Reader) (*Run, error) {
	type series struct {
		Cell
		workload string
	}
	run, thinnings := &Run{File: name}, map[series]*thinning{}
	err := run.read(r, decodeLean, func(line Line) {
		run.Add(line)
		if t := line.Trial; t != nil && t.Latency != "" {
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
	if t.seen++; (t.seen-1)%(t.skipped+1) != 0 {
		trials[last].Latency = ""
		return
	}
	if t.kept = append(t.kept, last); len(t.kept) <= maxHistograms {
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
