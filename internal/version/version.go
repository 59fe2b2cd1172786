// Package version tells which build of tare is running.
package version

import "runtime/debug"

// stamp is set by the Makefile, with -ldflags "-X tare/internal/version.stamp=...".
var stamp string

// String returns the version that the build was stamped with, else the one
// that the Go toolchain recorded, else "devel".
func String() string {
	info, _ := debug.ReadBuildInfo()
	return choose(stamp, info)
}

func choose(stamp string, info *debug.BuildInfo) string {
	switch {
	case stamp != "":
		return stamp
	case info != nil && info.Main.Version != "" && info.Main.Version != "(devel)":
		return info.Main.Version
	}
	return "devel"
}
