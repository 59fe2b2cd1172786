package e2e

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

const restrictedLevel = "pod-security.kubernetes.io/enforce=restricted"

func TestKubernetesComparesPodsAndServicesWithTheHostNetwork(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	r := measure(t, "--kubeconfig", c.Kubeconfig, "--context", c.Context, "--yes", "--rounds", "2")
	for _, path := range []string{"pod", "service"} {
		for workload, metric := range map[string]string{"tcp-stream": "throughput", "tcp-rr": "rate"} {
			if x := r.result(c.Context+"/"+path, workload, metric); len(x.Samples) != 2 || x.Change == nil ||
				x.Change.Against.Path != "host" {
				t.Errorf("%s on %s: got %+v", workload, path, x)
			}
		}
	}
	env := r.c.exits(0, "makes the namespace", "ports 27100 to 27131").leavesNothing(c).saved().Environments[0]
	if len(env.Nodes) != 2 || env.Nodes[0].Name == env.Nodes[1].Name ||
		!strings.Contains(c.Kubectl(t, "version"), "Server Version: "+env.Cluster.Version) {
		t.Errorf("got the environment %+v of %+v", env, env.Cluster)
	}
}

// Serial, because it slows both shared clusters down.
func TestKubernetesReadsHalfTheLinkAsMinusFiftyPercent(t *testing.T) {
	a, b := testcluster.First(t), testcluster.Second(t)
	a.Shape(t, "200mbit")
	b.Shape(t, "100mbit")
	r := measure(t, "--kubeconfig", a.Kubeconfig, "--context", a.Context, "--context", b.Context,
		"--agent", testenv.Agent(t), inDefaultNamespace,
		"--yes", "--path", "pod", "--workload", "tcp-stream,duration=200ms", "--rounds", "8")
	x := r.result(b.Context+"/pod", "tcp-stream", "throughput")
	if x.Change == nil || math.Abs(x.Change.Value+0.5) > 0.1 || x.Change.Verdict != summary.Worse ||
		!x.Change.Paired || x.Value > 105e6 {
		t.Errorf("got %.3g bit/s and %+v, want just under 1e8 and -50%%", x.Value, x.Change)
	}
	t.Logf("%.4g bit/s, %+.1f%%", x.Value, 100*x.Change.Value)
	trials := r.c.leavesNothing(a, b).saved().Trials
	for round := range slices.Chunk(trials, 4) { // Each cluster's host path is measured too.
		if round[0].Round != round[3].Round {
			t.Errorf("the clusters are not interleaved: %+v", round)
		}
	}
	if len(r.Shares) != 1 {
		t.Fatalf("want the pods' own share: %s", r.c)
	}
	// Where the host has stalled in a trial, the interval must own up to the error.
	share := r.Shares[0].Change
	if low, high, ok := share.Bounds(); math.Abs(share.Value) > 0.1 && (!ok || low > 0 || high < 0) {
		t.Errorf("the link slows pods and hosts alike, so the pods' own share must stay: %s", r.c)
	}
	if !r.warns("one-pair", b.Context) {
		t.Errorf("each cluster has one pair of nodes, and the warnings are %+v", r.Warnings)
	}
	tare(t, "report", r.c.runFile()).exits(0).prints("on these nodes")
}

func TestKubernetesRunsWithTheLeastRightsInARestrictedNamespace(t *testing.T) {
	t.Parallel()
	admin := testcluster.First(t)
	namespace := admin.Namespace(t, restrictedLevel)
	c := withLeastRights(t, admin, namespace)
	flags := []string{"--kubeconfig", c.Kubeconfig, "--context", c.Context}

	tare(t, append([]string{"doctor"}, flags...)...).exits(1, "make a namespace").prints("--namespace")
	flags = append(flags, "--namespace", namespace)
	tare(t, append([]string{"doctor"}, flags...)...).exits(0).
		prints("yes     rights to run pods", "no      rights to choose and watch nodes", "yes     admission of pods",
			"no      admission of the host network")

	run := kubeRun(t, c, "", "--namespace", namespace, "--workload", quickRR, "--rounds", "2").start().wait().
		exits(0, "you may not read nodes").leavesNothing(admin)
	r := run.summary()
	if x := r.result("k/service", "tcp-rr", "rate"); x.Change == nil || x.Change.Against.Path != "pod" {
		t.Errorf("got %+v, want a comparison with the pod path", x)
	}
	if !slices.ContainsFunc(r.Skipped, func(s summary.Skip) bool {
		return s.Path == "host" && strings.Contains(s.Reason, "PodSecurity")
	}) {
		t.Errorf("the host path is not skipped with its reason: %+v", r.Skipped)
	}
	if nodes := run.saved().Environments[0].Nodes; len(nodes) != 2 || nodes[0].Name == nodes[1].Name ||
		nodes[0].Kubelet != "" {
		t.Errorf("got the nodes %+v", nodes)
	}

	kubeRun(t, c, "", "--namespace", namespace, "--workload", quickRR, "--path", "host").start().wait().
		exits(1, "refuses pods on the host network")
	kubeRun(t, c, "client-node=nowhere", "--namespace", namespace, "--workload", quickRR, "--path", "same-node").
		start().wait().exits(1, "cannot start: Unschedulable")
	tare(t, append([]string{"clean"}, flags...)...).exits(0).prints("nothing to remove")
}

