// Package iperf3 builds iperf3's command lines and reads its reports.
package iperf3

import (
	"fmt"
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

// HasThreads reports whether a version gives each stream a thread, as those from 3.16 do.
func HasThreads(version string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What it cannot read counts as old.
	return major > 3 || major == 3 && minor >= 16
}

// A Client is one test.
type Client struct {
	From           netip.Addr
	To             netip.AddrPort
	UDP            bool
	Size           unit.Size
	Buffer         unit.Size // of the sockets; 0 leaves it to the kernel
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
	if c.Buffer > 0 {
		args = append(args, "--window", tool.Bytes(c.Buffer))
	}
	args = append(args, "--parallel", strconv.Itoa(c.Streams))
	if c.UDP {
		return append(args, "--udp")
	}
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
