// Package tool knows the command lines and configuration files of outside
// tools and servers. It starts nothing, and leaves the reports of benchmarks to
// package foreign.
package tool

import (
	"net/netip"
	"regexp"
	"strconv"
	"time"

	"tare/internal/unit"
)

var versionNumber = regexp.MustCompile(`\d+\.\d+[\w.+~-]*`)

// Version picks the version number from what a program prints when asked for
// it. It is empty if there is none.
func Version(output string) string { return versionNumber.FindString(output) }

func port(at netip.AddrPort) string { return strconv.Itoa(int(at.Port())) }

func bytes(size unit.Size) string { return strconv.FormatInt(int64(size), 10) }

func seconds(d time.Duration) string { return strconv.Itoa(int(d / time.Second)) }
