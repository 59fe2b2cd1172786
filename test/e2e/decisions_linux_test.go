package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/vocab"
)

// leads fails the test unless the first three lines hold each of the texts.
func (c *command) leads(texts ...string) *command {
	c.t.Helper()
	lines := strings.Split(c.stdout.String(), "\n")
	first := strings.Join(lines[:min(3, len(lines))], " ")
	for _, text := range texts {
		if !strings.Contains(first, text) {
			c.t.Errorf("the first three lines lack %q: %s", text, c)
		}
	}
	return c
}

func TestAPlantedDelayMeetsOneLimitAndMissesAnother(t *testing.T) {
	t.Parallel()
	needLab(t)
	run := tare(t, "run", "--subject", "far=routed,delay=20ms", "--workload",
		"tcp-rr,name=ping,duration=200ms,warmup=50ms",
		"--rounds", "8", "--require", "ping:latency-p50<15ms").
		exits(3, "round 1 of ping", "it misses ping:latency-p50<15ms")
	run.leads("No: far/host misses ping:latency-p50<15ms, with ")
	tare(t, "report", run.runFile(), "--require", "latency-p50<100ms", "--require", "latency-p50>19ms").exits(0).
		leads("Yes: far/host meets")
	tare(t, "run", "--workload", "tcp-rr", "--require", "iops>1").exits(2, "matches no result")
}

func TestTheSuiteEtcd(t *testing.T) {
	t.Parallel()
	needLab(t)
	memory, err := os.MkdirTemp("/dev/shm", "tare-test-")
	if err != nil {
		testenv.Lack(t, "tmpfs", err.Error())
	}
	defer os.RemoveAll(memory)
	// Memory syncs at once, and is no disk.
	tare(t, "run", "etcd", "--subject", "host,dir="+memory, "--rounds", "3").exits(3).leads("Unknown: ", "tmpfs")

	c := tare(t, "run", "etcd", "--profile", "database", "--subject", "host,dir="+t.TempDir(), "--rounds", "2",
		"--format", "json")
	r := c.summary()
	if len(r.Requirements) != 1 || r.Requirements[0].Rule != "wal:sync-latency-p99<10ms" {
		t.Fatalf("got %+v", r.Requirements)
	}
	c.exits(map[bool]int{true: 0, false: 3}[r.Requirements[0].Status == vocab.Yes])
	for _, name := range []string{"wal", "pages", "scan"} {
		if !slices.ContainsFunc(c.saved().Trials, func(t record.Trial) bool {
			return strings.Contains(t.Workload, "name="+name) && t.Values[record.IOPS] > 0
		}) {
			t.Errorf("%s was not measured: %s", name, c)
		}
	}
}

func TestARunFileRepeatsAndResumesWithoutItsOtherFiles(t *testing.T) {
	t.Parallel()
	needLab(t)
	job := writeFile(t, "my.fio", "; the password is hunter2\n[log]\nsize=1m\nrw=write\nbs=2300\nfdatasync=1\n")
	marks := filepath.Join(t.TempDir(), "marks")
	suite := writeFile(t, "suite.yaml", fmt.Sprintf(`
subjects: [{kind: host, dir: %s}]
rounds: 2
workloads:
  - {kind: disk, job: %s, engine: builtin, duration: 100ms}
  - {kind: command, args: [sh, -c, 'echo "$KEY$MixedCase" >>%s'], secrets: [KEY], Env: {MixedCase: "!"}}`,
		t.TempDir(), job, marks))
	with := func(args ...string) *command {
		c := prepare(t, append([]string{"run"}, args...)...)
		c.Env = append(c.Env, "KEY=swordfish")
		return c.start().wait()
	}
	first := with(suite).exits(0)
	saved := readFile(t, first.runFile())
	if strings.Contains(saved, "hunter2") || strings.Contains(saved, "swordfish") {
		t.Error("the run file holds a secret")
	}
	for _, file := range []string{job, suite, marks} {
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
	with("--like", first.runFile()).exits(2, "may come from anyone", marks, "KEY", "bs=2300",
		"relative to "+filepath.Dir(suite), "add --yes")
	if _, err := os.Stat(marks); err == nil {
		t.Error("the program ran unasked")
	}
	again := with("--like", first.runFile(), "--yes").exits(0).saved()
	if len(again.Trials) != 4 || again.Plan.Workloads[0].ID != first.saved().Plan.Workloads[0].ID {
		t.Errorf("got %d trials of %+v", len(again.Trials), again.Plan.Workloads)
	}
	more := with("--resume", first.runFile(), "--yes", "--rounds", "5").exits(0).saved()
	if len(more.Trials) != 10 || more.ID != first.saved().ID || readFile(t, first.runFile()) != saved {
		t.Errorf("got %d trials in the run %s, or the old file has changed", len(more.Trials), more.ID)
	}
	if got := readFile(t, marks); got != strings.Repeat("swordfish!\n", 5) {
		t.Errorf("the program wrote %q", got)
	}
}

func TestAClusterRunGoesOnWithItsSavedPodTemplate(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t)
	template := writeFile(t, "pod.yaml",
		`spec: {containers: [{name: mesh, image: "busybox:1.35", command: [sleep, "900"]}]}`)
	first := kubeRun(t, c, "client-node=node1,server-node=node2,pod-template="+template,
		"--workload", quickRR, "--path", "pod", "--rounds", "2").start().wait().exits(0)
	if err := os.Remove(template); err != nil {
		t.Fatal(err)
	}
	resume := []string{
		"run", "--resume", first.runFile(), "--rounds", "4", "--kubeconfig", c.Kubeconfig, "--agent", testenv.Agent(t),
	}
	tare(t, resume...).exits(2, `context="`+c.Context+`"`, "name: mesh")
	more := tare(t, append(resume, "--yes")...).exits(0).saved()
	if len(more.Trials) != 2*len(first.saved().Trials) ||
		!slices.Equal(more.Environments[0].Cluster.Sidecars, []string{"mesh"}) {
		t.Errorf("got %d trials in %+v", len(more.Trials), more.Environments)
	}
}

