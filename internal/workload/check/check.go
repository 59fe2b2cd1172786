// Package check holds the checks that run in agents: mtu and encryption.
package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/packet"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// Checks lists the checks.
func Checks() []workload.Check { return []workload.Check{mtuCheck, encryptionCheck} }

// A pair is a client and a server: two pods, or their nodes.
type pair [2]*target.Endpoint

func pairOf(s workload.Site) pair { return pair{s.Group.Client(), s.Group.Server()} }

func nodesOf(ctx context.Context, s workload.Site) (pair, error) {
	view, ok := s.Subject.(target.Nodes)
	if !ok {
		return pair{}, target.Unsupported("the subject has no %s", target.HasNodes)
	}
	client, server, err := view.Nodes(ctx)
	return pair{client, server}, err
}

// route is the way from one endpoint to the other.
func (p pair) route(from int) machine.Route {
	return machine.Route{From: p[from].Addr, To: p[1-from].Addr}
}

// mirror starts an echo server at the server, and says how the client finds it.
func (p pair) mirror(ctx context.Context, token probe.Token) (dial probe.Dial, stop func(), err error) {
	port, running, err := agent.Mirror.Start(ctx, p[1].Conn, p[1].Listen(token))
	if err != nil {
		return dial, nil, fmt.Errorf("listen at the server: %w", err)
	}
	dial = probe.Dial{From: p[0].Addr, To: netip.AddrPortFrom(p[1].Addr, port), Token: token}
	return dial, func() { _, _ = running.Stop(ctx) }, nil // It ends with its agent at the latest.
}

func (p pair) uplinks(ctx context.Context) (links [2]packet.Uplink, err error) {
	for i, at := range p {
		if links[i], err = agent.FindUplink.Call(ctx, at.Conn, p.route(i)); err != nil {
			return links, fmt.Errorf("find the uplink of %s: %w", at.Node, err)
		}
	}
	return links, nil
}

// A tunnel is a way of wrapping packets, and the most bytes that products set aside for it.
type tunnel struct {
	name  string
	bytes int
	// kinds are the kernel's words for its devices.
	kinds []string
}

// A path is taken to have one overlay and one cipher at most. Each list starts with the widest.
var (
	overlays = []tunnel{
		{"Geneve", 100, []string{"geneve"}},                           // with options, as OVN has them
		{"VXLAN", 70, []string{"vxlan"}},                              // 50 over IPv4
		{"GRE", 66, []string{"gre", "gretap", "ip6gre", "ip6gretap"}}, // with a key and a frame, over IPv6
		{"IP in IPv6", 48, []string{"ip6tnl"}},
		{"IP in IP", 20, []string{"ipip", "sit"}},
	}
	ciphers = []tunnel{wireGuardTunnel, {"a user-space tunnel", 95, []string{"tuntap", "tun"}}, ipsecTunnel}

	wireGuardTunnel = tunnel{"WireGuard", 95, []string{"wireguard"}} // 80 over IPv6, and padding
	ipsecTunnel     = tunnel{"IPsec", 80, []string{"xfrm", "vti", "vti6"}}
)

// firstTunnel returns the first of the list that has a device of one of the kinds.
func firstTunnel(list []tunnel, kinds ...string) (tunnel, bool) {
	for _, t := range list {
		if slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(t.kinds, kind) }) {
			return t, true
		}
	}
	return tunnel{}, false
}

// answer joins the parts of a check's detail.
func answer(check string, status vocab.Status, parts ...string) []record.Check {
	return []record.Check{{Check: check, Status: status, Detail: strings.Join(parts, "; ")}}
}
