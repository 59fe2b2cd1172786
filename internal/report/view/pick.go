package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tare/internal/summary"
)

// PickRule is what all picks have in common.
const PickRule = "Costs are geometric means over the results that all candidates have. A subject is picked only if its " +
	"whole interval beats every other's. A bare host is no candidate beside subjects with pods, nor is one with missing results."

// A Pick is the subject to choose for one purpose.
type Pick struct {
	Purpose string
	Rule    string
	// Subject is empty where the data cannot tell.
	Subject string
	Why     Cell
}

// Choice returns the subject, or says that there is none.
func (p Pick) Choice() string { return cmp.Or(p.Subject, "no pick") }

// Picks chooses among the subjects. There are none in a comparison of sides,
// or without two subjects to choose from.
func (v *View) Picks() []Pick {
	var all []string
	for _, s := range v.Subjects {
		bare := s.Bare && slices.ContainsFunc(v.Subjects, func(o summary.Subject) bool { return !o.Bare })
		if !bare && slices.ContainsFunc(v.Results, func(r summary.Result) bool { return r.Subject == s.Name }) {
			all = append(all, s.Name)
		}
	}
	if len(all) < 2 || len(v.Sides) > 0 || v.Calibrates() {
		return nil
	}
	whole := filter(all, func(name string) bool {
		return !slices.ContainsFunc(v.Missing, func(m summary.Skip) bool { return m.Subject == name })
	})
	primary := filter(v.Results, func(r summary.Result) bool { return r.Primary })
	sound := filter(whole, func(name string) bool {
		return !v.answered(name, func(c summary.Check) bool { return c.Check != "encryption" && c.Status == "no" })
	})
	encrypting := filter(whole, func(name string) bool {
		return v.answered(name, func(c summary.Check) bool { return c.Check == "encryption" && c.Status == "yes" })
	})
	unproven := "the encryption check said yes for no candidate"
	if !slices.ContainsFunc(v.Checks, func(c summary.Check) bool { return c.Check == "encryption" }) {
		unproven = "the encryption check was not run"
	}
	return []Pick{
		v.pick(Pick{Purpose: "general use", Rule: "least cost in the primary results, with no failed MTU or policy check"},
			sound, primary, "every subject failed a check or lacks results"),
		v.pick(Pick{Purpose: "low resource use", Rule: "least CPU per unit of work"},
			whole, v.cpuResults(), "every subject lacks results"),
		v.pick(Pick{Purpose: "encryption", Rule: "least cost in the primary results, with encryption proven by the check"},
			encrypting, primary, unproven),
	}
}

func (v *View) answered(subject string, so func(summary.Check) bool) bool {
	return slices.ContainsFunc(v.Checks, func(c summary.Check) bool { return c.Subject == subject && so(c) })
}

func (v *View) pick(p Pick, candidates []string, results []summary.Result, noCandidate string) Pick {
	switch len(candidates) {
	case 0:
		p.Why.Text = noCandidate
		return p
	case 1:
		p.Subject, p.Why.Text = candidates[0], "the only candidate"
		return p
	}
	scores := scoreAll(candidates, results)
	slices.SortStableFunc(scores, func(a, b score) int { return cmp.Compare(a.value, b.value) })
	best := scores[0]
	var rivals []string
	for _, s := range scores {
		if s.subject == best.subject || s.low <= best.high {
			rivals = append(rivals, s.subject)
		}
	}
	switch {
	case len(best.results) == 0:
		p.Why.Text = "no such result was measured for every candidate"
	case slices.ContainsFunc(scores, func(s score) bool { return math.IsInf(s.high, 1) }):
		p.Why.Text = "too few values for intervals"
	case len(rivals) > 1:
		p.Why.Text = list(rivals) + " cannot be told apart"
	default:
		p.Subject = best.subject
		p.Why.Text = fmt.Sprintf("ahead of %s, the next best, across %s", scores[1].subject, count(len(best.results), "result"))
		p.Why.Notes = v.NotesOn(slices.Concat(best.results, scores[1].results)...)
	}
	return p
}

// A score is a subject's mean cost, as the logarithm of a ratio to the
// baseline. The bounds are the means of the results' bounds, which is as wide
// as the interval of the mean can be, however the results are correlated.
type score struct {
	subject          string
	value, low, high float64
	results          []summary.Result
}

func scoreAll(candidates []string, results []summary.Result) []score {
	scores := make([]score, len(candidates))
	for _, same := range GroupBy(results, func(r summary.Result) [3]string { return [3]string{r.Label, r.Metric, r.Path} }) {
		for i, r := range common(candidates, same) {
			scores[i].results = append(scores[i].results, r)
		}
	}
	for i := range scores {
		s := &scores[i]
		s.subject = candidates[i]
		for _, r := range s.results {
			value, low, high := logCost(r)
			n := float64(len(s.results))
			s.value, s.low, s.high = s.value+value/n, s.low+low/n, s.high+high/n
		}
	}
	return scores
}

// common returns each candidate's result, if all have one against one baseline.
func common(candidates []string, same []summary.Result) []summary.Result {
	var own []summary.Result
	var baselines []summary.Place
	for _, name := range candidates {
		i := slices.IndexFunc(same, func(r summary.Result) bool { return r.Subject == name })
		if i < 0 {
			return nil
		}
		baseline := same[i].Place
		if c := relative(same[i]); c != nil {
			baseline = c.Against
		}
		own, baselines = append(own, same[i]), append(baselines, baseline)
	}
	if len(distinct(baselines)) > 1 {
		return nil
	}
	return own
}

func logCost(r summary.Result) (value, low, high float64) {
	c := relative(r)
	if c == nil {
		return 0, 0, 0 // the baseline itself
	}
	log := func(change float64) float64 { return math.Log(max(1+change, 1e-3)) }
	value, low, high = log(c.Value), math.Inf(-1), math.Inf(1)
	if l, h, ok := c.Bounds(); ok {
		low, high = log(l), log(h)
	}
	if r.Better == "higher" {
		return -value, -high, -low
	}
	return value, low, high
}
