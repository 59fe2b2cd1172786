package server

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
)

// restartWithSSBD runs the agent anew with store bypass disabled. The setting
// belongs to one thread and its descendants, and the runtime has started others
// by now; only exec leaves the one.
func restartWithSSBD() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// A refusal shows in StoreBypass, with the kernel's reason.
	_ = unix.Prctl(unix.PR_SET_SPECULATION_CTRL, unix.PR_SPEC_STORE_BYPASS, unix.PR_SPEC_DISABLE, 0, 0)
	args := slices.DeleteFunc(slices.Clone(os.Args), func(arg string) bool { return arg == agent.SSBDFlag })
	if len(args) == len(os.Args) {
		return fmt.Errorf("write the flag as %s", agent.SSBDFlag)
	}
	return fmt.Errorf("restart with store bypass disabled: %w", unix.Exec("/proc/self/exe", args, os.Environ()))
}

func storeBypass(context.Context, rpc.None) ([]string, error) { return machine.StoreBypass("/"), nil }
