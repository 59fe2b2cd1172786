package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/packet"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

const mtuName = "mtu"

var mtuCheck = workload.Check{
	Name:    mtuName,
	Summary: "is the pods' MTU what the path carries, and not needlessly below the link's?",
	Needs:   target.Needs{Capabilities: []target.Capability{target.HasNetwork, target.HasNodes}},
	Fault:   "has an MTU that does not fit its link",
	Takes:   time.Second,
	Run:     checkMTU,
}

// mtuFindings are all that the answer rests on.
type mtuFindings struct {
	// bare is set where the measured endpoints are hosts and not pods.
	bare bool
	// pods are the MTUs of the client and the server, and path what passes between them.
	pods [2]int
	path packet.Limit
	// node is the lesser MTU of the two nodes, and link what passes between them.
	node, link int
	// tunnels are those whose headers lie between the pods' MTU and the link's.
	tunnels []tunnel
	// unproven is a cipher that may lie there too. It has no bytes where there is none.
	unproven tunnel
	// linkErr says why the link is not known.
	linkErr error
}

func checkMTU(ctx context.Context, site workload.Site) ([]record.Check, error) {
	f := mtuFindings{bare: site.Path == vocab.Host}
	var err error
	if f.pods, err = pairOf(site).ownMTUs(ctx); err != nil {
		return nil, err
	}
	if f.path, err = pairOf(site).pathMTU(ctx, site.Token); err != nil {
		return nil, err
	}
	f.linkErr = f.readNodes(ctx, site)
	if errors.Is(f.linkErr, target.ErrAbort) {
		return nil, f.linkErr
	}
	status, reason := f.judge()
	return answer(mtuName, status, reason, f.figures()), nil
}

func (p pair) ownMTUs(ctx context.Context) (mtus [2]int, err error) {
	for i, at := range p {
		if mtus[i], err = agent.OwnMTU.Call(ctx, at.Conn, p.route(i)); err != nil {
			return mtus, fmt.Errorf("read the MTU on %s: %w", at.Node, err)
		}
	}
	return mtus, nil
}

func (p pair) pathMTU(ctx context.Context, token probe.Token) (packet.Limit, error) {
	dial, stop, err := p.mirror(ctx, token)
	if err != nil {
		return packet.Limit{}, err
	}
	defer stop()
	limit, err := agent.FindMTU.Call(ctx, p[0].Conn, dial)
	if err != nil {
		return limit, fmt.Errorf("probe the path: %w", err)
	}
	return limit, nil
}

// readNodes fills in as much of the nodes' figures as it can.
func (f *mtuFindings) readNodes(ctx context.Context, site workload.Site) error {
	nodes, err := nodesOf(ctx, site)
	if f.bare && errors.Is(err, errors.ErrUnsupported) { // Hosts are their own nodes.
		nodes, err = pairOf(site), nil
	}
	if err != nil {
		return err
	}
	way, err := findWayOut(ctx, site, nodes)
	switch {
	case err != nil:
		return err
	case way.hidden != nil:
		return way.hidden
	case way.direct && !way.onUplinks():
		f.node = min(way.exits[0].MTU, way.exits[1].MTU)
		return fmt.Errorf("the pods sit on %s, which is not the link between the nodes' own addresses",
			way.exits[0].Name)
	}
	mtus, err := nodes.ownMTUs(ctx)
	if err != nil {
		return err
	}
	f.node = min(mtus[0], mtus[1])
	f.tunnels, f.unproven = way.tunnels(networkOf(site).Encryption, site.Proven[vocab.Encryption])
	link, err := nodes.pathMTU(ctx, site.Token)
	f.link = link.Path
	return err
}

