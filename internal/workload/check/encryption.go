package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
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
	Allow:   workload.Privileged,
	Run:     checkEncryption,
}

// longestIdle bounds the capture of the idle uplinks that follows each burst.
const longestIdle = 2 * time.Second

// An uplinkWatcher watches the uplinks of the client's and the server's node.
type uplinkWatcher struct {
	nodes   pair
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
	w, err := newUplinkWatcher(ctx, site)
	if err != nil {
		return nil, err
	}
	dial, stop, err := pairOf(site).mirror(ctx, site.Token)
	if err != nil {
		return nil, err
	}
	defer stop()
	var rounds []markerRound
	// A mesh encrypts TCP alone. Other traffic could pass for one burst, but hardly for four.
	for _, protocol := range []packet.Protocol{packet.TCP, packet.UDP, packet.TCP, packet.UDP} {
		burst := packet.Burst{Dial: dial, Protocol: protocol, Marker: w.watches[0].Marker, MaxLoad: site.MaxLoad}
		r, err := w.round(ctx, site.Group.Client(), burst)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, r)
		if r.exposed(0)+r.exposed(1) > 0 {
			break
		}
	}
	status, detail := judgeEncryption(rounds, [2]string{w.uplink(0), w.uplink(1)})
	return answer(encryptionName, status, detail), nil
}

func newUplinkWatcher(ctx context.Context, site workload.Site) (*uplinkWatcher, error) {
	nodes, err := nodesOf(ctx, site)
	if err != nil {
		return nil, err
	}
	links, err := nodes.uplinks(ctx)
	if err != nil {
		return nil, err
	}
	var sides [2][]netip.Addr
	for i, link := range links {
		if t, ok := firstTunnel(slices.Concat(overlays, ciphers), link.Kind); ok {
			return nil, fmt.Errorf("%s reaches the other node by %s, which is itself a tunnel (%s), "+
				"so the link cannot be watched", nodes[i].Node, link.Name, t.name)
		}
		if link.Kind == "loopback" {
			return nil, fmt.Errorf("the client and the server are both on %s, with no link between them", nodes[i].Node)
		}
		// A tunnel may run between any of a node's addresses. An address that both
		// nodes hold, such as a service's, identifies neither.
		onBoth := func(a netip.Addr) bool { return slices.Contains(links[1-i].Addrs, a) }
		sides[i] = slices.DeleteFunc(slices.Clone(link.Addrs), onBoth)
		sides[i] = append(sides[i], pairOf(site)[i].Addr)
	}
	w, marker := &uplinkWatcher{nodes: nodes}, packet.NewMarker()
	for i, link := range links {
		w.watches[i] = packet.Watch{Device: link.Name, Marker: marker, Here: sides[i], There: sides[1-i]}
	}
	return w, nil
}

func (w *uplinkWatcher) uplink(i int) string { return w.watches[i].Device + " of " + w.nodes[i].Node }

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

// exposed counts the packets that showed the marker on one uplink. The kernel
// passes what IPsec has decrypted through the device once more, so beside ESP
// what comes in proves nothing; the other node shows how it was sent.
func (r markerRound) exposed(node int) int64 {
	seen := r.burst[node]
	if seen.In.ESP > 0 {
		return seen.Out.Marked
	}
	return seen.Out.Marked + seen.In.Marked
}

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
	case seen.In.Marked > 0 && seen.In.ESP < r.payload:
		return fmt.Sprintf("it came in readable on %s, beside too little IPsec to explain that", uplink)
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
