package run_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"tare/internal/record"
	"tare/internal/run"
	"tare/internal/run/runtest"
	"tare/internal/run/schedule"
)

func TestARunThatCannotBeSavedStopsLoadingAndCleansUp(t *testing.T) {
	f := planned(t, "rounds=100")
	out, err := record.Create(filepath.Join(t.TempDir(), "run.jsonl"), record.Header{Format: record.Format})
	if err != nil {
		t.Fatal(err)
	}
	f.Before = func(_ context.Context, e runtest.Event) error {
		if e.Step == runtest.Trial {
			return out.Close()
		}
		return nil
	}
	synctest.Test(t, func(t *testing.T) {
		err = run.Measure(t.Context(), f.plan, out,
			run.Options{Log: func(string) {}, Progress: func(schedule.Progress) {}})
	})
	if !errors.Is(err, os.ErrClosed) || len(f.Steps(runtest.Trial)) != 1 || len(f.Steps(runtest.Close)) != 2 {
		t.Errorf("got %v after %+v", err, f.Steps(runtest.Trial, runtest.Close))
	}
}
