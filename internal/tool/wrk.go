package tool

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// WrkScript is the file of a Wrk, within the folder that it starts in.
const WrkScript = "wrk.lua"

const wrkLine = "totals: %d us, %d replies, %d bytes, %d error replies, %d socket errors"

// A Wrk asks for one file from one thread.
type Wrk struct {
	To             netip.AddrPort
	Host, File     string
	Connections    int
	KeepAlive, TLS bool
}

// Args returns the command line. The file's name is a secret, and stays out of it.
func (w Wrk) Args(duration time.Duration) []string {
	scheme := "http"
	if w.TLS {
		scheme = "https"
	}
	return []string{
		"wrk", "--threads", "1", "--connections", strconv.Itoa(w.Connections), "--duration", seconds(duration),
		"--script", WrkScript, fmt.Sprintf("%s://%s/", scheme, w.To),
	}
}

// Script returns the text of WrkScript. It has no function that runs for each
// request, so wrk keeps its full speed. It prints the totals unrounded.
func (w Wrk) Script() string {
	script := fmt.Sprintf("wrk.path = %q\nwrk.headers.Host = %q\n", "/"+w.File, w.Host)
	if !w.KeepAlive {
		script += "wrk.headers.Connection = \"close\"\n"
	}
	return script + fmt.Sprintf(`function done(s)
	local e = s.errors
	print(string.format(%q, s.duration, s.requests, s.bytes, e.status, e.connect + e.read + e.write))
end
`, strings.ReplaceAll(wrkLine, "%d", "%.0f"))
}

// Requests is a load generator's account of its whole run.
type Requests struct {
	Elapsed time.Duration
	// Good replies have the status that was wanted, and Failed ones another.
	Good, Failed int64
	// Unanswered requests got no reply at all.
	Unanswered int64
	// Bytes were received; 0 is not known.
	Bytes int64
}

// ReadWrk reads the line that Script prints.
func ReadWrk(output string) (r Requests, err error) {
	for line := range strings.Lines(output) {
		var micros, replies int64
		if _, err := fmt.Sscanf(line, wrkLine, &micros, &replies, &r.Bytes, &r.Failed, &r.Unanswered); err != nil {
			continue
		}
		r.Elapsed, r.Good = time.Duration(micros)*time.Microsecond, replies-r.Failed
		return r, r.check("wrk")
	}
	return Requests{}, errors.New("wrk printed no totals")
}

func (r Requests) check(tool string) error {
	if r.Elapsed <= 0 || min(r.Good, r.Failed, r.Unanswered, r.Bytes) < 0 {
		return fmt.Errorf("the totals of %s do not add up", tool)
	}
	return nil
}
