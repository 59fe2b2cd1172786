package check

import (
	"errors"
	"strings"
	"testing"
	"time"

	"tare/internal/agent/probe/packet"
	"tare/internal/vocab"
)

func TestMTUVerdicts(t *testing.T) {
	set := func(setting string, pod, link int, ipsec vocab.Status, kinds ...string) mtuFindings {
		f := mtuFindings{pods: [2]int{pod, pod}, path: packet.Limit{Path: pod}, node: link, link: link}
		way := wayOut{uplinks: [2]packet.Uplink{{Kinds: kinds, IPsec: ipsec}, {IPsec: ipsec}}}
		f.tunnels, f.unproven = way.tunnels(setting, "")
		return f
	}
	on := func(pod, link int, ipsec vocab.Status, kinds ...string) mtuFindings {
		return set("", pod, link, ipsec, kinds...)
	}
	by := func(way wayOut, pod int) mtuFindings {
		f := on(pod, 1500, vocab.No)
		f.tunnels, f.unproven = way.tunnels("none", "")
		return f
	}
	read := func(encrypted vocab.Status, setting string, kinds ...string) mtuFindings {
		f := on(1360, 1500, vocab.No)
		way := wayOut{uplinks: [2]packet.Uplink{{Kinds: append(kinds, "vxlan"), IPsec: vocab.Unknown}}}
		f.tunnels, f.unproven = way.tunnels(setting, encrypted)
		return f
	}
	tunnelled := [2]packet.Uplink{{Kinds: []string{"vxlan", "wireguard"}}}
	but := func(change func(*mtuFindings)) mtuFindings {
		f := on(1500, 1500, vocab.No)
		change(&f)
		return f
	}
	refusal := errors.New("refused")
	for _, c := range []struct {
		findings mtuFindings
		want     vocab.Status
		says     string
	}{
		{on(1400, 1500, vocab.No, "veth"), vocab.No, "no tunnel to allow for"},
		{set("wireguard", 1355, 1500, vocab.Unknown, "vxlan", "wireguard"), vocab.Yes, "VXLAN and 95 for WireGuard"},
		{set("none", 1355, 1500, vocab.Unknown, "vxlan", "wireguard"), vocab.Unknown, "go through WireGuard"},
		{by(wayOut{uplinks: tunnelled, exits: [2]packet.Exit{{Kind: "wireguard"}}}, 1355), vocab.Yes, "WireGuard"},
		{by(wayOut{uplinks: tunnelled, direct: true}, 1450), vocab.No, "no tunnel to allow for"},
		{set("none", 1450, 1500, vocab.Unknown, "vxlan"), vocab.Yes, "(allowing 70 for VXLAN)"},
		{set("none", 1360, 1500, vocab.Unknown, "vxlan"), vocab.No, "needlessly low"},
		{set("ipsec", 1360, 1500, vocab.Unknown, "vxlan"), vocab.Yes, "80 for IPsec"},
		{on(1360, 1500, vocab.Unknown, "vxlan"), vocab.Unknown, "go through IPsec"},
		{on(1340, 1500, vocab.Unknown, "vxlan"), vocab.No, "needlessly low"},
		{read(vocab.No, ""), vocab.No, "needlessly low"},
		{read(vocab.No, "ipsec"), vocab.No, "needlessly low"},
		{read(vocab.No, "wireguard", "wireguard"), vocab.No, "needlessly low"},
		{read(vocab.Unknown, ""), vocab.Unknown, "go through IPsec"},
		{read(vocab.Yes, "none"), vocab.Yes, "80 for IPsec"},
		{read(vocab.Yes, "", "wireguard"), vocab.Yes, "95 for WireGuard"},
		{on(1440, 9000, vocab.Yes, "ipip"), vocab.No, "needlessly low"},
		{but(func(f *mtuFindings) { f.node = 9000 }), vocab.Yes, "node 9000, between the nodes 1500"},
		{but(func(f *mtuFindings) { f.path.Path = 1450 }), vocab.No, "learn from ICMP"},
		{but(func(f *mtuFindings) { f.pods[1] = 9000 }), vocab.No, "1500 (client) and 9000 (server)"},
		{but(func(f *mtuFindings) { f.node, f.link, f.linkErr = 0, 0, refusal }), vocab.Unknown, "no black hole"},
		{but(func(f *mtuFindings) {
			f.node, f.linkErr, f.path = 0, refusal, packet.Limit{Path: 1400, Silent: true}
		}), vocab.No, "black hole"},
		{but(func(f *mtuFindings) { f.link, f.linkErr = 0, refusal }), vocab.Yes, "node 1500"},
		{but(func(f *mtuFindings) { f.node, f.link, f.linkErr = 9000, 0, refusal }), vocab.Unknown, "refused"},
	} {
		status, reason := c.findings.judge()
		if detail := reason + c.findings.figures(); status != c.want || !strings.Contains(detail, c.says) {
			t.Errorf("got %s (%s), want %s (%s)", status, detail, c.want, c.says)
		}
	}
}

