package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/packet"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

const mtuName = "mtu"

var mtuCheck = Check{
	Name:    mtuName,
	Summary: "is the pods' MTU what the path carries, and not needlessly below the link's?",
	Needs:   target.Needs{Capabilities: []target.Capability{target.HasNetwork, target.HasNodes}},
	Run:     checkMTU,
}

// mtuFindings are all that the answer rests on.
type mtuFindings struct {
	// bare is set where the measured ends are hosts and not pods.
	bare bool
	// pods are the MTUs of the client and the server, and path what passes between them.
	pods [2]int
	path packet.Limit
	// node is the lesser MTU of the two nodes, and link what passes between them.
	node, link int
	// tunnels are those whose headers may lie between the pods' MTU and the link's.
	tunnels []tunnel
	// blind says why the link is not known.
	blind error
}

func checkMTU(ctx context.Context, site Site) ([]record.Check, error) {
	f := mtuFindings{bare: site.Path == vocab.Host}
	var err error
	if f.pods, err = site.ends().ownMTUs(ctx); err != nil {
		return nil, err
	}
	if f.path, err = site.ends().pathMTU(ctx, site.Token); err != nil {
		return nil, err
	}
	if f.blind = f.lookAtNodes(ctx, site); errors.Is(f.blind, target.ErrAbort) {
		return nil, f.blind
	}
	status, reason := f.judge()
	return answer(mtuName, status, reason, f.figures()), nil
}

func (e twoEnds) ownMTUs(ctx context.Context) (mtus [2]int, err error) {
	for i, at := range e {
		if mtus[i], err = agent.OwnMTU.Call(ctx, at.Conn, e.route(i)); err != nil {
			return mtus, fmt.Errorf("read the MTU on %s: %w", at.Node, err)
		}
	}
	return mtus, nil
}

func (e twoEnds) pathMTU(ctx context.Context, token probe.Token) (packet.Limit, error) {
	dial, stop, err := e.mirror(ctx, token)
	if err != nil {
		return packet.Limit{}, err
	}
	defer stop()
	limit, err := agent.FindMTU.Call(ctx, e[0].Conn, dial)
	if err != nil {
		return limit, fmt.Errorf("probe the path: %w", err)
	}
	return limit, nil
}

// lookAtNodes fills in as much as it can.
func (f *mtuFindings) lookAtNodes(ctx context.Context, site Site) error {
	nodes, err := site.nodes(ctx)
	if f.bare && errors.Is(err, errors.ErrUnsupported) { // Hosts are their own nodes.
		nodes, err = site.ends(), nil
	}
	if err != nil {
		return err
	}
	mtus, err := nodes.ownMTUs(ctx)
	if err != nil {
		return err
	}
	f.node = min(mtus[0], mtus[1])
	links, err := nodes.uplinks(ctx)
	if err != nil {
		return err
	}
	f.tunnels = tunnelsOn(links)
	link, err := nodes.pathMTU(ctx, site.Token)
	f.link = link.Path
	return err
}

// tunnelsOn returns the widest overlay and the widest cipher that the nodes have or may have.
func tunnelsOn(links [2]packet.Uplink) []tunnel {
	var found []tunnel
	kinds := slices.Concat(links[0].Kinds, links[1].Kinds)
	if t, ok := firstTunnel(overlays, kinds...); ok {
		found = append(found, t)
	}
	policies := []vocab.Status{links[0].IPsec, links[1].IPsec}
	switch t, ok := firstTunnel(ciphers, kinds...); {
	case ok:
		found = append(found, t)
	case slices.Contains(policies, vocab.Yes):
		found = append(found, ipsecTunnel)
	case slices.Contains(policies, vocab.Unknown):
		found = append(found, tunnel{name: "IPsec, which could not be ruled out", bytes: ipsecTunnel.bytes})
	}
	return found
}

func (f mtuFindings) end() string {
	if f.bare {
		return "host"
	}
	return "pod"
}

// allowance returns the bytes that the tunnels may take, and says so.
func (f mtuFindings) allowance() (bytes int, text string) {
	var parts []string
	for _, t := range f.tunnels {
		bytes, parts = bytes+t.bytes, append(parts, fmt.Sprintf("%d for %s", t.bytes, t.name))
	}
	if parts == nil {
		return 0, "the nodes have no tunnel to allow for"
	}
	return bytes, "allowing " + strings.Join(parts, " and ")
}

func (f mtuFindings) judge() (vocab.Status, string) {
	own, ends := f.pods[0], "the "+f.end()+"s'"
	allowed, allowing := f.allowance()
	// The link carries no more than the nodes send, so their MTU can clear the pods' though not fault it.
	gap := f.node - own
	if f.blind == nil {
		gap = f.link - own
	}
	switch {
	case f.path.Silent:
		return vocab.No, fmt.Sprintf("black hole: packets over %d bytes vanish, and their sender is not told", f.path.Path)
	case own != f.pods[1]:
		return vocab.No, ends + " MTUs differ"
	case f.path.Path < own:
		return vocab.No, fmt.Sprintf("%s MTU is %d bytes more than the path carries, which senders must learn from ICMP", ends, own-f.path.Path)
	case f.blind != nil && (f.node == 0 || gap > allowed):
		return vocab.Unknown, fmt.Sprintf("no black hole, but whether the link carries more is not known: %v", f.blind)
	case gap > allowed:
		return vocab.No, fmt.Sprintf("needlessly low: %s MTU is %d bytes below the link's (%s)", ends, gap, allowing)
	case gap > 0:
		return vocab.Yes, fmt.Sprintf("the path carries %s MTU, %d bytes below the link's (%s)", ends, gap, allowing)
	}
	return vocab.Yes, fmt.Sprintf("the path carries %s MTU, which uses all of the link's", ends)
}

func (f mtuFindings) figures() string {
	text := fmt.Sprintf("path %d, %s %d", f.path.Path, f.end(), f.pods[0])
	if f.pods[1] != f.pods[0] {
		text += fmt.Sprintf(" (client) and %d (server)", f.pods[1])
	}
	switch {
	case f.node == 0:
		return text + ", node unknown"
	case f.link != 0 && f.link != f.node:
		return text + fmt.Sprintf(", node %d, between the nodes %d", f.node, f.link)
	}
	return text + fmt.Sprintf(", node %d", f.node)
}
