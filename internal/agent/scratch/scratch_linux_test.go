package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSweepRemovesOnlyTheFoldersOfTheDead(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	living, dead, linked, other := NewPath(), NewPath(), NewPath(), filepath.Join(os.TempDir(), "tare-results")
	livingLock, livingErr := Make(living)
	deadLock, deadErr := Make(dead)
	if err := errors.Join(livingErr, deadErr); err != nil {
		t.Fatal(err)
	}
	defer livingLock.Close()
	err := errors.Join(os.WriteFile(dead+"/key", nil, 0o600), deadLock.Close(),
		os.Mkdir(other, 0o700), os.Symlink(other, linked))
	if err != nil {
		t.Fatal(err)
	}
	removed := Sweep()
	if left, _ := os.ReadDir(os.TempDir()); !slices.Equal(removed, []string{dead}) || len(left) != 3 {
		t.Errorf("it removed %v and left %v", removed, left)
	}
}
