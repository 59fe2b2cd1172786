// Package toolrun runs outside programs at endpoints, for the workloads that use
// them: it gives them folders and ports, starts their servers and reads their CPU
// time. Command lines and output formats are left to the packages below tool.
package toolrun

import (
	"context"
	"errors"
	"path"
	"time"

	"tare/internal/agent"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/workload"
)

// Grace is how long a tool may overrun its slice. It is within a trial's own
// timeout, so that a tool that hangs is reported with its output.
const Grace = 20 * time.Second

// Run runs a program to its end. A failed exit is an error, and the record of
// the run is returned with any error.
func Run(
	ctx context.Context, at *target.Endpoint, version string, p agent.Program,
) (agent.Exit, *record.ToolRun, error) {
	run := &record.ToolRun{Name: path.Base(p.Args[0]), Version: version, Command: p.Args}
	exit, err := agent.Run.Call(ctx, at.Conn, p)
	if err != nil {
		return exit, run, err
	}
	run.Output = exit.Output()
	return exit, run, exit.Err(run.Name)
}

// Failure is the result of a trial that failed. It keeps the tool's output.
func Failure(run *record.ToolRun, err error) (workload.Outcome, error) {
	return workload.Outcome{Outcome: record.Outcome{Tool: run}}, err
}

// Version runs a command that prints a version, such as iperf3 --version.
// Its exit status is ignored, as some tools fail after printing it.
func Version(ctx context.Context, at *target.Endpoint, args ...string) (string, error) {
	exit, err := agent.Run.Call(ctx, at.Conn, agent.Program{Args: args, Timeout: Grace})
	return tool.Version(exit.Output()), err
}

// Find looks for one of a description's MayNeed programs.
func Find(ctx context.Context, at *target.Endpoint, program target.Program) error {
	_, err := agent.LookPath.Call(ctx, at.Conn, program.Name)
	if errors.Is(err, errors.ErrUnsupported) {
		return target.Unsupported("%s is not installed: install the package %s "+
			"(on a cluster, give image= an image that has it, such as the one from `make image`)",
			program.Name, program.Package)
	}
	return err
}

// LowerBound turns a figure that follows from a tool's rounded ones into one
// that exact counters are certain to reach.
func LowerBound(n float64) int64 { return int64(0.9 * n) }
