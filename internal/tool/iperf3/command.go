// Package iperf3 builds iperf3's command lines and reads its reports.
package iperf3

import (
	"net/netip"
	"strconv"
	"time"

	"tare/internal/tool"
	"tare/internal/unit"
)

// Server returns the command line of a server for any number of tests.
func Server(listen netip.AddrPort) []string {
	return []string{
		"iperf3", "--server", "--bind", listen.Addr().String(), "--port", tool.Port(listen), "--interval", "0",
	}
}

// A Client is one test. Socket buffers are left to the kernel.
type Client struct {
	From           netip.Addr
	To             netip.AddrPort
	UDP            bool
	Size           unit.Size
	Streams        int
	Reverse, Both  bool
	Rate           unit.BitRate // of each stream; 0 is unthrottled
	Congestion     string
	Omit, Duration time.Duration // whole seconds
}

// Args returns the client's command line.
func (c Client) Args() []string {
	rate := int64(0)
	if c.Rate > 0 {
		rate = max(1, int64(c.Rate))
	}
	args := []string{
		"iperf3", "--client", c.To.Addr().String(), "--port", tool.Port(c.To), "--bind", c.From.String(),
		"--json", "--interval", "0", "--connect-timeout", "10000",
		"--time", tool.Seconds(c.Duration), "--length", tool.Bytes(c.Size), "--bitrate", strconv.FormatInt(rate, 10),
	}
	if c.Omit > 0 {
		args = append(args, "--omit", tool.Seconds(c.Omit))
	}
	if c.UDP {
		return append(args, "--udp")
	}
	args = append(args, "--parallel", strconv.Itoa(c.Streams))
	if c.Congestion != "" {
		args = append(args, "--congestion", c.Congestion)
	}
	if c.Both {
		args = append(args, "--bidir")
	} else if c.Reverse {
		args = append(args, "--reverse")
	}
	return args
}
