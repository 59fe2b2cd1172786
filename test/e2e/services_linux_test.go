package e2e

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

// serviceRun prepares one round in the lab.
func serviceRun(t *testing.T, args ...string) *command {
	t.Helper()
	return prepare(t, append([]string{"run", "--format", "json", "--rounds", "1"}, args...)...)
}

// editing is a stand-in that changes a server's configuration with sed.
func editing(file, script string) string {
	return "sed -i '" + script + "' " + file + `; exec $real "$@"`
}

// Serial, because every request must be sent within its short trial.
func TestHTTPOnEveryPath(t *testing.T) {
	needTools(t, "nginx", "haproxy")
	c := serviceRun(t, "--subject", "routed", "--path", "host,pod,service,proxy,same-node",
		"--workload", "http,offered=100/s,duration=200ms,server=[builtin,nginx],tls=[off,on],keep-alive=[on,off]")
	r := everyTrialWorked(c.start().wait())
	trials := c.saved().Trials
	if len(trials) != 8*5 {
		t.Fatalf("%d trials: %s", len(trials), c)
	}
	for _, trial := range trials {
		_, proxied := trial.Values["cpu-proxy"]
		if trial.Counts["good"] != 20 || trial.Counts["requests"] != 20 || proxied != (trial.Path == vocab.Proxy) ||
			trial.Values["cpu-server"] <= 0 {
			t.Errorf("%s on %s: %v, %v", trial.Workload, trial.Path, trial.Counts, trial.Values)
		}
	}
	for _, path := range []string{"service", "proxy"} {
		if !slices.ContainsFunc(r.Overheads,
			func(o summary.Result) bool { return string(o.Path) == path && o.Change.Against.Path == "pod" }) {
			t.Errorf("no overhead of %s against pod: %s", path, c)
		}
	}
}

// The stand-in holds each request in the proxy for 200 ms.
// Serial, because it asserts a time.
func TestHTTPFindsTheProxysOverhead(t *testing.T) {
	needTools(t, "haproxy")
	c := serviceRun(t, "--subject", "routed", "--path", "pod,service,proxy",
		"--workload", "http,offered=40/s,duration=1s")
	r := everyTrialWorked(c.standIn("haproxy",
		`printf 'core.register_action("hold", {"http-req"}, function() core.msleep(200) end)' > hold.lua; `+
			editing("haproxy.cfg", `s/^global/&\n lua-load hold.lua/; s/^listen.*/&\n http-request lua.hold/`)).start().
		wait())
	latency := func(path string) float64 { return r.result("routed/"+path, "http", "latency-p50").Value }
	if added := latency("proxy") - latency("pod"); added < 0.15 || added > 0.4 || latency("service") > 0.1 {
		t.Errorf("the proxy adds %v s: %s", added, c)
	}
	if !slices.ContainsFunc(r.Overheads, func(o summary.Result) bool {
		return o.Path == "proxy" && o.Metric == "latency-p50" &&
			math.Abs((1+o.Change.Value)*latency("pod")/latency("proxy")-1) < 0.01
	}) {
		t.Errorf("the overheads lack that: %s", c)
	}
}

// Each connection that HAProxy opens anew would be counted as the cost of proxying.
func TestHAProxyKeepsItsConnections(t *testing.T) {
	t.Parallel()
	needTools(t, "nginx", "haproxy")
	c := serviceRun(t, "--subject", "routed", "--path", "proxy", // With its slice given, the trial is not run twice.
		"--workload", "http,server=nginx,tls=on,connections=32,duration=500ms,warmup=100ms")
	refusal := `s/root public;/& if ($connection ~ "^([4-9].|...+)$") { return 409; } ` +
		`if ($ssl_cipher !~ AES_128) { return 426; }/`
	r := everyTrialWorked(c.standIn("nginx", editing("nginx.conf", refusal)).start().wait())
	if r.result("routed/proxy", "http", "errors").Value != 0 {
		t.Errorf("nginx saw 40 connections or more, or another cipher: %s", c)
	}
}

