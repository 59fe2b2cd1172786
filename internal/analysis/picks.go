package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// picks chooses among the subjects, for each purpose that the run has the evidence for.
func picks(s *summary.Summary) []summary.Pick {
	all := pickable(s)
	if !areRivals(s, all) {
		return []summary.Pick{}
	}
	complete := lists.Filter(all, func(name string) bool {
		return !slices.ContainsFunc(s.Missing, func(m summary.Skip) bool { return m.Subject == name }) &&
			!failsMore(s, name, all) && !slices.ContainsFunc(s.Requirements, func(r summary.Requirement) bool {
			return r.Subject == name && r.Status == vocab.No
		})
	})
	answered := func(about vocab.Feature, status vocab.Status) func(string) bool {
		return func(name string) bool {
			return slices.ContainsFunc(s.Checks, func(c summary.Check) bool {
				return c.Subject == name && c.Proves == about && c.Status == status
			})
		}
	}
	primary := lists.Filter(s.Results, func(r summary.Result) bool { return r.Primary })
	general := summary.Pick{
		Purpose: summary.GeneralUse, Rule: "least cost in the primary results",
		Reason: "every subject fails a check or a requirement, lacks results or has more errors than another",
	}
	if forFaults := lists.Filter(s.Checks, func(c summary.Check) bool { return c.Proves == "" }); len(forFaults) > 0 {
		names := lists.Distinct(lists.Map(forFaults, func(c summary.Check) string { return c.Check }))
		general.Rule += ", with no failed " + strings.Join(names, " or ") + " check"
	}
	found := []summary.Pick{choose(slices.DeleteFunc(slices.Clone(complete), answered("", vocab.No)), primary, general)}
	if costs := cpuCosts(s); len(costs) > 0 {
		found = append(found, choose(complete, costs, summary.Pick{
			Purpose: "low resource use", Rule: "least CPU per unit of work",
			Reason: "every subject misses a requirement, lacks results or has more errors than another",
		}))
	}
	if slices.ContainsFunc(s.Checks, func(c summary.Check) bool { return c.Proves == vocab.Encryption }) {
		found = append(found,
			choose(lists.Filter(complete, answered(vocab.Encryption, vocab.Yes)), primary, summary.Pick{
				Purpose: "encryption", Rule: "least cost in the primary results, with encryption proven by the check",
				Reason: "the encryption check said yes for no candidate",
			}))
	}
	return found
}

// areRivals reports whether the subjects are networks to choose from. One set-up before
// and after a change is not, nor are the points of a sweep, nor disks.
func areRivals(s *summary.Summary, names []string) bool {
	candidates := lists.Filter(s.Subjects, func(c summary.Subject) bool { return slices.Contains(names, c.Name) })
	loadsNetwork := slices.ContainsFunc(s.Results, func(r summary.Result) bool { return r.Loads == vocab.Network })
	if len(candidates) < 2 || len(s.Sides) > 0 || s.HasRatios() || !loadsNetwork ||
		slices.ContainsFunc(candidates, func(c summary.Subject) bool { return c.IsState }) {
		return false
	}
	a, b := candidates[0], candidates[1]
	answersDiffer := slices.ContainsFunc(s.Checks, func(c summary.Check) bool {
		return slices.ContainsFunc(s.Checks, func(o summary.Check) bool {
			return c.Check == o.Check && c.Status == vocab.Yes && o.Status == vocab.No
		})
	})
	return len(candidates) > 2 || a.Kind != b.Kind || a.Network != b.Network || answersDiffer
}

// failsMore reports whether a primary result shows more faults for a subject than for one of the others.
// It may well be the fastest, as a server is that refuses what it should have worked on.
func failsMore(s *summary.Summary, name string, others []string) bool {
	return slices.ContainsFunc(s.Results, func(r summary.Result) bool {
		if !r.Primary || !r.CountsFaults() || r.Subject == r.Difference.Against.Subject {
			return false
		}
		worse, better := r.Subject, r.Difference.Against.Subject
		if r.Difference.Verdict == summary.Better {
			worse, better = better, worse
		} else if r.Difference.Verdict != summary.Worse {
			return false
		}
		return worse == name && slices.Contains(others, better)
	})
}

