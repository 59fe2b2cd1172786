package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"tare/internal/record"
	"tare/internal/vocab"
)

// resumeFlags are those that change only when a run stops, or how it is judged.
var resumeFlags = []string{"budget", "rounds", precisionName, "margin", requireName}

// LoadResumed is LoadLike for going on with the run, and so refuses all that would change what is measured.
func LoadResumed(catalogue Catalogue, saved *record.Run, in Input, scratch string) (*Plan, error) {
	var errs []error
	for _, flag := range in.Flags {
		if !slices.Contains(resumeFlags, flag.Name) {
			errs = append(errs,
				fmt.Errorf("--%s would change what the run measures; use --like for a new run", flag.Name))
		}
	}
	if saved.Suite == nil {
		errs = append(errs,
			fmt.Errorf("%s was saved without its suite, so it cannot go on; --like repeats it", saved.File))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	run, suite := *saved, *saved.Suite
	run.Suite = &suite
	// A run that has had its exact number of rounds goes on by the rule for stopping.
	asksPrecision := slices.ContainsFunc(in.Flags, func(f Flag) bool { return f.Name == precisionName })
	if saved.End != nil && saved.End.Stop == vocab.StopRounds || asksPrecision {
		suite.Settings = slices.DeleteFunc(slices.Clone(suite.Settings), func(s record.Setting) bool {
			return s.Key == "rounds"
		})
	}
	p, err := LoadLike(catalogue, &run, in, scratch)
	if err != nil {
		return nil, err
	}
	p.Seed = saved.Seed
	return p, p.checkSameAs(saved)
}

func (p *Plan) checkSameAs(saved *record.Run) error {
	if p.Tours() {
		return errors.New(
			"a run with pairs=all cannot go on, as its nodes take their turns in one tour; --like repeats it")
	}
	for _, old := range saved.Suite.Files {
		if !slices.ContainsFunc(p.Suite.Files, func(now record.SuiteFile) bool {
			return now.Path == old.Path && now.Size == old.Size && now.Modified.Equal(old.Modified)
		}) {
			return fmt.Errorf("%s has changed since the run, so it cannot go on; --like repeats it", old.Path)
		}
	}
	if !sameJSON(p.Record.Subjects, saved.Plan.Subjects) || !sameJSON(p.Record.Workloads, saved.Plan.Workloads) {
		return fmt.Errorf("%s: its suite gives another plan here than the one that it measured; "+
			"give the same --allow as then, or repeat it with --like", saved.File)
	}
	return nil
}

// sameJSON compares as the run file does, to which an empty list is none.
func sameJSON[T any](a, b T) bool {
	first, _ := json.Marshal(a) // Both have been in a run file, or will be.
	second, _ := json.Marshal(b)
	return slices.Equal(first, second)
}
