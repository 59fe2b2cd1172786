package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/testenv/testssh"
)

// during writes a script, and returns the parameter that runs it.
func during(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "change.sh")
	writeProgram(t, path, "#!/bin/sh\nset -e\n"+body+"\n")
	return "during=[" + path + "]"
}

// Serial, because it asserts a time.
func TestAnOutageDuringAProgramIsFoundOverSSH(t *testing.T) {
	hosts, nft := testssh.Start(t), testenv.Program(t, "nft")
	hosts.Two.Run(t, nft, outageRules)
	change := during(t, `[ "$TARE_SUBJECT" = calm ] || ssh -F `+hosts.Config+" root-two "+nft+` "'`+plantOutage+`'"`)
	pair := "=ssh,client=one,server=two," + outagePorts + ",config=" + hosts.Config
	c := tare(t, "run", "--yes", "--allow", "disruptive", "--format", "json", "--agent", testenv.Agent(t),
		"--subject", "calm"+pair, "--subject", "broken"+pair, "--rounds", "1",
		"--workload", "http,keep-alive=off,warmup=100ms,duration=200ms,"+change)
	everyTrialWorked(c)
	for _, trial := range c.saved().Trials {
		if trial.Subject == "broken" {
			findsTheOutage(t, trial)
		} else if failed, measured := trial.Values["failed-requests"]; !measured || failed != 0 {
			t.Errorf("with no outage: %v", trial.Values)
		}
	}
}

func TestFailuresDuringAProgramAtTheUsersURLTripTheGate(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	// The server has its file for the first subject, and lacks it for a while for the second.
	file := filepath.Join(s.dir, "large")
	change := during(t, "f="+file+`; [ "$TARE_SUBJECT" = calm ] || { mv "$f" "$f.away"; sleep 1; mv "$f.away" "$f"; }`)
	args := []string{"run", "--yes", "--agent", testenv.Agent(t), s.subject("calm", ""), s.subject("broken", ""),
		s.workload("url=https://SHOP:8443/large,ca=DIR/ca.crt,headers=[Host: tare.test],offered=50/s," +
			"reply-timeout=30s,warmup=50ms,duration=400ms," + change), "--rounds", "2", "--fail-on", "unproven"}
	tare(t, args...).exits(2, "--allow disruptive")
	c := tare(t, append(args, "--allow", "disruptive", "--format", "json")...)
	seen := c.exits(3, `change.sh"] on this machine in each trial`).summary().Disruptions
	if len(seen) != 2 || seen[0].Failed != 0 || seen[1].Affected != 2 || seen[1].Failures[0].Kind != "status-404" {
		t.Errorf("want failures only where the file was away: %s", c)
	}
}

func TestAProgramRunsOnceInEachTrialOfTheLab(t *testing.T) {
	t.Parallel()
	needTools(t, "nginx", "haproxy")
	log := filepath.Join(t.TempDir(), "log")
	load := "http,reply-timeout=30s,offered=100/s,warmup=50ms,duration=400ms," +
		during(t, `echo "$TARE_SUBJECT" >>`+log)
	c := tare(t, "run", "--format", "json", "--subject", "vxlan", "--path", "service,proxy", "--rounds", "1",
		"--workload", load, "--workload", load+",tls=on,server=nginx")
	r := everyTrialWorked(c)
	if r.warns("stalls", "vxlan") {
		t.Errorf("a trial with no slice is said to overrun it: %s", c)
	}
	if runs := strings.Count(readFile(t, log), "vxlan\n"); runs != len(c.saved().Trials) || runs != len(r.Disruptions) {
		t.Errorf("the program ran %d times: %s", runs, c)
	}
	for _, d := range r.Disruptions {
		if d.Failed != 0 || d.Requests == 0 {
			t.Errorf("with no change: %+v", d)
		}
	}

	tare(t, "run", "--subject", "host", "--workload", "http,"+during(t, "echo no such chart >&2; exit 9")).
		exits(1, "exit status 9", "no such chart")
	tare(t, "run", "--subject", "host", "--workload", "http,during-timeout=200ms,"+during(t, "sleep 600")).
		exits(1, "did not end within during-timeout=200ms")
	for params, want := range map[string]string{
		"during=[true],offered=max": "want a fixed rate", "during=[true],engine=wrk": "only the built-in client",
		"during=[true],background=tcp-stream": "a trial has none",
		"reply-timeout=1s":                    "needs during=", "during=[./absent.sh]": "absent.sh",
	} {
		tare(t, "run", "--subject", "host", "--workload", "http,"+params).exits(2, want)
	}
}

// The program takes the Service's backend away by its label, until kube-proxy has had time to act.
func TestAProgramThatBreaksAClustersServiceShowsOnThatPath(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	namespace := cluster.Namespace(t, restrictedLevel)
	label := strings.Join(cluster.Command(t, "label", "-n", namespace, "--overwrite", "pods").Args, " ")
	change := during(t, label+" -l tare/role=server tare/role=away; sleep 5; "+
		label+" -l tare/role=away tare/role=server")
	c := kubeRun(t, cluster, "pairs=1", "--namespace", namespace, "--allow", "disruptive", "--path", "service",
		"--rounds", "1", "--workload", "http,keep-alive=off,offered=50/s,"+change).start().wait()
	r := everyTrialWorked(c)
	if r.result("k/service", "http", "failed-requests").Value == 0 || r.warns("not-recovered", "k") {
		t.Errorf("want failures that end: %s", c)
	}
	wantNoObjects(t, cluster, namespace)
}
