package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"tare/internal/plan"
	"tare/internal/target"
)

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
	return a.ask(ctx, "this run loads real machines")
}

// consentToBorrow shows what a run file names, and asks before any of it is so much as contacted.
func (a *app) consentToBorrow(ctx context.Context, p *plan.Plan, f *runFlags) error {
	if len(p.Borrowed) == 0 {
		return nil
	}
	lines := []string{"A run file may come from anyone. This one names:"}
	for _, item := range p.Borrowed {
		lines = append(lines, strings.Split("  "+strings.ReplaceAll(item, "\n", "\n    | "), "\n")...)
	}
	writeLines(a.Err, lines)
	if f.yes || f.dryRun && !p.Remote() {
		return nil
	}
	return a.ask(ctx, "this run uses what a run file names")
}

func (a *app) ask(ctx context.Context, why string) error {
	if _, ok := terminal(a.In); !ok {
		return usage(errors.New(why + " and there is no terminal to ask on; add --yes to agree"))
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
