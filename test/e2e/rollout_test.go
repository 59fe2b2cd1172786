package e2e

import (
	"math"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/testenv/testcluster"
)

// outageRules refuse new connections to the ports in the set "down". The
// kernel ends an element's life, so the outage's length does not depend on any process.
const outageRules = `table inet outage {
	set down { type inet_service; flags timeout; }
	chain refuse {
		type filter hook prerouting priority 0;
		tcp dport @down tcp flags syn reject with tcp reset
	}
}`

// Each trial of a rollout uses one of the first two ports. The kernel counts whole
// ticks, of which the first has begun, so with ticks of 4 ms the outage lasts 48 to 52 ms.
const (
	outagePorts = "ports=27300-27331"
	plantOutage = "add element inet outage down { 27300 timeout 52ms, 27301 timeout 52ms }"
)

// findsTheOutage fails the test unless a trial at 500/s shows plantOutage, and nothing else.
func findsTheOutage(t *testing.T, trial record.Trial) {
	t.Helper()
	gap, failed := trial.Values["longest-gap"], trial.Values["failed-requests"]
	t.Logf("a gap of %.1f ms, with %v failures", 1000*gap, failed)
	if math.Abs(gap-0.05) > 0.01 || math.Abs(failed-25) > 5 || trial.Disruption.Failures["refused"] != int64(failed) {
		t.Errorf("an outage of 50 ms gives %v, and the failures %v", trial.Values, trial.Disruption.Failures)
	}
}

// Serial, because it asserts a time.
func TestARolloutShowsAPlantedOutageAndNoOther(t *testing.T) {
	cluster := testcluster.First(t)
	namespace := cluster.Namespace(t, restrictedLevel)
	cluster.OnNode(t, "node2", "nft", outageRules)
	t.Cleanup(func() { cluster.OnNode(t, "node2", "nft", "delete table inet outage") })
	c := kubeRun(t, cluster, "client-node=node1,server-node=node2,"+outagePorts, "--namespace", namespace,
		"--allow", "disruptive", "--workload", "rollout,backends=1,pre-stop=2s", "--rounds", "2").start()
	await(t, func() bool {
		return strings.Contains(c.stderr.String(), "tare: ") ||
			cluster.Kubectl(t, "get", "pods", "-n", namespace, "-l", "tare/revision=1", "-o", "name") != ""
	}, "the rollout to begin")
	cluster.OnNode(t, "node2", "nft", plantOutage)

	r := everyTrialWorked(c.wait())
	trials := c.saved().Trials
	findsTheOutage(t, trials[0])
	clean := trials[1]
	if gap, measured := clean.Values["longest-gap"]; !measured || gap != 0 || clean.Values["failed-requests"] != 0 {
		t.Errorf("a clean rollout gives %v, and the failures %v", clean.Values, clean.Disruption.Failures)
	}
	// The old backend has left the rotation before its pause ends, or requests would have failed.
	for _, metric := range []string{"endpoint-added", "endpoint-removed"} {
		if got := r.result("k/service", "rollout", metric).Value; got <= 0 || got > 2.5 {
			t.Errorf("%s is %v s", metric, got)
		}
	}
	wantNoObjects(t, cluster, namespace)
}

func TestBackendsThatExitAtOnceFailRequests(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	const abrupt = "rollout,backends=3,pre-stop=0s,drain=off"
	kubeRun(t, cluster, "", "--workload", abrupt).start().wait().exits(2, "--allow disruptive")
	kubeRun(t, cluster, "max-load=1Mbit", "--workload", abrupt, "--allow", "disruptive").start().wait().
		exits(2, "lower offered=")

	namespace := cluster.Namespace(t, restrictedLevel)
	c := kubeRun(t, cluster, "", "--namespace", namespace, "--subject", "host", "--allow", "disruptive",
		"--workload", abrupt, "--workload", "syscall", "--rounds", "1").start().wait()
	r := everyTrialWorked(c)
	if len(r.Disruptions) != 1 || r.Disruptions[0].Failed == 0 || r.Disruptions[0].LongestGap == 0 {
		t.Errorf("want failures and a gap: %s", c)
	}
	if len(r.Skipped) != 1 || !strings.Contains(r.Skipped[0].Reason, "no Kubernetes API") {
		t.Errorf("the lab is skipped with %+v", r.Skipped)
	}
	for _, text := range []string{"requests failed, in 1 of 1 trial", "timeline on k", "old pod 3", "new pod 3"} {
		if !strings.Contains(c.page(), text) {
			t.Errorf("the page lacks %q", text)
		}
	}
	wantNoObjects(t, cluster, namespace)
}

// The old backend keeps its connections through its pause, and hands them over when SIGTERM has reached it.
func TestKeptConnectionsOutlastThePauseAndDrain(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Second(t)
	namespace := cluster.Namespace(t, restrictedLevel)
	c := kubeRun(t, cluster, "ip-family=ipv6", "--namespace", namespace, "--allow", "disruptive", "--rounds", "2",
		"--workload", "rollout,backends=1,keep-alive=on,pre-stop=5s,offered=100/s").start().awaitTrials(1)
	trial := c.saved().Trials[0]
	if trial.Error != "" {
		t.Fatal(trial.Error)
	}
	// A loaded machine can make tare's watch late, and a request time out.
	if trial.Values["endpoint-removed"] < 3 ||
		trial.Disruption.Failures["reset"]+trial.Disruption.Failures["refused"] > 0 {
		t.Errorf("got %v, and the failures %v", trial.Values, trial.Disruption.Failures)
	}

	if err := c.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	c.wait()
	tare(t, "clean", "--kubeconfig", cluster.Kubeconfig, "--context", cluster.Context, "--namespace", namespace).
		exits(0).prints("deployment")
	wantNoObjects(t, cluster, namespace)
	c.leavesNothing(cluster)
}
