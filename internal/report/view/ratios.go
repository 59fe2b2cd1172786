package view

import (
	"fmt"
)

// ratioSentences give each variant of a workload its ratio.
func (v *View) ratioSentences() []Cell {
	var sentences []Cell
	for _, r := range v.Compared() {
		if r.Ratio == nil {
			continue
		}
		interval := "no interval"
		if low, high, ok := r.Ratio.Bounds(); ok {
			interval = fmt.Sprintf("%.2f to %.2f", low, high)
		}
		sentences = append(sentences, Cell{
			Text: fmt.Sprintf("%s%s: %s has %.2f times the %s of %s (%s): %s.",
				r.Label, v.onPath(r), r.Subject, r.Ratio.Value, r.Metric, r.Change.Against.Subject,
				interval, r.Change.Verdict),
			Notes: v.NotesOn(r),
		})
	}
	return sentences
}
