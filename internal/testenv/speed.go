package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Speed marks a test that asserts a rate, a time or a use of CPU, and so must never wait for a CPU. Call it
// first, and do not call t.Parallel.
//
// "make test" runs packages side by side, and meanwhile names a file in TARE_TEST_POSTPONED. Speed then adds the test
// to that file and skips it, and "make test" later runs the listed tests one at a time. Under a plain "go test" it
// does nothing.
func Speed(t testing.TB) {
	t.Helper()
	path := os.Getenv("TARE_TEST_POSTPONED")
	if path == "" {
		return
	}
	folder, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	list, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	defer list.Close()
	name, _, _ := strings.Cut(t.Name(), "/")
	if _, err := fmt.Fprintf(list, "%s\t%s\n", folder, name); err != nil {
		t.Fatal(err)
	}
	t.Skip("postponed until the machine is idle, because it asserts a speed")
}

// WholeMachine marks a serial test that reads the whole machine's use of CPU or disk, or a speed that only the CPU
// limits. CI runs other checks on the CPU time that the tests leave, and names in TARE_TEST_SPARE the program that
// pauses those until this test ends.
func WholeMachine(t testing.TB) {
	t.Helper()
	program := os.Getenv("TARE_TEST_SPARE")
	if program == "" {
		return
	}
	spare := func(verb string) {
		if out, err := exec.Command(program, verb).CombinedOutput(); err != nil {
			t.Fatalf("%s %s: %v\n%s", program, verb, err, out)
		}
	}
	spare("pause")
	t.Cleanup(func() { spare("resume") })
}