func TestEncryptionSaysYesOnlyOnFullEvidence(t *testing.T) {
	for _, c := range []struct {
		change func(burst, idle, peer *packet.Captured)
		want   vocab.Status
		says   string
	}{
		{func(_, _, _ *packet.Captured) {}, vocab.Yes, "none was readable"},
		{func(b, _, _ *packet.Captured) { b.Out.Marked = 1 }, vocab.No, "though not when sent by TCP"},
		{func(b, _, _ *packet.Captured) { b.Out.Marked, b.Dropped = 1, 5 }, vocab.No, "on two"},
		// With esp4_offload, a node sees no ESP come in.
		{func(b, _, p *packet.Captured) { b.In.Marked, p.Out.ESP = 9, 1200 }, vocab.Yes, "none was readable"},
		{func(b, _, p *packet.Captured) { b.In.Marked, p.Out.ESP = 9, 100 }, vocab.Unknown, "too little IPsec"},
		{func(b, _, p *packet.Captured) { b.Out.Marked, p.Out.ESP = 9, 1200 }, vocab.No, "readable"},
		{func(b, _, _ *packet.Captured) { b.Dropped = 1 }, vocab.Unknown, "missed 1"},
		{func(b, _, _ *packet.Captured) { b.Out.Bytes = 999 }, vocab.Unknown, "bypasses"},
		{func(_, l, _ *packet.Captured) { l.Out.Bytes, l.Elapsed = 300, time.Second/4 }, vocab.Unknown, "too heavy"},
	} {
		encrypted := packet.Captured{Elapsed: time.Second, Out: packet.Flow{Bytes: 1200}, In: packet.Flow{Bytes: 1200}}
		quiet := packet.Captured{Elapsed: time.Second, Out: packet.Flow{Bytes: 100}}
		first := markerRound{
			protocol: packet.TCP, payload: 1000,
			burst: [2]packet.Captured{encrypted, encrypted}, idle: [2]packet.Captured{quiet, quiet},
		}
		second := first
		second.protocol = packet.UDP
		c.change(&second.burst[1], &second.idle[1], &second.burst[0])
		status, detail := judgeEncryption([]markerRound{first, second}, [2]string{"one", "two"})
		if status != c.want || !strings.Contains(detail, c.says) {
			t.Errorf("got %s (%s), want %s (%s)", status, detail, c.want, c.says)
		}
	}
}

func TestOnlyCardsAreWatched(t *testing.T) {
	for _, c := range []struct {
		uplink string
		exit   packet.Exit
		direct bool
		want   string
	}{
		{"device", packet.Exit{}, false, "eth0"},
		{"device", packet.Exit{Name: "eth0", Kind: "device"}, false, "eth0"},
		{"device", packet.Exit{Name: "eth1", Kind: "device"}, false, "eth0 eth1"},
		{"device", packet.Exit{Name: "eth1", Kind: "device"}, true, "eth1"},
		{"device", packet.Exit{Name: "wg0", Kind: "wireguard"}, false, "eth0"},
		{"device", packet.Exit{Name: "weave", Kind: "bridge"}, false, "eth0"},
		{"device", packet.Exit{Name: "gateway", Kind: "veth", LeavesNamespace: true}, false, "eth0"},
		{"veth", packet.Exit{Name: "cilium_host", Kind: "veth"}, false, "eth0"},
		{"veth", packet.Exit{Name: "eth1", Kind: "veth", LeavesNamespace: true}, false, "eth0 eth1"},
	} {
		way := wayOut{uplinks: [2]packet.Uplink{{Name: "eth0", Kind: c.uplink}}, direct: c.direct}
		way.exits[0] = c.exit
		if got := strings.Join(way.cards(0), " "); got != c.want {
			t.Errorf("%+v: watches %s", c, got)
		}
	}
}
