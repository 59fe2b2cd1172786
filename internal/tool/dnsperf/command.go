// Package dnsperf builds dnsperf's command line and queries, and reads its statistics.
package dnsperf

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tare/internal/tool"
)

// QueriesFile is the file of a Client, within the folder that it starts in.
const QueriesFile = "queries"

// A Client asks one question as fast as it is answered, with as many in flight as it has sockets.
type Client struct {
	To                   netip.AddrPort
	Name                 string
	IPv6                 bool // asks for AAAA and not A
	Connections, Threads int
	Timeout              time.Duration
}

// Args returns the command line.
func (c Client) Args(duration time.Duration) []string {
	n := strconv.Itoa(c.Connections)
	return []string{
		"dnsperf", "-s", c.To.Addr().String(), "-p", tool.Port(c.To), "-d", QueriesFile,
		"-c", n, "-q", n, "-T", strconv.Itoa(max(c.Threads, 1)),
		"-t", tool.Seconds(c.Timeout), "-l", tool.Seconds(duration),
	}
}

// Queries returns the text of QueriesFile. dnsperf reads the file again each
// time that it gets to the end, so a single line would slow it.
func (c Client) Queries() string {
	kind := "A"
	if c.IPv6 {
		kind = "AAAA"
	}
	return strings.Repeat(c.Name+" "+kind+"\n", 1000)
}

var responseCode = regexp.MustCompile(`(\w+) (\d{1,15}) \(`)

// Read reads dnsperf's statistics, and the answers by their code in
// lower case. Those with the code right are good.
func Read(output, right string) (r tool.Requests, codes map[string]int64, err error) {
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
		return tool.Requests{}, nil, fmt.Errorf("dnsperf printed no statistics: %w", err)
	}
	codes = map[string]int64{}
	for _, m := range responseCode.FindAllStringSubmatch(fields["Response codes"], -1) {
		n, _ := strconv.ParseInt(m[2], 10, 64) // The pattern bounds it.
		codes[strings.ToLower(m[1])] += n
	}
	r.Good, r.Failed = codes[right], completed-codes[right]
	return r, codes, r.Check("dnsperf")
}
