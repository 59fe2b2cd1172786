package e2e

import (
	"log"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tare/internal/testenv"
)

// forceSSBD is the first argument that makes the test binary turn SSBD on for
// good and then become the program that follows.
const forceSSBD = "force-ssbd"

func init() {
	if len(os.Args) < 3 || os.Args[1] != forceSSBD {
		return
	}
	err := unix.Prctl(unix.PR_SET_SPECULATION_CTRL, unix.PR_SPEC_STORE_BYPASS, unix.PR_SPEC_FORCE_DISABLE, 0, 0)
	if err == nil {
		err = unix.Exec(os.Args[2], os.Args[2:], os.Environ())
	}
	log.Fatal(err)
}

// startWithoutSSBDChoice starts the command so that the kernel gives it no choice of SSBD, on any host.
func (c *command) startWithoutSSBDChoice() *command {
	c.t.Helper()
	if testenv.StoreBypass(c.t) == testenv.SSBDOptional {
		c.Path, c.Args = "/proc/self/exe", append([]string{"e2e.test", forceSSBD}, c.Args...)
	}
	return c.start()
}

func TestMitigationsSaysThatItHasNothingToCompareWithoutAChoiceOfSSBD(t *testing.T) {
	t.Parallel()
	needLab(t)
	c := prepare(t, "run", "mitigations", "--workload", "syscall", "--rounds", "2").startWithoutSSBDChoice().wait()
	c.exits(0, "nothing to compare: only ssbd-off could be set up")
	opening := strings.Join(strings.Fields(c.stdout.String()), " ")
	if !strings.Contains(opening, "Nothing to compare: ssbd-on could not be set up here: ssbd=on") {
		t.Errorf("the answer does not say why there is nothing to compare: %s", c)
	}
	prepare(t, "run", "--subject", "host", "--subject", "on=host,ssbd=on", "--workload", "syscall").
		startWithoutSSBDChoice().wait().exits(1, "set up on: ssbd=on")
}
