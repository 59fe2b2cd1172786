package workload

import (
	"errors"
	"strings"
	"testing"
	"time"

	"tare/internal/probe/wire"
	"tare/internal/record"
)

func TestMTUVerdicts(t *testing.T) {
	on := func(pod, link int, ipsec record.Status, kinds ...string) mtuFindings {
		return mtuFindings{
			pods: [2]int{pod, pod}, path: wire.Limit{Path: pod}, node: link, link: link,
			tunnels: tunnelsOn([2]wire.Uplink{{Kinds: kinds, IPsec: ipsec}, {IPsec: ipsec}}),
		}
	}
	but := func(change func(*mtuFindings)) mtuFindings {
		f := on(1500, 1500, record.No)
		change(&f)
		return f
	}
	refusal := errors.New("refused")
	for _, c := range []struct {
		findings mtuFindings
		want     record.Status
		says     string
	}{
		{on(1400, 1500, record.No, "veth"), record.No, "no tunnel to allow for"},
		{on(1355, 1500, record.Unknown, "vxlan", "wireguard"), record.Yes, "70 for VXLAN and 95 for WireGuard"},
		{on(1446, 1500, record.Unknown), record.Yes, "could not be ruled out"},
		{on(1440, 9000, record.Yes, "ipip"), record.No, "needlessly low"},
		{but(func(f *mtuFindings) { f.node = 9000 }), record.Yes, "node 9000, between the nodes 1500"},
		{but(func(f *mtuFindings) { f.path.Path = 1450 }), record.No, "learn from ICMP"},
		{but(func(f *mtuFindings) { f.pods[1] = 9000 }), record.No, "1500 (client) and 9000 (server)"},
		{but(func(f *mtuFindings) { f.node, f.link, f.blind = 0, 0, refusal }), record.Unknown, "no black hole"},
		{but(func(f *mtuFindings) { f.node, f.blind, f.path = 0, refusal, wire.Limit{Path: 1400, Silent: true} }), record.No, "black hole"},
		{but(func(f *mtuFindings) { f.link, f.blind = 0, refusal }), record.Yes, "node 1500"},
		{but(func(f *mtuFindings) { f.node, f.link, f.blind = 9000, 0, refusal }), record.Unknown, "refused"},
	} {
		status, reason := c.findings.judge()
		if detail := reason + c.findings.figures(); status != c.want || !strings.Contains(detail, c.says) {
			t.Errorf("got %s (%s), want %s (%s)", status, detail, c.want, c.says)
		}
	}
}

func TestEncryptionSaysYesOnlyOnFullEvidence(t *testing.T) {
	for _, c := range []struct {
		change func(burst, lull *wire.Sighting)
		want   record.Status
		says   string
	}{
		{func(_, _ *wire.Sighting) {}, record.Yes, "none was readable"},
		{func(b, _ *wire.Sighting) { b.Out.Marked = 1 }, record.No, "though not when sent by TCP"},
		{func(b, _ *wire.Sighting) { b.In.Marked, b.Dropped = 1, 5 }, record.No, "on two"},
		{func(b, _ *wire.Sighting) { b.In.Marked, b.In.ESP = 9, 1200 }, record.Yes, "none was readable"},
		{func(b, _ *wire.Sighting) { b.In.Marked, b.In.ESP = 9, 100 }, record.Unknown, "too little IPsec"},
		{func(b, _ *wire.Sighting) { b.Out.Marked, b.In.ESP = 9, 1200 }, record.No, "readable"},
		{func(b, _ *wire.Sighting) { b.Dropped = 1 }, record.Unknown, "missed 1"},
		{func(b, _ *wire.Sighting) { b.Out.Bytes = 999 }, record.Unknown, "bypasses"},
		{func(_, l *wire.Sighting) { l.Out.Bytes, l.Elapsed = 300, time.Second/4 }, record.Unknown, "other traffic"},
	} {
		sealed := wire.Sighting{Elapsed: time.Second, Out: wire.Flow{Bytes: 1200}, In: wire.Flow{Bytes: 1200}}
		quiet := wire.Sighting{Elapsed: time.Second, Out: wire.Flow{Bytes: 100}}
		first := markerRound{protocol: wire.TCP, payload: 1000, burst: [2]wire.Sighting{sealed, sealed}, lull: [2]wire.Sighting{quiet, quiet}}
		second := first
		second.protocol = wire.UDP
		c.change(&second.burst[1], &second.lull[1])
		if status, detail := judgeEncryption([]markerRound{first, second}, [2]string{"one", "two"}); status != c.want || !strings.Contains(detail, c.says) {
			t.Errorf("got %s (%s), want %s (%s)", status, detail, c.want, c.says)
		}
	}
}
