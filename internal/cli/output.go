package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tare/internal/analysis"
	"tare/internal/report"
	"tare/internal/report/gate"
	"tare/internal/report/redact"
	"tare/internal/spell"
	"tare/internal/summary"
)

const requireHelp = "exit 3 unless a `RULE` such as 'latency-p99<10ms' or 'WORKLOAD:errors=0' is shown to hold; repeats"

// outputFlags say how a summary is shown and judged.
type outputFlags struct {
	format              string
	failOn              []string
	redact, brief, full bool
	assets              string

	conditions []gate.Condition // set by check
}

func (o *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.format, "format", "text",
		"the `FORMAT` of the result: "+strings.Join(report.Formats(), ", "))
	cmd.Flags().BoolVar(&o.brief, "brief", false, "show the answer, the primary changes and the warnings, and no more")
	cmd.Flags().BoolVar(&o.full, "full", false, "show all of a text report, and not what fits one screen")
	cmd.Flags().StringSliceVar(&o.failOn, "fail-on", nil,
		"exit 3 on a `LIST` of: unproven (a loss beyond the margin is not ruled out), worse, inconclusive")
	cmd.Flags().BoolVar(&o.redact, "redact", false, "replace context names, node names and addresses in the result")
	cmd.Flags().StringVar(&o.assets, "assets", "", "write Markdown's charts as files in `DIR`")
	complete(cmd, "format", report.Formats())
	complete(cmd, "fail-on", gate.Conditions())
}

func (o *outputFlags) check() (err error) {
	o.conditions, err = gate.ParseConditions(o.failOn)
	if !slices.Contains(report.Formats(), o.format) {
		err = errors.Join(err, fmt.Errorf("--format: %w", spell.Unknown("format", o.format, report.Formats())))
	}
	if o.brief && o.full {
		err = errors.Join(err, errors.New("give --brief or --full, not both"))
	}
	return err
}

func (o *outputFlags) summarise(sides []analysis.Side, options analysis.Options) (*summary.Summary, error) {
	s, err := analysis.Summarise(sides, options)
	if err == nil && o.redact {
		redact.Summary(s)
	}
	return s, usage(err)
}

// charted reports whether the format draws latency distributions.
func (o *outputFlags) charted() bool { return o.format == "html" || o.format == "markdown" }

// show prints the summary.
func (a *app) show(s *summary.Summary, o *outputFlags) error {
	out := bufio.NewWriter(a.Out)
	color := takesEscapeCodes(a.Out) && os.Getenv("NO_COLOR") == ""
	options := report.Options{Color: color, FailOn: o.conditions, AssetDir: o.assets, Brief: o.brief, Full: o.full}
	if err := errors.Join(report.Write(out, o.format, s, options), out.Flush()); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	return nil
}

// judge returns the error of a gate that trips.
func (o *outputFlags) judge(s *summary.Summary) error {
	outcome := gate.Judge(s, o.conditions)
	if outcome == nil || outcome.Status != summary.Tripped {
		return nil
	}
	reasons := outcome.Reasons
	return exitError{exitGate, errors.New("the gate tripped: " + strings.Join(reasons, "\nthe gate tripped: "))}
}
