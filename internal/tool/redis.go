package tool

import (
	"fmt"
	"net/netip"
	"strconv"

	"tare/internal/unit"
)

// RedisConfigFile is the name of a Redis's configuration.
const RedisConfigFile = "redis.conf"

// redisKey is the one key that redis-benchmark's GET and SET use.
const redisKey = "key:__rand_int__"

// RedisConfig configures a server that keeps nothing on disk.
//
// redis-benchmark takes a password only as an argument, where every user of the
// node could read it. So there is none, and instead a client can do nothing but
// get and set one value of a bounded size.
func RedisConfig(listen netip.AddrPort, size unit.Size) string {
	return fmt.Sprintf(`bind %s
port %d
protected-mode no
save ""
appendonly no
loglevel warning
proto-max-bulk-len %d
user default on nopass resetkeys resetchannels ~%s -@all +get +set
`, listen.Addr(), listen.Port(), max(size, unit.MiB), redisKey)
}

// A RedisBenchmark is a fixed number of requests of one kind.
type RedisBenchmark struct {
	To                netip.AddrPort
	Op                string // get or set
	Size              unit.Size
	Clients, Pipeline int
	Requests          int64
}

// Args returns the command line. It has no --threads, which would round the
// time taken to a quarter of a second.
func (b RedisBenchmark) Args() []string {
	return []string{
		"redis-benchmark", "-h", b.To.Addr().String(), "-p", port(b.To), "-t", b.Op, "-d", bytes(b.Size),
		"-c", strconv.Itoa(b.Clients), "-P", strconv.Itoa(b.Pipeline), "-n", strconv.FormatInt(b.Requests, 10), "--csv",
	}
}