// tunnels returns the widest overlay that the nodes have, and the cipher that the pods' packets
// go through or else may. Setting is the encryption that the set-up is configured with, if known.
// Encrypted is the answer of the check on that, if it ran, and counts for more.
func (w wayOut) tunnels(setting string, encrypted vocab.Status) (found []tunnel, unproven tunnel) {
	if w.direct {
		return nil, unproven
	}
	kinds := slices.Concat(w.uplinks[0].Kinds, w.uplinks[1].Kinds)
	if t, ok := firstTunnel(overlays, kinds...); ok {
		found = append(found, t)
	}
	if t, ok := firstTunnel(ciphers, w.exits[0].Kind, w.exits[1].Kind); ok {
		return append(found, t), unproven
	}
	policies := []vocab.Status{w.uplinks[0].IPsec, w.uplinks[1].IPsec}
	device, hasDevice := firstTunnel(ciphers, kinds...)
	unlisted := slices.Contains(policies, vocab.Unknown)
	switch {
	case encrypted == vocab.No:
	case slices.Contains(policies, vocab.Yes), unlisted && strings.Contains(setting, "ipsec"):
		found = append(found, ipsecTunnel)
	case hasDevice && (encrypted == vocab.Yes || setting != "" && setting != record.NoEncryption):
		found = append(found, device)
	case hasDevice: // It may serve the administrators alone, or lie beneath the overlay.
		unproven = device
	case unlisted && encrypted == vocab.Yes:
		found = append(found, ipsecTunnel)
	case unlisted && setting != record.NoEncryption:
		unproven = ipsecTunnel
	}
	return found, unproven
}

func (f mtuFindings) endpointNoun() string {
	if f.bare {
		return "host"
	}
	return "pod"
}

// allowance returns the bytes that the tunnels may take, and says so.
func (f mtuFindings) allowance() (bytes int, text string) {
	var parts []string
	for _, t := range f.tunnels {
		bytes += t.bytes
		parts = append(parts, fmt.Sprintf("%d for %s", t.bytes, t.name))
	}
	if parts == nil {
		return 0, "there is no tunnel to allow for"
	}
	return bytes, "allowing " + strings.Join(parts, " and ")
}

func (f mtuFindings) judge() (vocab.Status, string) {
	own, whose := f.pods[0], "the "+f.endpointNoun()+"s'"
	allowed, allowanceText := f.allowance()
	// The link carries no more than the nodes send, so their MTU can show that the pods' is
	// high enough, but not that it is too low.
	gap := f.node - own
	if f.linkErr == nil {
		gap = f.link - own
	}
	switch {
	case f.path.Silent:
		return vocab.No, fmt.Sprintf(
			"black hole: packets over %d bytes vanish, and their sender is not told", f.path.Path)
	case own != f.pods[1]:
		return vocab.No, whose + " MTUs differ"
	case f.path.Path < own:
		return vocab.No, fmt.Sprintf(
			"%s MTU is %d bytes more than the path carries, which senders must learn from ICMP",
			whose, own-f.path.Path)
	case f.linkErr != nil && (f.node == 0 || gap > allowed):
		return vocab.Unknown, fmt.Sprintf(
			"no black hole, but whether the link carries more is not known: %v", f.linkErr)
	case gap > allowed && gap <= allowed+f.unproven.bytes:
		return vocab.Unknown, fmt.Sprintf("no black hole, but %s MTU is %d bytes below the link's (%s), "+
			"which is needlessly low unless their packets go through %s; tare can neither show that nor rule it out",
			whose, gap, allowanceText, f.unproven.name)
	case gap > allowed:
		return vocab.No, fmt.Sprintf(
			"needlessly low: %s MTU is %d bytes below the link's (%s)", whose, gap, allowanceText)
	case gap > 0:
		return vocab.Yes, fmt.Sprintf(
			"the path carries %s MTU, %d bytes below the link's (%s)", whose, gap, allowanceText)
	}
	return vocab.Yes, fmt.Sprintf("the path carries %s MTU, which uses all of the link's", whose)
}

func (f mtuFindings) figures() string {
	text := fmt.Sprintf("path %d, %s %d", f.path.Path, f.endpointNoun(), f.pods[0])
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
