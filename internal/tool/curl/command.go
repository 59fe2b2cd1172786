// Package curl builds curl's command line for one download, and reads the line that it prints.
package curl

import (
	"fmt"
	"net/netip"

	"tare/internal/tool"
	"tare/internal/unit"
)

// Config returns the text of the file that Client.Config names.
func Config(l tool.Login) string { return fmt.Sprintf("user = \"%s:%s\"\n", l.User, l.Password) }

// A Client downloads one file and throws it away.
type Client struct {
	Scheme string // http or ftp
	From   netip.Addr
	To     netip.AddrPort
	File   string
	Config string // the path of the file that holds the login
}

// report is tare's own format, filled in by curl.
const report = `bytes=%{size_download} asked=%{time_pretransfer} done=%{time_total}\n`

// Args returns the command line. It ignores the user's .curlrc and proxies.
func (c Client) Args() []string {
	return []string{
		"curl", "--disable", "--config", c.Config, "--silent", "--show-error", "--fail", "--globoff",
		"--noproxy", "*", "--interface", "host!" + c.From.String(),
		"--connect-timeout", "10", "--speed-limit", "1", "--speed-time", "10",
		"--output", "/dev/null", "--write-out", report, fmt.Sprintf("%s://%s/%s", c.Scheme, c.To, c.File),
	}
}

// Read reads the line that a Client prints.
func Read(output string) (tool.Transfer, error) {
	var size unit.Size
	var asked, done unit.Seconds
	if _, err := fmt.Sscanf(output, "bytes=%d asked=%g done=%g", &size, &asked, &done); err != nil {
		return tool.Transfer{}, fmt.Errorf("curl gave no size and time: %.100q", output)
	}
	return tool.NewTransfer(size, done-asked)
}
