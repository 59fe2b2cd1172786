package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A refusal is an error that is errors.ErrUnsupported. Its text ends with a semicolon and the remedy.
type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return target == errors.ErrUnsupported }

// explain names the setting behind a failure to start, on a machine with these sysctls.
func explain(err error, sysctls string) error {
	setting := func(name string) int {
		text, _ := os.ReadFile(filepath.Join(sysctls, "kernel", name)) // One that is absent restricts nothing.
		value, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		return value
	}
	var text string
	switch paranoid := setting("perf_event_paranoid"); {
	case errors.Is(err, errNoMemory):
		text = fmt.Sprintf("%v; raise kernel.perf_event_mlock_kb, which is %d", err, setting("perf_event_mlock_kb"))
	case errors.Is(err, errHidden) && setting("kptr_restrict") > 1:
		text = "kernel.kptr_restrict=2 hides the kernel's symbols from everyone; set it to 1"
	case errors.Is(err, errHidden):
		text = fmt.Sprintf("%v, with kernel.kptr_restrict=%d and kernel.perf_event_paranoid=%d; "+
			"it takes root with CAP_SYSLOG", err, setting("kptr_restrict"), paranoid)
	case errors.Is(err, unix.EACCES) && paranoid > 2:
		text = fmt.Sprintf("kernel.perf_event_paranoid=%d keeps sampling for root with CAP_SYS_ADMIN; "+
			"run as that, or set it to 2 for CAP_PERFMON or to 0 for anyone", paranoid)
	case errors.Is(err, unix.EACCES) && paranoid > 0:
		text = fmt.Sprintf("kernel.perf_event_paranoid=%d keeps the sampling of whole CPUs for CAP_PERFMON; "+
			"run as root, or set it to 0", paranoid)
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		text = "a seccomp profile, a security module or lockdown refuses perf_event_open; " +
			"allow it there, as CAP_PERFMON does in a container"
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV):
		text = "this kernel cannot sample; it takes one with CONFIG_PERF_EVENTS, outside any sandbox"
	default:
		return fmt.Errorf("sample the kernel's stacks: %w", err)
	}
	return refusal(text)
}
