package bench

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv/testcluster"
)

// BenchmarkManyServices shows that a new connection costs more with each Service where the proxy tries them in
// turn, and no more where it looks them up. TARE_BENCH_SERVICES replaces the clusters' 5000.
func BenchmarkManyServices(b *testing.B) {
	const load = " --workload tcp-crr --path service"
	b.Run("lab", func(b *testing.B) {
		curves := invoke(b, nil, strings.Fields(
			"run --rounds 24 --subject routed,balancer=[chain,nftables],services=[0,1000,5000,20000]"+load)...).Curves
		rises(b, "chain", curves[0])
		staysFlat(b, "nftables", curves[1])
	})
	// Nearly all the time goes into writing Services, so the rounds are few, and no step lies between the ends.
	most := cmp.Or(os.Getenv("TARE_BENCH_SERVICES"), "5000")
	for _, proxy := range []struct {
		mode    string
		cluster func(testing.TB) testcluster.Cluster
		judge   func(*testing.B, string, summary.Curve)
	}{{"iptables", testcluster.First, rises}, {"nftables", testcluster.Second, staysFlat}} {
		b.Run(proxy.mode, func(b *testing.B) {
			var s summary.Summary
			runOnCluster(b, proxy.cluster(b).Own(b), ",services=[0,"+most+"]", &s,
				strings.Fields("--rounds 4 --allow disruptive,cluster-wide --out "+b.TempDir()+"/run.jsonl"+load)...)
			proxy.judge(b, proxy.mode, s.Curves[0])
			b.ReportMetric(float64(s.Crowds[0].InEffect), "s-to-make")
			b.ReportMetric(float64(s.Crowds[0].Lag), "s-of-lag")
		})
	}
}

// endOf prints a curve, and returns the interval of its last point's change in rate.
func endOf(b *testing.B, name string, c summary.Curve) (low, high float64) {
	for _, p := range c.Points {
		fmt.Printf("%s, %s Services: %.0f µs a connection", name, p.Setting, 1e6/p.Value)
		if p.Change != nil {
			var bounded bool
			if low, high, bounded = p.Change.Bounds(); !bounded {
				b.Fatal("too few rounds for an interval")
			}
			fmt.Printf("; rate %+.1f%% (%+.1f to %+.1f%%)", 100*p.Change.Value, 100*low, 100*high)
		}
		fmt.Println()
	}
	b.ReportMetric(c.Points[0].Value/c.Points[len(c.Points)-1].Value, name+"-cost-ratio")
	return low, high
}

func rises(b *testing.B, name string, c summary.Curve) {
	if _, high := endOf(b, name, c); high >= 0 {
		b.Errorf("under %s the interval does not rule out that the Services cost nothing", name)
	}
}

// staysFlat allows far less than a chain of the same length costs.
func staysFlat(b *testing.B, name string, c summary.Curve) {
	const allowed = 0.25
	if low, _ := endOf(b, name, c); low < -allowed {
		b.Errorf("under %s the interval does not rule out a loss of %v%%", name, 100*allowed)
	}
}