func TestKubernetesAppliesItsOptions(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t)
	namespace := c.Namespace(t)
	c.Apply(t, `{apiVersion: v1, kind: LimitRange, metadata: {name: limits},
  spec: {limits: [{type: Container, default: {cpu: 1500m}, defaultRequest: {cpu: 1m}}]}}`, "-n", namespace)
	template := writeFile(t, "pod.yaml",
		`spec: {containers: [{name: mesh, image: "busybox:1.35", command: [sleep, "900"]}]}`)
	run := kubeRun(t, c, "client-node=node2,ip-family=ipv6,host-interface=eth0,max-load=20Mbit,pod-template="+template,
		"--namespace", namespace, "--workload", "tcp-stream", "--path", "host", "--path", "service",
		"--path", "same-node", "--rounds", "2").start().wait().exits(0).leavesNothing(c)
	for _, path := range []string{"host", "service", "same-node"} {
		if x := run.summary().result("k/"+path, "tcp-stream", "throughput"); x.Value > 40e6 {
			t.Errorf("%s: %.3g bit/s under a cap of 2e7", path, x.Value)
		}
	}
	env := run.saved().Environments[0]
	if env.Nodes[0].Name != "node2" || env.Network.Family != "ipv6" || env.Cluster.CPULimit != "1500m" ||
		!slices.Equal(env.Cluster.Sidecars, []string{"mesh"}) {
		t.Errorf("got %+v with %+v and %+v", env.Nodes[0], env.Network, env.Cluster)
	}
}

func TestKubernetesComparesStorageClassesAndThePodsOwnDisk(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t).Own(t)
	subject := "=kubernetes,context=" + c.Context
	run := kubeRun(t, c, "storage-class=local,volume-size=1GiB",
		"--subject", "encrypted"+subject+",storage-class=fscrypt", "--subject", "own"+subject,
		"--namespace", c.Namespace(t, restrictedLevel),
		"--workload", "disk,size=16MiB,direct=off,duration=100ms", "--rounds", "2").
		start().wait().exits(0, "claims a volume of 1GiB in class local", "ephemeral-storage limit", "k: volume node",
		"stays, and may cost money").leavesNothing(c)
	storage := map[string]record.Storage{}
	for _, env := range run.saved().Environments {
		storage[env.Subject] = *env.Storage
		if x := run.summary().result(env.Subject, "disk", "iops"); len(x.Samples) != 2 {
			t.Errorf("%s: got %+v", env.Subject, x)
		}
	}
	plain, encrypted, own := storage["k"], storage["encrypted"], storage["own"]
	if plain.Class != "local" || plain.Encryption != "" || plain.ClaimToMounted <= 0 || plain.Provisioner == "" ||
		encrypted.Encryption != "fscrypt" || own.Size == 0 || own.ClaimToMounted != 0 {
		t.Errorf("got %+v", storage)
	}
}

func TestKubernetesMakesNothingWithoutConsent(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	namespace := c.Namespace(t)
	flags := []string{"run", "--kubeconfig", c.Kubeconfig, "--context", c.Context, "--namespace", namespace}
	tare(t, flags...).exits(2, "--yes", "on node ", "other pods")
	if plan := tare(t, append(flags, "--dry-run")...).exits(0); strings.Contains(plan.stdout.String(), "kind: ") {
		t.Errorf("the manifests were not asked for: %s", plan)
	}
	dry := tare(t, append(flags, "--dry-run", "--manifests")...).exits(0).
		prints("kind: Service", "hostNetwork: true", "automountServiceAccountToken: false", "preemptionPolicy: Never")
	if made := c.Kubectl(t, "-n", namespace, "get", "pods,services,leases", "-o", "name"); made != "" {
		t.Errorf("made %s", made)
	}
	_, manifests, _ := strings.Cut(dry.stdout.String(), "\n---\n")
	c.Apply(t, manifests, "--dry-run=client")

	cut, forwarder := throughRelay(t, c)
	forwarder.setCut(true)
	flags[2] = cut.Kubeconfig
	tare(t, append(flags, "--dry-run", "--manifests")...).exits(0).prints("kind: Pod", "cannot reach the API server")
	tare(t, append(flags, "--yes")...).exits(1, "reach the API server")
}

func TestKubernetesSaysWhyARunCannotStart(t *testing.T) {
	t.Parallel()
	const quota = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}, spec: {hard: {requests.cpu: 150m}}}`
	for name, c := range map[string]struct{ options, workload, manifest, want string }{
		"node":          {options: "server-node=nowhere", want: "no such node"},
		"selector":      {options: "node-selector=pool=none", want: "lacks the label pool=none"},
		"runtime class": {options: "runtime-class=none", want: `no RuntimeClass "none"`},
		"storage class": {options: "storage-class=none", workload: "disk", want: `storage class "none"`},
		"image":         {options: "image=localhost/absent:1", want: "cannot pull the image"},
		"interface":     {options: "interface=net7", want: `interface "net7"`},
		"quota":         {manifest: quota, want: "exceeded quota: tight"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := testcluster.First(t)
			namespace := cluster.Namespace(t)
			if c.manifest != "" {
				cluster.Apply(t, c.manifest, "-n", namespace)
			}
			kubeRun(t, cluster, c.options, "--namespace", namespace, "--workload", cmp.Or(c.workload, quickRR)).
				start().wait().exits(1, c.want)
			left := cluster.Kubectl(t, "-n", namespace, "get", "pods,services,leases,pvc", "-o", "name")
			if left != "" {
				t.Errorf("left %s", left)
			}
		})
	}
}

func TestKubernetesNamesThePolicyThatBlocksItsPods(t *testing.T) {
	t.Parallel()
	c := testcluster.Second(t).Own(t) // It enforces policies.
	namespace := c.Namespace(t)
	c.Apply(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny-all},
  spec: {podSelector: {}, policyTypes: [Ingress, Egress]}}`, "-n", namespace)
	kubeRun(t, c, "", "--namespace", namespace, "--workload", quickRR, "--path", "pod").start().wait().
		exits(1, "cannot connect", "NetworkPolicy deny-all")
}
