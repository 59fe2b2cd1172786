package bench

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/testenv"
)

// BenchmarkReport reads a real run whose rounds are repeated up to so many trials.
func BenchmarkReport(b *testing.B) {
	run := invoke(b, nil, "run", "--subject", "host", "--subject", "vxlan", "--rounds", "4").saved(b)
	for _, trials := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(trials), func(b *testing.B) {
			file := rewrite(b, run, func(emit func(record.Line)) {
				for repeat := range trials / len(run.Trials) {
					for _, idle := range run.Idles {
						idle.Batch = schedule.BatchOf(4*repeat + 1)
						emit(record.Line{Idle: &idle})
					}
					for _, t := range run.Trials {
						t.Round += 4 * repeat
						t.Batch = schedule.BatchOf(t.Round)
						emit(record.Line{Trial: &t})
					}
				}
			})
			done := invoke(b, nil, "report", file)
			b.ReportMetric(done.elapsed.Seconds(), "s")
			b.ReportMetric(done.peakMB, "peak-MB")
		})
	}
}

// BenchmarkAgentFile gives the size of the agent that pods and hosts get.
func BenchmarkAgentFile(b *testing.B) {
	info, err := os.Stat(testenv.Agent(b))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(info.Size())/1e6, "MB")
}

// footprint returns the resident memory and the descriptors of a process and
// of the labs and agents below it. Workers come and go.
func footprint(root int) (megabytes float64, descriptors int) {
	all, _ := procfs.AllProcs() // Nothing is counted without /proc.
	family := map[int]bool{root: true}
	for range 2 {
		for _, p := range all {
			stat, err := p.Stat()
			if args, _ := p.CmdLine(); err == nil && family[stat.PPID] && len(args) > 0 &&
				args[len(args)-1] != "--worker" {
				family[p.PID] = true
			}
		}
	}
	for _, p := range all {
		if status, err := p.NewStatus(); err == nil && family[p.PID] {
			open, _ := p.FileDescriptorsLen()
			megabytes, descriptors = megabytes+float64(status.RssAnon)/1e6, descriptors+open
		}
	}
	return megabytes, descriptors
}

// BenchmarkSoak prints the footprint of a long run in each tenth of its time.
// It runs where TARE_BENCH_SOAK gives that time, such as 20m.
func BenchmarkSoak(b *testing.B) {
	length, err := time.ParseDuration(os.Getenv("TARE_BENCH_SOAK"))
	if err != nil {
		b.Skip("set TARE_BENCH_SOAK=20m")
	}
	done := invoke(b, func(p *os.Process) {
		for tenth := 1; tenth < 10; tenth++ {
			time.Sleep(length / 10)
			megabytes, descriptors := footprint(p.Pid)
			fmt.Printf("after %v: %.0f MB, %d descriptors\n", time.Duration(tenth)*length/10, megabytes, descriptors)
		}
	}, "run", "--subject", "host", "--subject", "vxlan", "--workload", "tcp-rr",
		"--workload", "udp-stream,offered=1000/s",
		"--precision", "0.01%", "--budget", length.String())
	b.ReportMetric(float64(done.Method.Runs[0].Trials), "trials")
}
