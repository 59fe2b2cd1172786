package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"tare/internal/analysis"
	"tare/internal/importer"
	"tare/internal/lists"
	"tare/internal/record"
)

// readSides reads each argument as one side.
func (a *app) readSides(args []string) ([]analysis.Side, error) {
	// Nearly all that is read is kept, and by default the heap would grow to twice that.
	debug.SetGCPercent(70)
	var errs []error
	sides := make([]analysis.Side, len(args))
	inputs := make([][]*record.Run, len(args))
	for i, arg := range args {
		runs, err := a.readArgument(arg)
		inputs[i], errs = runs, append(errs, err)
	}
	importer.TellApart(inputs)
	for i, name := range sideNames(args) {
		for _, run := range inputs[i] {
			run.NameSubject(name)
		}
		sides[i] = analysis.Side{Name: name, Runs: inputs[i]}
	}
	return sides, errors.Join(errs...)
}

// sideNames returns short names that tell the arguments apart.
func sideNames(args []string) []string {
	short := func(arg string) string {
		if arg == "-" {
			return "stdin"
		}
		if full, err := filepath.Abs(arg); err == nil {
			arg = full
		}
		if info, err := os.Stat(arg); err == nil && info.IsDir() || filepath.Ext(arg) == filepath.Base(arg) {
			return filepath.Base(arg)
		}
		return strings.TrimSuffix(filepath.Base(arg), filepath.Ext(arg))
	}
	shorts, uses := make([]string, len(args)), map[string]int{}
	for i, arg := range args {
		shorts[i] = short(arg)
		uses[shorts[i]]++
	}
	names := make([]string, len(args))
	for i, arg := range args {
		name := shorts[i]
		if uses[name] > 1 {
			name = filepath.Clean(arg)
		}
		if slices.Contains(names, name) {
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		names[i] = name
	}
	return names
}

// readArgument reads a file, a folder or standard input.
func (a *app) readArgument(arg string) ([]*record.Run, error) {
	if arg == "-" {
		return importer.Read("standard input", a.In)
	}
	return importer.ReadPath(arg)
}

// readFile reads back the run file that this process has written.
func (a *app) readFile(path string) (*record.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return record.Skim(path, file)
}

// readNights reads a folder of run files, and makes a side of each, in the order of time.
func readNights(dir string) ([]analysis.Side, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is one file; want two sides or more, or a folder of run files", dir)
	}
	runs, err := importer.ReadPath(dir)
	if err == nil {
		runs, err = distinct(runs)
	}
	if err != nil {
		return nil, err
	}
	if other, found := lists.Find(runs, func(run *record.Run) bool { return run.Imported != "" }); found {
		return nil, fmt.Errorf("%s is no run file, so its time is not known; name each side, or move it away",
			other.File)
	}
	slices.SortStableFunc(runs, func(a, b *record.Run) int { return a.Started.Compare(b.Started) })
	var sides []analysis.Side
	for i, name := range sideNames(lists.Map(runs, func(run *record.Run) string { return run.File })) {
		sides = append(sides, analysis.Side{Name: name, Runs: runs[i : i+1]})
	}
	return sides, nil
}

// distinct leaves out a run that another holds whole, having resumed it. It
// refuses one that is given twice: its rounds would pass for twice the evidence.
func distinct(all []*record.Run) ([]*record.Run, error) {
	var runs []*record.Run
	for _, run := range all {
		later, isHeld := lists.Find(all, func(other *record.Run) bool { return other.GoesOnFrom(run) })
		if !isHeld {
			runs = append(runs, run)
			continue
		}
		later.Skips = slices.Concat(later.Skips,
			lists.Filter(run.Skips, func(s record.Skip) bool { return s.File != "" }),
			[]record.Skip{{File: run.File, Reason: later.File + " has gone on from it, and is used"}})
	}
	var errs []error
	seen := map[string]*record.Run{}
	for _, run := range runs {
		if first := seen[run.ID]; first != nil && run.ID != "" {
			errs = append(errs, fmt.Errorf("%s and %s hold the same run; give it once", first.File, run.File))
		}
		seen[run.ID] = run
	}
	return runs, errors.Join(errs...)
}
