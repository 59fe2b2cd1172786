package machine

import (
	"testing"

	"tare/internal/record"
)

const snmp = `Ip: Forwarding InReceives ReasmReqds
Ip: 1 100 4
Tcp: MaxConn OutSegs RetransSegs
Tcp: -1 80 3
Udp: InDatagrams RcvbufErrors
Udp: 9 2
UdpLite: InDatagrams RcvbufErrors
UdpLite: 0 500
`

func stackWith(t *testing.T, snmp string) string {
	return rootWith(t, map[string]string{
		"proc/self/net/snmp":    snmp,
		"proc/self/net/netstat": "TcpExt: ListenDrops TCPBacklogDrop\nTcpExt: 5 1\nIpExt: InOctets\nIpExt: 9000\n",
		"proc/self/net/snmp6":   "Ip6InReceives                   \t7\nIp6InOctets                     \t700\n",
	})
}

func TestCountStackAddsUpBothFamilies(t *testing.T) {
	want := record.Counters{Packets: 107, Bytes: 9700, Segments: 80, Retransmits: 3, Fragments: 4}
	want.Drops.Socket = 8
	if got, err := countStack(stackWith(t, snmp), true); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, damaged := range []string{"", "Ip: InReceives\nIp: many\n"} {
		if got, err := countStack(stackWith(t, damaged), false); err == nil {
			t.Errorf("%q gave %+v", damaged, got)
		}
	}
}

func FuzzCountStack(f *testing.F) {
	f.Add(snmp)
	f.Fuzz(func(t *testing.T, snmp string) {
		if got, err := countStack(stackWith(t, snmp), false); err == nil && got.Drops.Device != 0 {
			t.Errorf("the stack's files gave a device's drops: %+v", got)
		}
	})
}
