package e2e

import (
	"maps"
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

// keepsToMaxLoad says of each workload whether it runs under maxLoad, or must be refused.
// Without the cap, each would send many times as much.
var keepsToMaxLoad = map[string]bool{
	"tcp-stream,streams=4,direction=both":                  true,
	"tcp-stream,direction=reverse":                         true,
	"tcp-stream,engine=iperf3,streams=2":                   true,
	"tcp-stream,engine=iperf3,streams=2,direction=reverse": true,
	"udp-stream":                       true,
	"udp-stream,engine=iperf3":         true,
	"tcp-rr,size=16KiB":                true,
	"udp-rr,size=1KiB":                 true,
	"tcp-crr,size=16KiB":               true,
	"http,offered=100/s,size=16KiB":    true,
	"scp,size=4MiB":                    true,
	"tcp-stream,engine=netperf":        false,
	"tcp-rr,engine=sockperf":           false,
	"http,offered=1000/s,size=16KiB":   false,
	"http,offered=max":                 false,
	"dns,offered=max":                  false,
	"redis":                            false,
	"http-download":                    false,
	"ftp":                              false,
	"command,args=[true],server=[cat]": false,
}

// The link's own counters are the judge, so that a workload's account of its traffic is not trusted.
func TestMaxLoadHoldsOnTheLink(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "iperf3")
	testenv.Program(t, "scp")
	hosts := testssh.Start(t)
	for _, workload := range slices.Sorted(maps.Keys(keepsToMaxLoad)) {
		t.Run(workload, func(t *testing.T) {
			sentBefore, receivedBefore := hosts.One.LinkBytes(t)
			c := tare(t, "run", "--yes", "--allow", "disruptive", "--format", "json", "--rounds", "1",
				"--agent", testenv.Agent(t), "--workload", workload+",duration=1s,warmup=0s",
				"--subject", "ssh,client=one,server=two,max-load="+maxLoad+",config="+hosts.Config)
			sent, received := hosts.One.LinkBytes(t)
			moved := float64(max(sent-sentBefore, received-receivedBefore))

			if !keepsToMaxLoad[workload] {
				const idleBytes = 4096 // for neighbour discovery
				if c.exits(2, "cap of "+maxLoad).runFile() != "" || moved > idleBytes {
					t.Errorf("the refusal came after %.0f bytes, or after a run file was made: %s", moved, c)
				}
				return
			}
			everyTrialWorked(c)
			const headers, burstBytes = 1.1, 256 << 10
			seconds := float64(c.saved().Trials[0].Elapsed)
			t.Logf("%.0f bytes in %.2f s", moved, seconds)
			if moved > headers*maxLoadBytes*seconds+burstBytes || moved < maxLoadBytes/100 {
				t.Errorf("the link carried %.0f bytes one way in %.2f s under a cap of %s", moved, seconds, maxLoad)
			}
		})
	}
	hosts.AwaitClean(t)
}

func TestEveryNetworkWorkloadIsTriedUnderMaxLoad(t *testing.T) {
	t.Parallel()
	tried := map[string]bool{}
	for workload := range keepsToMaxLoad {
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
			t.Errorf("%s uses the network: add it to keepsToMaxLoad", kind.Name)
		}
		if kind.Name == "tcp-stream" && !usesTheNetwork {
			t.Errorf("the plan of a stream shows no path: %s", plan)
		}
	}
}
