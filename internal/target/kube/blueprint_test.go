package kube

import (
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
func options(t testing.TB, pairs ...string) param.Values {
	t.Helper()
	values := param.Values{}
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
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

func draw(t testing.TB, needs target.Needs, pairs ...string) *blueprint {
	t.Helper()
	b, err := newBlueprint(target.Request{Run: "abcd1234", Needs: needs, Options: options(t, append(pairs, "context=c")...)})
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
	for want, pairs := range map[string][]string{
		"never a default":           {},
		"either context":            {"context=a", "in-cluster=on"},
		"use the path same-node":    {"context=a", "client-node=n", "server-node=n"},
		"in one pair only":          {"context=a", "client-node=n", "pairs=2"},
		"contradicts node-selector": {"context=a", "node-selector=pool=a x=y", "server-selector=pool=b"},
		"no such file":              {"context=a", "pod-template=/no/such.yaml"},
	} {
		_, err := describe(options(t, pairs...))
		wantError(t, err, want)
	}
}

func TestRequestsThatContradict(t *testing.T) {
	_, err := newBlueprint(target.Request{Options: options(t, "context=a", "volume-size=1GiB"), Needs: target.Needs{Volume: 2 * unit.GiB}})
	wantError(t, err, "volume-size is 1GiB", "need 2GiB")
	_, err = newBlueprint(target.Request{Options: options(t, "context=a", "image=one:1"), Needs: target.Needs{Image: "two:2"}})
	wantError(t, err, "one:1", "two:2")
}

func TestASecondNetworkHasNoServicePath(t *testing.T) {
	profile, err := describe(options(t, "context=a", "interface=net1"))
	if err != nil || slices.Contains(profile.Paths, vocab.Service) || !slices.Contains(profile.Paths, vocab.Pod) {
		t.Errorf("got paths %v, %v", profile.Paths, err)
	}
}

func TestOnlyWhatIsNeededGetsAPod(t *testing.T) {
	for want, needs := range map[string]target.Needs{
		"":                                      needing(target.HasKubernetes),
		"client":                                needing(target.HasCompute),
		"disk":                                  needing(target.HasStorage),
		"client server":                         onPaths(vocab.Proxy, vocab.Service, vocab.Pod),
		"client neighbour":                      onPaths(vocab.SameNode),
		"client server host-client host-server": onPaths(vocab.Host, vocab.Pod).Plus(needing(target.HasNodes, target.HasCompute)),
		"capture-client capture-server":         {Capabilities: []target.Capability{target.HasNodes}, Capture: true},
	} {
		var names []string
		for _, m := range draw(t, needs).members {
			names = append(names, m.name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%+v: got pods %q, want %q", needs, got, want)
		}
	}
}

func TestTemplateIsMergedIntoEveryPod(t *testing.T) {
	b := draw(t, onPaths(vocab.Pod, vocab.Host), "runtime-class=kata", "client-node=n1", "node-selector=pool=blue", templateOption(t, `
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
	pod := withIDs(b.agentPod(b.members[0]))
	spec, ours := pod.Spec, pod.Spec.Containers[0]
	terms := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	host := b.agentPod(b.links[vocab.Host][0].client).Spec
	for what, holds := range map[string]bool{
		"has the annotation":               pod.Annotations["k8s.v1.cni.cncf.io/networks"] == "fast",
		"has the pull secret":              len(spec.ImagePullSecrets) == 1,
		"keeps the template's user":        *spec.SecurityContext.RunAsUser == 1234 && *spec.SecurityContext.FSGroup == userID,
		"keeps tare's security":            *spec.SecurityContext.RunAsNonRoot && !*spec.AutomountServiceAccountToken && *spec.PreemptionPolicy == corev1.PreemptNever,
		"has tare's container first":       ours.Name == pods.ContainerName && ours.Image == defaultImage && slices.Equal(sidecars(pod), []string{"helper"}),
		"asks for no more than its limit":  ours.Resources.Requests.Cpu().String() == "50m" && !ours.Resources.Requests.Memory().IsZero(),
		"has the selector":                 spec.NodeSelector["pool"] == "blue",
		"is pinned in each alternative":    len(terms) == 2 && terms[0].MatchFields[0].Values[0] == "n1" && terms[1].MatchFields[0].Values[0] == "n1" && spec.NodeName == "",
		"is sandboxed, unlike the host's":  *spec.RuntimeClassName == "kata" && host.RuntimeClassName == nil && host.HostNetwork,
		"leaves the next pod its own copy": b.agentPod(b.members[1]).Labels[roleLabel] == "server" && pod.Labels[roleLabel] == "client",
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
	f.Add("spec: {containers: [{securityContext: {capabilities: {add: [IPC_LOCK]}}}, {name: tare}], affinity: {nodeAffinity: {}}}")
	f.Fuzz(func(t *testing.T, content string) {
		b := draw(t, onPaths(vocab.Pod).Plus(needing(target.HasStorage, target.HasNodes)).Plus(target.Needs{Capture: true}))
		var err error
		if b.template, err = parseTemplate([]byte(content)); err != nil {
			return
		}
		if _, err := b.template.merge(draw(t, target.Needs{}).idlePod("x")); err != nil {
			t.Fatal(err)
		}
		for _, m := range b.members {
			pod := withIDs(b.agentPod(m))
			if *pod.Spec.AutomountServiceAccountToken || pod.Spec.ActiveDeadlineSeconds == nil || pod.Labels[runLabel] != b.Run || pod.Spec.Containers[0].Image != defaultImage {
				t.Fatalf("unsafe pod: %v", pod)
			}
		}
	})
}

func TestOwnDiskHasAStatedLimit(t *testing.T) {
	b := draw(t, target.Needs{Capabilities: []target.Capability{target.HasStorage}, Volume: unit.GiB}, "volume-size=3GiB")
	resources := b.agentPod(b.storage).Spec.Containers[0].Resources
	if limit := resources.Limits.StorageEphemeral(); limit.String() != "3584Mi" || !limit.Equal(*resources.Requests.StorageEphemeral()) {
		t.Errorf("got %v", resources)
	}
	if notice := b.volumeNotice(nil); !strings.Contains(notice, "3584MiB") {
		t.Errorf("the notice does not state the limit: %s", notice)
	}
}

func TestServiceForwardsEveryPortToOneServer(t *testing.T) {
	b := draw(t, onPaths(vocab.Service), "pairs=2")
	service := b.service(b.links[vocab.Service][1].server, ipv6).Spec
	if want := 2 * int(target.Ports.Last-target.Ports.First+1); len(service.Ports) != want || service.Selector[roleLabel] != "server2" {
		t.Errorf("got %d ports to %v, want %d to server2", len(service.Ports), service.Selector, want)
	}
}
