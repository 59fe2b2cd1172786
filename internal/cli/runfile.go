package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tare/internal/record"
)

// checkOut finds out, before anything is built, whether the run file can be made.
func checkOut(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("--out: %s exists, and tare never overwrites a file; choose another name", path)
	}
	trial, err := os.CreateTemp(filepath.Dir(path), ".tare-*")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("--out: cannot write a run file in %s: %w", filepath.Dir(path), cause.Err)
	}
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// createRunFile makes the file named, or one named after the time. Runs that
// start in the same second get a number.
func createRunFile(path string, now time.Time, header record.Header) (string, *record.Writer, error) {
	if path != "" {
		out, err := record.Create(path, header)
		return path, out, err
	}
	stem := "tare-" + now.Format("20060102T150405Z")
	path = stem + ".jsonl"
	for n := 2; ; n++ {
		out, err := record.Create(path, header)
		if !errors.Is(err, fs.ErrExist) {
			return path, out, err
		}
		path = fmt.Sprintf("%s-%d.jsonl", stem, n)
	}
}
