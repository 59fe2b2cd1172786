package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"tare/internal/record"
)

const (
	// maxFiles bounds a folder, so that a wrong one is refused quickly.
	maxFiles = 10_000
	// maxFolderErrors is how many of a folder's files are named in an error.
	maxFolderErrors = 10
)

// ReadPath reads a file as Read does, or every file below a folder.
func ReadPath(path string) ([]*record.Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readFolder(path)
	}
	return readFile(path)
}

func readFile(path string) ([]*record.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// readFolder uses the files that hold a measurement, and lists as skipped those
// that never held one. A file that cannot be read is an error: without it, a
// comparison could pass on the rest.
func readFolder(dir string) ([]*record.Run, error) {
	paths, err := filesIn(dir)
	if err != nil {
		return nil, err
	}
	var runs []*record.Run
	var skips []record.Skip
	var unreadable, unused []error
	for _, path := range paths {
		if stem, isPage := strings.CutSuffix(path, ".html"); isPage && slices.Contains(paths, stem+".jsonl") {
			continue // It is the page of the run file beside it.
		}
		found, err := readFile(path)
		switch cause, harmless := errors.AsType[noMeasurementError](err); {
		case harmless:
			skips, unused = append(skips, record.Skip{File: path, Reason: cause.Error()}), append(unused, err)
		case err != nil:
			unreadable = append(unreadable, err)
		case isCompressedCopy(found[0], runs):
			skips = append(skips, record.Skip{File: path, Reason: sameRunAs(strings.TrimSuffix(path, ".gz"))})
		default:
			runs = append(runs, found...)
		}
	}
	if len(unreadable) > 0 {
		return nil, folderError(dir, "a file in this folder cannot be read, and the results would be incomplete "+
			"without it; restore it or move it away", unreadable)
	}
	if len(runs) == 0 {
		return nil, folderError(dir, "no file in this folder holds a measurement", unused)
	}
	runs, repeats := dropRepeats(runs)
	runs[0].Skips = slices.Concat(runs[0].Skips, skips, repeats)
	return runs, nil
}

func folderError(dir, what string, causes []error) error {
	return errors.Join(fmt.Errorf("%s: %s", dir, what), errors.Join(causes[:min(len(causes), maxFolderErrors)]...))
}

// isCompressedCopy reports whether a run's file is what gzip --keep made of an earlier one.
func isCompressedCopy(run *record.Run, earlier []*record.Run) bool {
	original, compressed := strings.CutSuffix(run.File, ".gz")
	return compressed && slices.ContainsFunc(earlier, func(other *record.Run) bool {
		return other.File == original && reflect.DeepEqual(other.Trials, run.Trials)
	})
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
