package profile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestARefusalNamesItsSetting(t *testing.T) {
	for _, c := range []struct {
		err                      error
		paranoid, restrict, want string
	}{
		{unix.EACCES, "2", "0", "kernel.perf_event_paranoid=2"},
		{unix.EACCES, "4", "0", "kernel.perf_event_paranoid=4 keeps sampling for root with CAP_SYS_ADMIN"},
		{unix.EPERM, "2", "0", "seccomp"},
		{unix.EACCES, "-1", "0", "security module"},
		{unix.ENOSYS, "2", "0", "CONFIG_PERF_EVENTS"},
		{errHidden, "2", "2", "kernel.kptr_restrict=2"},
		{errHidden, "0", "1", "CAP_SYSLOG"},
		{errors.Join(errNoMemory, unix.EPERM), "2", "0", "kernel.perf_event_mlock_kb"},
	} {
		dir := filepath.Join(t.TempDir(), "kernel")
		if err := errors.Join(os.Mkdir(dir, 0o700),
			os.WriteFile(filepath.Join(dir, "perf_event_paranoid"), []byte(c.paranoid+"\n"), 0o600),
			os.WriteFile(filepath.Join(dir, "kptr_restrict"), []byte(c.restrict+"\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := explain(c.err, filepath.Dir(dir)); !errors.Is(got, errors.ErrUnsupported) ||
			!strings.Contains(got.Error(), c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
