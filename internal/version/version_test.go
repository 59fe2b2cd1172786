package version

import (
	"runtime/debug"
	"testing"
)

func TestChoose(t *testing.T) {
	module := func(version string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}}
	}
	for _, c := range []struct {
		stamp string
		info  *debug.BuildInfo
		want  string
	}{
		{"v1.2.0", module("v1.1.0"), "v1.2.0"},
		{"", module("v1.1.0"), "v1.1.0"},
		{"", module("(devel)"), "devel"},
		{"", module(""), "devel"},
		{"", nil, "devel"},
	} {
		if got := choose(c.stamp, c.info); got != c.want {
			t.Errorf("choose(%q, %v) = %q, want %q", c.stamp, c.info, got, c.want)
		}
	}
}
