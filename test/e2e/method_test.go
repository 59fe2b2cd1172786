package e2e

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
)

// The reference data has run files that were built around a known truth.
func TestConstructedRunsGiveTheirTruth(t *testing.T) {
	t.Parallel()
	dir := testenv.Reference(t, "method")
	for _, c := range []struct {
		files   string
		truth   float64
		verdict summary.Verdict
		warning string
		// gate is its outcome under --fail-on worse.
		gate summary.GateStatus
	}{
		{"blackout", -0.4, summary.Worse, "stalls", summary.Tripped},
		{"stall", -0.025, summary.Inconclusive, "stalls", summary.Undecided},
		{"twins", -0.26, summary.Worse, "", summary.Tripped},
		{"pool-a pool-b", -0.26, summary.Worse, "runs-disagree", summary.Tripped},
		{"loss", -0.26, summary.Worse, "", summary.Tripped},
		{"gain", 0.22, summary.Inconclusive, "", summary.Passed},
		{"margin", -0.032, "", "", ""}, // Neither change is beyond the margin.
	} {
		judge := func(condition string) *command {
			args := []string{"report", "--format", "json", "--fail-on", condition}
			for name := range strings.FieldsSeq(c.files) {
				args = append(args, filepath.Join(dir, name+".jsonl"))
			}
			return tare(t, args...)
		}
		exitIf := map[bool]int{true: 3}
		r := judge("worse").exits(exitIf[c.gate == summary.Tripped]).summary()
		for _, x := range r.Results[1:] {
			wrong := c.verdict == "" && x.Change.Verdict == summary.Worse ||
				c.verdict != "" && x.Change.Verdict != c.verdict
			if wrong || math.Abs(x.Change.Value-c.truth) > 0.01 {
				t.Errorf("%s: %s has %+v", c.files, x.Subject, x.Change)
			}
		}
		if c.gate != "" && r.Gate.Status != c.gate || r.warns(c.warning, "x") != (c.warning != "") {
			t.Errorf("%s: the gate is %+v, with the warnings %+v", c.files, r.Gate, r.Warnings)
		}
		judge("unproven").exits(exitIf[r.Gate.Status != summary.Passed])
	}
}
