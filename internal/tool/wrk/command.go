// Package wrk builds wrk's command line and script, and reads the totals that the script prints.
package wrk

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"tare/internal/tool"
)

// ScriptFile is the file of a Client, within the folder that it starts in.
const ScriptFile = "wrk.lua"

const totalsLine = "totals: %d us, %d replies, %d bytes, %d error replies, %d socket errors"

// A Client asks for one file.
type Client struct {
	To                   netip.AddrPort
	Host, File           string
	Connections, Threads int
	KeepAlive, TLS       bool
}

// Args returns the command line. The file's name is a secret, and stays out of it.
func (c Client) Args(duration time.Duration) []string {
	scheme := "http"
	if c.TLS {
		scheme = "https"
	}
	return []string{
		"wrk", "--threads", strconv.Itoa(max(c.Threads, 1)), "--connections", strconv.Itoa(c.Connections),
		"--duration", tool.Seconds(duration), "--script", ScriptFile, fmt.Sprintf("%s://%s/", scheme, c.To),
	}
}

// Script returns the text of ScriptFile. It has no function that runs for each
// request, so wrk keeps its full speed. It prints the totals unrounded.
func (c Client) Script() string {
	script := fmt.Sprintf("wrk.path = %q\nwrk.headers.Host = %q\n", "/"+c.File, c.Host)
	if !c.KeepAlive {
		script += "wrk.headers.Connection = \"close\"\n"
	}
	return script + fmt.Sprintf(`function done(s)
	local e = s.errors
	print(string.format(%q, s.duration, s.requests, s.bytes, e.status, e.connect + e.read + e.write))
end
`, strings.ReplaceAll(totalsLine, "%d", "%.0f"))
}

// Read reads the line that Script prints.
func Read(output string) (r tool.Requests, err error) {
	for line := range strings.Lines(output) {
		var micros, replies int64
		if _, err := fmt.Sscanf(line, totalsLine, &micros, &replies, &r.Bytes, &r.Failed, &r.Unanswered); err != nil {
			continue
		}
		r.Elapsed, r.Good = time.Duration(micros)*time.Microsecond, replies-r.Failed
		return r, r.Check("wrk")
	}
	return tool.Requests{}, errors.New("wrk printed no totals")
}