// Serial, because it asserts a rate.
func TestHTTPErrorRepliesNeverAddToTheRate(t *testing.T) {
	needTools(t, "nginx", "wrk")
	c := serviceRun(t, "--subject", "host", "--workload", "http,server=nginx,offered=200/s,duration=1s,connections=1",
		"--workload", "http,server=nginx,engine=wrk,duration=1s,connections=1")
	everyOther := `s/root public;/& if ($connection_requests ~ "[02468]$") { return 503; }/`
	r := everyTrialWorked(c.standIn("nginx", editing("nginx.conf", everyOther)).start().wait())
	for _, trial := range c.saved().Trials {
		refused := trial.Counts["status-503"] + trial.Counts["status-error"]
		if math.Abs(trial.Values["errors"]-0.5) > 0.02 || refused+trial.Counts["good"] != trial.Counts["requests"] ||
			trial.Values["rate"] > 0.65*float64(trial.Counts["requests"]) {
			t.Errorf("%s: %v, %v", trial.Workload, trial.Counts, trial.Values)
		}
	}
	if !r.warns("error-replies", "host") {
		t.Errorf("no warning: %s", c)
	}
	if saved, _ := json.Marshal(c.saved().Trials); regexp.MustCompile(`/[0-9a-f]{32}\b`).Match(saved) {
		t.Errorf("the run file holds the token: %s", saved)
	}

	serviceRun(t, "--subject", "host", "--workload", "http,server=nginx,offered=100/s,duration=200ms").
		standIn("nginx", editing("nginx.conf", `s/root public;/return 503;/`)).start().wait().
		exits(1, "none of 20 requests got the right reply (status-503: 20)")
}

// The stand-ins stop the server for 0.6 s of every 0.8 s, so a request waits
// 0.225 s on average. A client that timed only from sending would see almost none of it.
// Serial, because it asserts a time.
func TestAStallCounts(t *testing.T) {
	needTools(t, "haproxy", "dnsmasq")
	const stalling = `(while sleep 0.2; do kill -STOP $$; sleep 0.6; kill -CONT $$; done) & exec $real "$@"`
	for _, x := range []struct{ workload, server, path string }{{"http", "haproxy", "proxy"},
		{"dns", "dnsmasq", "service"}} {
		c := serviceRun(t, "--subject", "routed", "--path", x.path,
			"--workload", x.workload+",offered=100/s,connections=1,duration=1600ms")
		r := everyTrialWorked(c.standIn(x.server, stalling).start().wait())
		if mean := r.result("routed/"+x.path, x.workload, "latency-mean").Value; mean < 0.12 || mean > 0.6 {
			t.Errorf("%s has a mean latency of %v s: %s", x.workload, mean, c)
		}
	}
}

// Serial, because every query must be sent and answered within its short trial.
func TestDNSInTheLab(t *testing.T) {
	needTools(t, "dnsmasq")
	c := serviceRun(t, "--subject", "host", "--subject", "vxlan",
		"--workload", "dns,transport=[udp,tcp],names=[service,miss],offered=[500/s,max],duration=300ms")
	everyTrialWorked(c.start().wait())
	trials := c.saved().Trials
	if len(trials) != 2*8 {
		t.Fatalf("%d trials: %s", len(trials), c)
	}
	for _, trial := range trials {
		code := record.Counter("noerror")
		if strings.Contains(trial.Workload, "miss") {
			code = "nxdomain"
		}
		asked := trial.Counts["requests"]
		if trial.Counts[code] != asked || trial.Counts["good"] != asked || trial.Values["cpu-client"] <= 0 ||
			strings.Contains(trial.Workload, "500/s") && asked != 150 ||
			strings.Contains(trial.Workload, "udp") && trial.Values["cpu-server"] <= 0 {
			t.Errorf("%s on %s: %v, %v", trial.Workload, trial.Subject, trial.Counts, trial.Values)
		}
	}
}

func TestDNSTakesNoRefusedOrWrongAnswer(t *testing.T) {
	t.Parallel()
	needTools(t, "dnsmasq")
	for _, c := range []struct{ workload, edit, want string }{
		{"dns", `/^local=/d; /^host-record=/d`, "(refused: 2)"},
		{"dns,transport=tcp", `/^host-record=/s/,.*/,192.0.2.1/`, "(wrong: 2)"},
		{"dns,names=miss", `s|^local=.*|address=/cluster.test/192.0.2.1|`, "(wrong: 2)"},
	} {
		serviceRun(t, "--subject", "routed", "--workload", c.workload).
			standIn("dnsmasq", editing("dnsmasq.conf", c.edit)).
			start().wait().exits(1, "does not give the right answer", c.want)
	}
}