func TestTheClusterThatEnforcesPolicyIsChosenInTheFirstLine(t *testing.T) {
	t.Parallel()
	ignoring, enforcing := testcluster.First(t).Own(t), testcluster.Second(t).Own(t)
	tare(t, "run", "--yes", "--kubeconfig", testcluster.Merge(t, ignoring, enforcing), "--agent", testenv.Agent(t),
		"--context", ignoring.Context, "--context", enforcing.Context, "--check", "policy",
		"--workload", quickRR, "--path", "pod", "--rounds", "3").exits(0).
		leads("Choose " + enforcing.Context + ": " + ignoring.Context + " does not enforce NetworkPolicy.")
}

// Serial, because it asserts a rate.
func TestAFolderOfNightsShowsWhenALayerGotSlower(t *testing.T) {
	needLab(t)
	dir := t.TempDir()
	for night := range 6 {
		link := map[bool]string{false: "200Mbit", true: "100Mbit"}[night >= 4]
		// The names run against the time.
		tare(t, "run", "--subject", "host,link=400Mbit", "--subject", "cni=routed,link="+link, "--rounds", "3",
			"--workload", "tcp-stream,duration=150ms,warmup=50ms", "--label", fmt.Sprint("night=", night),
			"--out", filepath.Join(dir, fmt.Sprintf("run%d.jsonl", 9-night))).exits(0)
	}
	tare(t, "compare", dir).exits(0).leads("From run5 on, the share of cni in TCP throughput has been worse")
	table := tare(t, "compare", dir, "--brief", "--format", "csv").stdout.String()
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil || len(rows) != 13 {
		t.Fatalf("got %d rows, %v", len(rows), err)
	}
	if last := rows[12][len(rows[12])-3:]; !strings.HasSuffix(last[0], "Z") || len(last[1]) != 8 ||
		last[2] != "night=5" {
		t.Errorf("the time, the run and the labels are %q", last)
	}
}

func TestTheCronJobRunsFromTheImageWithTheLeastRights(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t) // Its nodes must be able to run this machine's binary.
	root, namespace := testenv.ModuleRoot(t), c.Namespace(t, "pod-security.kubernetes.io/enforce=restricted")
	image, archive := "localhost/tare:"+namespace, filepath.Join(t.TempDir(), "tare.tar")
	if out, err := exec.Command(filepath.Join(root, "scripts", "tare-image.sh"),
		testenv.Binary(t), runtime.GOARCH, image, archive).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	load := c.NodeCommand(t, "node1", "ctr", "-n", "k8s.io", "images", "import", "-")
	load.Stdin = strings.NewReader(readFile(t, archive))
	if out, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { c.OnNode(t, "node1", "ctr", "-n", "k8s.io", "images", "remove", image) })
	withLeastRights(t, c, namespace)
	c.Apply(t, strings.NewReplacer(
		"localhost/tare:dev", image, "--budget, 5m", `--rounds, "2"`, "  accessModes:",
		"  storageClassName: local\n  accessModes:",
		"storage: 1Gi", "storage: 100Mi", "restartPolicy: Never",
		"restartPolicy: Never\n          nodeSelector: {kubernetes.io/hostname: node1}",
	).Replace(readFile(t, filepath.Join(root, "deploy", "cronjob.yaml"))), "-n", namespace)
	var history string
	for _, night := range []string{"first", "second"} {
		c.Kubectl(t, "-n", namespace, "create", "job", night, "--from=cronjob/tare-nightly")
		await(t, func() bool {
			return c.Kubectl(t, "-n", namespace, "get", "job", night, "-o",
				"jsonpath={.status.succeeded}{.status.failed}") != ""
		}, "the job")
		if c.Kubectl(t, "-n", namespace, "get", "job", night, "-o", "jsonpath={.status.succeeded}") != "1" {
			t.Fatal(c.Kubectl(t, "-n", namespace, "logs", "job/"+night, "--container", "measure"))
		}
		history = c.Kubectl(t, "-n", namespace, "logs", "job/"+night, "--container", "history")
	}
	if !strings.Contains(history, "from 2 runs") || !strings.Contains(history, "tcp-stream") {
		t.Errorf("the second night says:\n%s", history)
	}
}
