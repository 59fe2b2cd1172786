package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/lab"
	"tare/internal/testenv"
	"tare/internal/unit"
	"tare/internal/workload"
)

// The example of docs/architecture.md begins.

var blockKey = param.Size("block", "bytes in each read", 1, unit.MiB).Default(64 * unit.KiB)

var zeroFill = workload.Kind{
	Name: "zero-fill", Summary: "how fast dd reads zeros from the kernel", Noun: "zero-fill",
	Params: param.List(blockKey),
	Describe: func(param.Values) (workload.Description, error) {
		return workload.Description{
			Metrics: []record.Metric{record.Bandwidth.Metric().AsPrimary()},
			Needs: target.Needs{
				Capabilities: []target.Capability{target.HasCompute},
				Programs:     []target.Program{{Name: "dd", Package: "coreutils"}},
			},
			Untimed: 100 * time.Millisecond, // It does a fixed amount of work, and ignores the slice.
		}, nil
	},
	Start: func(_ context.Context, site workload.Site, params param.Values) (workload.Instance, error) {
		const reads = 10_000
		block := int64(blockKey.Of(params))
		args := []string{"dd", "if=/dev/zero", "of=/dev/null", fmt.Sprint("bs=", block), fmt.Sprint("count=", reads)}
		return workload.TrialFunc(func(ctx context.Context, _ probe.Slice) (outcome workload.Outcome, err error) {
			exit, err := agent.Run.Call(ctx, site.Endpoint.Conn, agent.Program{Args: args})
			if err != nil {
				return outcome, err
			}
			outcome.Set(record.Bandwidth, float64(block*reads)/exit.Elapsed.Seconds())
			return outcome, exit.Err("dd")
		}), nil
	},
}

// The example ends.

// TestMain lets the test binary stand in for tare's as the lab's processes.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == agent.Command || os.Args[1] == lab.Command) {
		os.Exit(Main(os.Args, Streams{os.Stdin, os.Stdout, os.Stderr}))
	}
	os.Exit(m.Run())
}

func TestTheDocsShowTheExampleWorkload(t *testing.T) {
	source, err := os.ReadFile("example_linux_test.go")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(source), "begins.\n\n")
	example, _, _ = strings.Cut(example, "\n// The example ends.")
	page, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(t), "docs", "architecture.md"))
	if err != nil || !strings.Contains(string(page), "```go\n"+example+"```") {
		t.Errorf("docs/architecture.md lacks this block (%v):\n%s", err, example)
	}
}

func TestTheExampleWorkloadRunsInTheLab(t *testing.T) {
	testenv.Program(t, "dd")
	known := catalogue()
	known.Workloads = append(known.Workloads, zeroFill)
	tare := func(args ...string) result {
		var stdout, stderr strings.Builder
		err := execute(t.Context(), known, append([]string{"tare"}, args...), Streams{nil, &stdout, &stderr})
		return result{t, exitCode(err, &stderr), stdout.String(), stderr.String()}
	}
	if doctor := tare("doctor"); doctor.code != 0 {
		testenv.Lack(t, "lab", doctor.stderr)
	}
	got := tare("run", "--subject", "host", "--workload", "zero-fill,block=[1B,64KiB]", "--rounds", "2",
		"--format", "json", "--out", filepath.Join(t.TempDir(), "run.jsonl")).exits(0).summary()
	// A read of one byte costs a whole system call, so no load on the machine can close this gap.
	if r := got.Results; len(r) != 2 || len(r[0].Samples) != 2 || r[1].Samples[0] < 10*r[0].Samples[0] {
		t.Errorf("want two rounds of each block, and far more bandwidth from the larger: %+v", r)
	}
}
