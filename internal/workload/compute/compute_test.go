package compute

import (
	"testing"

	"tare/internal/agent/probe/compute"
)

func TestMemoryWithinTheCacheIsDoubted(t *testing.T) {
	for cache, want := range map[int64]string{0: "cache-unknown", 32 << 20: "cached", 16 << 20: ""} {
		r := compute.Result{Operations: 1e7, Cache: cache}
		r.Window.Elapsed = 1e9
		o, code := computeOutcome(compute.Trial{Task: compute.Latency, Threads: 2, Size: 64 << 20}, r), ""
		for _, d := range o.Doubts {
			code += d.Code
		}
		if code != want || o.Values["latency-mean"] != 200e-9 {
			t.Errorf("with a cache of %d: got %v and %q", cache, o.Values, code)
		}
	}
}
