// Package agent is both ends of the protocol by which tare drives a machine:
// run a probe or a program, and read the environment. An agent takes orders on
// its standard input only, and exits with all its children when that closes.
//
// Probes run in a worker, a child of the agent that Renew replaces. A
// long-lived process keeps a bias of its own that pairing does not remove,
// while servers and files must outlast many rounds.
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

// A Client is the connection to one agent. Pass its Conn to the operations.
type Client struct{ *rpc.Conn }

// Connect greets the agent at the other end of stream, which it then owns.
func Connect(ctx context.Context, stream io.ReadWriteCloser) (*Client, error) {
	conn, err := rpc.Dial(ctx, stream)
	if err != nil {
		return nil, fmt.Errorf("start agent: %w", err)
	}
	if conn.Hello.Protocol != protocol.Fingerprint() {
		return nil, errors.Join(fmt.Errorf(
			"the agent is of another version (%s, protocol %s) than this tare (%s, protocol %s); build both from the same source with `make build`",
			conn.Hello.Version, conn.Hello.Protocol, version.String(), protocol.Fingerprint()), conn.Close())
	}
	return &Client{conn}, nil
}
