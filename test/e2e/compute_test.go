package e2e

import (
	"strings"
	"testing"

	"tare/internal/testenv"
)

var computeWorkloads = strings.Fields("--workload cpu --workload memory,size=16MiB --workload syscall " +
	"--workload context-switch --workload page-fault --workload spawn")

// measuredCompute fails the test unless each of computeWorkloads has its results.
func measuredCompute(t *testing.T, r report, subject string) {
	t.Helper()
	got := map[string]int{}
	for _, x := range r.Results {
		if x.Subject == subject && x.Primary && x.Value > 0 {
			got[x.Workload]++
		}
	}
	for kind, want := range map[string]int{"cpu": 5, "memory": 2, "syscall": 1, "context-switch": 1, "page-fault": 1,
		"spawn": 1} {
		if got[kind] != want {
			t.Errorf("%d results of %s, want %d: %s", got[kind], kind, want, r.c)
		}
	}
}

func TestComputeWorkloads(t *testing.T) {
	t.Parallel()
	needLab(t)
	measuredCompute(t, measure(t, append([]string{"--subject", "host", "--rounds", "2"}, computeWorkloads...)...),
		"host")
}

// Serial, because it asserts a change of speed.
func TestSSBDSlowsTheStoreLoop(t *testing.T) {
	testenv.WholeMachine(t)
	needLab(t)
	testenv.SSBD(t)
	r := measure(t, "--subject", "off=host", "--subject", "on=host,ssbd=on", "--workload", "cpu,task=store",
		"--rounds", "24")
	if change := r.result("on", "cpu", "rate").Change; change == nil || change.Verdict != "worse" {
		t.Errorf("got %+v: %s", change, r.c)
	}
	states := map[string]string{"off": testenv.SSBDOptional, "on": "thread mitigated"}
	for _, env := range r.c.saved().Environments {
		if got, want := env.Nodes[0].Machine.StoreBypass, states[env.Subject]; got != want {
			t.Errorf("%s has %q, want %q", env.Subject, got, want)
		}
	}
}
