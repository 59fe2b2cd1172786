package testenv

import (
	"os"
	"regexp"
	"runtime"
	"testing"
)

// SSBDOptional is the kernel's word for a process that may turn Speculative
// Store Bypass Disable on, and has not.
const SSBDOptional = "thread vulnerable"

var storeBypassLine = regexp.MustCompile(`(?m)^Speculation_Store_Bypass:\s*(.*)$`)

// StoreBypass returns what the kernel says of this process's speculative store
// bypass. It is empty where the kernel says nothing.
func StoreBypass(t testing.TB) string {
	t.Helper()
	Linux(t)
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	if match := storeBypassLine.FindSubmatch(status); match != nil {
		return string(match[1])
	}
	return ""
}

// SSBD skips the test where the kernel gives a process no choice of Speculative
// Store Bypass Disable. No install can change that, so it is no failure in CI.
func SSBD(t testing.TB) {
	t.Helper()
	if state := StoreBypass(t); state != SSBDOptional {
		t.Skipf("needs ssbd: the kernel gives a process no choice (Speculation_Store_Bypass: %q)", state)
	}
}

// TwoCPUs skips the test where the kernel lets this process use only one CPU.
// That is no failure in CI either.
func TwoCPUs(t testing.TB) {
	t.Helper()
	if runtime.NumCPU() < 2 {
		t.Skip("needs two-cpus: the kernel lets this process use only one")
	}
}
