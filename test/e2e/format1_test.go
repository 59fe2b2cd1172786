package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// format1 returns the path of a file in testdata/format1. Earlier releases wrote those files, so they never change.
func format1(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(testenv.ModuleRoot(t), "test", "e2e", "testdata", "format1", name)
}

// oldRuns maps each run file of format 1 to the file of the summary that its release gave.
var oldRuns = map[string]string{
	"run.jsonl":           "summary.json",
	"network.jsonl":       "network.summary.json",
	"disk.jsonl":          "disk.summary.json",
	"command.jsonl":       "command.summary.json",
	"cluster.jsonl":       "cluster.summary.json",
	"control-plane.jsonl": "control-plane.summary.json",
	"capped.jsonl":        "capped.summary.json",
	"calibration.jsonl":   "calibration.summary.json",
	"failed.jsonl":        "failed.summary.json",
}

// A tree is decoded JSON. The old files are compared as trees, because today's types would hide a field that they lack.
type tree = any

func decodeJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

// lost lists the parts of old that today lacks, but for those whose paths are excused. A path is the keys that lead
// to a part, such as ".results.change.low". Later releases may add fields and entries, in any order.
func lost(today, old tree, path string, excused []string) []string {
	if slices.Contains(excused, path) {
		return nil
	}
	var parts []string
	switch old := old.(type) {
	case map[string]tree:
		object, _ := today.(map[string]tree)
		for _, key := range slices.Sorted(maps.Keys(old)) {
			parts = append(parts, lost(object[key], old[key], path+"."+key, excused)...)
		}
		return parts
	case []tree:
		list, _ := today.([]tree)
		for _, entry := range old {
			parts = append(parts, lostOfEntry(list, entry, path, excused)...)
		}
		return parts
	case float64:
		if number, ok := today.(float64); ok && math.Abs(number-old) <= 1e-9*math.Abs(old) {
			return nil
		}
	}
	if today == old {
		return nil
	}
	return []string{fmt.Sprintf("%s was %.200v and is %.200v", path, fmt.Sprint(old), fmt.Sprint(today))}
}

// lostOfEntry lists the parts of an old entry that the most similar entry of today's list lacks.
func lostOfEntry(list []tree, entry tree, path string, excused []string) []string {
	fewest := lost(nil, entry, path, excused)
	for _, candidate := range list {
		if parts := lost(candidate, entry, path, excused); len(parts) < len(fewest) {
			fewest = parts
		}
	}
	return fewest
}

// movedToVariants are the fields in which a calibration of format 1 passed its engines off as subjects.
// The comparison with its old summary shows that they arrive.
var movedToVariants = []string{
	".header.plan.subjects.name", ".header.plan.workloads.peer", ".header.plan.workloads.params.peer",
	".header.plan.workloads.cells.subject", ".environment.subject", ".idle.subject", ".trial.subject",
}

