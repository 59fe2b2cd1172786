package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/testenv/testcluster"
)

var allFormats = []string{"text", "json", "csv", "markdown", "html", "junit"}

// tableWithLoss returns a CSV file in which the subject loses that fraction of
// the baseline's throughput, give or take half a percent.
func tableWithLoss(t *testing.T, subject string, loss float64) string {
	t.Helper()
	table := "subject,workload,metric,unit,value,round\n"
	for round := 1; round <= 12; round++ {
		base := 9 + 0.1*float64(round%4)
		table += fmt.Sprintf("plain,tcp-stream,throughput,Gbit/s,%g,%d\n", base, round)
		table += fmt.Sprintf("%s,tcp-stream,throughput,Gbit/s,%g,%d\n", subject,
			base*(1-loss)*(0.995+0.005*float64(round%3)), round)
	}
	return writeFile(t, "table.csv", table)
}

func TestAKnownLossReadsTheSameInEveryFormat(t *testing.T) {
	t.Parallel()
	table := tableWithLoss(t, "tunnel", 0.3)
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		tare(t, "report", table, "--format", format).exits(0).prints("has 30% less TCP throughput")
	}
	again := writeFile(t, "again.csv", tare(t, "report", table, "--format", "csv").exits(0).stdout.String())
	change := tare(t, "report", again, "--format", "json").exits(0).
		summary().result("tunnel", "tcp-stream", "throughput").Change
	if change == nil || change.Value < -0.301 || change.Value > -0.299 {
		t.Errorf("the CSV output reads back with the change %+v, want -0.3", change)
	}
}

func TestTheGateSetsTheExitCode(t *testing.T) {
	t.Parallel()
	lossy := tableWithLoss(t, "tunnel", 0.3)
	tare(t, "report", lossy, "--fail-on", "worse").exits(3, "worse than plain by 30.0%")
	tare(t, "report", lossy, "--fail-on", "worse", "--format", "junit").exits(3).prints(`failures="1"`)
	tare(t, "report", lossy, "--fail-on", "worse", "--margin", "35%").exits(0).prints("The gate passed")
	tare(t, "report", lossy, "--fail-on", "wrose").exits(2, `did you mean "worse"`)
	tare(t, "report", tableWithLoss(t, "tunnel", 0.01), "--fail-on", "worse,inconclusive").exits(0)
	once := writeFile(t, "once.csv",
		"subject,workload,metric,unit,value\na,tcp-rr,rate,rps,100\nb,tcp-rr,rate,rps,10\n")
	tare(t, "report", once, "--fail-on", "worse").exits(3, "no verdict was possible")
}

func TestANameFromAFileStaysText(t *testing.T) {
	t.Parallel()
	table := tableWithLoss(t, "=<script>\u202e", 0.3)
	for _, format := range allFormats {
		c := tare(t, "report", table, "--format", format, "--fail-on", "worse").exits(3).prints("script")
		out := c.stdout.String()
		markup := format != "text" && format != "csv"
		if strings.Contains(out+c.stderr.String(), "\u202e") || markup && strings.Contains(out, "<script>") ||
			strings.Contains(out, "\n=") {
			t.Errorf("the name is not inert: %s", c)
		}
	}
}

func TestMarkdownWritesItsChartsWhereAsked(t *testing.T) {
	t.Parallel()
	c := tare(t, "report", tableWithLoss(t, "tunnel", 0.3), "--format", "markdown", "--assets", "charts").exits(0)
	files, _ := filepath.Glob(filepath.Join(c.Dir, "charts", "*.svg"))
	if len(files) != 2 {
		t.Fatalf("got the files %q, want the changes and one workload", files)
	}
	for _, file := range files {
		c.prints("](charts/" + filepath.Base(file) + ")")
	}
}

func TestARedactedClusterRunNamesNothing(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	run := tare(t, "run", "--kubeconfig", cluster.Kubeconfig, "--context", cluster.Context, "--yes", "--redact",
		"--rounds", "2", "--path", "pod", "--workload", "tcp-rr,duration=100ms").exits(0).prints("cluster-1")
	environment := run.saved().Environments[0]
	secrets := []string{cluster.Kubeconfig, environment.Cluster.Namespace}
	for _, node := range environment.Nodes {
		secrets = append(secrets, node.Name, node.Address)
	}
	reports := map[string]string{"the page beside the run file": run.page()}
	for _, format := range allFormats {
		reports[format] = tare(t, "report", run.runFile(), "--redact", "--format", format).exits(0).stdout.String()
	}
	tare(t, "report", run.runFile(), "--format", "html").exits(0).prints(secrets...)
	for name, text := range reports {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %q", name, secret)
			}
		}
	}
}
