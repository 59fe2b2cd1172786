package tool

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"time"

	"tare/internal/unit"
)

// A Login is a name and a password. It goes into files, never into arguments.
type Login struct{ User, Password string }

// NewLogin makes up a password for a user.
func NewLogin(user string) Login { return Login{User: user, Password: rand.Text()} }

// CurlConfig returns the text of the file that Curl.Config names.
func (l Login) CurlConfig() string { return fmt.Sprintf("user = \"%s:%s\"\n", l.User, l.Password) }

// A Curl downloads one file and throws it away.
type Curl struct {
	Scheme string // http or ftp
	From   netip.Addr
	To     netip.AddrPort
	File   string
	Config string // the path of a Login's CurlConfig
}

// A Transfer is a client's account of one download.
type Transfer struct {
	Bytes unit.Size
	// Elapsed leaves out starting the program, connecting and logging in.
	Elapsed time.Duration
}

func newTransfer(size unit.Size, elapsed unit.Seconds) (Transfer, error) {
	if elapsed >= 1e-6 && elapsed < 1e9 {
		return Transfer{Bytes: size, Elapsed: elapsed.Duration()}, nil
	}
	return Transfer{}, fmt.Errorf("a transfer of %d bytes in %g seconds is no measurement", size, elapsed)
}

// curlReport is tare's own format, filled in by curl.
const curlReport = `bytes=%{size_download} asked=%{time_pretransfer} done=%{time_total}\n`

// Args returns the command line. It ignores the user's .curlrc and proxies.
func (c Curl) Args() []string {
	return []string{
		"curl", "--disable", "--config", c.Config, "--silent", "--show-error", "--fail", "--globoff", "--noproxy", "*",
		"--interface", "host!" + c.From.String(), "--connect-timeout", "10", "--speed-limit", "1", "--speed-time", "10",
		"--output", "/dev/null", "--write-out", curlReport, fmt.Sprintf("%s://%s/%s", c.Scheme, c.To, c.File),
	}
}

// ReadCurl reads the line that a Curl prints.
func ReadCurl(output string) (Transfer, error) {
	var size unit.Size
	var asked, done unit.Seconds
	if _, err := fmt.Sscanf(output, "bytes=%d asked=%g done=%g", &size, &asked, &done); err != nil {
		return Transfer{}, fmt.Errorf("curl gave no size and time: %.100q", output)
	}
	return newTransfer(size, done-asked)
}