func TestOldRunFilesOpenWhole(t *testing.T) {
	t.Parallel()
	for name := range oldRuns {
		t.Run(name, func(t *testing.T) {
			text := readFile(t, format1(t, name))
			run, err := record.Read(name, strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			encoded, err := json.Marshal(map[string]tree{
				"header": []record.Header{run.Header}, "environment": run.Environments, "skip": run.Skips,
				"check": run.Checks, "idle": run.Idles, "cni": run.CNI, "trial": run.Trials,
				"end": []*record.End{run.End},
			})
			if err != nil {
				t.Fatal(err)
			}
			opened := decodeJSON[map[string][]tree](t, string(encoded))

			excused := []string{".header.format"}
			if name == "calibration.jsonl" {
				excused = append(excused, movedToVariants...)
			}
			for line := range strings.Lines(text) {
				for kind, entry := range decodeJSON[map[string]tree](t, line) {
					for _, part := range lostOfEntry(opened[kind], entry, "."+kind, excused) {
						t.Error(part)
					}
				}
			}
			if want := strings.Count(text, "\n"+`{"trial":`); len(run.Trials) != want {
				t.Errorf("%d trials were read, of %d", len(run.Trials), want)
			}
		})
	}
}

// reworded are the sentences of a summary. They are for people, and are no part of the contract.
var reworded = []string{".warnings.message", ".skipped.reason", ".missing.reason"}

// correct takes out of an old summary's results what the method has since corrected, and leaves the old files as they
// are. All intervals and verdicts have changed. Rates had a geometric mean, and so had the trials' percentiles.
func correct(old tree) {
	for _, list := range []string{"results", "overheads"} {
		for _, entry := range old.(map[string]tree)[list].([]tree) {
			result := entry.(map[string]tree)
			isRate := result["better"] == "higher"
			isPercentile := strings.Contains(result["metric"].(string), "latency-p")
			for _, part := range []tree{result, result["change"], result["ratio"]} {
				estimate, _ := part.(map[string]tree)
				maps.DeleteFunc(estimate, func(key string, _ tree) bool {
					return slices.Contains([]string{"low", "high", "verdict", "more-rounds"}, key) ||
						key == "value" && (isRate || isPercentile)
				})
			}
			if samples := result["samples"].([]tree); isRate {
				var mean float64
				for _, sample := range samples {
					mean += sample.(float64) / float64(len(samples))
				}
				result["value"] = mean
			}
		}
	}
}

// keepsItsIntervals demands that each primary change which had an interval has one still, with the old change in it.
func keepsItsIntervals(today report, old summary.Summary) {
	for _, was := range old.Results {
		if !was.Primary || was.Change == nil || was.Change.Low == nil {
			continue
		}
		i := slices.IndexFunc(today.Results, func(r summary.Result) bool { return r.Scope() == was.Scope() })
		if low, high, ok := today.Results[i].Change.Bounds(); !ok || was.Change.Value < low || was.Change.Value > high {
			today.c.t.Errorf("%s changed by %v, and now by %v to %v", was.Scope(), was.Change.Value, low, high)
		}
	}
}

func TestOldRunFilesGiveTheirSummaries(t *testing.T) {
	t.Parallel()
	for name, summaryFile := range oldRuns {
		t.Run(name, func(t *testing.T) {
			c := tare(t, "report", "--format", "json", format1(t, name)).exits(0)
			today := decodeJSON[tree](t, c.stdout.String())
			old := decodeJSON[tree](t, readFile(t, format1(t, summaryFile)))
			correct(old)
			for _, part := range lost(today, old, "", reworded) {
				t.Error(part)
			}
			keepsItsIntervals(c.summary(), decodeJSON[summary.Summary](t, readFile(t, format1(t, summaryFile))))
		})
	}
}

// matchesOldRun compares an old run file with the run that a command has just saved. Every primary result of the
// old run must have its counterpart in the new one, which has a change against it.
func matchesOldRun(t *testing.T, name string, fresh *command) {
	t.Helper()
	everyTrialWorked(fresh)
	r := tare(t, "compare", "--format", "json", format1(t, name), fresh.runFile()).exits(0).summary()
	old, changed := 0, 0
	for _, x := range r.Results {
		switch {
		case !x.Primary:
		case x.Side == r.Sides[0]:
			old++
		case x.Comparison() == nil || x.Comparison().Against.Side != r.Sides[0]:
			t.Errorf("%s is not compared with the old run", x.Scope())
		default:
			changed++
		}
	}
	if old == 0 || changed != old || len(r.Missing) > 0 {
		t.Errorf("%d of the %d old primary results have a change, and %+v are missing", changed, old, r.Missing)
	}
}

func TestOldLabRunsMatchFreshOnes(t *testing.T) {
	t.Parallel()
	for name, programs := range map[string][]string{
		"network": {"haproxy", "dnsmasq", "redis-server", "redis-benchmark", "nginx", "curl"},
		"disk":    {"mkfs.ext4", "fio"},
		"command": nil,
	} {
		t.Run(name, func(t *testing.T) {
			needTools(t, programs...)
			if name == "disk" {
				testenv.Root(t)
			}
			matchesOldRun(t, name+".jsonl", tare(t, "run", "--format", "json", format1(t, name+".yaml")))
		})
	}
	t.Run("calibration", func(t *testing.T) {
		needTools(t, "iperf3", "sockperf")
		matchesOldRun(t, "calibration.jsonl", tare(t, "calibrate", "--format", "json", "--rounds", "1",
			"--workload", "tcp-stream,engine=iperf3,size=4KiB", "--workload", "tcp-rr,engine=sockperf"))
	})
}

func TestOldClusterRunsMatchFreshOnes(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"cluster", "control-plane", "capped"} {
		t.Run(name, func(t *testing.T) {
			cluster := testcluster.First(t).Own(t)
			suite := readFile(t, format1(t, name+".yaml"))
			suite = strings.Replace(suite, "context: a", "context: "+cluster.Context, 1)
			matchesOldRun(t, name+".jsonl", tare(t, "run", writeFile(t, "suite.yaml", suite), "--format", "json",
				"--kubeconfig", cluster.Kubeconfig, "--yes", "--allow", "privileged"))
		})
	}
}

func TestOldSuiteStillPlans(t *testing.T) {
	t.Parallel()
	suite := format1(t, "suite.yaml")
	tare(t, "run", suite, "--dry-run").exits(0).prints("tcp-stream,streams=4", "jumbo/service", "Checks: mtu")
	tare(t, "run", suite, "--dry-run", "--profile", "long").exits(0).prints("for 20 rounds")
}
