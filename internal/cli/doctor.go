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

// An examination is what doctor found for one subject.
type examination struct {
	Subject  string           `json:"subject"`
	Findings []target.Finding `json:"findings"`
}

// A patient is a subject and the kind that can look after it.
type patient struct {
	name    string
	kind    target.Kind
	request target.Request
}

// patients returns the remote subjects, and the lab once for all its subjects.
func (a *app) patients(f *targetFlags) ([]patient, error) {
	plan, err := plan.LoadSubjects(catalogue(), f.given)
	if err != nil {
		return nil, usage(err)
	}
	var found []patient
	options := f.options(newProgress(a.Err).log)
	for i, s := range plan.Subjects {
		p := patient{s.Name, s.Provider, options.Request(plan, i)}
		if s.Lab {
			p.name, p.kind = "lab", catalogue().Subjects[0]
		}
		if !slices.ContainsFunc(found, func(old patient) bool { return old.name == p.name }) {
			found = append(found, p)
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
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what works on this machine, a cluster or a host, and how to mend what does not",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			patients, err := a.patients(&f)
			if err := errors.Join(err, checkPlainFormat(format)); err != nil {
				return err
			}
			var found []examination
			for _, p := range patients {
				e := examination{Subject: p.name}
				if p.kind.Doctor != nil {
					e.Findings = p.kind.Doctor(cmd.Context(), p.request)
				}
				if p.name == "lab" {
					e.Findings = append(e.Findings, installedPrograms()...)
				}
				found = append(found, e)
			}
			return a.showExaminations(found, format)
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&format, "format", "text", "the `FORMAT`: text or json")
	return cmd
}

func (a *app) showExaminations(found []examination, format string) error {
	var lines []string
	var errs []error
	for _, e := range found {
		lines = append(lines, e.Subject)
		for _, f := range e.Findings {
			line := fmt.Sprintf("  %-7s %s", f.Status, f.Name)
			if f.Detail != "" {
				line += ": " + f.Detail
			}
			if lines = append(lines, line); f.Remedy != "" && f.Status != vocab.Yes {
				lines = append(lines, "          "+f.Remedy)
			}
			if f.Essential && f.Status != vocab.Yes {
				errs = append(errs, fmt.Errorf("nothing can run on %s without this: %s", e.Subject, f.Name))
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
			patients, err := a.patients(&f)
			errs := []error{err}
			for _, p := range patients {
				var lines []string
				if err = nil; p.kind.Clean != nil {
					lines, err = p.kind.Clean(cmd.Context(), p.request)
				}
				if err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", p.name, err))
				} else if len(lines) == 0 {
					lines = []string{"nothing to remove"}
				}
				for _, line := range lines {
					writeLines(a.Out, []string{p.name + ": " + line})
				}
			}
			return errors.Join(errs...)
		},
	}
	f.register(cmd)
	return cmd
}
