package server

import (
	"flag"
	"fmt"
	"io"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/version"
)

// Main serves calls from in until it ends. args follow Command.
func Main(args []string, in io.Reader, out io.Writer) error {
	flags := flag.NewFlagSet(agent.Command, flag.ContinueOnError)
	isWorker := flags.Bool(workerFlag[2:], false, "run probes for another agent")
	ssbd := flags.Bool(agent.SSBDFlag[2:], false, "turn on Speculative Store Bypass Disable")
	scratch := flags.String("supervisor", "", "run programs for another agent, with this scratch folder")
	isServer := flags.Bool("server", false, "become the server whose command line follows")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *isServer {
		return execServer(flags.Args())
	}
	if *ssbd {
		return restartWithSSBD()
	}
	ctx, stop := rpc.SignalContext()
	defer stop()

	hello := rpc.Hello{Protocol: agent.Fingerprint(), Version: version.String()}
	handlers := workerHandlers()
	if *scratch != "" {
		if err := adoptOrphans(); err != nil {
			return err
		}
		defer cleanUp(*scratch)
		handlers = (&supervisor{scratch: *scratch}).handlers()
	} else if !*isWorker {
		workers, programs := newWorkers(), newSupervisorClient()
		defer programs.stop()
		defer workers.stop()
		for i, h := range handlers {
			handlers[i] = h.Forward(workers.conn)
		}
		handlers = append(handlers, ownHandlers(workers)...)
		handlers = append(handlers, programs.handlers()...)
	}
	if err := rpc.Serve(ctx, in, out, hello, handlers...); err != nil {
		return fmt.Errorf("agent: %w", err)
	}
	return nil
}
