package e2e

import (
	"strings"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testssh"
)

func TestSSHMeasuresThroughTheOpenPortsAndSaysThatUDPIsBarred(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	hosts.Two.Run(t, "nft", `add table inet wall; add chain inet wall in { type filter hook input priority 0; };
		add rule inet wall in iifname eth0 tcp dport != 9100-9107 drop; add rule inet wall in meta l4proto udp drop`)
	flags := []string{"--agent", testenv.Agent(t),
		"--subject", "ssh,client=one,server=two,ports=9100-9107,config=" + hosts.Config}
	tare(t, append([]string{"doctor"}, flags...)...).exits(0).
		prints("yes     network", "no      UDP", "let UDP ports 9100-9107 through")

	flags = append(flags, "--yes", "--rounds", "2", "--workload", quickRR)
	everyTrialWorked(tare(t, append([]string{"run", "--format", "json"}, flags...)...).exits(0, "ports 9100 to 9107"))
	barred := tare(t, append([]string{"run", "--workload", "udp-rr", "--workload", "udp-rr,size=200"}, flags...)...).
		exits(1, "choose open ones with ports=")
	if n := strings.Count(barred.stderr.String(), "UDP does not get through"); n != 1 {
		t.Errorf("it is said %d times: %s", n, barred)
	}
}
