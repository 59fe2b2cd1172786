package kube

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// options parses key=value pairs as a suite would.
func options(t testing.TB, settings ...string) param.Values {
	t.Helper()
	values := param.Values{}
	target.Pairs.Set(values, 1)
	for _, setting := range settings {
		key, text, _ := strings.Cut(setting, "=")
		decl, ok := param.Find(Kinds()[0].Options, key)
		if !ok {
			t.Fatalf("no option %q", key)
		}
		value, err := decl.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		values[key] = value
	}
	return values
}

func mustBuilder(t testing.TB, needs target.Needs, settings ...string) *builder {
	t.Helper()
	b, err := newBuilder(target.Request{
		Run: "abcd1234", Needs: needs, Options: options(t, append(settings, "context=c")...),
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func onPaths(paths ...vocab.Path) target.Needs { return target.Needs{Paths: paths} }

func needing(capabilities ...target.Capability) target.Needs {
	return target.Needs{Capabilities: capabilities}
}

func templateOption(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return "pod-template=" + path
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestOptionsThatContradict(t *testing.T) {
	for want, settings := range map[string][]string{
		"never a default":           {},
		"either context":            {"context=a", "in-cluster=on"},
		"use the path same-node":    {"context=a", "client-node=n", "server-node=n"},
		"in one pair only":          {"context=a", "client-node=n", "pairs=2"},
		"contradicts node-selector": {"context=a", "node-selector=pool=a x=y", "server-selector=pool=b"},
		"no such file":              {"context=a", "pod-template=/no/such.yaml"},
	} {
		_, err := describe(options(t, settings...))
		wantError(t, err, want)
	}
}

func TestEveryOptionDeclaresItsMeaning(t *testing.T) {
	placement, network := param.Meaning{About: param.Placement}, param.Meaning{About: param.Network}
	node := param.Meaning{Private: param.NodeName, About: param.Placement}
	selector := param.Meaning{Private: param.Labels, About: param.Placement}
	want := param.Meanings{
		"context": {Private: param.ClusterName}, "namespace": {Private: param.NamespaceName}, "in-cluster": {},
		"image": {Private: param.ImageName}, "pod-template": {Private: param.FilePath},
		"client-node": node, "server-node": node, "zone": placement, "placement": placement, "pairs": placement,
		"node-selector": selector, "client-selector": selector, "server-selector": selector,
		"ip-family": network, "interface": network, "host-interface": network, "services": network,
		"storage-class": {About: param.Storage}, "volume-size": {About: param.Storage},
		"runtime-class": {About: param.Runtime}, "ssbd": {About: param.Kernel}, "max-load": {}, "ports": {},
		"node-wait": {}, "namespace-labels": {Private: param.Labels, About: param.Network},
	}
	got := param.Meanings{}
	for _, decl := range Kinds()[0].Options {
		got[decl.Name] = param.Meaning{Private: decl.Private, About: decl.About}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheNoticeTellsOfMaxLoad(t *testing.T) {
	for want, settings := range map[string][]string{
		"full speed; max-load= caps":                         nil,
		"capped at 100Mbit, and a workload that cannot keep": {"max-load=100Mbit"},
	} {
		notice := strings.Join(mustBuilder(t, onPaths(vocab.Pod), settings...).notice(nil), "\n")
		if !strings.Contains(notice, want) {
			t.Errorf("want %q in the notice:\n%s", want, notice)
		}
	}
}

func TestRequestsThatContradict(t *testing.T) {
	_, err := newBuilder(target.Request{
		Options: options(t, "context=a", "volume-size=1GiB"), Needs: target.Needs{Volume: 2 * unit.GiB},
	})
	wantError(t, err, "volume-size is 1GiB", "need 2GiB")
	_, err = newBuilder(target.Request{
		Options: options(t, "context=a", "image=one:1"), Needs: target.Needs{Image: "two:2"},
	})
	wantError(t, err, "one:1", "two:2")
	other := templateOption(t, "spec: {containers: [{volumeMounts: [{name: theirs, mountPath: /data}]}]}")
	_, err = newBuilder(target.Request{Options: options(t, "context=a", other), Needs: needing(target.HasStorage)})
	wantError(t, err, "a volume at /data")
}

func TestASecondNetworkHasNoServicePath(t *testing.T) {
	description, err := describe(options(t, "context=a", "interface=net1"))
	if err != nil || slices.Contains(description.Paths, vocab.Service) ||
		!slices.Contains(description.Paths, vocab.Pod) {
		t.Errorf("got paths %v, %v", description.Paths, err)
	}
}

func TestOnlyWhatIsNeededGetsAPod(t *testing.T) {
	for want, needs := range map[string]target.Needs{
		"":                 needing(target.HasKubernetes),
		"client":           needing(target.HasCompute),
		"disk":             needing(target.HasStorage),
		"client server":    onPaths(vocab.Proxy, vocab.Service, vocab.Pod),
		"client neighbour": onPaths(vocab.SameNode),
		"client server host-client host-server": onPaths(vocab.Host, vocab.Pod).
			Plus(needing(target.HasNodes, target.HasCompute)),
		"capture-client capture-server": {Capabilities: []target.Capability{target.HasNodes}, Capture: true},
	} {
		var names []string
		for _, e := range mustBuilder(t, needs).endpoints {
			names = append(names, e.name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%+v: got pods %q, want %q", needs, got, want)
		}
	}
}

func TestTemplateIsMergedIntoEveryPod(t *testing.T) {
	needs := onPaths(vocab.Pod, vocab.Host)
	b := mustBuilder(t, needs, "runtime-class=kata", "client-node=n1", "node-selector=pool=blue", templateOption(t, `
metadata:
  annotations: {k8s.v1.cni.cncf.io/networks: fast}
spec:
  imagePullSecrets: [{name: mirror}]
  securityContext: {runAsUser: 1234}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: a, operator: Exists}]
          - matchExpressions: [{key: b, operator: Exists}]
  containers:
    - {name: helper, image: helper:1}
    - resources: {limits: {cpu: 50m, example.com/vf: 1}}
`))
	pod := withIDs(b.placedPod(b.endpoints[0]))
	spec, own := pod.Spec, pod.Spec.Containers[0]
	terms := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	host := b.placedPod(b.paths[vocab.Host][0].client).Spec
	for what, holds := range map[string]bool{
		"has the annotation":  pod.Annotations["k8s.v1.cni.cncf.io/networks"] == "fast",
		"has the pull secret": len(spec.ImagePullSecrets) == 1,
		"keeps the template's user": *spec.SecurityContext.RunAsUser == 1234 &&
			*spec.SecurityContext.FSGroup == userID,
		"keeps tare's security": *spec.SecurityContext.RunAsNonRoot && !*spec.AutomountServiceAccountToken &&
			*spec.PreemptionPolicy == corev1.PreemptNever,
		"has tare's container first": own.Name == pods.ContainerName && own.Image == defaultImage &&
			slices.Equal(sidecars(pod), []string{"helper"}),
		"asks for no more than its limit": own.Resources.Requests.Cpu().String() == "50m" &&
			!own.Resources.Requests.Memory().IsZero(),
		"has the selector": spec.NodeSelector["pool"] == "blue",
		"is pinned in each alternative": len(terms) == 2 && terms[0].MatchFields[0].Values[0] == "n1" &&
			terms[1].MatchFields[0].Values[0] == "n1" && spec.NodeName == "",
		"is sandboxed, unlike the host's": *spec.RuntimeClassName == "kata" && host.RuntimeClassName == nil &&
			host.HostNetwork,
		"leaves the next pod its own copy": b.placedPod(b.endpoints[1]).Labels[roleLabel] == "server" &&
			pod.Labels[roleLabel] == "client",
	} {
		if !holds {
			t.Errorf("want a pod that %s, got %v", what, pod)
		}
	}
}

var badTemplates = map[string]string{
	"spec: {tolerashuns: []}":   "tolerashuns",
	"[":                         "want the metadata and spec",
	"kind: Deployment":          "want a Pod",
	"spec: {nodeName: n1}":      "client-node",
	"spec: {hostNetwork: true}": "use the path host",
	"spec: {automountServiceAccountToken: true}":   "mount no token",
	"metadata: {labels: {tare/run: x}}":            "tare's own",
	"spec: {volumes: [{name: tare-scratch}]}":      "tare's own",
	"spec: {containers: [{name: main}]}":           `name it "tare"`,
	"spec: {containers: [{image: x}]}":             "the option image",
	"spec: {containers: [{command: [/bin/true]}]}": "cannot be changed",
}

func TestBadTemplates(t *testing.T) {
	for content, want := range badTemplates {
		_, err := parseTemplate([]byte(content))
		wantError(t, err, want)
	}
}

// Whatever template is accepted must merge, and leave the pod safe.
func FuzzTemplate(f *testing.F) {
	for content := range badTemplates {
		f.Add(content)
	}
	f.Add("")
	f.Add(`spec: {containers: [{securityContext: {capabilities: {add: [IPC_LOCK]}}}, {name: tare}],
		affinity: {nodeAffinity: {}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		needs := onPaths(vocab.Pod).Plus(needing(target.HasStorage, target.HasNodes))
		needs.Capture = true
		b := mustBuilder(t, needs)
		var err error
		if b.template, err = parseTemplate([]byte(content)); err != nil {
			return
		}
		if _, err := b.template.merge(mustBuilder(t, target.Needs{}).idlePod("x")); err != nil {
			t.Fatal(err)
		}
		for _, e := range b.endpoints {
			pod := withIDs(b.placedPod(e))
			if *pod.Spec.AutomountServiceAccountToken || pod.Spec.ActiveDeadlineSeconds == nil ||
				pod.Labels[runLabel] != b.Run || pod.Spec.Containers[0].Image != defaultImage {
				t.Fatalf("unsafe pod: %v", pod)
			}
		}
	})
}

func TestOwnDiskHasAStatedLimit(t *testing.T) {
	b := mustBuilder(t, needing(target.HasStorage).Plus(target.Needs{Volume: unit.GiB}), "volume-size=3GiB")
	resources := b.placedPod(b.storage).Spec.Containers[0].Resources
	limit := resources.Limits.StorageEphemeral()
	if limit.String() != "3584Mi" || !limit.Equal(*resources.Requests.StorageEphemeral()) {
		t.Errorf("got %v", resources)
	}
	if notice := b.volumeNotice(nil); !strings.Contains(notice, "3584MiB") {
		t.Errorf("the notice does not state the limit: %s", notice)
	}
}

func TestServiceForwardsEveryPortToOneServer(t *testing.T) {
	b := mustBuilder(t, onPaths(vocab.Service), "pairs=2")
	service := b.service(b.paths[vocab.Service][1].server, ipv6).Spec
	want := 2 * target.DefaultPorts.Count()
	if len(service.Ports) != want || service.Selector[roleLabel] != "server2" {
		t.Errorf("got %d ports to %v, want %d to server2", len(service.Ports), service.Selector, want)
	}
}
