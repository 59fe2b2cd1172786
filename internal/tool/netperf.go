package tool

import (
	"net/netip"
	"strconv"
	"strings"
	"time"

	"tare/internal/unit"
)

// Netserver returns the command line of netperf's server. It stays in the
// foreground, writes no log, and serves one test at a time in its own process,
// where its CPU time can be read.
func Netserver(listen netip.AddrPort) []string {
	return []string{"netserver", "-D", "-f", "-N", "-L", listen.Addr().String() + "," + family(listen.Addr()), "-p", port(listen)}
}

func family(addr netip.Addr) string {
	if addr.Is6() {
		return "6"
	}
	return "4"
}

// A Netperf is one test. Socket buffers are left to the kernel.
type Netperf struct {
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
	netperfCommon = "PROTOCOL,DIRECTION,ELAPSED_TIME,THROUGHPUT,THROUGHPUT_UNITS,COMMAND_LINE,"
	netperfStream = "LOCAL_SEND_SIZE,LOCAL_SEND_THROUGHPUT,LOCAL_RECV_THROUGHPUT,REMOTE_SEND_THROUGHPUT,REMOTE_RECV_THROUGHPUT," +
		"LOCAL_SEND_CALLS,REMOTE_RECV_CALLS,LOCAL_BYTES_SENT,LOCAL_BYTES_RECVD,REMOTE_BYTES_SENT,REMOTE_BYTES_RECVD," +
		"LOCAL_TRANSPORT_RETRANS,REMOTE_TRANSPORT_RETRANS"
	netperfRequests = "REQUEST_SIZE,RESPONSE_SIZE,TRANSACTION_RATE,MEAN_LATENCY,P50_LATENCY,P99_LATENCY"
)

// Args returns the client's command line.
func (t Netperf) Args() []string {
	host, from, both := t.To.Addr().String()+","+family(t.From), t.From.String()+","+family(t.From), bytes(t.Size)+","+bytes(t.Size)
	args := []string{
		"netperf", "-H", host, "-p", port(t.To), "-L", from, "-t", t.Test, "-l", seconds(t.Duration),
		"--", "-P", "," + strconv.Itoa(int(t.DataPort)), "-R", "1",
	}
	if t.Direct {
		args = append(args, "-H", host)
	}
	if strings.HasSuffix(t.Test, "RR") {
		return append(args, "-r", both, "-D", "-k", netperfCommon+netperfRequests)
	}
	return append(args, "-m", both, "-M", both, "-k", netperfCommon+netperfStream)
}
