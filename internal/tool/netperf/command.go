// Package netperf builds the command lines of netperf and netserver, and reads netperf's reports.
package netperf

import (
	"net/netip"
	"strconv"
	"strings"
	"time"

	"tare/internal/tool"
	"tare/internal/unit"
)

// Server returns the command line of netperf's server. It stays in the
// foreground, writes no log, and serves one test at a time in its own process,
// where its CPU time can be read.
func Server(listen netip.AddrPort) []string {
	return []string{"netserver", "-D", "-f", "-N", "-L", withFamily(listen.Addr()), "-p", tool.Port(listen)}
}

func withFamily(addr netip.Addr) string {
	if addr.Is6() {
		return addr.String() + ",6"
	}
	return addr.String() + ",4"
}

// A Client is one test. Socket buffers are left to the kernel.
type Client struct {
	From netip.Addr
	To   netip.AddrPort
	// Direct says that To is the server's own address. Behind a service netserver
	// cannot be told that address, and its data socket takes all of its pod's.
	Direct   bool
	DataPort uint16
	Test     string // such as TCP_STREAM or UDP_RR
	Size     unit.Size
	Duration time.Duration // whole seconds
}

const (
	commonSelectors = "PROTOCOL,DIRECTION,ELAPSED_TIME,THROUGHPUT,THROUGHPUT_UNITS,COMMAND_LINE,"
	streamSelectors = "LOCAL_SEND_SIZE,LOCAL_SEND_THROUGHPUT,LOCAL_RECV_THROUGHPUT," +
		"REMOTE_SEND_THROUGHPUT,REMOTE_RECV_THROUGHPUT,LOCAL_SEND_CALLS,REMOTE_RECV_CALLS," +
		"LOCAL_BYTES_SENT,LOCAL_BYTES_RECVD,REMOTE_BYTES_SENT,REMOTE_BYTES_RECVD," +
		"LOCAL_TRANSPORT_RETRANS,REMOTE_TRANSPORT_RETRANS"
	requestSelectors = "REQUEST_SIZE,RESPONSE_SIZE,TRANSACTION_RATE,MEAN_LATENCY,P50_LATENCY,P99_LATENCY"
)

// Args returns the client's command line.
func (c Client) Args() []string {
	host, from := withFamily(c.To.Addr()), withFamily(c.From)
	both := tool.Bytes(c.Size) + "," + tool.Bytes(c.Size)
	args := []string{
		"netperf", "-H", host, "-p", tool.Port(c.To), "-L", from, "-t", c.Test, "-l", tool.Seconds(c.Duration),
		"--", "-P", "," + strconv.Itoa(int(c.DataPort)), "-R", "1",
	}
	if c.Direct {
		args = append(args, "-H", host)
	}
	if strings.HasSuffix(c.Test, "RR") {
		return append(args, "-r", both, "-D", "-k", commonSelectors+requestSelectors)
	}
	return append(args, "-m", both, "-M", both, "-k", commonSelectors+streamSelectors)
}
