package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/report"
	"tare/internal/run"
	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/unit"
)

// previews looks at each remote subject.
func previews(ctx context.Context, p *plan.Plan, options run.Options) ([]target.Preview, error) {
	found := make([]target.Preview, len(p.Subjects))
	var all errgroup.Group
	for i, s := range p.Subjects {
		if s.Provider.Preview != nil {
			all.Go(func() (err error) {
				if found[i], err = s.Provider.Preview(ctx, options.Request(p, i)); err != nil {
					return fmt.Errorf("%s: %w", s.Name, err)
				}
				return nil
			})
		}
	}
	err := all.Wait()
	return found, err
}

// consent shows what a run would do to clusters and hosts, and asks.
func (a *app) consent(ctx context.Context, p *plan.Plan, found []target.Preview, yes bool) error {
	if !p.Remote() {
		return nil
	}
	writeLines(a.Err, planLines(p, found))
	if yes {
		return nil
	}
	writeLines(a.Err, timeLines(p, found))
	if _, ok := terminal(a.In); !ok {
		return usage(errors.New("this run loads real machines and there is no terminal to ask on; add --yes to agree"))
	}
	fmt.Fprint(a.Err, "Go on? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.In).ReadString('\n') // No answer is no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
		return errors.New("not agreed, so nothing was created")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *app) dryRun(p *plan.Plan, found []target.Preview, format string) error {
	var manifests []string
	for _, preview := range found {
		if text := strings.TrimPrefix(strings.TrimSpace(preview.Manifests), "---\n"); text != "" {
			manifests = append(manifests, text)
		}
	}
	if format == "json" {
		return writeJSON(a.Out, struct {
			Plan      record.Plan   `json:"plan"`
			Skipped   []record.Skip `json:"skipped,omitempty"`
			Round     unit.Seconds  `json:"round"`
			Longest   unit.Seconds  `json:"longest"`
			Besides   unit.Seconds  `json:"besides"`
			Manifests []string      `json:"manifests,omitempty"`
		}{
			p.Record, p.Skips, unit.SecondsOf(p.RoundTime()), unit.SecondsOf(longest(p, found) + p.ProfileTime()),
			unit.SecondsOf(besides(p, found)), manifests,
		})
	}
	lines := append(planLines(p, found), timeLines(p, found)...)
	for _, text := range manifests {
		lines = append(append(lines, "---"), strings.Split(text, "\n")...)
	}
	writeLines(a.Out, lines)
	return nil
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func writeLines(w io.Writer, lines []string) {
	for _, line := range lines {
		text := strings.TrimLeft(line, " ")
		fmt.Fprintln(w, line[:len(line)-len(text)]+report.Clean(text))
	}
}

func planLines(p *plan.Plan, found []target.Preview) []string {
	lines := []string{"Subjects"}
	for i, s := range p.Subjects {
		line := "  " + s.Name + ": " + strings.TrimSuffix(s.Kind+","+s.Options.String(), ",")
		if s.Name == p.Baseline() {
			line += " (baseline)"
		}
		lines = append(lines, line)
		for _, notice := range append([]string{s.Note}, found[i].Notice...) {
			if notice != "" {
				lines = append(lines, "    "+notice)
			}
		}
	}
	lines = append(append(lines, switchLines(p)...), "Workloads, one subject at a time")
	for _, w := range p.Workloads {
		slice := fmt.Sprintf("%v after %v of warm-up", w.Duration.Duration(), w.Warmup.Duration())
		if w.Description.Untimed > 0 {
			slice = fmt.Sprintf("about %v", w.Description.Untimed)
		}
		cells := make([]string, len(w.Cells))
		for i, c := range w.Cells {
			cells[i] = c.String()
		}
		lines = append(lines, "  "+w.ID+": "+slice, "    on "+strings.Join(cells, ", "))
		if program := w.Description.Runs; program != nil {
			lines = append(lines, fmt.Sprintf("    runs %q on this machine in each trial, whose time comes on top",
				program))
		}
		for _, c := range w.Cells {
			if aim, ok := w.AimOf(c.Subject); ok {
				lines = append(lines, "    "+c.Subject+" sends "+aim.Sends)
			}
		}
	}
	if len(p.Checks) > 0 {
		lines = append(lines, "Checks: "+strings.Join(p.Record.Checks, ", "))
	}
	for _, skip := range p.Skips {
		where := record.Cell{Subject: skip.Subject, Path: skip.Path}.String()
		what := strings.Join(strings.Fields(skip.Workload+" "+skip.Check+" "+where), " on ")
		if skip.Profile {
			what = "the profile of " + what
		}
		lines = append(lines, "Skipped: "+what+": "+skip.Reason)
	}
	return lines
}

// switchLines say which of the user's programs tare will run.
func switchLines(p *plan.Plan) []string {
	var lines, final []string
	for _, s := range p.Subjects {
		if s.Switch.Program != nil {
			lines = append(lines, fmt.Sprintf("  to %s: %q", s.Name, s.Switch.Program))
		}
	}
	if lines == nil {
		return nil
	}
	for _, s := range p.FinalSwitches() {
		final = append(final, s.Name)
	}
	return append(append([]string{"Switches, run on this machine up to once a round"}, lines...),
		"  The run ends with the switch to "+strings.Join(final, " and to ")+", also after Ctrl-C or a failure.",
		"  A second Ctrl-C or kill -9 can leave the machines in either state.")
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
	most := rounded(p.Longest() + extra)
	switch {
	case len(p.Workloads) == 0 && extra == 0:
		return nil
	case len(p.Workloads) == 0:
		return []string{fmt.Sprintf("Expected time: %v", rounded(extra))}
	case p.Tours():
		return tourLines(p, found)
	case r.Rounds > 0:
		return []string{
			fmt.Sprintf("Expected time: %v, for %d rounds of %v%s", most, r.Rounds, rounded(round), ofWhich(extra)),
		}
	}
	least := schedule.FirstLook * round
	if least > r.Budget.Duration() {
		return []string{
			fmt.Sprintf("Expected time: %v, in rounds of %v%s", most, rounded(round), ofWhich(extra)),
			fmt.Sprintf("The budget of %v is too small for %d rounds, which take %v: "+
				"the intervals will be wide, or absent.",
				r.Budget.Duration(), schedule.FirstLook, rounded(least)),
		}
	}
	until := "each change is settled"
	if r.PrecisionGiven {
		until = "the intervals are within ±" + unit.Percent(r.Precision)
	}
	return []string{fmt.Sprintf("Expected time: %v to %v, in rounds of %v, until %s%s",
		rounded(least+extra), most, rounded(round), until, ofWhich(extra))}
}

// besides is about how long a run takes beside its rounds. Subjects open and close side by side, and
// the groups of a tour count with its rounds.
func besides(p *plan.Plan, found []target.Preview) time.Duration {
	var setUp time.Duration
	for _, preview := range found {
		if preview.Groups == nil {
			setUp = max(setUp, preview.SetUp)
		}
	}
	return setUp + run.PreludeTime(p)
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
	return p.Longest()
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
