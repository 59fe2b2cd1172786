package output

import (
	"net"
	"strconv"
)

// This file holds what the readers of iperf2 and iperf3 have in common.

// IperfRate converts a rate as iperf prints it, such as 9.41 G bits, to bits a second.
func IperfRate(number, prefix, word string) float64 {
	if word == "Bytes" {
		return Number(number) * Scale(prefix, Kibi) * 8
	}
	return Number(number) * Scale(prefix, 1000)
}

// LostTail gives the datagrams that were sent after the last one that arrived. A receiver
// counts only the gaps before that one. A few are still on their way when any test ends, and count as none.
func LostTail(sent, seen float64) float64 {
	const inFlight, inFlightFraction = 4, 0.02
	if tail := sent - seen; seen > 0 && tail > inFlight && tail > inFlightFraction*sent {
		return tail
	}
	return 0
}

// DoubtLostTail says why the loss is not the one that the tool printed.
func (m *Measurement) DoubtLostTail() {
	m.AddDoubt("tail-lost", "the last datagrams never arrived, and the tool counts only the gaps before them, so "+
		"loss is taken from those sent and received; look for a flow that was cut off, or a long queue")
}

// Endpoint names a target. The port is left out, as scripts vary it freely,
// unless it is a node port, which is another way in than the node's own ports.
func Endpoint(host, port string) string {
	if n, err := strconv.Atoi(port); err == nil && n >= 30000 && n <= 32767 && host != "" {
		return net.JoinHostPort(host, port)
	}
	return host
}
