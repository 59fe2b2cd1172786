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
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// These tests use the capabilities on a real cluster. Those of test/e2e go through the built program.

func liveRequest(t *testing.T, c testcluster.Cluster, needs target.Needs, settings ...string) target.Request {
	t.Helper()
	return target.Request{
		Name: "test", Run: strings.ToLower(rand.Text()[:8]), Needs: needs, Lifetime: 10 * time.Minute,
		Options: options(t, append(settings, "context="+c.Context)...), Kubeconfig: c.Kubeconfig,
		Agent: testenv.Agent(t),
		Log:   func(line string) { t.Log(line) },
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
	const resources = "ns,pods,svc,pvc,leases,priorityclasses,deploy,rs,netpol,nodes"
	if left := c.Kubectl(t, "get", "-A", "-o", "name", "-l", runLabel+"="+run, resources); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

func TestEveryCapability(t *testing.T) {
	t.Parallel()
	c, ctx := testcluster.First(t), t.Context()
	needs := onPaths(vocab.Host, vocab.Pod, vocab.Service, vocab.SameNode).
		Plus(needing(target.HasCompute, target.HasStorage, target.HasNodes)).
		Plus(target.Needs{Volume: 64 * unit.MiB, Capture: true})
	s := openLive(t, c, liveRequest(t, c, needs, "max-load=100Mbit"))

	groups := map[vocab.Path]*target.Group{}
	for _, path := range needs.Paths {
		group := must(s.Group(ctx, path, target.Placement{}))(t)
		groups[path] = group
		if must(s.Group(ctx, path, target.Placement{}))(t) != group || group.Congestion != "" {
			t.Errorf("%s: got a new group, or the wrong settings: %+v", path, group)
		}
		if (group.Client().Node == group.Server().Node) != (path == vocab.SameNode) ||
			(group.Dial == group.Server().Addr) == (path == vocab.Service) {
			t.Errorf("%s: from %s to %s on %s by %s",
				path, group.Client().Node, group.Server().Addr, group.Server().Node, group.Dial)
		}
	}
	nodeAddresses := c.Kubectl(t, "get", "node", groups[vocab.Pod].Client().Node, "-o",
		"jsonpath={.status.addresses[*].address}")
	if !slices.Contains(strings.Fields(nodeAddresses), groups[vocab.Host].Client().Addr.String()) {
		t.Errorf("the host path starts at %s, and the pod's node has %s",
			groups[vocab.Host].Client().Addr, nodeAddresses)
	}

	const rights = "id -u; grep CapEff /proc/self/status; ls /var/run/secrets"
	alone := must(s.Endpoint(ctx, target.Placement{}))(t)
	if got := shell(t, alone.Client, rights); got != "65532 CapEff: 0000000000000000" {
		t.Errorf("the agent has the rights %q", got)
	}
	client, _, err := s.Nodes(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if got := shell(t, client.Client, rights); got != "0 CapEff: 0000000000002000" {
		t.Errorf("the capturing agent has the rights %q, and needs just CAP_NET_RAW", got)
	}
	volume := must(s.Volume(ctx, target.Placement{}))(t)
	if got := shell(t, volume.Client, "cd "+volume.Dir+" && echo kept >f && cat f"); got != "kept" {
		t.Errorf("the volume gave %q", got)
	}

	env := must(s.Environment(ctx))(t)
	if len(env.Nodes) != 2 || env.Nodes[1].Machine.Kernel == "" || env.Nodes[1].Kubelet == "" ||
		env.Cluster.Version == "" || env.Cluster.CPULimit != "none" || env.Cluster.DNS == "" ||
		env.Network.NodeMTU < env.Network.PathMTU || env.Network.Congestion == "" || env.Storage.Filesystem == "" {
		t.Errorf("got %+v with %+v, %+v and %+v", env, env.Cluster, env.Network, env.Storage)
	}

	// An agent that dies comes back in the same pod.
	old, pod := groups[vocab.Service], s.paths[vocab.Service][0].server.pod.UID
	if err := old.Server().Close(); err != nil {
		t.Fatal(err)
	}
	group := must(s.Group(ctx, vocab.Service, target.Placement{}))(t)
	samePod := s.paths[vocab.Service][0].server.pod.UID == pod
	if group.Server() == old.Server() || group.Client() != old.Client() || !samePod {
		t.Errorf("got %+v after %+v", group, old)
	}
}

func TestEndpointsNameTheNodesOfEachPair(t *testing.T) {
	t.Parallel()
	c, ctx := testcluster.Start(t, testcluster.Options{Nodes: 4}), t.Context()
	needs := onPaths(vocab.Host, vocab.Pod, vocab.Service, vocab.SameNode).Plus(needing(target.HasCompute))
	s := openLive(t, c, liveRequest(t, c, needs, "pairs=2"))
	// The cluster says where an address is, and a pod on the host's network has its node's.
	placed := c.Kubectl(t, "-n", s.namespace, "get", "pods", "-o",
		`jsonpath={range .items[*]}{.status.podIP}={.spec.nodeName} {end}`)
	own := []target.Placement{{Client: "node1", Server: "node2"}, {Client: "node3", Server: "node4"}}
	if got := s.Roster().Pairs; !slices.Equal(got, own) {
		t.Errorf("got the pairs %v", got)
	}
	for _, at := range append(own, target.Placement{Client: "node1", Server: "node4"}) {
		pair := []string{at.Client, at.Server}
		wantOn := func(e *target.Endpoint, node string) {
			t.Helper()
			if e.Node != node || !slices.Contains(strings.Fields(placed), e.Addr.String()+"="+node) {
				t.Errorf("%v: %s names %s, want %s; the pods are %s", at, e.Addr, e.Node, node, placed)
			}
		}
		wantOn(must(s.Endpoint(ctx, at))(t), pair[0])
		for _, path := range needs.Paths {
			group := must(s.Group(ctx, path, at))(t)
			wantOn(group.Client(), pair[0])
			if path == vocab.SameNode {
				wantOn(group.Server(), pair[0])
			} else {
				wantOn(group.Server(), pair[1])
			}
		}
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
	if names := c.Kubectl(t, "-n", req.Namespace, "get", "pods", "-o", "name"); names != "" {
		t.Errorf("got pods: %s", names)
	}

	spec := s.Pod("").Spec
	spec.ActiveDeadlineSeconds, spec.RestartPolicy = nil, ""
	deployments := s.api.Deployments(s.namespace)
	must(deployments.Create(ctx, &appsv1.Deployment{ObjectMeta: s.Meta("app"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: s.labels()},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: s.labels()}, Spec: spec},
	}}, metav1.CreateOptions{}))(t)
	pod := must(s.api.Pods(s.namespace).Create(ctx, s.Pod("mine"), metav1.CreateOptions{}))(t)
	if *pod.Spec.PreemptionPolicy != corev1.PreemptNever {
		t.Errorf("the pod was admitted with the policy %s", *pod.Spec.PreemptionPolicy)
	}
	pod = must(s.api.Await(ctx, pod, pods.IsRunning, s.Log))(t)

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
	ran := must(agent.Run.Call(t.Context(), client.Conn, agent.Program{Args: []string{"sh", "-c", script}}))(t)
	return strings.Join(strings.Fields(ran.Stdout), " ")
}
