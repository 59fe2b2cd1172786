package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

func TestCommandTakesValuesFromItsOutput(t *testing.T) {
	t.Parallel()
	needLab(t)
	r := measure(t, writeFile(t, "suite.yaml", `
subjects: [host]
rounds: 2
workloads:
  - {kind: command, name: nap, args: [sleep, 0.2]}
  - kind: command
    name: talk
    args: [printf, 'took %s ms\n{"runs": [{"speed": 2}]}\n%s', 12.5, "$HOME; exit 1"]
    metrics:
      - {name: time, pattern: 'took (\S+)', unit: ms, better: lower}
      - {name: speed, json: '.runs[0].speed', unit: MiB/s, better: higher}
`))
	values := map[string]float64{}
	for _, x := range r.Results {
		if x.Primary || x.Metric == "speed" {
			values[x.Metric] = x.Samples[0]
		}
	}
	if len(values) != 3 || values["elapsed"] < 0.2 || values["time"] != 0.0125 || values["speed"] != 2<<20 {
		t.Errorf("values are %v", values)
	}
	if !strings.Contains(r.c.everything(), `}]}\n$HOME; exit 1"`) {
		t.Errorf("the argument did not come back as it was: %s", r.c.everything())
	}
}

// The set-up writes the program, which does as much work each time and claims the amount that it is told to.
func TestCommandIsSetUpOnceAndItsCPUIsDividedByItsWork(t *testing.T) {
	t.Parallel()
	needLab(t)
	calls := filepath.Join(t.TempDir(), "calls")
	suite := writeFile(t, "suite.yaml", fmt.Sprintf(`
subjects: [host]
rounds: 3
workloads:
  - &whole
    kind: command
    name: whole
    setup: [sh, -c, 'echo >>%s; echo "head -c 20000000 /dev/zero | cksum; echo did \$1" >"$0"', "{dir}/work"]
    args: [sh, "{dir}/work", 1000]
  - {<<: *whole, name: counted, work: done, metrics: [{name: done, pattern: 'did (\d+)', unit: count, better: higher}]}
  - {<<: *whole, name: sized, work: 20MB}
`, calls))
	r := measure(t, suite)
	perRun := r.result("host", "command,name=whole", "cpu-process").Value
	for label, work := range map[string]float64{
		"command,name=counted,work=done": 1000, "command,name=sized,work=20MB": 2e7,
	} {
		if ratio := r.result("host", label, "cpu-process").Value * work / perRun; ratio < 0.2 || ratio > 5 {
			t.Errorf("%s takes %.3g times the CPU of the same command", label, ratio)
		}
	}
	if n := len(readFile(t, calls)); n != 3 {
		t.Errorf("three commands were set up %d times", n)
	}
	tare(t, "report", r.c.runFile()).exits(0).prints("s/run", "s/op", "s/B")
	tare(t, "run", "--subject", "host", "--workload", `command,args=["true"],setup=[sh,-c,"echo no table; exit 1"]`).
		exits(1, "setup: sh", "no table")
	tare(t, "run", "--workload", `command,args=["true"],work=rows`).exits(2, "work: want the name")
}

func TestCommandThatHangsIsKilled(t *testing.T) {
	t.Parallel()
	needLab(t)
	c := tare(t, "run", "--rounds", "1", "--subject", "host",
		"--workload", `command,timeout=2s,args=[sh,-c,"echo waiting; sleep 500"]`)
	c.exits(1, "did not end within 2s: waiting")
}

// The command works so many times on a node that has pods, and then never again.
func TestSubjectThatBreaksForGoodDoesNotPass(t *testing.T) {
	t.Parallel()
	needLab(t)
	for good, code := range map[int]int{5: 1, 9: 3} {
		script := fmt.Sprintf(`if ! grep -q pod /proc/net/dev; then echo 1; exit; fi
echo >>%[1]s; [ "$(wc -l <%[1]s)" -le %[2]d ] && echo 1`, filepath.Join(t.TempDir(), "calls"), good)
		c := tare(t, "run", "--format", "json", "--fail-on", "worse", writeFile(t, "suite.yaml", fmt.Sprintf(`
subjects: [{name: sound, kind: host}, {name: breaks, kind: routed}]
rounds: 20
workloads:
  - {kind: command, args: [sh, -c, %q], metrics: [{name: score, pattern: '(\d)', unit: count, better: higher}]}
`, script))).exits(code, "breaks")
		if r := c.summary().result("breaks", "command", "score"); !r.GivenUp || len(r.Samples) != good {
			t.Errorf("after %d good trials: %+v", good, r)
		}
	}
}

func TestCommandSecretsReachNoOutput(t *testing.T) {
	t.Parallel()
	needLab(t)
	const secret = "correct-horse-41"
	for name, c := range map[string]struct {
		settings string
		code     int
	}{
		"success": {`args: [sh, -c, 'echo "$KEY"; echo "length ${#KEY}"'], ` +
			`metrics: [{name: n, pattern: 'length (16)$', unit: count, better: higher}]`, 0},
		"failure": {`args: [sh, -c, 'echo "bad key $KEY" >&2; exit 1']`, 1},
		"no value": {`args: [printenv, KEY], metrics: [{name: n, pattern: '(.+)', unit: count, better: higher}]`,
			1},
		"server's death": {`args: ["true"], server: [printenv, KEY]`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			run := prepare(t, "run", writeFile(t, "suite.yaml",
				"subjects: [host]\nrounds: 1\nworkloads: [{kind: command, secrets: [KEY], "+c.settings+"}]"))
			run.Env = append(run.Env, "KEY="+secret)
			if output := run.start().wait().exits(c.code).everything(); strings.Contains(output, secret) ||
				!strings.Contains(output, "[secret]") {
				t.Errorf("the secret was not replaced: %s", output)
			}
		})
	}
}

// TestCommandExampleOfTheDocs runs a client and its server.
func TestCommandExampleOfTheDocs(t *testing.T) {
	t.Parallel()
	page := readFile(t, filepath.Join(testenv.ModuleRoot(t), "docs", "tools.md"))
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1]
	check := func(t *testing.T, place, suite string, args ...string) {
		t.Helper()
		r := measure(t, append([]string{writeFile(t, "suite.yaml", suite), "--rounds", "1", "--path", "service"},
			args...)...)
		// There are 50 clients, each with one request in flight.
		got := r.result(place, "command", "rate").Value * r.result(place, "command", "latency-p50").Value
		if got < 0.5 || got > 100 {
			t.Errorf("rate times latency is %.3g", got)
		}
	}
	t.Run("lab", func(t *testing.T) {
		needTools(t, "redis-server", "redis-benchmark")
		check(t, "vxlan/service", example)
	})
	t.Run("cluster", func(t *testing.T) {
		cluster := testcluster.First(t)
		check(t, cluster.Context+"/service", example+"    image: "+cluster.ToolsImage(t)+"\n",
			"--yes", "--kubeconfig", cluster.Kubeconfig, "--context", cluster.Context)
	})
}
