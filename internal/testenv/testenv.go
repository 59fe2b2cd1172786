// Package testenv decides whether a test that needs more than Go runs, skips
// or fails. On a contributor's machine it skips with the reason. Where
// TARE_TEST_STRICT is set, as in CI, the same lack is a failure, unless
// TARE_TEST_ABSENT lists it by name.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Lack ends a test that cannot run because the named thing is missing.
func Lack(t testing.TB, name, reason string) {
	t.Helper()
	excused := slices.Contains(strings.Split(os.Getenv("TARE_TEST_ABSENT"), ","), name)
	if os.Getenv("TARE_TEST_STRICT") != "" && !excused {
		t.Fatalf("needs %s, which this machine ought to have: %s", name, reason)
	}
	t.Skipf("needs %s: %s", name, reason)
}

// Linux ends the test on any other system.
func Linux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		Lack(t, "linux", "this is "+runtime.GOOS)
	}
}

// Root ends the test unless it runs as root on Linux.
func Root(t testing.TB) {
	t.Helper()
	Linux(t)
	if os.Geteuid() != 0 {
		Lack(t, "root", "run the tests as root")
	}
}

// Program returns the path of an installed program, or ends the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	tools := cmp.Or(os.Getenv("TARE_TOOLS"), "/opt/tare") // where .ci/install puts what Debian lacks
	for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name, filepath.Join(tools, "bin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Lack(t, name, "it is not installed")
	return ""
}

// Reference returns a path below the folder of outside reference data that
// TARE_TEST_DATA names, or ends the test. That data belongs to others and is
// not part of the project.
func Reference(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("TARE_TEST_DATA")
	if dir == "" {
		Lack(t, "reference-data", "set TARE_TEST_DATA to its folder")
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// ModuleRoot returns the folder that holds go.mod.
func ModuleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod above the working folder")
	return ""
}
