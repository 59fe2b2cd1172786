package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"tare/internal/testenv/testcluster"
)

func TestPodStartAndBurstFindASlowReadinessProbe(t *testing.T) {
	t.Parallel()
	const slow = 6 // seconds
	first, second := testcluster.First(t), testcluster.Second(t)
	template := writeFile(t, "pod.yaml", fmt.Sprintf(`spec: {containers: [{readinessProbe: {
  exec: {command: ["true"]}, initialDelaySeconds: %d, periodSeconds: 1, timeoutSeconds: 30}}]}`, slow))
	r := everyTrialWorked(tare(t, onControlPlane(first, "",
		"--subject", "slow=kubernetes,context="+second.Context+",pod-template="+template,
		"--workload", "pod-start,pods=1", "--workload", "burst,apps=2", "--allow", "disruptive")...))

	if half := r.result("slow", "burst", "ready-half"); half.Value < slow-1 || half.Change == nil {
		t.Errorf("a burst of pods that take %d s to be ready: %+v", slow, half)
	}
	for subject, probed := range map[string]bool{first.Context: false, "slow": true} {
		at := func(metric string) float64 { return r.result(subject, "pod-start", metric).Value }
		if !(0 < at("created") && at("created") < at("scheduled") && at("scheduled") < at("started") &&
			at("started") <= at("ready")) {
			t.Errorf("%s: the stages are out of order: %s", subject, r.c)
		}
		// The kubelet counts the delay from the container's start, in whole seconds.
		if wait := at("ready") - at("started"); probed != (wait > 1) || probed && at("ready") < slow-1 {
			t.Errorf("%s: started after %v s and ready after %v s", subject, at("started"), at("ready"))
		}
		if at("service-ready") <= 0 || at("image-pull") != 0 {
			t.Errorf("%s: service-ready %v, image-pull %v", subject, at("service-ready"), at("image-pull"))
		}
	}
}

func TestPolicyCheckTellsAnEnforcerFromNone(t *testing.T) {
	t.Parallel()
	ignoring, enforcing := testcluster.First(t).Own(t), testcluster.Second(t).Own(t)
	for name, c := range map[string]struct {
		testcluster.Cluster
		policy          string
		ingress, egress string
		detail          string
	}{
		"none":        {ignoring, "", "no", "no", "pod, namespace, port, address block did not hold"},
		"kube-router": {enforcing, "", "yes", "yes", "pod, namespace, port, address block held after"},
		"allow-all": {enforcing, "{podSelector: {}, ingress: [{}]}", "unknown", "yes",
			"NetworkPolicy theirs also selects"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespace := c.Namespace(t)
			if c.policy != "" {
				c.Apply(t, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: theirs}, spec: "+
					c.policy+"}", "-n", namespace)
			}
			r := everyTrialWorked(tare(t,
				onControlPlane(c.Cluster, "namespace="+namespace, "--check", "policy", "--workload", "authz")...))
			ingress, egress := r.check(c.Context, "policy-ingress"), r.check(c.Context, "policy-egress")
			if string(ingress.Status) != c.ingress || string(egress.Status) != c.egress ||
				!strings.Contains(ingress.Detail, c.detail) {
				t.Errorf("got %+v and %+v", ingress, egress)
			}
			if c.policy != "" {
				c.Kubectl(t, "delete", "networkpolicy", "theirs", "-n", namespace) // It must still be there.
			}
			wantNoObjects(t, c.Cluster, namespace)
		})
	}
}

func testBurst(t *testing.T, c testcluster.Cluster) {
	namespace := c.Namespace(t)
	r := everyTrialWorked(tare(t, onControlPlane(c, "namespace="+namespace, "--allow", "disruptive",
		"--workload", "burst,apps=50", "--rounds", "1")...))
	at := func(metric string) float64 { return r.result(c.Context, "burst", metric).Value }
	if !(0 < at("ready-half") && at("ready-half") < at("ready-all") && at("ready-99") == at("ready-all") &&
		at("list-latency-p50") > 0) {
		t.Error(r.c)
	}
	// A kubelet drops events beyond its rate, and the scheduler does not.
	scheduled := c.Kubectl(t, "get", "events", "-n", namespace, "--field-selector=reason=Scheduled", "-o", "name")
	if len(strings.Fields(scheduled)) != 50 {
		t.Errorf("%d pods were scheduled, want 50", len(strings.Fields(scheduled)))
	}
	wantNoObjects(t, c, namespace)
}

func testTooLargeBurst(t *testing.T, c testcluster.Cluster) {
	c.Kubectl(t, "cordon", "node5") // Five nodes would hold the largest burst.
	undoLater(t, c, "uncordon", "node5")
	tare(t, onControlPlane(c, "", "--allow", "disruptive", "--workload", "burst,apps=500")...).
		exits(1, "needs room for 500 pods, and the nodes have room for 4", "4 limited by free pods")
}

func testInterruptedBurst(t *testing.T, c testcluster.Cluster) {
	namespace := c.Namespace(t)
	neverReady := writeFile(t, "pod.yaml", "spec: {readinessGates: [{conditionType: never}]}")
	run := prepare(t, onControlPlane(c, "namespace="+namespace+",pod-template="+neverReady, "--allow", "disruptive",
		"--workload", "burst,apps=10")...).start()
	await(t, func() bool { return c.Kubectl(t, "get", "pods", "-n", namespace, "-o", "name") != "" },
		"the burst to begin")
	if err := run.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	run.wait().exits(130)
	wantNoObjects(t, c, namespace)
}

