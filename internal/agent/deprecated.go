package agent

import (
	"context"

	"tare/internal/agent/rpc"
)

// ProceedHTTP releases a RunHTTP that was begun with Start. Prepare and Ready.Run replace both.
var ProceedHTTP proceed

type proceed struct{}

func (proceed) Call(_ context.Context, conn *rpc.Conn, _ rpc.None) (rpc.None, error) {
	conn.ReleaseAll()
	return rpc.None{}, nil
}
