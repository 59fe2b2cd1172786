// Package tool holds what the packages of the real programs share. Each of those
// knows one program's command line, configuration and output, and starts nothing.
package tool

import (
	"crypto/rand"
	"net/netip"
	"regexp"
	"strconv"
	"time"

	"tare/internal/unit"
)

// Public is the folder, within a server's own, whose files it serves.
const Public = "public"

// A Login is a name and a password. It goes into files, never into arguments.
type Login struct{ User, Password string }

// NewLogin makes up a password for a user.
func NewLogin(user string) Login { return Login{User: user, Password: rand.Text()} }

var versionNumber = regexp.MustCompile(`\d+\.\d+[\w.+~-]*`)

// Version picks the version number from what a program prints when asked for
// it. It is empty if there is none.
func Version(output string) string { return versionNumber.FindString(output) }

// Port formats an address's port as an argument.
func Port(at netip.AddrPort) string { return strconv.Itoa(int(at.Port())) }

// Bytes formats a size as an argument, with no unit.
func Bytes(size unit.Size) string { return strconv.FormatInt(int64(size), 10) }

// Seconds formats the whole seconds of a duration as an argument.
func Seconds(d time.Duration) string { return strconv.Itoa(int(d / time.Second)) }
