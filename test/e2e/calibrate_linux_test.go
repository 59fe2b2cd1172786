package e2e

import (
	"math"
	"strings"
	"testing"

	"tare/internal/testenv/testcluster"
)

// The stand-in holds iperf3 to half of the link, so the truth is a ratio of about 2.
// Serial, because it asserts a rate.
func TestCalibrateFindsAKnownRatio(t *testing.T) {
	needTools(t, "iperf3")
	c := prepare(t, "calibrate", "--rounds", "2", "--format", "json", "--subject", "routed,link=40Mbit",
		"--workload", "tcp-stream,engine=iperf3,size=4KiB")
	r := c.standIn("iperf3", `[ $1 = --client ] && exec $real "$@" --bitrate 19M; exec $real "$@"`).start().wait().
		exits(0).summary()
	probe := r.result("builtin/pod", "tcp-stream", "throughput")
	peer := r.result("iperf3/pod", "tcp-stream", "throughput")
	if probe.Ratio == nil || peer.Ratio != nil || probe.Params["engine"].String() != "builtin" ||
		peer.Params["engine"].String() != "iperf3" {
		t.Fatalf("results are %+v and %+v", probe, peer)
	}
	low, high, _ := probe.Ratio.Bounds()
	if ratio := probe.Ratio.Value; math.Abs(ratio-2) > 0.5 || math.Abs(ratio-probe.Value/peer.Value) > 0.02 ||
		low >= ratio || high <= ratio || !probe.Change.Paired {
		t.Errorf("ratio is %.3f (%.3f to %.3f)", ratio, low, high)
	}
	for _, trial := range c.saved().Trials {
		if (trial.Tool != nil) != (trial.Variant == "iperf3") {
			t.Errorf("a trial of %s ran %+v", trial.Variant, trial.Tool)
		}
	}
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		tare(t, "report", c.runFile(), "--format", format).exits(0).prints("times the throughput of iperf3")
	}
	tare(t, "report", c.runFile(), "--format", "csv").exits(0).prints(",note,ratio,ratio-low,ratio-high,")
	turned := tare(t, "report", c.runFile(), "--format", "json", "--baseline", "builtin").exits(0).summary()
	if back := turned.result("iperf3", "tcp-stream", "throughput").Ratio; back == nil ||
		math.Abs(back.Value*probe.Ratio.Value-1) > 1e-9 {
		t.Errorf("against the probe, iperf3's ratio is %+v", back)
	}
}

func TestCalibrateSkipsMissingTools(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	args := []string{"calibrate", "--yes", "--rounds", "1", "--format", "json", "--kubeconfig", cluster.Kubeconfig,
		"--workload", "tcp-rr"}
	r := tare(t, append(args, "--subject", "kubernetes,context="+cluster.Context+",image="+cluster.ToolsImage(t))...).
		exits(0).summary()
	if r.result("builtin/pod", "tcp-rr,peer=sockperf", "rate").Ratio == nil || len(r.Missing) > 0 ||
		len(r.Skipped) != 1 || !strings.Contains(r.Skipped[0].Reason, "install the package netperf") {
		t.Errorf("want sockperf measured and netperf skipped: %s", r.c)
	}
	// The default image has no tool at all.
	tare(t, append(args, "--context", cluster.Context)...).exits(1, "sockperf is not installed")
}

func TestCalibratePlans(t *testing.T) {
	t.Parallel()
	c := tare(t, "calibrate", "--dry-run", "--workload", "tcp-stream").exits(0).
		prints("tcp-stream,peer=iperf3:", "tcp-stream,peer=iperf3,streams=4:")
	if strings.Contains(c.stdout.String(), "tcp-rr") {
		t.Errorf("--workload did not narrow the plan: %s", c)
	}
	tare(t, "calibrate", "--workload", "redis").exits(2, "no reference tool")
	tare(t, "calibrate", "--workload", "tcp-rr,engine=builtin").exits(2, "always runs")
	tare(t, "calibrate", "--workload", "tcp-r").exits(2, "tcp-rr")
	tare(t, "calibrate", "--subject", "host", "--subject", "vxlan").exits(2, "one subject")
	tare(t, "calibrate", "--baseline", "iperf").exits(2, "iperf3")
}
