package e2e

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testssh"
)

const (
	maxLoad      = "20Mbit"
	maxLoadBytes = 20e6 / 8 // each second
)

// Without the cap, each of these would send many times as much.
var (
	keepToMaxLoad = []string{
		"tcp-stream,streams=4,direction=both", "tcp-stream,direction=reverse", "tcp-stream,streams=64", "udp-stream",
		"tcp-stream,engine=iperf3,streams=2", "tcp-stream,engine=iperf3,streams=2,direction=reverse",
		"udp-stream,engine=iperf3", "tcp-rr,size=16KiB", "udp-rr,size=1KiB", "tcp-crr,size=16KiB",
		"tcp-rr,engine=sockperf,size=16KiB", "http,offered=100/s,size=16KiB", "scp,size=4MiB",
	}
	refusedUnderMaxLoad = []string{
		"tcp-stream,engine=netperf", "http,offered=1000/s,size=16KiB", "http,offered=max", "dns,offered=max",
		"redis", "http-download", "ftp", "command,args=[true],server=[cat]",
	}
)

// The link's own counters are the judge, so that a workload's account of its traffic is not trusted.
func TestMaxLoadHoldsOnTheLink(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"iperf3", "sockperf", "scp"} {
		testenv.Program(t, program)
	}
	hosts := testssh.Start(t)
	// run returns the ended command, and the bytes that crossed the link in the busier direction.
	run := func(t *testing.T, workload string) (*command, float64) {
		sentBefore, receivedBefore := hosts.One.LinkBytes(t)
		c := tare(t, "run", "--yes", "--allow", "disruptive", "--format", "json", "--rounds", "1",
			"--agent", testenv.Agent(t), "--workload", workload+",duration=1s",
			"--subject", "ssh,client=one,server=two,max-load="+maxLoad+",config="+hosts.Config)
		sent, received := hosts.One.LinkBytes(t)
		return c, float64(max(sent-sentBefore, received-receivedBefore))
	}
	for _, workload := range keepToMaxLoad {
		t.Run(workload, func(t *testing.T) {
			c, moved := run(t, workload)
			everyTrialWorked(c)
			const headers, burstBytes = 1.1, 256 << 10
			seconds := float64(c.saved().Trials[0].Elapsed)
			t.Logf("%.0f bytes in %.2f s", moved, seconds)
			if moved > headers*maxLoadBytes*seconds+burstBytes || moved < maxLoadBytes/100 {
				t.Errorf("the link carried %.0f bytes one way in %.2f s under a cap of %s", moved, seconds, maxLoad)
			}
		})
	}
	for _, workload := range refusedUnderMaxLoad {
		t.Run(workload, func(t *testing.T) {
			const idleBytes = 4096 // for neighbour discovery, and the close of earlier connections
			if c, moved := run(t, workload); c.exits(2, maxLoad).runFile() != "" || moved > idleBytes {
				t.Errorf("the refusal came after %.0f bytes, or after a run file was made: %s", moved, c)
			}
		})
	}
	hosts.AwaitClean(t)
}

func TestEveryNetworkWorkloadIsTriedUnderMaxLoad(t *testing.T) {
	t.Parallel()
	tried := map[string]bool{}
	for _, workload := range slices.Concat(keepToMaxLoad, refusedUnderMaxLoad) {
		kind, _, _ := strings.Cut(workload, ",")
		tried[kind] = true
	}
	listed := tare(t, "list", "--format", "json").exits(0).stdout.String()
	for _, kind := range decodeJSON[[]struct{ Section, Name string }](t, listed) {
		if kind.Section != "workloads" {
			continue
		}
		plan := tare(t, "run", "--dry-run", "--format", "json", "--subject", "routed", "--workload", kind.Name)
		usesTheNetwork := strings.Contains(plan.stdout.String(), `"path":`)
		if usesTheNetwork && !tried[kind.Name] {
			t.Errorf("%s uses the network: add it to keepToMaxLoad or refusedUnderMaxLoad", kind.Name)
		}
		if kind.Name == "tcp-stream" && !usesTheNetwork {
			t.Errorf("the plan of a stream shows no path: %s", plan)
		}
	}
}
