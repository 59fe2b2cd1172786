package kube

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// These tests use the capabilities on a real cluster. Those of test/e2e go through the built program.

func liveRequest(t *testing.T, c testcluster.Cluster, needs target.Needs, pairs ...string) target.Request {
	t.Helper()
	return target.Request{
		Name: "test", Run: strings.ToLower(rand.Text()[:8]), Needs: needs, Lifetime: 10 * time.Minute,
		Options: options(t, append(pairs, "context="+c.Context)...), Kubeconfig: c.Kubeconfig, Agent: testenv.Agent(t),
		Log: func(line string) { t.Log(line) },
	}
}

// openLive opens a subject, and checks at the end of the test that closing it leaves nothing.
func openLive(t *testing.T, c testcluster.Cluster, req target.Request) *subject {
	t.Helper()
	start := time.Now()
	opened, err := open(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("opened in %v", time.Since(start))
	t.Cleanup(func() {
		for range 2 {
			if err := opened.Close(context.Background()); err != nil {
				t.Error(err)
			}
		}
		wantNothingLeft(t, c, req.Run)
	})
	return opened.(*subject)
}

func wantNothingLeft(t *testing.T, c testcluster.Cluster, run string) {
	t.Helper()
	if left := c.Kubectl(t, "get", "-A", "-o", "name", "-l", runLabel+"="+run, "ns,pods,svc,pvc,leases,priorityclasses,deploy,rs,netpol,nodes"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

func TestEveryCapability(t *testing.T) {
	t.Parallel()
	c, ctx := testcluster.First(t), t.Context()
	needs := onPaths(vocab.Host, vocab.Pod, vocab.Service, vocab.SameNode).
		Plus(needing(target.HasCompute, target.HasStorage, target.HasNodes)).Plus(target.Needs{Volume: 64 * unit.MiB, Capture: true})
	s := openLive(t, c, liveRequest(t, c, needs, "max-load=100Mbit"))

	pairs := map[vocab.Path]*target.Group{}
	for _, path := range needs.Paths {
		pair := must(s.Group(ctx, path, 0))(t)
		if pairs[path] = pair; must(s.Group(ctx, path, 7))(t) != pair || pair.Congestion != "" {
			t.Errorf("%s: got a new pair, or the wrong settings: %+v", path, pair)
		}
		if (pair.Client().Node == pair.Server().Node) != (path == vocab.SameNode) || (pair.Dial == pair.Server().Addr) == (path == vocab.Service) {
			t.Errorf("%s: from %s to %s on %s by %s", path, pair.Client().Node, pair.Server().Addr, pair.Server().Node, pair.Dial)
		}
	}
	nodeAddresses := c.Kubectl(t, "get", "node", pairs[vocab.Pod].Client().Node, "-o", "jsonpath={.status.addresses[*].address}")
	if !slices.Contains(strings.Fields(nodeAddresses), pairs[vocab.Host].Client().Addr.String()) {
		t.Errorf("the host path starts at %s, and the pod's node has %s", pairs[vocab.Host].Client().Addr, nodeAddresses)
	}

	const rights = "id -u; grep CapEff /proc/self/status; ls /var/run/secrets"
	if got := shell(t, must(s.Endpoint(ctx, 0))(t).Client, rights); got != "65532 CapEff: 0000000000000000" {
		t.Errorf("the agent has the rights %q", got)
	}
	client, _, err := s.Nodes(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if got := shell(t, client.Client, rights); got != "0 CapEff: 0000000000002000" {
		t.Errorf("the capturing agent has the rights %q, and needs just CAP_NET_RAW", got)
	}
	volume := must(s.Volume(ctx))(t)
	if got := shell(t, volume.Client, "cd "+volume.Dir+" && echo kept >f && cat f"); got != "kept" {
		t.Errorf("the volume gave %q", got)
	}

	env := must(s.Environment(ctx))(t)
	if len(env.Nodes) != 2 || env.Nodes[1].Machine.Kernel == "" || env.Nodes[1].Kubelet == "" || env.Cluster.Version == "" ||
		env.Cluster.CPULimit != "none" || env.Cluster.DNS == "" || env.Network.NodeMTU < env.Network.PathMTU || env.Network.Congestion == "" || env.Storage.Filesystem == "" {
		t.Errorf("got %+v with %+v, %+v and %+v", env, env.Cluster, env.Network, env.Storage)
	}

	// An agent that dies comes back in the same pod.
	old, pod := pairs[vocab.Service], s.links[vocab.Service][0].server.pod.UID
	if err := old.Server().Close(); err != nil {
		t.Fatal(err)
	}
	if pair := must(s.Group(ctx, vocab.Service, 0))(t); pair.Server() == old.Server() || pair.Client() != old.Client() || s.links[vocab.Service][0].server.pod.UID != pod {
		t.Errorf("got %+v after %+v", pair, old)
	}
}

func TestAccessStartsNoPodAndRemovesWhatItsUsersMade(t *testing.T) {
	t.Parallel()
	c, ctx := testcluster.First(t), t.Context()
	req := liveRequest(t, c, needing(target.HasKubernetes))
	req.Namespace = c.Namespace(t, podSecurityLabel+"=restricted")
	c.Kubectl(t, "-n", req.Namespace, "create", "service", "clusterip", "theirs", "--tcp=80")
	c.Kubectl(t, "-n", req.Namespace, "label", "service", "theirs", managedByLabel+"="+manager)
	s := openLive(t, c, req)
	if pods := c.Kubectl(t, "-n", req.Namespace, "get", "pods", "-o", "name"); pods != "" {
		t.Errorf("got pods: %s", pods)
	}

	spec := s.Pod("").Spec
	spec.ActiveDeadlineSeconds, spec.RestartPolicy = nil, ""
	must(s.api.Apps.Deployments(s.Namespace()).Create(ctx, &appsv1.Deployment{ObjectMeta: s.Meta("app"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: s.labels()},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: s.labels()}, Spec: spec},
	}}, metav1.CreateOptions{}))(t)
	pod := must(s.api.Core.Pods(s.Namespace()).Create(ctx, s.Pod("mine"), metav1.CreateOptions{}))(t)
	if *pod.Spec.PreemptionPolicy != corev1.PreemptNever {
		t.Errorf("the pod was admitted with the policy %s", *pod.Spec.PreemptionPolicy)
	}
	pod = must(s.await(ctx, pod, isRunning))(t)

	// A second agent ends the first, whose stream may only seem to be alive.
	first, second := must(s.Agent(ctx, pod))(t), must(s.Agent(ctx, pod))(t)
	defer second.Close()
	select {
	case <-first.Done():
	case <-time.After(time.Minute):
		t.Error("the first agent still runs")
	}
	if got := shell(t, second, "hostname"); got != pod.Name {
		t.Errorf("the agent runs in %q", got)
	}

	if err := s.Close(ctx); err != nil {
		t.Fatal(err)
	}
	if left := c.Kubectl(t, "-n", req.Namespace, "get", "all", "-o", "name"); left != "service/theirs" {
		t.Errorf("want only what others made to stay, got:\n%s", left)
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// shell returns what a script prints beside an agent, as one line.
func shell(t *testing.T, client *agent.Client, script string) string {
	t.Helper()
	return words(must(agent.Run.Call(t.Context(), client.Conn, agent.Program{Args: []string{"sh", "-c", script}}))(t).Stdout)
}
