package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tare/internal/testenv/testcluster"
)

func TestAPITimesEveryVerbAndWakesNothing(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	namespace := c.Namespace(t, "pod-security.kubernetes.io/enforce=restricted")
	r := everyTrialWorked(tare(t, onControlPlane(c, "namespace="+namespace,
		"--workload", "api,concurrency=2,objects=2,duration=100ms")...))

	measured := 0
	for _, x := range r.Results {
		if x.Metric == "latency-p50" && len(x.Samples) == 2 && x.Value > 0 {
			measured++
		}
	}
	if want := 3*5 + 1; measured != want {
		t.Errorf("%d kinds and verbs were measured, want %d: %s", measured, want, r.c)
	}
	// The scheduler, the kubelet and the deployment controller would each have left an event.
	if events := c.Kubectl(t, "get", "events", "-n", namespace, "--no-headers"); events != "" {
		t.Errorf("the objects were not inert:\n%s", events)
	}
	wantNoObjects(t, c, namespace)
}

func TestAPIFindsADelayInFrontOfOneCluster(t *testing.T) {
	t.Parallel()
	const delay = 500 * time.Millisecond
	near := testcluster.First(t)
	far := behindProxy(t, testcluster.Second(t), func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && r.URL.RawQuery == "" || strings.HasSuffix(r.URL.Path, "accessreviews") {
			time.Sleep(delay)
		}
		return false
	})
	near.Kubeconfig = testcluster.Merge(t, near, far)
	r := everyTrialWorked(tare(t, onControlPlane(near, "", "--context", far.Context,
		"--workload", "api,resource=pods,verb=get,offered=20/s",
		"--workload", "authz,review=other,concurrency=5", "--workload", "api-proxy,concurrency=5")...))

	for _, workload := range []string{"api", "authz", "api-proxy"} {
		for _, metric := range []string{"latency-p50", "round-trip"} {
			slow, quick := r.result(far.Context, workload, metric), r.result(near.Context, workload, metric)
			if slow.Value < delay.Seconds() || slow.Value > 3*delay.Seconds() || slow.Change == nil ||
				slow.Change.Value <= 0 {
				t.Errorf("%s of %s: %v against %v, want %v more", metric, workload, slow.Value, quick.Value, delay)
			}
		}
	}
	if rate := r.result(far.Context, "authz", "rate").Value; rate > 5/delay.Seconds() || rate < 2/delay.Seconds() {
		t.Errorf("five callers with a delay of %v got %v answers a second", delay, rate)
	}
	if rate := r.result(far.Context, "api", "rate").Value; rate > 20.01 || rate < 10 {
		t.Errorf("offered 20/s and got %v", rate)
	}
	for _, x := range r.Results {
		if x.Subject == far.Context && x.Metric == "latency-p99" {
			t.Errorf("%s has a p99 from a handful of calls", x.Label)
		}
	}
	if !r.warns("round-trip-differs", far.Context) {
		t.Errorf("no warning that the round trips differ: %+v", r.Warnings)
	}
}

func TestAPICountsEvery429(t *testing.T) {
	t.Parallel()
	// Timed gets are refused, and so are deletes, which client-go repeats in silence.
	var calls, refusedGets, refusedDeletes atomic.Int64
	c := behindProxy(t, testcluster.First(t), func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/services/") || calls.Add(1)%3 != 0 {
			return false
		}
		map[string]*atomic.Int64{http.MethodGet: &refusedGets, http.MethodDelete: &refusedDeletes}[r.Method].Add(1)
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	r := everyTrialWorked(tare(t, onControlPlane(c, "",
		"--workload", "api,resource=services,verb=get,objects=3,concurrency=4,calls=200")...))

	samples := r.result(c.Context, "api", "throttled").Samples
	// The refusals of a try that was frozen are thrown away with it.
	got, want := int64(samples[0]+samples[1]), refusedGets.Load()+refusedDeletes.Load()
	if got > want || got < want && !r.warns("probe-frozen", c.Context) || refusedDeletes.Load() == 0 {
		t.Errorf("throttled is %v, and %d gets and %d deletes were refused", samples, refusedGets.Load(),
			refusedDeletes.Load())
	}
	if p99 := r.result(c.Context, "api", "latency-p99"); p99.Objective != 1 || len(p99.Samples) != 2 {
		t.Errorf("calls=200 gave the p99 %+v", p99)
	}
	if p50 := r.result(c.Context, "api", "latency-p50").Value; p50 >= 1 {
		t.Errorf("the median of %v s holds the wait for a retry", p50)
	}
	if !r.warns("throttled", c.Context) {
		t.Errorf("no warning of the 429s: %+v", r.Warnings)
	}
}

func TestControlPlaneStaysWithinAQuota(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	namespace := c.Namespace(t)
	c.Kubectl(t, "create", "quota", "small", "-n", namespace, "--hard=pods=12")
	c.Kubectl(t, "wait", "quota/small", "-n", namespace, "--for=jsonpath={.status.used.pods}=0", "--timeout=3m")
	run := func(workload string) *command {
		return tare(t, onControlPlane(c, "namespace="+namespace, "--allow", "disruptive", "--workload", workload)...)
	}

	everyTrialWorked(run("api,resource=pods,verb=create,objects=2,concurrency=2,calls=30"))
	run("burst,apps=13").exits(1, "needs room for 13 apps", "ResourceQuota small allows 12 of pods")
	wantNoObjects(t, c, namespace)
}

func TestControlPlaneNamesAMissingRight(t *testing.T) {
	t.Parallel()
	admin := testcluster.First(t)
	namespace := admin.Namespace(t)
	admin.Kubectl(t, "create", "rolebinding", "tester", "-n", namespace, "--clusterrole=edit", "--user=tester")
	c := behindProxy(t, admin, func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Set("Impersonate-User", "tester")
		return false
	})
	run := func(args ...string) *command {
		return tare(t, onControlPlane(c, "namespace="+namespace,
			slices.Concat([]string{"--allow", "disruptive"}, args)...)...)
	}

	everyTrialWorked(run("--workload", "api,resource=deployments,verb=scale", "--workload", "authz",
		"--workload", "api-proxy"))
	run("--workload", "authz,review=other").
		exits(1, "create localsubjectaccessreviews.authorization.k8s.io in namespace "+namespace)
	run("--workload", "burst").exits(1, "list nodes in the whole cluster")
}

func TestControlPlaneRefusesBeforeItTouchesAnything(t *testing.T) {
	t.Parallel()
	nowhere := testcluster.Cluster{Context: "none", Kubeconfig: writeFile(t, "kubeconfig", "")}
	for workload, why := range map[string]string{
		"burst":                        "--allow disruptive",
		"schedule":                     "--allow cluster-wide",
		"api,resource=pods,verb=scale": "pods cannot be scaled",
	} {
		tare(t, onControlPlane(nowhere, "", "--workload", workload)...).exits(2, why)
	}
}