// pickable names the subjects that have results, less the bare hosts where others have pods.
func pickable(s *summary.Summary) []string {
	somePods := slices.ContainsFunc(s.Subjects, func(subject summary.Subject) bool { return !subject.Bare })
	var names []string
	for _, subject := range s.Subjects {
		measured := slices.ContainsFunc(s.Results, func(r summary.Result) bool { return r.Subject == subject.Name })
		if measured && (!subject.Bare || !somePods) {
			names = append(names, subject.Name)
		}
	}
	return names
}

// choose completes a pick, which comes with the Reason to give if there is no candidate.
func choose(candidates []string, results []summary.Result, p summary.Pick) summary.Pick {
	switch len(candidates) {
	case 0:
		return p
	case 1:
		p.Subject, p.Reason = candidates[0], "the only candidate"
		return p
	}
	scores := scoreAll(candidates, results)
	slices.SortStableFunc(scores, func(a, b score) int { return cmp.Compare(a.value, b.value) })
	best, second := scores[0], scores[1]
	tied := lists.Filter(scores, func(s score) bool { return s.subject == best.subject || s.low <= best.high })
	evidence := slices.Concat(best.results, second.results)
	switch {
	case len(best.results) == 0:
		p.Reason = "no such result was measured for every candidate"
	case slices.ContainsFunc(scores, func(s score) bool { return math.IsInf(s.high, 1) }):
		p.Reason = "too few values for intervals"
	case len(tied) > 1 || !slices.ContainsFunc(evidence, summary.Result.HasChanged):
		if len(tied) == 1 {
			tied = scores[:2]
		}
		p.Reason = "the best candidates cannot be told apart"
		p.Tied = lists.Map(tied, func(s score) string { return s.subject })
	default:
		p.Reason = "ahead of every other candidate"
		p.Subject, p.RunnerUp, p.Results = best.subject, second.subject, len(best.results)
		p.Evidence = lists.Map(evidence, summary.Result.Scope)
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
	scores := lists.Map(candidates, func(name string) score { return score{subject: name} })
	measurement := func(r summary.Result) summary.Scope {
		return summary.Scope{Label: r.Label, Metric: r.Metric, Path: r.Path}
	}
	for _, same := range lists.GroupBy(results, measurement) {
		for i, r := range resultOfEach(candidates, same) {
			scores[i].results = append(scores[i].results, r)
		}
	}
	for i := range scores {
		s := &scores[i]
		for _, r := range s.results {
			value, low, high := logCost(r)
			n := float64(len(s.results))
			s.value, s.low, s.high = s.value+value/n, s.low+low/n, s.high+high/n
		}
	}
	return scores
}

// resultOfEach returns each candidate's result, or nil unless all have one against the same baseline.
func resultOfEach(candidates []string, same []summary.Result) []summary.Result {
	var results []summary.Result
	baselines := map[summary.Place]bool{}
	for _, name := range candidates {
		r, found := lists.Find(same, func(r summary.Result) bool { return r.Subject == name })
		if !found {
			return nil
		}
		baseline := r.Place
		if c := r.RelativeChange(); c != nil {
			baseline = c.Against
		}
		baselines[baseline] = true
		results = append(results, r)
	}
	if len(baselines) > 1 {
		return nil
	}
	return results
}

func logCost(r summary.Result) (value, low, high float64) {
	c := r.RelativeChange()
	if c == nil {
		return 0, 0, 0 // This is the baseline itself.
	}
	log := func(change float64) float64 { return math.Log(max(1+change, 1e-3)) }
	value, low, high = log(c.Value), math.Inf(-1), math.Inf(1)
	if l, h, ok := c.Bounds(); ok {
		low, high = log(l), log(h)
	}
	if c.Pairs == 1 && r.Primary { // So much of it may be the nodes' doing.
		low, high = low-math.Log1p(pairsDiffer), high+math.Log1p(pairsDiffer)
	}
	if r.Better == vocab.Higher {
		return -value, -high, -low
	}
	return value, low, high
}
