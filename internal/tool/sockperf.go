package tool

import (
	"net/netip"
	"time"

	"tare/internal/unit"
)

// SockperfWarmup is the part of its time that sockperf leaves out at the start.
const SockperfWarmup = 400 * time.Millisecond

// SockperfServer returns the command line of a server for messages up to that size.
func SockperfServer(listen netip.AddrPort, udp bool, size unit.Size) []string {
	return sockperf("server", listen, udp, size, "--uc-reuseaddr")
}

// A Sockperf is one ping-pong test.
type Sockperf struct {
	From netip.Addr
	To   netip.AddrPort
	UDP  bool
	Size unit.Size
	Time time.Duration // whole seconds, SockperfWarmup included
}

// Args returns the client's command line.
func (t Sockperf) Args() []string {
	return sockperf("ping-pong", t.To, t.UDP, t.Size, "--client_ip", t.From.String(), "--time", seconds(t.Time), "--full-rtt")
}

func sockperf(mode string, at netip.AddrPort, udp bool, size unit.Size, more ...string) []string {
	args := []string{"sockperf", mode, "--ip", at.Addr().String(), "--port", port(at), "--msg-size", bytes(size)}
	if !udp {
		args = append(args, "--tcp")
	}
	return append(args, more...)
}