func testImagePulls(t *testing.T, c testcluster.Cluster) {
	const delay = 4 * time.Second
	template := writeFile(t, "pod.yaml",
		"spec: {nodeSelector: {kubernetes.io/hostname: node1}, containers: [{imagePullPolicy: Always}]}")
	options := "image=" + slowRegistry(t, c, "node1", delay) + ",pod-template=" + template
	run := tare(t, onControlPlane(c, options, "--workload", "pod-start,pods=1,service=off", "--rounds", "1")...)
	r := everyTrialWorked(run)
	pull, ready := r.result(c.Context, "pod-start", "image-pull").Value, r.result(c.Context, "pod-start", "ready").Value
	if whole := float64(run.saved().Trials[0].Elapsed); pull < delay.Seconds() || pull+ready > whole {
		t.Errorf("a pull of %v gave image-pull %v and ready %v, in a trial of %v s", delay, pull, ready, whole)
	}
}

// slowRegistry serves a node's own busybox back to it on its loopback, and
// returns the image's name. The node has the layers, so it asks only for the digest.
func slowRegistry(t *testing.T, c testcluster.Cluster, node string, delay time.Duration) string {
	row := strings.Fields(strings.Split(c.OnNode(t, node, "ctr", "-n", "k8s.io", "images", "list",
		"name==docker.io/library/busybox:1.35"), "\n")[1])
	mediaType, digest := row[1], row[2]
	manifest, err := c.NodeCommand(t, node, "ctr", "-n", "k8s.io", "content", "get", digest).Output()
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("/tmp", "registry") // A socket's path must be short, and nodes see /tmp.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("Content-Length", fmt.Sprint(len(manifest)))
		w.Header().Set("Docker-Content-Digest", digest)
		_, _ = w.Write(manifest)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	// The relay ends with the cluster.
	c.OnNode(t, node, "sh", "-c", `socat TCP-LISTEN:5000,bind=127.0.0.1,fork "UNIX:$0" >/dev/null 2>&1 &`,
		listener.Addr().String())
	return "127.0.0.1:5000/busybox:slow"
}

func testSchedule(t *testing.T, admin testcluster.Cluster) {
	// Holding up each create call gives four tenants a known highest rate.
	const delay = 200 * time.Millisecond
	var nodesMade atomic.Int64
	c := behindProxy(t, admin, func(_ http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Method != http.MethodPost:
		case strings.HasSuffix(r.URL.Path, "/pods"):
			time.Sleep(delay)
		case strings.HasSuffix(r.URL.Path, "/nodes"):
			nodesMade.Add(1)
		}
		return false
	})
	namespace := admin.Namespace(t)
	c.Kubeconfig = testcluster.Merge(t, c, admin)
	r := everyTrialWorked(tare(t, onControlPlane(c, "", "--context", admin.Context, "--namespace", namespace,
		"--allow", "cluster-wide", "--workload", "schedule,nodes=20,tenants=4,pods=40")...))
	if direct := r.result(admin.Context, "schedule", "rate"); direct.Change == nil || direct.Change.Value <= 0 {
		t.Errorf("without the delay the rate is no higher: %+v", direct)
	}

	rate, wait := r.result(c.Context, "schedule", "rate").Value, r.result(c.Context, "schedule", "latency-p50").Value
	if most := 4 / delay.Seconds(); rate > most || rate < most/10 || wait <= 0 || nodesMade.Load() != 2*20 {
		t.Errorf("%v pods a second of at most %v, each after %v s, on %d nodes", rate, most, wait, nodesMade.Load())
	}
	bindings := admin.Kubectl(t, "get", "events", "-n", namespace, "--field-selector=reason=Scheduled",
		"-o", `jsonpath={range .items[*]}{.message}{"\n"}{end}`)
	if onFalse := strings.Count(bindings, " to tare-"); onFalse == 0 || onFalse != strings.Count(bindings, " to ") {
		t.Errorf("the scheduler's own account:\n%s", bindings)
	}
	nodes := admin.Kubectl(t, "get", "nodes", "-o", "name")
	if nodes != "node/node1\nnode/node2\nnode/node3\nnode/node4\nnode/node5" {
		t.Errorf("the nodes afterwards:\n%s", nodes)
	}
	wantNoObjects(t, admin, namespace)
}

func testScheduleRefusals(t *testing.T, c testcluster.Cluster) {
	c.Apply(t, `{apiVersion: v1, kind: Node, metadata: {name: rented},
  spec: {providerID: "aws:///zone/i-1", podCIDR: 10.250.0.0/24}}`)
	c.Apply(t, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: everywhere, namespace: default}, spec: {
  selector: {matchLabels: {app: everywhere}},
  template: {metadata: {labels: {app: everywhere}}, spec: {
    tolerations: [{operator: Exists}], containers: [{name: idle, image: "busybox:1.35", command: [sleep, "3600"]}]}}}}`)
	tare(t, onControlPlane(c, "", "--allow", "cluster-wide", "--workload", "schedule,nodes=10,tenants=2")...).
		exits(1, "node rented belongs to aws", "node rented has 10.250.0.0/24", "default/everywhere")
	c.Kubectl(t, "delete", "-n", "default", "daemonset/everywhere", "node/rented", "--wait=false")
}
