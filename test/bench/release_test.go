package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
)

// release is the commit that the method is measured beside.
const release = "b986e3f"

// builds returns the release, built from this checkout's history, and then the program under test.
func builds(b *testing.B) []string {
	b.Helper()
	dir := b.TempDir()
	script := `git archive "$0" | tar -xC "$1" && make -C "$1" build VERSION="$0" AGENT_ARCHS="$(go env GOARCH)"`
	cmd := exec.CommandContext(b.Context(), "sh", "-c", script, release, dir)
	cmd.Dir = testenv.ModuleRoot(b)
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("build %s: %v\n%s", release, err, out)
	}
	return []string{filepath.Join(dir, "bin", "tare"), testenv.Binary(b)}
}

var (
	buildNames = []string{"release", "now"}
	// threeCosts compares three kinds of pod network with the host, on two workloads.
	threeCosts = strings.Fields("run --subject host --subject routed --subject vxlan --subject bridge " +
		"--workload tcp-stream --workload tcp-rr")
)

// costsCalled counts the primary changes that are called worse, and all of them.
func costsCalled(s summary.Summary) (worse, all float64) {
	for _, r := range s.Results {
		if r.Primary && r.Change != nil {
			all++
			if r.Change.Verdict == summary.Worse {
				worse++
			}
		}
	}
	return worse, all
}

// BenchmarkTimeToStop runs each build in turn under its default rules. The budget is three
// minutes, so that it hides less of the time; a run that spends it is counted.
func BenchmarkTimeToStop(b *testing.B) {
	const turns = 3
	programs, seconds := builds(b), make([]float64, len(buildNames))
	for turn := range turns {
		for i, program := range programs {
			done := invokeProgram(b, program, nil, slices.Concat(threeCosts, []string{"--budget", "3m"})...)
			worse, all := costsCalled(done.Summary)
			fmt.Printf("turn %d, %s: %.1f s, stopped for %s, %v of %v worse\n",
				turn+1, buildNames[i], done.elapsed.Seconds(), done.Method.Runs[0].Stop, worse, all)
			seconds[i] += done.elapsed.Seconds() / turns
		}
	}
	for i, name := range buildNames {
		b.ReportMetric(seconds[i], name+"-s")
	}
	b.ReportMetric(seconds[1]/seconds[0], "ratio")
}

// BenchmarkEightRounds counts the same costs that each build calls worse after exactly eight rounds.
func BenchmarkEightRounds(b *testing.B) {
	const turns = 10
	programs, called, costs := builds(b), make([]float64, len(buildNames)), 0.0
	for range turns {
		for i, program := range programs {
			done := invokeProgram(b, program, nil, slices.Concat(threeCosts, []string{"--rounds", "8"})...)
			worse, all := costsCalled(done.Summary)
			called[i], costs = called[i]+worse, costs+all/float64(len(programs))
		}
	}
	for i, name := range buildNames {
		b.ReportMetric(called[i], name+"-called")
	}
	b.ReportMetric(costs, "costs")
}
