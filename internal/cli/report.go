package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tare/internal/analysis"
	"tare/internal/plan"
	"tare/internal/unit"
)

// analysisFlags are those of the commands that read saved results.
type analysisFlags struct {
	outputFlags
	baseline, margin, drift string
}

func (f *analysisFlags) register(cmd *cobra.Command, baseline string) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&f.baseline, "baseline", "",
		"the `NAME` of the "+baseline+" that the others are compared with (default the first)")
	cmd.Flags().StringVar(&f.margin, "margin", "",
		"a change within this `PERCENT` counts as the same (default the run's, or 5%)")
	cmd.Flags().StringVar(&f.drift, "drift", "",
		"the `PERCENT` by which a machine may drift between two runs (default 10%)")
	f.outputFlags.register(cmd)
}

func (f *analysisFlags) options() (analysis.Options, error) {
	options := analysis.Options{Baseline: f.baseline, Distributions: f.charted()}
	errs := []error{f.check()}
	fraction := func(flag, text string) float64 {
		if text == "" {
			return 0
		}
		v, err := unit.ParseFraction(text)
		if err == nil {
			err = plan.CheckFraction(v)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s %q: %w", flag, text, err))
		}
		return v
	}
	options.Margin, options.DriftAllowance = fraction("margin", f.margin), fraction("drift", f.drift)
	return options, errors.Join(errs...)
}

// analyse shows and judges the sides, unless reading them or the flags failed.
func (a *app) analyse(sides []analysis.Side, mistakes error, f *analysisFlags) error {
	options, err := f.options()
	if err := errors.Join(mistakes, err); err != nil {
		return usage(err)
	}
	s, err := f.summarise(sides, options)
	if err != nil {
		return err
	}
	if err := a.show(s, &f.outputFlags); err != nil {
		return err
	}
	return f.judge(s)
}

func (a *app) reportCommand() *cobra.Command {
	var f analysisFlags
	var stacks string
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Summarise saved runs, other tools' output or CSV tables",
		Long: "Summarise files, each recognised by its content. A folder stands for the files in it, and - for\n" +
			"standard input. Results that name no subject take the name of their file or folder.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			sides, err := a.readSides(args)
			var all analysis.Side
			for _, side := range sides {
				all.Runs = append(all.Runs, side.Runs...)
			}
			if err = errors.Join(err, checkDistinct(all.Runs)); err == nil {
				err = a.writeStacks(stacks, all.Runs)
			}
			return a.analyse([]analysis.Side{all}, err, &f)
		},
	}
	f.register(cmd, "subject")
	registerStacks(cmd, &stacks)
	return cmd
}

func (a *app) compareCommand() *cobra.Command {
	var f analysisFlags
	cmd := &cobra.Command{
		Use:   "compare BASE OTHER...",
		Short: "Compare things that were measured apart, such as before and after a patch",
		Long: "Each argument is one side: a file, or a folder of files. Whole runs are the unit of evidence, so\n" +
			"alternate three or more a side where you can.",
		Example: "  tare compare before/ after/ --fail-on unproven",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			sides, err := a.readSides(args)
			errs := []error{err}
			for _, side := range sides {
				errs = append(errs, checkDistinct(side.Runs))
			}
			return a.analyse(sides, errors.Join(errs...), &f)
		},
	}
	f.register(cmd, "side")
	return cmd
}
