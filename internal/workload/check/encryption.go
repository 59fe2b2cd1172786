package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe/packet"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

const encryptionName = "encryption"

var encryptionCheck = workload.Check{
	Name:    encryptionName,
	Proves:  vocab.Encryption,
	Summary: "is what pods send each other unreadable on their nodes' uplinks?",
	Needs:   target.Needs{Capabilities: []target.Capability{target.HasNetwork, target.HasNodes}, Capture: true},
	Allow:   target.Privileged,
	Takes:   2 * time.Second,
	Run:     checkEncryption,
}

// longestIdle bounds the capture of the idle uplinks that follows each burst.
const longestIdle = 2 * time.Second

// An uplinkWatcher watches the cards of the client's and the server's node.
type uplinkWatcher struct {
	nodes pair
	// senders are the endpoints whose traffic it judges: the pods, or the nodes themselves.
	senders pair
	watches [2]packet.Watch
}

// A markerRound is what the two uplinks showed during one burst, and in the idle time after it.
type markerRound struct {
	protocol packet.Protocol
	// payload is the bytes that went each way.
	payload     int64
	burst, idle [2]packet.Captured
}

func checkEncryption(ctx context.Context, site workload.Site) ([]record.Check, error) {
	nodes, err := nodesOf(ctx, site)
	if err != nil {
		return nil, err
	}
	way, err := findWayOut(ctx, site, nodes)
	if err != nil {
		return nil, err
	}
	result := record.Check{Check: encryptionName, Status: vocab.Unknown}
	if way.nodesUseCipher() {
		result.OnHost = vocab.Yes
	}
	if result.Detail = way.whyUnwatchable(nodes); result.Detail != "" {
		return []record.Check{result}, nil
	}
	// A mesh encrypts TCP alone. Other traffic could pass for one burst, but hardly for four.
	result.Status, result.Detail, err = newUplinkWatcher(nodes, pairOf(site), way).
		judge(ctx, site, packet.TCP, packet.UDP, packet.TCP, packet.UDP)
	switch {
	case err != nil:
		return nil, err
	case site.Path == vocab.Host:
		result.OnHost = result.Status
	case result.Status != vocab.No && way.hidden != nil:
		result.Status, result.Detail = vocab.Unknown, "the marker was not seen on the uplinks, but "+way.hidden.Error()
	case result.Status == vocab.Yes && result.OnHost == "":
		var words string
		result.OnHost, words = judgeHostPath(ctx, site, nodes, way)
		result.Detail += "; " + words
	}
	return []record.Check{result}, nil
}

// judgeHostPath finds out whether the baseline of encrypted pods is encrypted too. It
// sends only TCP, which is all that some firewalls between nodes let through.
func judgeHostPath(ctx context.Context, site workload.Site, nodes pair, pods wayOut) (vocab.Status, string) {
	way := wayOut{uplinks: pods.uplinks}
	status, detail := vocab.Unknown, way.whyUnwatchable(nodes)
	if detail == "" {
		var err error
		status, detail, err = newUplinkWatcher(nodes, nodes, way).judge(ctx, site, packet.TCP, packet.TCP)
		if err != nil {
			status, detail = vocab.Unknown, err.Error()
		}
	}
	switch status {
	case vocab.Yes:
		return status, "the host path is encrypted too"
	case vocab.No:
		return status, "the host path is readable"
	}
	return status, "whether the host path is encrypted is not known: " + detail
}

// nodesUseCipher reports whether both nodes reach the other by a device of the kernel's that encrypts.
func (w wayOut) nodesUseCipher() bool {
	_, first := firstTunnel([]tunnel{wireGuardTunnel, ipsecTunnel}, w.uplinks[0].Kind)
	_, second := firstTunnel([]tunnel{wireGuardTunnel, ipsecTunnel}, w.uplinks[1].Kind)
	return first && second
}

// whyUnwatchable is empty where the cards show what goes on the wire.
func (w wayOut) whyUnwatchable(nodes pair) string {
	for i, link := range w.uplinks {
		if link.Kind == "loopback" {
			return fmt.Sprintf("the client and the server are both on %s, with no link between them", nodes[i].Node)
		}
		if w.direct {
			link.Name, link.Kind = w.exits[i].Name, w.exits[i].Kind
		}
		if t, ok := firstTunnel(slices.Concat(overlays, ciphers), link.Kind); ok {
			return fmt.Sprintf("%s reaches the other node by %s, which is itself a tunnel (%s), "+
				"so the link cannot be watched", nodes[i].Node, link.Name, t.name)
		}
	}
	return ""
}

func newUplinkWatcher(nodes, senders pair, way wayOut) *uplinkWatcher {
	var sides [2][]netip.Addr
	for i, link := range way.uplinks {
		if !way.direct {
			// A tunnel may run between any of a node's addresses. An address that both
			// nodes hold, such as a service's, identifies neither.
			onBoth := func(a netip.Addr) bool { return slices.Contains(way.uplinks[1-i].Addrs, a) }
			sides[i] = slices.DeleteFunc(slices.Clone(link.Addrs), onBoth)
		}
		sides[i] = append(sides[i], senders[i].Addr)
	}
	w, marker := &uplinkWatcher{nodes: nodes, senders: senders}, packet.NewMarker()
	for i := range w.watches {
		w.watches[i] = packet.Watch{Devices: way.cards(i), Marker: marker, Here: sides[i], There: sides[1-i]}
	}
	return w
}

