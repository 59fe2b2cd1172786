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
	on := func(pod, link int, ipsec vocab.Status, kinds ...string) mtuFindings {
		return mtuFindings{
			pods: [2]int{pod, pod}, path: packet.Limit{Path: pod}, node: link, link: link,
			tunnels: tunnelsOn([2]packet.Uplink{{Kinds: kinds, IPsec: ipsec}, {IPsec: ipsec}}),
		}
	}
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
		{on(1355, 1500, vocab.Unknown, "vxlan", "wireguard"), vocab.Yes, "70 for VXLAN and 95 for WireGuard"},
		{on(1446, 1500, vocab.Unknown), vocab.Yes, "could not be ruled out"},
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
		change func(burst, idle *packet.Captured)
		want   vocab.Status
		says   string
	}{
		{func(_, _ *packet.Captured) {}, vocab.Yes, "none was readable"},
		{func(b, _ *packet.Captured) { b.Out.Marked = 1 }, vocab.No, "though not when sent by TCP"},
		{func(b, _ *packet.Captured) { b.In.Marked, b.Dropped = 1, 5 }, vocab.No, "on two"},
		{func(b, _ *packet.Captured) { b.In.Marked, b.In.ESP = 9, 1200 }, vocab.Yes, "none was readable"},
		{func(b, _ *packet.Captured) { b.In.Marked, b.In.ESP = 9, 100 }, vocab.Unknown, "too little IPsec"},
		{func(b, _ *packet.Captured) { b.Out.Marked, b.In.ESP = 9, 1200 }, vocab.No, "readable"},
		{func(b, _ *packet.Captured) { b.Dropped = 1 }, vocab.Unknown, "missed 1"},
		{func(b, _ *packet.Captured) { b.Out.Bytes = 999 }, vocab.Unknown, "bypasses"},
		{func(_, l *packet.Captured) { l.Out.Bytes, l.Elapsed = 300, time.Second/4 }, vocab.Unknown, "other traffic"},
	} {
		encrypted := packet.Captured{Elapsed: time.Second, Out: packet.Flow{Bytes: 1200}, In: packet.Flow{Bytes: 1200}}
		quiet := packet.Captured{Elapsed: time.Second, Out: packet.Flow{Bytes: 100}}
		first := markerRound{
			protocol: packet.TCP, payload: 1000,
			burst: [2]packet.Captured{encrypted, encrypted}, idle: [2]packet.Captured{quiet, quiet},
		}
		second := first
		second.protocol = packet.UDP
		c.change(&second.burst[1], &second.idle[1])
		status, detail := judgeEncryption([]markerRound{first, second}, [2]string{"one", "two"})
		if status != c.want || !strings.Contains(detail, c.says) {
			t.Errorf("got %s (%s), want %s (%s)", status, detail, c.want, c.says)
		}
	}
}
