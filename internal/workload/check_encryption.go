package workload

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
)

const encryptionName = "encryption"

var encryptionCheck = Check{
	Name:    encryptionName,
	Proves:  vocab.Encryption,
	Summary: "is what pods send each other unreadable on their nodes' uplinks?",
	Needs:   target.Needs{Capabilities: []target.Capability{target.HasNetwork, target.HasNodes}, Capture: true},
	Allow:   Privileged,
	Run:     checkEncryption,
}

// longestLull bounds the look at the uplinks that follows each burst.
const longestLull = 2 * time.Second

// A stakeout watches the uplinks of the client's and the server's node.
type stakeout struct {
	nodes   twoEnds
	watches [2]packet.Watch
}

// A markerRound is what the two uplinks showed during one burst, and in the lull after it.
type markerRound struct {
	protocol packet.Protocol
	// payload is the bytes that went each way.
	payload     int64
	burst, lull [2]packet.Sighting
}

func checkEncryption(ctx context.Context, site Site) ([]record.Check, error) {
	s, err := newStakeout(ctx, site)
	if err != nil {
		return nil, err
	}
	dial, stop, err := site.ends().mirror(ctx, site.Token)
	if err != nil {
		return nil, err
	}
	defer stop()
	var rounds []markerRound
	// A mesh encrypts TCP alone. Other traffic could pass for one burst, but hardly for four.
	for _, protocol := range []packet.Protocol{packet.TCP, packet.UDP, packet.TCP, packet.UDP} {
		r, err := s.round(ctx, site.Group.Client(), packet.Burst{Dial: dial, Protocol: protocol, Marker: s.watches[0].Marker, MaxLoad: site.MaxLoad})
		if err != nil {
			return nil, err
		}
		if rounds = append(rounds, r); r.exposed(0)+r.exposed(1) > 0 {
			break
		}
	}
	status, detail := judgeEncryption(rounds, [2]string{s.uplink(0), s.uplink(1)})
	return answer(encryptionName, status, detail), nil
}

func newStakeout(ctx context.Context, site Site) (*stakeout, error) {
	nodes, err := site.nodes(ctx)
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
			return nil, fmt.Errorf("%s reaches the other node by %s, which is itself a tunnel (%s), so the wire is out of sight", nodes[i].Node, link.Name, t.name)
		}
		if link.Kind == "loopback" {
			return nil, fmt.Errorf("both ends are on %s, with no wire between them", nodes[i].Node)
		}
		// A tunnel may run between any of a node's addresses. One that both hold, as a service's, names neither.
		sides[i] = slices.DeleteFunc(slices.Clone(link.Addrs), func(a netip.Addr) bool { return slices.Contains(links[1-i].Addrs, a) })
		sides[i] = append(sides[i], site.ends()[i].Addr)
	}
	s, marker := &stakeout{nodes: nodes}, packet.NewMarker()
	for i, link := range links {
		s.watches[i] = packet.Watch{Device: link.Name, Marker: marker, Here: sides[i], There: sides[1-i]}
	}
	return s, nil
}

func (s *stakeout) uplink(i int) string { return s.watches[i].Device + " of " + s.nodes[i].Node }

func (s *stakeout) round(ctx context.Context, client *target.Endpoint, burst packet.Burst) (r markerRound, err error) {
	r.protocol = burst.Protocol
	r.burst, err = s.during(ctx, func() (err error) {
		if r.payload, err = agent.SendMarker.Call(ctx, client.Conn, burst); err != nil {
			return fmt.Errorf("send the marker by %s: %w", burst.Protocol, err)
		}
		return nil
	})
	if err != nil || r.exposed(0)+r.exposed(1) > 0 {
		return r, err
	}
	r.lull, err = s.during(ctx, func() error {
		select {
		case <-time.After(min(r.burst[0].Elapsed, longestLull)):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	return r, err
}

// during returns what both uplinks showed while fn ran.
func (s *stakeout) during(ctx context.Context, fn func() error) (seen [2]packet.Sighting, err error) {
	var captures [2]*rpc.Running[packet.Sighting]
	for i, node := range s.nodes {
		if _, captures[i], err = agent.WatchUplink.Start(ctx, node.Conn, s.watches[i]); err != nil {
			return seen, fmt.Errorf("watch %s: %w", s.uplink(i), err)
		}
		defer captures[i].Cancel()
	}
	if err := fn(); err != nil {
		return seen, err
	}
	for i, capture := range captures {
		if seen[i], err = capture.Stop(ctx); err != nil {
			return seen, fmt.Errorf("watch %s: %w", s.uplink(i), err)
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

// doubt says why the marker's absence from one uplink proves nothing, or says nothing.
func (r markerRound) doubt(node int, uplink string) string {
	seen, lull := r.burst[node], r.lull[node]
	others := float64(lull.Out.Bytes) * seen.Elapsed.Seconds() / max(lull.Elapsed, time.Millisecond).Seconds()
	switch {
	case seen.Dropped+lull.Dropped > 0:
		return fmt.Sprintf("the capture on %s missed %d packets; try nodes that are less busy", uplink, seen.Dropped+lull.Dropped)
	case seen.Out.Bytes < r.payload:
		return fmt.Sprintf("only %s left %s for the other node while %s of %s went each way, so the path bypasses that uplink",
			bytesText(seen.Out.Bytes), uplink, bytesText(r.payload), r.protocol)
	case others > float64(r.payload)/2:
		return fmt.Sprintf("other traffic between the nodes is too heavy on %s to show that the marker's went that way; try nodes that are less busy", uplink)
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
	return vocab.Yes, fmt.Sprintf("%s of a marker went by TCP and UDP, and none was readable in the %s that %s and %s sent each other",
		bytesText(sent), bytesText(seen), uplinks[0], uplinks[1])
}

func bytesText(n int64) string { return unit.ScaleFor(unit.Byte, float64(n)).Format(float64(n)) }
