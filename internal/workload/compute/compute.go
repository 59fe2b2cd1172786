// Package compute holds the workloads that load the processor, memory and kernel of one endpoint.
package compute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/compute"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

var (
	threadsKey    = param.Int("threads", "threads that each do the whole task", 1, 1024).Default(1)
	workingSetKey = param.Size("size", "memory of each thread, a power of two", unit.MiB, unit.TiB).
			Default(512 * unit.MiB).Check(powerOfTwo)
)

func powerOfTwo(size unit.Size) error {
	if size&(size-1) != 0 {
		return errors.New("want a power of two, such as 512MiB or 2GiB")
	}
	return nil
}

// Kinds lists the compute workloads.
func Kinds() []workload.Kind {
	cpu := kindOf("cpu", "work that stays in the processor and its caches",
		[]compute.Task{compute.Integer, compute.Float, compute.Hash, compute.Compress, compute.Store}, threadsKey)
	cpu.Noun = "CPU"
	return []workload.Kind{
		cpu,
		kindOf("memory", "bandwidth and latency of memory beyond the caches",
			[]compute.Task{compute.Bandwidth, compute.Latency}, workingSetKey, threadsKey),
		kindOf("syscall", "entering and leaving the kernel", []compute.Task{compute.Syscall}),
		kindOf("context-switch", "switching between two processes on one CPU", []compute.Task{compute.ContextSwitch}),
		kindOf("page-fault", "the first touch of fresh memory", []compute.Task{compute.PageFault}),
		kindOf("spawn", "starting a process and waiting for its end", []compute.Task{compute.Spawn}),
	}
}

// kindOf makes a kind of one task, or of several, which it sweeps unless told one.
func kindOf(name, summary string, tasks []compute.Task, keys ...param.Declared) workload.Kind {
	taskKey := param.Choice("task", "the kind of work", tasks...).Default(tasks...)
	if len(tasks) > 1 {
		keys = append([]param.Declared{taskKey}, keys...)
	}
	read := func(v param.Values) compute.Trial {
		t := compute.Trial{Task: tasks[0], Threads: max(threadsKey.Of(v), 1), Size: int64(workingSetKey.Of(v))}
		if task, ok := taskKey.Lookup(v); ok {
			t.Task = task
		}
		return t
	}
	return workload.Kind{
		Name: name, Summary: summary, Params: param.List(keys...),
		Describe: func(v param.Values) (workload.Description, error) {
			return workload.Description{
				Metrics: metricsOf(read(v).Task),
				Needs:   target.Needs{Capabilities: []target.Capability{target.HasCompute}},
				Least:   probe.Slice{Warmup: 20 * time.Millisecond, Duration: 100 * time.Millisecond},
			}, nil
		},
		Start: func(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
			trial := workload.TrialFunc(func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
				t := read(v)
				t.Slice = slice
				r, err := agent.Compute.Call(ctx, site.Endpoint.Conn, t)
				if err != nil {
					return workload.Outcome{}, err
				}
				return computeOutcome(t, r), nil
			})
			// A slice of no length finds out, before any load, whether the task can run here.
			_, err := trial(ctx, probe.Slice{})
			return trial, err
		},
	}
}

// ownCPU reports whether all of a task's CPU time is the probe's own process's.
func ownCPU(task compute.Task) bool { return task != compute.ContextSwitch && task != compute.Spawn }

// metricsOf has no cpu-system: these loads keep their CPUs busy by design.
// cpu-process is the cost with any wait for a CPU left out.
func metricsOf(task compute.Task) []record.Metric {
	primary, per := record.Rate, unit.SecondsPerOp
	switch task {
	case compute.Bandwidth:
		primary, per = record.Bandwidth, unit.SecondsPerByte
	case compute.Latency:
		primary = record.LatencyMean
	default:
	}
	metrics := []record.Metric{primary.Metric().AsPrimary()}
	if ownCPU(task) {
		metrics = append(metrics, record.CPUProcess.Metric().In(per))
	}
	return metrics
}

// cacheMultiple is how many times the last cache a working set must be, as STREAM has it.
const cacheMultiple = 4

func computeOutcome(t compute.Trial, r compute.Result) workload.Outcome {
	var o workload.Outcome
	o.Count("operations", r.Operations)
	o.Count("window-ns", int64(r.Window.Elapsed))
	if r.Operations == 0 {
		return o
	}
	value := float64(r.Operations) / r.Window.Elapsed.Seconds()
	// Most of a trial of memory goes to filling it, so it has no work to set its whole CPU time against.
	if t.Size == 0 {
		o.Work = value * t.Slice.Total().Seconds()
	}
	if t.Task == compute.Latency {
		value = float64(t.Threads) / value
	}
	o.Set(metricsOf(t.Task)[0].Name, value)
	if ownCPU(t.Task) {
		o.Set(record.CPUProcess, r.Window.CPU.Seconds()/float64(r.Operations))
	}
	switch {
	case t.Size == 0:
	case r.Cache == 0:
		o.AddDoubt("cache-unknown",
			"the size of the processor's last cache cannot be read; "+
				"make sure that size= is at least four times as large")
	case t.Size < cacheMultiple*r.Cache:
		o.AddDoubt("cached", fmt.Sprintf(
			"size=%v is under four times the processor's last cache of %v, "+
				"so this is in part the cache's speed; raise size=",
			unit.Size(t.Size), unit.Size(r.Cache)))
	}
	return o
}
