package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tare/internal/analysis"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/report"
	"tare/internal/run"
	"tare/internal/summary"
	"tare/internal/target"
	"tare/internal/version"
	"tare/internal/vocab"
)

// runFlags are those of the commands that measure.
type runFlags struct {
	targetFlags
	outputFlags
	profile, out, stacks   string
	allow, labels          []string
	dryRun, manifests, yes bool
	// earlier is the run to go on with, if any.
	earlier *run.Earlier
}

func (f *runFlags) register(cmd *cobra.Command, known plan.Catalogue) {
	f.targetFlags.register(cmd, known)
	f.addImage(cmd)
	paths, permissions := words(vocab.Paths()), words(target.Permissions())
	var workloads, checks []string
	for _, kind := range known.Workloads {
		workloads = append(workloads, kind.Name)
	}
	for _, check := range known.Checks {
		checks = append(checks, check.Name)
	}
	f.add(cmd, "workload", "WORKLOAD", "a load, as KIND[,key=value...]; repeats", workloads...)
	f.add(cmd, "path", "PATH", "how clients reach servers: "+strings.Join(paths, ", ")+"; repeats", paths...)
	f.add(cmd, "check", "NAME", "a live test of each subject: "+strings.Join(checks, ", ")+"; repeats", checks...)
	f.add(cmd, "budget", "DURATION",
		"the most time to spend, set-up and checks included (default: 45s of rounds, more for a large plan)")
	f.add(cmd, "rounds", "N", "measure exactly so many rounds")
	f.add(cmd, "precision", "PERCENT",
		"stop once each primary interval is this narrow (default 3%, and less for a large change)")
	f.add(cmd, "seed", "N", "fix the shuffled order")
	f.add(cmd, "baseline", "NAME", "the subject that the others are compared with (default the first)")
	f.add(cmd, "margin", "PERCENT", "a change within this counts as the same (default 5%)")
	f.add(cmd, "require", "RULE", requireHelp)
	f.add(cmd, "explain", "", "add profiled rounds, and say where a difference in CPU comes from")
	cmd.Flags().Lookup("explain").NoOptDefVal = "true"
	cmd.Flags().StringVar(&f.profile, "profile", "", "use the suite's profile `NAME`, such as published")
	cmd.Flags().StringSliceVar(&f.allow, "allow", nil,
		"a `LIST` of what may affect others: "+strings.Join(permissions, ", "))
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the plan and its expected time, and create nothing")
	cmd.Flags().BoolVar(&f.manifests, "manifests", false, "with --dry-run, also print the objects that it would create")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false,
		"load clusters and hosts, and use what a run file names, without asking")
	cmd.Flags().StringArrayVar(&f.labels, "label", nil,
		"save `KEY=VALUE` with the run, and show it in reports; repeats")
	cmd.Flags().StringVar(&f.out, "out", "", "the run `FILE` (default tare-<UTC time>.jsonl)")
	registerStacks(cmd, &f.stacks)
	complete(cmd, "allow", permissions)
	f.outputFlags.register(cmd)
}

func (f *runFlags) input(name string) plan.Input {
	return plan.Input{Suite: name, Flags: f.given, Profile: f.profile, Allow: f.allow}
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	var saved savedFlags
	cmd := &cobra.Command{
		Use:   "run [SUITE]",
		Short: "Measure; with no arguments, what pod networking costs on this machine",
		Long: "Measure each workload on each subject, in shuffled rounds. SUITE is a YAML file or a built-in name\n" +
			"(see `tare list`). Subjects and workloads given as flags replace the suite's.",
		Example: `  tare run
  tare run --subject host --subject jumbo=vxlan,mtu=9000 --workload tcp-stream,streams=4
  tare run --context prod
  tare run --context plain --context encrypted
  tare run --workload tcp-rr --require 'latency-p99<1ms'
  tare run --resume run.jsonl --budget 10m`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return plan.Builtins(), cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if saved != (savedFlags{}) {
				return a.runSaved(cmd.Context(), saved, args, &f)
			}
			p, err := plan.Load(a.catalogue, f.input(strings.Join(args, "")))
			return a.carryOut(cmd.Context(), p, err, &f)
		},
	}
	f.register(cmd, a.catalogue)
	saved.register(cmd)
	return cmd
}

