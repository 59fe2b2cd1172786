// Package sockperf builds sockperf's command lines and reads its reports.
package sockperf

import (
	"net/netip"
	"strconv"
	"time"

	"tare/internal/tool"
	"tare/internal/unit"
)

// Warmup is the part of its time that sockperf leaves out at the start.
const Warmup = 400 * time.Millisecond

// fastest is the rate of requests that sockperf reserves memory for when it is given none.
const fastest = 400_000

// Server returns the command line of a server for messages up to that size.
func Server(listen netip.AddrPort, udp bool, size unit.Size) []string {
	return commandLine("server", listen, udp, size, "--uc-reuseaddr")
}

// A Client is one ping-pong test.
type Client struct {
	From netip.Addr
	To   netip.AddrPort
	UDP  bool
	Size unit.Size
	Time time.Duration // whole seconds, Warmup included
	// MaxRate bounds the requests a second; 0 is no bound.
	MaxRate unit.Rate
}

// Args returns the client's command line.
func (c Client) Args() []string {
	args := commandLine("ping-pong", c.To, c.UDP, c.Size,
		"--client_ip", c.From.String(), "--time", tool.Seconds(c.Time), "--full-rtt")
	if c.MaxRate > 0 && c.MaxRate < fastest {
		args = append(args, "--mps", strconv.Itoa(max(1, int(c.MaxRate))))
	}
	return args
}

func commandLine(mode string, at netip.AddrPort, udp bool, size unit.Size, more ...string) []string {
	args := []string{
		"sockperf", mode, "--ip", at.Addr().String(), "--port", tool.Port(at), "--msg-size", tool.Bytes(size),
	}
	if !udp {
		args = append(args, "--tcp")
	}
	return append(args, more...)
}
