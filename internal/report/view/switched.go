package view

import (
	"cmp"
	"fmt"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
)

// switchSentences say what each subject's switch was seen to change.
func (v *View) switchSentences() []Cell {
	const most = 4
	baseline := slices.IndexFunc(v.Subjects, func(s summary.Subject) bool { return s.Name == v.Baseline })
	var sentences []Cell
	for i, s := range v.Subjects {
		changed := lists.Filter(v.Environment, func(f summary.Fact) bool { return slices.Contains(s.Switched, f.Name) })
		if len(changed) == 0 {
			continue
		}
		parts := lists.Map(changed[:min(len(changed), most)], func(f summary.Fact) string {
			return fmt.Sprintf("%s from %s to %s", f.Name, cmp.Or(f.Values[baseline], "none"),
				cmp.Or(f.Values[i], "none"))
		})
		if len(changed) > most {
			parts = append(parts, fmt.Sprintf("%d more", len(changed)-most))
		}
		sentences = append(sentences,
			Cell{Text: fmt.Sprintf("The switch to %s changed %s.", s.Name, join("; ", parts...))})
	}
	return sentences
}
