package machine

import (
	"errors"
	"strconv"
	"strings"

	"tare/internal/record"
)

// countStack reads only the counters that it needs. Parsing all several hundred of them,
// before and after each trial and on the load's own CPU, would take 1% of a run in the lab.
func countStack(root string, ipv6 bool) (c record.Counters, err error) {
	wanted := map[string]*int64{
		"Ip:InReceives": &c.Packets, "IpExt:InOctets": &c.Bytes, "Ip:ReasmReqds": &c.Fragments,
		"Ip6InReceives": &c.Packets, "Ip6InOctets": &c.Bytes, "Ip6ReasmReqds": &c.Fragments,
		"Tcp:OutSegs": &c.Segments, "Tcp:RetransSegs": &c.Retransmits,
		"Udp:RcvbufErrors": &c.Drops.Socket, "Udp6RcvbufErrors": &c.Drops.Socket, "TcpExt:ListenDrops": &c.Drops.Socket,
		"TcpExt:TCPBacklogDrop": &c.Drops.Socket, "TcpExt:TCPRcvQDrop": &c.Drops.Socket,
	}
	add := func(total *int64, value string) {
		if total != nil {
			n, failure := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			*total, err = *total+n, errors.Join(err, failure)
		}
	}
	for _, file := range []string{"snmp", "netstat"} {
		lines := strings.Split(text(root, "proc/self/net/"+file), "\n")
		if len(lines) < 2 {
			return c, errors.New("the kernel has no /proc/net/" + file)
		}
		for ; len(lines) >= 2; lines = lines[2:] { // A line of names is followed by one of their values.
			names, values := strings.Fields(lines[0]), strings.Fields(lines[1])
			for i := 1; i < min(len(names), len(values)); i++ {
				add(wanted[names[0]+names[i]], values[i])
			}
		}
	}
	if ipv6 {
		for line := range strings.Lines(text(root, "proc/self/net/snmp6")) {
			name, value, _ := strings.Cut(line, "\t")
			add(wanted[strings.TrimSpace(name)], value)
		}
	}
	return c, err
}