func (w *uplinkWatcher) uplink(i int) string {
	return strings.Join(w.watches[i].Devices, "+") + " of " + w.nodes[i].Node
}

// judge sends a burst by each protocol in turn, until the marker is seen.
func (w *uplinkWatcher) judge(ctx context.Context, site workload.Site,
	protocols ...packet.Protocol) (vocab.Status, string, error) {
	dial, stop, err := w.senders.mirror(ctx, site.Token)
	if err != nil {
		return "", "", err
	}
	defer stop()
	var rounds []markerRound
	for _, protocol := range protocols {
		burst := packet.Burst{Dial: dial, Protocol: protocol, Marker: w.watches[0].Marker, MaxLoad: site.MaxLoad}
		r, err := w.round(ctx, w.senders[0], burst)
		if err != nil {
			return "", "", err
		}
		rounds = append(rounds, r)
		if r.exposed(0)+r.exposed(1) > 0 {
			break
		}
	}
	status, detail := judgeEncryption(rounds, [2]string{w.uplink(0), w.uplink(1)})
	return status, detail, nil
}

func (w *uplinkWatcher) round(ctx context.Context, client *target.Endpoint, burst packet.Burst) (markerRound, error) {
	r := markerRound{protocol: burst.Protocol}
	var err error
	r.burst, err = w.during(ctx, func() (err error) {
		if r.payload, err = agent.SendMarker.Call(ctx, client.Conn, burst); err != nil {
			return fmt.Errorf("send the marker by %s: %w", burst.Protocol, err)
		}
		return nil
	})
	if err != nil || r.exposed(0)+r.exposed(1) > 0 {
		return r, err
	}
	r.idle, err = w.during(ctx, func() error {
		select {
		case <-time.After(min(r.burst[0].Elapsed, longestIdle)):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	return r, err
}

// during returns what both uplinks showed while fn ran.
func (w *uplinkWatcher) during(ctx context.Context, fn func() error) (seen [2]packet.Captured, err error) {
	var captures [2]*rpc.Running[packet.Captured]
	for i, node := range w.nodes {
		if _, captures[i], err = agent.WatchUplink.Start(ctx, node.Conn, w.watches[i]); err != nil {
			return seen, fmt.Errorf("watch %s: %w", w.uplink(i), err)
		}
		defer captures[i].Cancel()
	}
	if err := fn(); err != nil {
		return seen, err
	}
	for i, capture := range captures {
		if seen[i], err = capture.Stop(ctx); err != nil {
			return seen, fmt.Errorf("watch %s: %w", w.uplink(i), err)
		}
	}
	return seen, nil
}

// exposed counts the packets that showed the marker as they left one node. What comes
// in proves nothing: the kernel passes what IPsec has decrypted through the device once
// more, and with esp4_offload it shows the packets in no other form.
func (r markerRound) exposed(node int) int64 { return r.burst[node].Out.Marked }

// doubt says why the marker's absence from one uplink proves nothing. It is empty where it is proof.
func (r markerRound) doubt(node int, uplink string) string {
	seen, idle := r.burst[node], r.idle[node]
	others := float64(idle.Out.Bytes) * seen.Elapsed.Seconds() / max(idle.Elapsed, time.Millisecond).Seconds()
	switch {
	case seen.Dropped+idle.Dropped > 0:
		return fmt.Sprintf("the capture on %s missed %d packets; try nodes that are less busy",
			uplink, seen.Dropped+idle.Dropped)
	case seen.Out.Bytes < r.payload:
		return fmt.Sprintf("only %s left %s for the other node while %s of %s went each way, "+
			"so the path bypasses that uplink",
			bytesText(seen.Out.Bytes), uplink, bytesText(r.payload), r.protocol)
	case others > float64(r.payload)/2:
		return fmt.Sprintf("other traffic between the nodes is too heavy on %s to show that the marker "+
			"went that way; try nodes that are less busy", uplink)
	case seen.In.Marked > 0 && r.burst[1-node].Out.ESP < r.payload:
		return fmt.Sprintf("it came in readable on %s, and the other node sent too little IPsec to explain that",
			uplink)
	}
	return ""
}

func judgeEncryption(rounds []markerRound, uplinks [2]string) (vocab.Status, string) {
	var sent, seen int64
	doubt := ""
	for i, r := range rounds {
		for node, uplink := range uplinks {
			if n := r.exposed(node); n > 0 {
				detail := fmt.Sprintf("a marker sent by %s was readable in %d packets on %s", r.protocol, n, uplink)
				if i > 0 && rounds[0].protocol != r.protocol {
					detail += fmt.Sprintf(", though not when sent by %s", rounds[0].protocol)
				}
				return vocab.No, detail
			}
			if doubt == "" {
				doubt = r.doubt(node, uplink)
			}
			sent, seen = sent+r.payload, seen+r.burst[node].Out.Bytes
		}
	}
	if doubt != "" {
		return vocab.Unknown, "the marker was not seen to leave either node, but " + doubt
	}
	return vocab.Yes, fmt.Sprintf("%s of a marker went by TCP and UDP, "+
		"and none was readable in the %s that %s and %s sent each other",
		bytesText(sent), bytesText(seen), uplinks[0], uplinks[1])
}

func bytesText(n int64) string { return unit.ScaleFor(unit.Byte, float64(n)).Format(float64(n)) }
