package cli

import (
	"fmt"
	"time"

	"tare/internal/plan"
	"tare/internal/run"
	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/unit"
)

// This file says how long a run will take.

// stillAhead returns the plan without the rounds that an earlier run has had.
func stillAhead(p *plan.Plan, earlier *run.Earlier) *plan.Plan {
	ahead := *p
	if earlier != nil && p.Record.Rounds > 0 {
		ahead.Record.Rounds = max(p.Record.Rounds-earlier.MostRounds(), 1)
	}
	return &ahead
}

func rounded(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// timeLines say how long the plan takes, and whether that is enough.
func timeLines(p *plan.Plan, found []target.Preview) []string {
	lines := plainTimeLines(p, found)
	if profiled := p.ProfileTime(); profiled > 0 {
		lines = append(lines, fmt.Sprintf("The profiled rounds follow, and take about %v more.", rounded(profiled)))
	}
	if p.FinalSwitches() != nil {
		lines = append(lines, "The time of the switches' programs, and of any new pods, comes on top.")
	}
	return lines
}

func plainTimeLines(p *plan.Plan, found []target.Preview) []string {
	r, round, extra := p.Record, p.RoundTime(), besides(p, found)
	most := rounded(p.Longest(extra) + extra)
	switch {
	case len(p.Workloads) == 0 && extra == 0:
		return nil
	case len(p.Workloads) == 0:
		return []string{fmt.Sprintf("Expected time: %v", rounded(extra))}
	case p.Tours():
		return tourLines(p, found)
	case r.Rounds > 0:
		return []string{
			fmt.Sprintf("Expected time: %v, for %s of %v%s",
				most, countRounds(r.Rounds), rounded(round), ofWhich(extra)),
		}
	}
	least := schedule.FirstLook * round
	if least > p.TimeForRounds(round, extra) {
		return []string{
			fmt.Sprintf("Expected time: %v, in rounds of %v%s", most, rounded(round), ofWhich(extra)),
			fmt.Sprintf("The budget of %v is too small for %d rounds, which take %v in all: "+
				"the intervals will be wide, or absent.",
				r.Budget.Duration(), schedule.FirstLook, rounded(least+extra+p.ProfileTime())),
		}
	}
	until := "each change is settled"
	if r.PrecisionGiven {
		until = "the intervals are within ±" + unit.Percent(r.Precision)
	}
	return []string{fmt.Sprintf("Expected time: %v to %v, in rounds of %v, until %s%s",
		rounded(least+extra), most, rounded(round), until, ofWhich(extra))}
}

// besides is about how long a run takes beside its rounds.
func besides(p *plan.Plan, found []target.Preview) time.Duration {
	return setUpTime(found) + run.PreludeTime(p)
}

// setUpTime holds the clean-up too. Subjects open and close side by side, and a tour's groups count with its rounds.
func setUpTime(found []target.Preview) (setUp time.Duration) {
	for _, preview := range found {
		if preview.Groups == nil {
			setUp = max(setUp, preview.SetUp)
		}
	}
	return setUp
}

func ofWhich(besides time.Duration) string {
	if besides < time.Second {
		return ""
	}
	return fmt.Sprintf("; about %v of that is set-up, checks and clean-up", besides.Round(time.Second))
}

// longest is how long the measuring is expected to take at most, as far as the nodes are known.
func longest(p *plan.Plan, found []target.Preview) time.Duration {
	if rounds, extra := longestTour(p, found); rounds > 0 {
		return time.Duration(rounds)*p.RoundTime() + extra
	}
	return p.Longest(besides(p, found))
}

// longestTour returns the rounds of the subject that has most, and the time that its groups of nodes take beside those.
func longestTour(p *plan.Plan, found []target.Preview) (rounds int, extra time.Duration) {
	for i, s := range p.Subjects {
		if groups := found[i].Groups; groups != nil && p.TourRounds(s, groups) > rounds {
			rounds, extra = p.TourRounds(s, groups), 0
			for _, group := range groups {
				extra += found[i].SetUp + run.IdleTime(len(group), p.SideBySide(s))
			}
		}
	}
	return rounds, extra
}

func tourLines(p *plan.Plan, found []target.Preview) []string {
	rounds, _ := longestTour(p, found)
	if rounds == 0 {
		return []string{"Expected time: unknown until the nodes are, in rounds of " + rounded(p.RoundTime()).String()}
	}
	lines := []string{fmt.Sprintf("Expected time: %v, for %d rounds of %v, and more if a node has to be measured again",
		rounded(longest(p, found)+besides(p, found)), rounds, rounded(p.RoundTime()))}
	if deadline := p.Deadline(); deadline > 0 && deadline < longest(p, found) {
		lines = append(lines, fmt.Sprintf("The budget of %v is too small for every node to have its turns.", deadline))
	}
	for i, s := range p.Subjects {
		switch {
		case found[i].Groups == nil:
		case p.SideBySide(s):
			lines = append(lines, fmt.Sprintf(
				"%s: up to %d pairs of nodes are loaded side by side, unless they share a kernel.",
				s.Name, min(len(found[i].Groups[0]), target.LargestGroup)/2))
		case s.MaxLoad == 0 && len(found[i].Groups[0]) > 3:
			lines = append(lines,
				s.Name+": one pair is loaded at a time; --allow disruptive loads several, and is quicker.")
		}
	}
	return lines
}

func countRounds(n int) string {
	if n == 1 {
		return "1 round"
	}
	return fmt.Sprint(n, " rounds")
}
