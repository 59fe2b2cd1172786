package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tare/internal/analysis"
	"tare/internal/importer"
	"tare/internal/record"
)

// maxFiles bounds a folder, so that a wrong one is refused quickly.
const maxFiles = 10_000

// readSides reads each argument as one side.
func (a *app) readSides(args []string) ([]analysis.Side, error) {
	var errs []error
	sides := make([]analysis.Side, len(args))
	for i, name := range sideNames(args) {
		runs, err := a.readArgument(args[i])
		for _, run := range runs {
			run.NameSubject(name)
		}
		sides[i], errs = analysis.Side{Name: name, Runs: runs}, append(errs, err)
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

func (a *app) readArgument(arg string) ([]*record.Run, error) {
	if info, err := os.Stat(arg); err == nil && info.IsDir() {
		return a.readFolder(arg)
	}
	run, err := a.readFile(arg)
	if err != nil {
		return nil, err
	}
	return []*record.Run{run}, nil
}

// readFolder uses the files that hold a measurement, and lists the others as skipped.
func (a *app) readFolder(dir string) ([]*record.Run, error) {
	paths, err := filesIn(dir)
	if err != nil {
		return nil, err
	}
	var runs []*record.Run
	var skips []record.Skip
	errs := []error{fmt.Errorf("%s: no file in this folder holds a measurement", dir)}
	for _, path := range paths {
		if stem, isPage := strings.CutSuffix(path, ".html"); isPage && slices.Contains(paths, stem+".jsonl") {
			continue // It is the page of the run file beside it.
		}
		run, err := a.readFile(path)
		if err != nil {
			skips = append(skips, record.Skip{File: path, Reason: strings.TrimPrefix(err.Error(), path+": ")})
			errs = append(errs, err)
			continue
		}
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		return nil, errors.Join(errs[:min(len(errs), 10)]...)
	}
	runs, repeats := importer.DropRepeats(runs)
	runs[0].Skips = slices.Concat(runs[0].Skips, skips, repeats)
	return runs, nil
}

// filesIn lists the files below a folder, except hidden ones.
func filesIn(dir string) ([]string, error) {
	var paths []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case len(paths) == maxFiles:
			return fmt.Errorf("more than %d files", maxFiles)
		}
		if info, err := os.Stat(filepath.Join(dir, name)); !hidden && (err != nil || info.Mode().IsRegular()) {
			paths = append(paths, filepath.Join(dir, name))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return paths, nil
}

// readFile reads a run file or another tool's output, whichever it is.
func (a *app) readFile(path string) (*record.Run, error) {
	in := a.In
	if path == "-" {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	buffered := bufio.NewReader(in)
	if start, _ := buffered.Peek(256); record.Recognise(start) { // A shorter file gives what it has.
		return record.Skim(path, buffered)
	}
	return importer.Read(path, buffered)
}

// checkDistinct refuses a run that is given twice: its rounds would pass for
// twice the evidence.
func checkDistinct(runs []*record.Run) error {
	var errs []error
	seen := map[string]*record.Run{}
	for _, run := range runs {
		if first := seen[run.ID]; first != nil && run.ID != "" {
			errs = append(errs, fmt.Errorf("%s and %s hold the same run; give it once", first.File, run.File))
		}
		seen[run.ID] = run
	}
	return errors.Join(errs...)
}
