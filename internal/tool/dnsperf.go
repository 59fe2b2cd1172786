package tool

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DnsperfQueries is the file of a Dnsperf, within the folder that it starts in.
const DnsperfQueries = "queries"

// A Dnsperf asks one question as fast as it is answered, with as many in flight as it has sockets.
type Dnsperf struct {
	To          netip.AddrPort
	Name        string
	IPv6        bool // asks for AAAA and not A
	Connections int
	Timeout     time.Duration
}

// Args returns the command line.
func (d Dnsperf) Args(duration time.Duration) []string {
	n := strconv.Itoa(d.Connections)
	return []string{
		"dnsperf", "-s", d.To.Addr().String(), "-p", port(d.To), "-d", DnsperfQueries,
		"-c", n, "-q", n, "-t", seconds(d.Timeout), "-l", seconds(duration),
	}
}

// Queries returns the text of DnsperfQueries. dnsperf reads the file again each
// time that it gets to the end, so a single line would slow it.
func (d Dnsperf) Queries() string {
	kind := "A"
	if d.IPv6 {
		kind = "AAAA"
	}
	return strings.Repeat(d.Name+" "+kind+"\n", 1000)
}

var dnsperfCode = regexp.MustCompile(`(\w+) (\d{1,15}) \(`)

// ReadDnsperf reads dnsperf's statistics, and the answers by their code in
// lower case. Those with the code right are good.
func ReadDnsperf(output, right string) (r Requests, codes map[string]int64, err error) {
	fields := map[string]string{}
	for line := range strings.Lines(output) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			fields[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	first := func(name string) string {
		word, _, _ := strings.Cut(fields[name], " ")
		return word
	}
	var completedErr, lostErr, timeErr error
	var completed int64
	completed, completedErr = strconv.ParseInt(first("Queries completed"), 10, 64)
	r.Unanswered, lostErr = strconv.ParseInt(first("Queries lost"), 10, 64)
	r.Elapsed, timeErr = time.ParseDuration(first("Run time (s)") + "s")
	if err := cmp.Or(completedErr, lostErr, timeErr); err != nil {
		return Requests{}, nil, fmt.Errorf("dnsperf printed no statistics: %w", err)
	}
	codes = map[string]int64{}
	for _, m := range dnsperfCode.FindAllStringSubmatch(fields["Response codes"], -1) {
		n, _ := strconv.ParseInt(m[2], 10, 64) // The pattern bounds it.
		codes[strings.ToLower(m[1])] += n
	}
	r.Good, r.Failed = codes[right], completed-codes[right]
	return r, codes, r.check("dnsperf")
}
