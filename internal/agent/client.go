// Package agent declares the operations by which tare drives a machine, and is
// their client: run a probe or a program, and read the environment. Package
// agent/server serves them, and agent/embed finds a binary to send. An agent
// takes calls on its standard input only, and exits with all its children when
// that closes.
//
// Probes run in workers, which are children of the agent that Renew replaces.
// A long-lived process keeps a bias of its own that pairing does not remove,
// while servers and files must outlast many rounds. Calls go to worker 0 unless
// Conn.Worker names another, which starts on first use.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"

	"tare/internal/agent/rpc"
	"tare/internal/version"
)

// Command is the first argument that makes either binary an agent.
const Command = "agent"

// SSBDFlag makes an agent turn on Speculative Store Bypass Disable for itself
// and all that it starts. Whether that took is for StoreBypass to say.
const SSBDFlag = "--ssbd"

// A Client is the connection to one agent. Pass its Conn to the operations.
type Client struct{ *rpc.Conn }

// Connect greets the agent on stream, which it then owns.
func Connect(ctx context.Context, stream io.ReadWriteCloser) (*Client, error) {
	conn, err := rpc.Dial(ctx, stream)
	if err != nil {
		return nil, fmt.Errorf("start agent: %w", err)
	}
	if conn.Hello.Protocol != protocol.Fingerprint() {
		err := fmt.Errorf("the agent is of another version (%s, protocol %s) than this tare (%s, protocol %s); "+
			"build both from the same source with `make build`",
			conn.Hello.Version, conn.Hello.Protocol, version.String(), protocol.Fingerprint())
		return nil, errors.Join(err, conn.Close())
	}
	return &Client{conn}, nil
}
