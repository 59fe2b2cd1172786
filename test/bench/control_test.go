package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// BenchmarkSchedule binds 1000 pods of 100 tenants to 1000 simulated nodes.
// tare's peak memory is meant to stay under 300 MB.
func BenchmarkSchedule(b *testing.B) {
	c := testcluster.Start(b, testcluster.Options{})
	measureAtScale(b, c, "", []string{"rate", "create-rate", "latency-p50", "latency-p99"},
		"--allow", "cluster-wide", "--workload", "schedule,nodes=1000,tenants=100")
}

// BenchmarkBurst starts 500 deployments on nodes that kwok plays, so that it measures the control plane alone.
func BenchmarkBurst(b *testing.B) {
	measureAtScale(b, withKwokNodes(b, 10), ",node-selector=kwok=yes",
		[]string{"ready-half", "ready-99", "ready-all", "list-latency-p50"},
		"--allow", "disruptive", "--workload", "burst,apps=500")
}

// BenchmarkTourPlan plans pairs=all on 1000 nodes. tare's peak memory is meant to stay under 300 MB.
func BenchmarkTourPlan(b *testing.B) {
	c := withKwokNodes(b, 1000)
	for name, flags := range map[string][]string{"alone": nil, "side-by-side": {"--allow", "disruptive"}} {
		b.Run(name, func(b *testing.B) {
			var plan struct{ Longest float64 }
			runOnCluster(b, c, ",node-selector=kwok=yes,pairs=all", &plan, append(flags, "--dry-run")...)
			b.ReportMetric(plan.Longest/3600, "expected-hours")
		})
	}
}

// withKwokNodes starts a cluster with so many more nodes in three zones. Each lists as
// many images as a kubelet does, which is most of a node's size. `.ci/install kwok` installs kwok.
func withKwokNodes(b *testing.B, count int) testcluster.Cluster {
	kwok := testenv.Program(b, "kwok")
	c := testcluster.Start(b, testcluster.Options{})
	player := exec.Command(kwok, "--kubeconfig", c.Kubeconfig, "--manage-nodes-with-label-selector", "kwok=yes",
		"--node-lease-duration-seconds", "400", "--cidr", "10.250.0.1/16")
	player.Env = append(os.Environ(), "KWOK_WORKDIR="+b.TempDir())
	if err := player.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = player.Process.Kill()
		_ = player.Wait()
	})

	var images, nodes []string
	for i := range 50 {
		images = append(images, fmt.Sprintf(
			`{names: ["registry.example/team/app%d@sha256:%064d", "registry.example/team/app%[1]d:v1"], sizeBytes: 1}`,
			i, i))
	}
	for i := range count {
		nodes = append(nodes, fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: kwok-%d,
  labels: {kwok: "yes", kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: z%d}},
  status: {allocatable: &room {cpu: 32, memory: 128Gi, ephemeral-storage: 1Ti, pods: 110}, capacity: *room,
    images: [%s]}}`, i, i%3, strings.Join(images, ", ")))
	}
	c.Apply(b, strings.Join(nodes, "\n---\n"), "--server-side")
	// A new node is tainted until its controller has seen it ready.
	for deadline := time.Now().Add(10 * time.Minute); c.Kubectl(b, "get", "nodes",
		"-o", "jsonpath={..taints}") != ""; time.Sleep(5 * time.Second) {
		if time.Now().After(deadline) {
			b.Fatal("kwok's nodes stay tainted")
		}
	}
	return c
}

// measureAtScale runs one round, and reports its metrics.
func measureAtScale(b *testing.B, c testcluster.Cluster, options string, metrics []string, args ...string) {
	var s summary.Summary
	runOnCluster(b, c, options, &s, append(args, "--rounds", "1", "--out", filepath.Join(b.TempDir(), "run.jsonl"))...)
	for _, r := range s.Results {
		if slices.Contains(metrics, r.Metric) {
			b.ReportMetric(r.Value, r.Metric+"-"+string(r.Unit))
		}
	}
	for _, w := range s.Warnings {
		b.Logf("warning %s: %s", w.Code, w.Message)
	}
}

// runOnCluster decodes what `tare run` prints, and reports its peak memory.
func runOnCluster[T any](b *testing.B, c testcluster.Cluster, options string, printed *T, args ...string) {
	cmd := exec.Command(testenv.Binary(b), append([]string{
		"run", "--format", "json", "--yes",
		"--kubeconfig", c.Kubeconfig, "--subject", "kubernetes,context=" + c.Context + options,
	}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	if err := json.Unmarshal(stdout, printed); err != nil {
		b.Fatal(err)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 // Linux counts in KiB.
	b.ReportMetric(peak/1e6, "peak-MB")
	b.ReportMetric(0, "ns/op")
}
