package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tare/internal/analysis"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/unit"
)

// analysisFlags are those of the commands that read saved results.
type analysisFlags struct {
	outputFlags
	baseline, margin, drift string
	require                 []string
}

func (f *analysisFlags) register(cmd *cobra.Command, baseline string) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&f.baseline, "baseline", "",
		"the `NAME` of the "+baseline+" that the others are compared with (default the first)")
	cmd.Flags().StringVar(&f.margin, "margin", "",
		"a change within this `PERCENT` counts as the same (default the run's, or 5%)")
	cmd.Flags().StringVar(&f.drift, "drift", "",
		"the `PERCENT` by which a machine may drift between two runs (default 10%)")
	cmd.Flags().StringArrayVar(&f.require, "require", nil, requireHelp)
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
	for _, text := range f.require {
		rule, err := record.ParseRequirement(text)
		options.Require, errs = append(options.Require, rule), append(errs, err)
	}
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
			var repeated error
			all.Runs, repeated = distinct(all.Runs)
			if err = errors.Join(err, repeated); err == nil {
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
		Use:   "compare BASE OTHER... | FOLDER",
		Short: "Compare things that were measured apart, such as before and after a patch",
		Long: "Each argument is one side: a file, or a folder of files. Whole runs are the unit of evidence, so\n" +
			"alternate three or more a side where you can. In one folder alone each run is a side, in the\n" +
			"order of time, and the report says from which run on a result has been worse.",
		Example: "  tare compare before/ after/ --fail-on unproven\n  tare compare nightly/",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				sides, err := readNights(args[0])
				return a.analyse(sides, err, &f)
			}
			sides, err := a.readSides(args)
			errs := []error{err}
			for i, side := range sides {
				sides[i].Runs, err = distinct(side.Runs)
				errs = append(errs, err)
			}
			return a.analyse(sides, errors.Join(errs...), &f)
		},
	}
	f.register(cmd, "side")
	return cmd
}
