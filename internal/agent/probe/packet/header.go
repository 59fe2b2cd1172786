package packet

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
)

// count adds a packet to its flow. Head is its start, from the IP header on, and size its whole length.
func (w Watch) count(s *Captured, outgoing bool, head []byte, size int) {
	flow, sources, destinations := &s.In, w.There, w.Here
	if outgoing {
		flow, sources, destinations = &s.Out, w.Here, w.There
	}
	if bytes.Contains(head, w.Marker[:]) {
		flow.Marked++
	}
	if from, to, esp := parse(head); slices.Contains(sources, from) && slices.Contains(destinations, to) {
		flow.Bytes += int64(size)
		if esp {
			flow.ESP += int64(size)
		}
	}
}

// parse returns no addresses for what is not IP.
func parse(p []byte) (from, to netip.Addr, esp bool) {
	const protocolUDP, protocolESP, portESP = 17, 50, 4500
	var protocol byte
	switch {
	case len(p) >= 20 && p[0]>>4 == 4:
		from, to, protocol = netip.AddrFrom4([4]byte(p[12:])), netip.AddrFrom4([4]byte(p[16:])), p[9]
		p = p[min(int(p[0]&15)*4, len(p)):]
	case len(p) >= 40 && p[0]>>4 == 6:
		from, to, protocol = netip.AddrFrom16([16]byte(p[8:])), netip.AddrFrom16([16]byte(p[24:])), p[6]
		p = p[40:]
	}
	inUDP := protocol == protocolUDP && len(p) >= 4 &&
		(binary.BigEndian.Uint16(p) == portESP || binary.BigEndian.Uint16(p[2:]) == portESP)
	return from, to, protocol == protocolESP || inUDP
}
