package analysis

import (
	"fmt"
	"slices"
	"testing"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/vocab"
)

// withVariants returns a run of one subject whose workload has the variants slow and fast.
func withVariants() fixture {
	f := newRun("lab/pod")
	w := f.workload()
	w.Cells = nil
	for _, name := range []string{"slow", "fast"} {
		w.Variants = append(w.Variants, record.Variant{Name: name, Params: param.Values{"gear": param.Text(name)}})
		w.Cells = append(w.Cells, record.Cell{Subject: "lab", Path: vocab.Pod, Variant: name})
	}
	f.Environments = []record.Environment{{Subject: "lab", Network: &record.Network{MTU: 1500}}}
	return f
}

func TestVariantsAreShownAsSubjects(t *testing.T) {
	for baseline, want := range map[string]string{"": "fast fast 2.0 slow", "fast": "slow slow 0.5 fast"} {
		f := withVariants().fill(12, 100, 200)
		f.Plan.Baseline = baseline
		s := f.summary(t)
		var got []string
		for _, r := range s.Results {
			if r.Ratio != nil {
				got = append(got, fmt.Sprintf("%s %s %.1f %s", r.Subject, r.Params["gear"], r.Ratio.Value, s.Baseline))
			}
		}
		if !slices.Equal(got, []string{want}) || len(s.Warnings) > 0 {
			t.Errorf("baseline %q: got %q with the warnings %v, want %q", baseline, got, s.Warnings, want)
		}
		if values := s.Environment[0].Values; len(values) != 2 || values[0] != values[1] {
			t.Errorf("the variants have the facts %q", values)
		}
	}
}

func TestASkipCoversAllVariants(t *testing.T) {
	f := withVariants()
	f.Skips = []record.Skip{{Subject: "lab", Path: vocab.Pod, Workload: "tcp-stream", Reason: "no tool"}}
	s := f.summary(t)
	if len(s.Missing) > 0 || s.Skipped[0].What() != "tcp-stream" {
		t.Errorf("missing %+v, skipped %+v", s.Missing, s.Skipped)
	}
}

func TestVariantsOfSeveralSubjectsAreRefused(t *testing.T) {
	f := withVariants()
	f.Plan.Subjects = append(f.Plan.Subjects, record.Subject{Name: "other"})
	if _, err := Summarise([]Side{f.side("")}, Options{}); err == nil {
		t.Error("the subjects would have been pooled")
	}
}
