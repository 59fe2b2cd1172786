package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"tare/internal/plan"
	"tare/internal/spell"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A diagnosis is what doctor found for one subject.
type diagnosis struct {
	Subject  string           `json:"subject"`
	Findings []target.Finding `json:"findings"`
}

// A setUp is what doctor and clean act on: a remote subject, or the lab.
type setUp struct {
	name    string
	kind    target.Kind
	request target.Request
}

// setUps returns the remote subjects, and the lab once for all its subjects.
func (a *app) setUps(f *targetFlags) ([]setUp, error) {
	p, err := plan.LoadSubjects(a.catalogue, f.given)
	if err != nil {
		return nil, usage(err)
	}
	var found []setUp
	options := f.options(newProgress(a.Err).log)
	for i, s := range p.Subjects {
		one := setUp{s.Name, s.Provider, options.Request(p, i)}
		if s.Lab {
			one.name, one.kind = "lab", a.catalogue.Subjects[0]
		}
		if !slices.ContainsFunc(found, func(old setUp) bool { return old.name == one.name }) {
			found = append(found, one)
		}
	}
	return found, nil
}

func checkPlainFormat(format string) error {
	if choices := []string{"text", "json"}; !slices.Contains(choices, format) {
		return usage(fmt.Errorf("--format: %w", spell.Unknown("format", format, choices)))
	}
	return nil
}

func (a *app) doctorCommand() *cobra.Command {
	var f targetFlags
	var format string
	var start bool
	var allow string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what works on this machine, a cluster or a host, and how to mend what does not",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			setUps, err := a.setUps(&f)
			if allow != "" && allow != string(target.Privileged) {
				err = errors.Join(err, usage(fmt.Errorf("--allow %q: doctor takes only %s",
					allow, target.Privileged)))
			}
			if err := errors.Join(err, checkPlainFormat(format)); err != nil {
				return err
			}
			var found []diagnosis
			for _, s := range setUps {
				d := diagnosis{Subject: s.name}
				if s.kind.Doctor != nil {
					s.request.MayCreate, s.request.Needs.Profile = start, allow != ""
					d.Findings = s.kind.Doctor(cmd.Context(), s.request)
				}
				if s.name == "lab" {
					d.Findings = append(d.Findings, installedPrograms(a.catalogue)...)
				}
				found = append(found, d)
			}
			return a.showDiagnoses(found, format)
		},
	}
	f.register(cmd, a.catalogue)
	f.addImage(cmd)
	cmd.Flags().BoolVar(&start, "start", false, "on a cluster, start a run's pods, try their paths, and remove them")
	cmd.Flags().StringVar(&allow, "allow", "", "with `privileged`, --start also tries the pods of --explain")
	cmd.Flags().StringVar(&format, "format", "text", "the `FORMAT`: text or json")
	return cmd
}

func (a *app) showDiagnoses(found []diagnosis, format string) error {
	var lines []string
	var errs []error
	for _, d := range found {
		lines = append(lines, d.Subject)
		for _, f := range d.Findings {
			line := fmt.Sprintf("  %-7s %s", f.Status, f.Name)
			if f.Detail != "" {
				line += ": " + f.Detail
			}
			lines = append(lines, line)
			if f.Remedy != "" && f.Status != vocab.Yes {
				lines = append(lines, "          "+f.Remedy)
			}
			if f.Essential && f.Status != vocab.Yes {
				errs = append(errs, fmt.Errorf("nothing can run on %s without this: %s", d.Subject, f.Name))
			}
		}
	}
	if format == "json" {
		return errors.Join(append(errs, writeJSON(a.Out, found))...)
	}
	writeLines(a.Out, lines)
	return errors.Join(errs...)
}

func (a *app) cleanCommand() *cobra.Command {
	var f targetFlags
	cmd := &cobra.Command{
		Use:     "clean",
		Short:   "Remove what a killed run left, and spare runs that are still going",
		Example: "  tare clean\n  tare clean --context prod",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			setUps, err := a.setUps(&f)
			errs := []error{err}
			for _, s := range setUps {
				var lines []string
				var err error
				if s.kind.Clean != nil {
					lines, err = s.kind.Clean(cmd.Context(), s.request)
				}
				if err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", s.name, err))
				} else if len(lines) == 0 {
					lines = []string{"nothing to remove"}
				}
				for _, line := range lines {
					writeLines(a.Out, []string{s.name + ": " + line})
				}
			}
			return errors.Join(errs...)
		},
	}
	f.register(cmd, a.catalogue)
	return cmd
}
