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

// BenchmarkBurst starts 500 deployments on nodes that kwok plays, so that it
// measures the control plane alone. `.ci/install kwok` installs kwok.
func BenchmarkBurst(b *testing.B) {
	kwok := testenv.Program(b, "kwok")
	c := testcluster.Start(b, testcluster.Options{})
	player := exec.Command(kwok, "--kubeconfig", c.Kubeconfig, "--manage-nodes-with-label-selector", "kwok=yes",
		"--node-lease-duration-seconds", "40", "--cidr", "10.250.0.1/16")
	player.Env = append(os.Environ(), "KWOK_WORKDIR="+b.TempDir())
	if err := player.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = player.Process.Kill()
		_ = player.Wait()
	})

	var nodes []string
	for i := range 10 {
		nodes = append(nodes, fmt.Sprintf(`{apiVersion: v1, kind: Node,
  metadata: {name: kwok-%d, labels: {kwok: "yes", kubernetes.io/os: linux, kubernetes.io/arch: amd64}},
  status: {allocatable: &room {cpu: 32, memory: 128Gi, ephemeral-storage: 1Ti, pods: 110}, capacity: *room}}`, i))
	}
	c.Apply(b, "---\n"+strings.Join(nodes, "\n---\n"))
	c.Kubectl(b, "wait", "nodes", "-l", "kwok=yes", "--for=condition=Ready", "--timeout=3m")
	// A new node is tainted until its controller has seen it ready.
	for deadline := time.Now().Add(3 * time.Minute); c.Kubectl(b, "get", "nodes",
		"-o", "jsonpath={..taints}") != ""; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			b.Fatal("kwok's nodes stay tainted")
		}
	}
	measureAtScale(b, c, ",node-selector=kwok=yes", []string{"ready-half", "ready-99", "ready-all", "list-latency-p50"},
		"--allow", "disruptive", "--workload", "burst,apps=500")
}

// measureAtScale runs one round, and reports its metrics and tare's peak memory.
func measureAtScale(b *testing.B, c testcluster.Cluster, options string, metrics []string, args ...string) {
	cmd := exec.Command(testenv.Binary(b), append([]string{
		"run", "--format", "json", "--yes", "--rounds", "1", "--out", filepath.Join(b.TempDir(), "run.jsonl"),
		"--kubeconfig", c.Kubeconfig, "--subject", "kubernetes,context=" + c.Context + options,
	}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	var s summary.Summary
	if err := json.Unmarshal(stdout, &s); err != nil {
		b.Fatal(err)
	}
	for _, r := range s.Results {
		if slices.Contains(metrics, r.Metric) {
			b.ReportMetric(r.Value, r.Metric+"-"+string(r.Unit))
		}
	}
	for _, w := range s.Warnings {
		b.Logf("warning %s: %s", w.Code, w.Message)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 // Linux counts in KiB.
	b.ReportMetric(peak/1e6, "peak-MB")
	b.ReportMetric(0, "ns/op")
}
