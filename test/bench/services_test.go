package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

const newConnections = " --workload tcp-crr --path service"

// BenchmarkManyServices shows that a new connection costs more with each Service where the proxy tries them in
// turn, and no more where it looks them up. TARE_BENCH_SERVICES replaces the clusters' 5000.
func BenchmarkManyServices(b *testing.B) {
	b.Run("lab", func(b *testing.B) {
		const sweep = "run --rounds 24 --subject routed,balancer=[chain,nftables],services=[0,1000,5000,20000]"
		curves := invoke(b, nil, strings.Fields(sweep+newConnections)...).Curves
		for i, judge := range []func(*testing.B, loss){rises, staysFlat} {
			var last loss
			for _, p := range curves[i].Points {
				fmt.Printf("%s: %.0f µs a connection\n", p.Subject, 1e6/p.Value)
				if p.Change != nil {
					last = loss{-*p.Change.High, -*p.Change.Low}
				}
			}
			judge(b, last)
		}
	})
	b.Run("iptables", func(b *testing.B) { rises(b, lossOnCluster(b, testcluster.First(b).Own(b))) })
	b.Run("nftables", func(b *testing.B) { staysFlat(b, lossOnCluster(b, testcluster.Second(b).Own(b))) })
}

// A loss bounds the part of the connection rate that the Services take.
type loss struct{ least, most float64 }

// lossOnCluster measures without the Services, with them, and without them again. A sweep would make and
// remove them in every round, at a minute each. The bounds hold against both ends, and so allow for drift.
func lossOnCluster(b *testing.B, c testcluster.Cluster) loss {
	measure := func(services string) (low, high float64) {
		var s summary.Summary
		runOnCluster(b, c, ",services="+services, &s, append(
			strings.Fields("--rounds 12 --allow disruptive,cluster-wide"+newConnections),
			"--out", filepath.Join(b.TempDir(), "run.jsonl"))...)
		r, _ := lists.Find(s.Results, func(r summary.Result) bool { return r.Primary && r.Path == vocab.Service })
		low, high, ok := r.Bounds()
		if !ok {
			b.Fatalf("no interval in %+v", r)
		}
		fmt.Printf("%s, services=%s: %.0f µs a connection (%.0f to %.0f)\n",
			c.Context, services, 1e6/r.Value, 1e6/high, 1e6/low)
		for _, crowd := range s.Crowds {
			b.ReportMetric(float64(crowd.InEffect), "s-to-make")
			b.ReportMetric(float64(crowd.Lag), "s-of-lag")
		}
		return low, high
	}
	lowBefore, highBefore := measure("0")
	low, high := measure(cmp.Or(os.Getenv("TARE_BENCH_SERVICES"), "5000"))
	lowAfter, highAfter := measure("0")
	return loss{1 - high/min(lowBefore, lowAfter), 1 - low/max(highBefore, highAfter)}
}

func (l loss) String() string {
	return fmt.Sprintf("the Services take %.1f to %.1f%% of the rate", 100*l.least, 100*l.most)
}

func rises(b *testing.B, l loss) {
	if fmt.Println(l); l.least <= 0 {
		b.Error("that does not rule out that they cost nothing")
	}
}

// staysFlat allows far less than a chain of the same length costs.
func staysFlat(b *testing.B, l loss) {
	const allowed = 0.25
	if fmt.Println(l); l.most > allowed {
		b.Errorf("that does not rule out a loss of %v%%", 100*allowed)
	}
}
