// Package redis builds what redis-server and redis-benchmark are started with, and reads the benchmark's reports.
package redis

import (
	"fmt"
	"net/netip"
	"strconv"

	"tare/internal/record"
	"tare/internal/tool"
	"tare/internal/unit"
)

// ConfigFile is the name of the server's configuration.
const ConfigFile = "redis.conf"

// benchmarkKey is the one key that redis-benchmark's GET and SET use.
const benchmarkKey = "key:__rand_int__"

// Config configures a server that keeps nothing on disk.
//
// redis-benchmark takes a password only as an argument, where every user of the
// node could read it. So there is none, and instead a client can do nothing but
// get and set one value of a bounded size.
func Config(listen netip.AddrPort, size unit.Size) string {
	return fmt.Sprintf(`bind %s
port %d
protected-mode no
save ""
appendonly no
loglevel warning
proto-max-bulk-len %d
user default on nopass resetkeys resetchannels ~%s -@all +get +set
`, listen.Addr(), listen.Port(), max(size, unit.MiB), benchmarkKey)
}

// A Client is a fixed number of requests of one kind.
type Client struct {
	To                netip.AddrPort
	Op                string // get or set
	Size              unit.Size
	Clients, Pipeline int
	Requests          int64
}

// Args returns the command line. It has no --threads, which would round the
// time taken to a quarter of a second.
func (c Client) Args() []string {
	return []string{
		"redis-benchmark", "-h", c.To.Addr().String(), "-p", tool.Port(c.To), "-t", c.Op, "-d", tool.Bytes(c.Size),
		"-c", strconv.Itoa(c.Clients), "-P", strconv.Itoa(c.Pipeline), "-n", strconv.FormatInt(c.Requests, 10), "--csv",
	}
}

// Percentile describes one of redis-benchmark's. Its histogram starts at 10 µs, and so moves in steps of 8.
func Percentile(name record.MetricName) record.Metric {
	m := name.Metric()
	m.Step = 8e-6
	return m
}