// carryOut measures a plan and shows the result. It reports the mistakes of
// the plan, if there are any, together with those of the flags.
func (a *app) carryOut(ctx context.Context, p *plan.Plan, mistakes error, f *runFlags) error {
	if p != nil && f.stacks != "" && !p.Record.Explain {
		mistakes = errNoProfile
	}
	if f.manifests && !f.dryRun {
		mistakes = errors.Join(mistakes, errors.New("--manifests goes with --dry-run"))
	}
	labels, labelErr := parseLabels(f.labels)
	if err := errors.Join(mistakes, labelErr, f.check(), checkOut(f.out)); err != nil {
		return usage(err)
	}
	if err := a.consentToBorrow(ctx, p, f); err != nil {
		return err
	}
	progress := newProgress(a.Err)
	options := f.options(progress.log)
	options.Progress, options.Earlier = progress.update, f.earlier
	found, err := previews(ctx, p, options)
	if err != nil {
		return err
	}
	options.CleanUp = setUpTime(found) / 2
	ahead := stillAhead(p, f.earlier)
	if f.dryRun {
		return a.dryRun(ahead, found, f)
	}
	if err := a.consent(ctx, ahead, found, f.yes); err != nil {
		return err
	}
	now := time.Now().UTC().Truncate(time.Second)
	header := record.Header{
		Format: record.Format, Version: version.String(), ID: options.RunID(), Seed: p.Seed, Started: now,
		Command: append([]string{"tare"}, a.args...), Private: f.private(p), Labels: labels,
		Plan: p.Record, Suite: &p.Suite,
	}
	header.Suite.Namespace, header.Suite.Allow = f.namespace, f.allow
	if f.earlier != nil {
		header = f.earlier.Header.ResumedBy(header, len(f.earlier.Trials))
	}
	path, out, err := createRunFile(f.out, now, header)
	if err != nil {
		return usage(err)
	}
	for _, line := range append(unsavedLines(p), timeLines(ahead, found)...) {
		progress.log(line)
	}
	failure := run.Measure(ctx, p, out, options)
	progress.clear()
	return a.conclude(path, errors.Join(failure, out.Close()), f)
}

// conclude reports from the saved file, exactly as `tare report` will.
func (a *app) conclude(path string, failure error, f *runFlags) error {
	measured, err := a.readFile(path)
	if err != nil {
		return errors.Join(failure, err)
	}
	interrupted := measured.End != nil && measured.End.Stop == vocab.StopInterrupted
	if len(measured.Trials)+len(measured.Checks) == 0 ||
		f.earlier != nil && len(measured.Trials) <= len(f.earlier.Trials) {
		// The file holds nothing new, and would block another try.
		if failure == nil && !interrupted {
			failure = errors.New("nothing was measured")
		}
		return errors.Join(failure, os.Remove(path))
	}
	sides := []analysis.Side{{Runs: []*record.Run{measured}}}
	charted, err := f.summarise(sides, analysis.Options{Distributions: true})
	if err != nil {
		return errors.Join(failure, err)
	}
	s := charted
	if !f.charted() {
		if s, err = f.summarise(sides, analysis.Options{}); err != nil {
			return errors.Join(failure, err)
		}
	}
	failure = errors.Join(failure, a.show(s, &f.outputFlags))
	saved := "saved " + path
	if page, err := savePage(path, charted, report.Options{FailOn: f.conditions}); err != nil {
		saved += fmt.Sprintf(" but no page (%v); `tare report --format html` makes one", err)
	} else {
		saved += " and " + page
	}
	fmt.Fprintln(a.Err, report.Clean(saved))
	if failure == nil && !interrupted {
		failure = errors.Join(shortfall(s), a.writeStacks(f.stacks, sides[0].Runs))
	}
	if failure != nil {
		return failure
	}
	return f.judge(s)
}

// shortfall fails a run in which some result has too few rounds for its failures, or did no work at all.
func shortfall(s *summary.Summary) error {
	var errs []error
	for _, gap := range s.Missing {
		errs = append(errs, fmt.Errorf("%s: %s", gap.Scope, gap.Reason))
	}
	for _, r := range s.Results {
		const enough = 8
		if r.Primary && r.Value == 0 && r.Better == vocab.Higher {
			errs = append(errs, fmt.Errorf("%s: nothing was completed in any trial", r.Scope()))
		}
		if r.Primary && (r.GivenUp || 2*r.Failed > r.Trials) && len(r.Samples) < enough {
			errs = append(errs, fmt.Errorf("%s: %d of its %d trials failed", r.Scope(), r.Failed, r.Trials))
		}
	}
	return errors.Join(errs...)
}

// savePage writes the HTML report beside the run file.
func savePage(runFile string, s *summary.Summary, options report.Options) (string, error) {
	path := strings.TrimSuffix(runFile, filepath.Ext(runFile)) + ".html"
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	if err := errors.Join(report.Write(file, "html", s, options), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}
