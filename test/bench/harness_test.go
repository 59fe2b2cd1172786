package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv"
)

// An invocation is one finished command of tare.
type invocation struct {
	summary.Summary
	file    string // the run file, of a command that measures
	elapsed time.Duration
	peakMB  float64
}

// invoke runs tare with --format json, which must succeed. during, if set, is
// called with the process while it runs.
func invoke(b *testing.B, during func(*os.Process), args ...string) invocation {
	b.Helper()
	return invokeProgram(b, testenv.Binary(b), during, args...)
}

// invokeProgram is invoke for any build of tare.
func invokeProgram(b *testing.B, program string, during func(*os.Process), args ...string) invocation {
	b.Helper()
	testenv.Linux(b)
	cmd := exec.CommandContext(b.Context(), program, append(args, "--format", "json")...)
	var out, progress bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.TempDir(), &out, &progress
	start := time.Now()
	err := cmd.Start()
	if err == nil {
		if during != nil {
			during(cmd.Process)
		}
		err = cmd.Wait()
	}
	if err != nil {
		b.Fatalf("tare %v: %v\n%s", args, err, &progress)
	}
	done := invocation{elapsed: time.Since(start),
		peakMB: float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6}
	if files, _ := filepath.Glob(filepath.Join(cmd.Dir, "*.jsonl")); len(files) > 0 {
		done.file = files[0]
	}
	if err := json.Unmarshal(out.Bytes(), &done.Summary); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op") // The figures are reported by name.
	return done
}

func (i invocation) saved(b *testing.B) *record.Run {
	b.Helper()
	data, err := os.ReadFile(i.file)
	if err != nil {
		b.Fatal(err)
	}
	run, err := record.Read(i.file, bytes.NewReader(data))
	if err != nil {
		b.Fatal(err)
	}
	return run
}

// rewrite saves a run anew, with its trials replaced by those that each gives.
func rewrite(b *testing.B, run *record.Run, each func(emit func(record.Line))) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "rewritten.jsonl")
	out, err := record.Create(path, run.Header)
	if err != nil {
		b.Fatal(err)
	}
	each(func(line record.Line) { _ = out.Write(line) }) // The next write reports a failure.
	if err := out.Write(record.Line{End: run.End}); err != nil || out.Close() != nil {
		b.Fatal("write the run file:", err)
	}
	return path
}
