// Package cli is tare's command line: flags, wiring and exit codes. It does
// not know how anything is measured.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tare/internal/agent"
	"tare/internal/agent/server"
	"tare/internal/plan"
	"tare/internal/report"
	"tare/internal/target/lab"
	"tare/internal/version"
)

// Streams are the standard streams. Results go to Out, and all else to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// The exit codes. Of several, the first here wins.
const (
	exitInterrupted = 130
	exitUsage       = 2
	exitFailure     = 1
	exitGate        = 3
)

// An exitError carries an exit code other than exitFailure.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usage marks an error as bad usage or input.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitUsage, err}
}

// Main runs the program on its arguments, its own name first, and returns the exit code.
func Main(args []string, streams Streams) int {
	var err error
	switch {
	case len(args) > 1 && args[1] == agent.Command:
		err = server.Main(args[2:], streams.In, streams.Out)
	case len(args) > 1 && args[1] == lab.Command:
		err = lab.Main(args[2:])
	default:
		// The first signal ends the context, and gives the second its usual effect.
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		context.AfterFunc(ctx, stop)
		// A closed pipe must not end a run before it has cleaned up.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		err = execute(ctx, catalogue(), args, streams)
	}
	return exitCode(err, streams.Err)
}

// exitCode prints the error, if there is one, and returns its code.
func exitCode(err error, stderr io.Writer) int {
	if err == nil {
		return 0
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(stderr, "tare:", report.Clean(strings.TrimRight(line, "\n")))
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailure
}

func execute(ctx context.Context, known plan.Catalogue, args []string, streams Streams) error {
	a := &app{Streams: streams, catalogue: known, args: args[1:]}
	root := a.root(filepath.Base(args[0]))
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	err := root.ExecuteContext(ctx)
	switch {
	case ctx.Err() != nil:
		if errors.Is(err, context.Canceled) {
			err = nil
		}
		return exitError{exitInterrupted, errors.Join(err, errors.New("interrupted"))}
	case !parsed:
		return usage(err)
	}
	return err
}

// Help lists the commands in the order in which they are added.
func init() { cobra.EnableCommandSorting = false }

// An app is one invocation.
type app struct {
	Streams
	catalogue plan.Catalogue
	args      []string
}

func (a *app) root(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "tare",
		Short: "Measure what a layer of your cluster costs",
		Long: "tare runs workloads on several set-ups in shuffled rounds, and reports each change\n" +
			"with an interval, a verdict and the reasons to doubt it. Start with `tare run`.",
		Version:      version.String(),
		SilenceUsage: true, SilenceErrors: true,
	}
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl tare"}
	}
	root.SetArgs(a.args)
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		a.runCommand(),
		a.reportCommand(),
		a.compareCommand(),
		a.calibrateCommand(),
		a.doctorCommand(),
		a.listCommand(),
		a.cleanCommand(),
		a.schemaCommand(),
		a.versionCommand(),
	)
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.Out, "tare", version.String())
			return err
		},
	}
}

// terminal returns a stream's file if that is a terminal.
func terminal[Stream any](stream Stream) (*os.File, bool) {
	file, ok := any(stream).(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// takesEscapeCodes reports whether w is a terminal that can show colour and a progress bar.
func takesEscapeCodes(w io.Writer) bool {
	_, ok := terminal(w)
	return ok && os.Getenv("TERM") != "dumb"
}
