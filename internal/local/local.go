// Package local runs the user's own programs on the machine where tare runs. Programs beside an agent are the agent's.
package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	// grace is how long a program has between SIGTERM and SIGKILL.
	grace = 3 * time.Second
	// keptOutput is how many bytes at the end of its output an error shows.
	keptOutput = 2000
)

// Run runs a program to its end, with no shell and no input. When ctx ends, so do the program and its children,
// and the error gives the cause. Any error ends with the program's output.
func Run(ctx context.Context, args []string) error { return RunWith(ctx, args, nil) }

// RunWith is Run with more variables, each NAME=VALUE, beside those of tare's environment.
func RunWith(ctx context.Context, args, env []string) error {
	// A pipe would have to outlive any daemon that the program starts.
	output, err := os.CreateTemp("", "tare-output-")
	if err != nil {
		return fmt.Errorf("keep the output of %s: %w", args[0], err)
	}
	defer os.Remove(output.Name())
	defer output.Close()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = output, output, OwnSession(), grace
	cmd.Env = append(os.Environ(), env...)
	cmd.Cancel = func() error { return signalAll(cmd.Process, syscall.SIGTERM) }
	if err = cmd.Run(); err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
		if cmd.Process != nil {
			_ = signalAll(cmd.Process, syscall.SIGKILL) // It fails where no child is left.
		}
	}
	return fmt.Errorf("%s: %w; %s", strings.Join(args, " "), err, endOf(output))
}

func endOf(output *os.File) string {
	info, err := output.Stat()
	var end []byte
	if err == nil {
		end, err = io.ReadAll(io.NewSectionReader(output, max(info.Size()-keptOutput, 0), keptOutput))
	}
	switch text := strings.TrimSpace(strings.ToValidUTF8(string(end), "?")); {
	case err != nil:
		return "its output could not be read: " + err.Error()
	case text == "":
		return "it printed nothing"
	default:
		return "its output ends:\n" + text
	}
}
