// Package tool knows the command lines and configuration files of outside
// tools and servers. It starts nothing, and leaves reading their results to
// package foreign.
package tool

import "regexp"

var versionNumber = regexp.MustCompile(`\d+\.\d+[\w.+~-]*`)

// Version picks the version number from what a program prints when asked for
// it. It is empty if there is none.
func Version(output string) string { return versionNumber.FindString(output) }
