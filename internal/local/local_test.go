//go:build unix

package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestArgumentsMeetNoShell(t *testing.T) {
	t.Parallel()
	name := filepath.Join(t.TempDir(), "a b;$(c)*")
	if err := Run(t.Context(), []string{"touch", name}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(name); err != nil {
		t.Error(err)
	}
}

func TestAFailureShowsTheEndOfTheOutput(t *testing.T) {
	t.Parallel()
	err := Run(t.Context(), []string{"sh", "-c", "seq 100000; echo no such device >&2; exit 7"})
	if err == nil || !strings.Contains(err.Error(), "exit status 7") || len(err.Error()) > keptOutput+200 ||
		!strings.HasSuffix(err.Error(), "100000\nno such device") {
		t.Errorf("got %v", err)
	}
}

// The child holds a named pipe open for as long as it lives.
func TestAHangEndsWithItsChildren(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	tooLong, ended := errors.New("too long"), make(chan error)
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		ended <- Run(ctx, []string{"sh", "-c", `echo waiting; (trap "" TERM; exec sleep 600 >"$0") & wait`, pipe})
	}()
	reader, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	cancel(tooLong)
	if err := <-ended; !errors.Is(err, tooLong) || !strings.HasSuffix(err.Error(), "waiting") {
		t.Errorf("got %v", err)
	}
	_ = reader.SetDeadline(time.Now().Add(time.Minute))
	if _, err := reader.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the child is still alive")
	}
}
