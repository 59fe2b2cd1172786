package tool

import (
	"net/netip"
	"strconv"
	"time"

	"tare/internal/unit"
)

// Iperf3Server returns the command line of a server for any number of tests.
func Iperf3Server(listen netip.AddrPort) []string {
	return []string{"iperf3", "--server", "--bind", listen.Addr().String(), "--port", port(listen), "--interval", "0"}
}

// An Iperf3 is one test. Socket buffers are left to the kernel.
type Iperf3 struct {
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
func (t Iperf3) Args() []string {
	rate := int64(0)
	if t.Rate > 0 {
		rate = max(1, int64(t.Rate))
	}
	args := []string{
		"iperf3", "--client", t.To.Addr().String(), "--port", port(t.To), "--bind", t.From.String(),
		"--json", "--interval", "0", "--connect-timeout", "10000",
		"--time", seconds(t.Duration), "--length", bytes(t.Size), "--bitrate", strconv.FormatInt(rate, 10),
	}
	if t.Omit > 0 {
		args = append(args, "--omit", seconds(t.Omit))
	}
	if t.UDP {
		return append(args, "--udp")
	}
	args = append(args, "--parallel", strconv.Itoa(t.Streams))
	if t.Congestion != "" {
		args = append(args, "--congestion", t.Congestion)
	}
	if t.Both {
		args = append(args, "--bidir")
	} else if t.Reverse {
		args = append(args, "--reverse")
	}
	return args
}
