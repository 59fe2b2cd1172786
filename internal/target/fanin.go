package target

import (
	"context"

	"tare/internal/vocab"
)

// FanIn is the capability of having several clients load one server. It is there where Needs has Clients.
type FanIn interface {
	// GroupOf returns the first pair's group on a path, with so many clients. Fewer are the first of more.
	GroupOf(ctx context.Context, path vocab.Path, clients int) (*Group, error)
}

// WithClients returns a copy of the group that has those clients.
func (g *Group) WithClients(clients []*Endpoint) *Group {
	wider := *g
	wider.Clients = clients
	return &wider
}