func TestServicesRefuseWhatTheyCannotMeasure(t *testing.T) {
	t.Parallel()
	for workload, want := range map[string]string{
		"dns,offered=10/s,duration=1s":     "holds fewer than 20 requests",
		"dns,offered=fast":                 "want max, or a rate",
		"dns,engine=dnsperf,transport=tcp": "only transport=udp",
		"http,engine=wrk,offered=100/s":    "only offered=max",
	} {
		c := tare(t, "run", "--dry-run", "--subject", "host", "--workload", workload)
		if c.ProcessState.ExitCode() == 0 || !strings.Contains(c.stderr.String(), want) {
			t.Errorf("want %q: %s", want, c)
		}
	}
}

func TestCalibrateHTTPAndDNS(t *testing.T) {
	t.Parallel()
	needTools(t, "nginx", "wrk", "dnsmasq", "dnsperf")
	r := everyTrialWorked(tare(t, "calibrate", "--format", "json", "--rounds", "1",
		"--workload", "http,server=nginx,duration=1s", "--workload", "dns,duration=1s"))
	for _, workload := range []string{"http", "dns"} {
		for _, metric := range []string{"rate", "cpu-client"} {
			if r.result("builtin", workload, metric).Ratio == nil {
				t.Errorf("%s has no ratio of %s: %s", workload, metric, r.c)
			}
		}
	}
}

// Serial, because it reads the CPU time of the shared clusters' DNS.
func TestServicesOnTwoClusters(t *testing.T) {
	first, second := testcluster.First(t), testcluster.Second(t)
	args := []string{"run", "--yes", "--format", "json", "--rounds", "2", inDefaultNamespace,
		"--kubeconfig", testcluster.Merge(t, first, second), "--agent", testenv.Agent(t)}
	tare(t, append(args, "--context", first.Context, "--workload", "dns,offered=max")...).exits(2, "--allow disruptive")
	c := tare(t, append(args,
		"--subject", "one=kubernetes,context="+first.Context+",image="+first.ToolsImage(t),
		"--subject", "two=kubernetes,ip-family=ipv6,context="+second.Context+",image="+second.ToolsImage(t),
		"--path", "pod,service,proxy", "--workload", "http,server=nginx,tls=on,offered=200/s,duration=200ms",
		"--workload", "dns", "--workload", "dns,names=miss,transport=tcp")...)
	r := everyTrialWorked(c)
	for _, x := range r.Results {
		if x.Metric == "errors" && x.Value != 0 || x.Primary && x.Subject == "two" && x.Change == nil {
			t.Errorf("%s of %s on %s is %v", x.Metric, x.Label, x.Place, x.Value)
		}
	}
	for _, subject := range []string{"one", "two"} {
		r.result(subject+"/proxy", "http", "cpu-proxy")
		if cpu := r.result(subject, "dns,names=miss,transport=tcp", "cpu-server").Value; cpu < 5e-6 || cpu > 5e-3 {
			t.Errorf("CoreDNS on %s takes %v s for a query", subject, cpu)
		}
	}
}

func TestServicesWithLeastRightsAndNoTools(t *testing.T) {
	t.Parallel()
	admin := testcluster.First(t)
	namespace := admin.Namespace(t)
	least := withLeastRights(t, admin, namespace)
	c := kubeRun(t, least, "namespace="+namespace, "--rounds", "2", "--workload", "dns,duration=200ms")
	r := everyTrialWorked(c.start().wait())
	r.result("k", "dns", "latency-p50")
	c.prints("to get pods/proxy in kube-system")
	if !r.warns("dns-cpu-unknown", "k") ||
		slices.ContainsFunc(r.Results, func(x summary.Result) bool { return x.Metric == "cpu-server" }) {
		t.Errorf("want no cpu-server, and a warning: %s", c)
	}
	kubeRun(t, admin, "", "--path", "proxy", "--workload", "http").start().wait().
		exits(1, "install the package haproxy")
}
