package analysis

import (
	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// grades grades each primary result that has a relative change. A metric whose
// baseline may be zero has none.
func grades(s *summary.Summary) []summary.Grade {
	all := []summary.Grade{}
	for _, r := range s.Results {
		c := r.RelativeChange()
		if !r.Primary || c == nil {
			continue
		}
		grade := summary.Grade{Scope: r.Scope(), Letter: letter(r.Better, c.Value)}
		if low, high, ok := c.Bounds(); ok {
			a, b := letter(r.Better, low), letter(r.Better, high)
			grade.Best, grade.Worst = min(a, b), max(a, b)
		}
		all = append(all, grade)
	}
	return all
}

func letter(better vocab.Direction, change float64) string {
	loss := change
	if better == vocab.Higher {
		loss = -change
	}
	band, _ := lists.Find(summary.Bands(), func(b summary.Band) bool { return loss <= b.MaxLoss })
	return band.Letter
}
