package report

import (
	"bytes"
	"fmt"
	"strings"

	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A benchmark is an entry of github-action-benchmark's customSmallerIsBetter. That
// has one direction for all entries, so each is a cost, and no unit ever changes with the value.
type benchmark struct {
	Name  string  `json:"name"`
	Unit  string  `json:"unit"`
	Value float64 `json:"value"`
	Range string  `json:"range,omitempty"`
	Extra string  `json:"extra,omitempty"`
}

// greatestCost stands for that of a rate of zero, as JSON has no infinity.
const greatestCost = 1e12

var workOfRate = map[unit.Unit]string{unit.BitsPerSecond: "bit", unit.BytesPerSecond: "B", unit.PerSecond: "op"}

func writeBenchmarks(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	v := arrange(s, opts)
	entries := lists.Map(v.LeadingResults(), func(r summary.Result) benchmark { return benchmarkOf(v, r) })
	if len(entries) > 0 {
		entries[0].Extra += "\n\n" + strings.Join(remarks(v), "\n")
	}
	return writeIndented(out, entries)
}

// benchmarkOf gives the paired change where there is one, and else the value itself.
func benchmarkOf(v *view.View, r summary.Result) benchmark {
	scope := r.Scope()
	scope.Label = v.ID(r.Label)
	b, value, interval := benchmark{Name: scope.String(), Unit: string(r.Unit)}, r.Value, r.Interval
	offset, per := 0.0, 1.0
	notes := []string{view.Labelled(v.LabelsOf(r.Side))}
	switch c := r.RelativeChange(); {
	case c != nil:
		b.Name, b.Unit = b.Name+" against "+c.Against.String(), "times the baseline's cost"
		value, interval, offset = c.Value, c.Interval, 1
		notes = append(notes,
			fmt.Sprintf("%s, %s: %s", r.Scale(r.Value).Format(r.Value), view.Signed(c.Value), c.Verdict))
	case r.Better == vocab.Higher:
		b.Unit = "1 / " + b.Unit
		if work, isRate := workOfRate[r.Unit]; isRate {
			b.Unit, per = "ns/"+work, 1e9
		}
		notes = append(notes, r.Scale(r.Value).Format(r.Value))
	}
	cost := func(x float64) float64 {
		if r.Better == vocab.Higher {
			return min(per/max(x+offset, 0), greatestCost)
		}
		return x + offset
	}
	b.Value = cost(value)
	if low, high, ok := interval.Bounds(); ok {
		b.Range = fmt.Sprintf("%.4g to %.4g", min(cost(low), cost(high)), max(cost(low), cost(high)))
	}
	b.Extra = strings.TrimSpace(strings.Join(append(notes, v.WarningsOn(r)...), "\n"))
	return b
}
