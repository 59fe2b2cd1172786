package rpc

import "context"

// Start is Prepare in the shape of Job.Start. It serves only callers of agent.ProceedHTTP, and goes with it.
func (h Held[Req, Resp]) Start(ctx context.Context, conn *Conn, req Req) (None, *Running[Resp], error) {
	return h.job.Start(ctx, conn, req)
}

// ReleaseAll releases every call in flight. It serves only agent.ProceedHTTP, and goes with it.
func (c *Conn) ReleaseAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range c.calls {
		call.release()
	}
}
