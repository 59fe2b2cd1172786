package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"tare/internal/lists"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/report"
	"tare/internal/run"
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

func (a *app) dryRun(p *plan.Plan, found []target.Preview, f *runFlags) error {
	var manifests []string
	for _, preview := range found {
		if text := strings.TrimPrefix(strings.TrimSpace(preview.Manifests), "---\n"); text != "" {
			manifests = append(manifests, text)
		}
	}
	if f.format == "json" {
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
	lines := slices.Concat(planLines(p, found), unsavedLines(p), timeLines(p, found))
	switch {
	case f.manifests:
		for _, text := range manifests {
			lines = append(append(lines, "---"), strings.Split(text, "\n")...)
		}
	case manifests != nil:
		lines = append(lines, "--manifests prints the objects that it would create.")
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
	for _, same := range lists.GroupBy(p.Skips, func(s record.Skip) string { return s.Reason }) {
		lines = append(lines, "Skipped: "+lists.FirstFew(lists.Map(same, skipped))+": "+same[0].Reason)
	}
	return lines
}

func skipped(skip record.Skip) string {
	where := record.Cell{Subject: skip.Subject, Path: skip.Path}.String()
	what := strings.Join(strings.Fields(skip.Workload+" "+skip.Check+" "+where), " on ")
	if skip.Profile {
		return "the profile of " + what
	}
	return what
}

func unsavedLines(p *plan.Plan) []string {
	return lists.Map(p.Unsaved, func(f record.SuiteFile) string {
		return "The run file will hold no copy of " + f.Path + ", as " + f.Withheld +
			"; keep it for --like and --resume."
	})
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
