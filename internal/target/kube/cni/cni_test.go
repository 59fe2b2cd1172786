package cni

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func daemons(name string, containers ...corev1.Container) appsv1.DaemonSet {
	d := appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "kube-system"}}
	d.Spec.Template.Spec.Containers, d.Status.DesiredNumberScheduled = containers, 2
	return d
}

func container(name, image string, args ...string) corev1.Container {
	return corev1.Container{Name: name, Image: image, Args: args}
}

type (
	sets  = []appsv1.DaemonSet
	texts = map[string]string
)

func TestRecognise(t *testing.T) {
	type seen struct{ Name, Version, Encryption, ProxyMode string }
	calico := daemons("calico-node", container("calico-node", "docker.io/calico/node:v3.28.1"))
	cilium := daemons("cilium", container("cilium-agent", "quay.io/cilium/cilium:v1.16.3@sha256:0123"))
	dormant, elsewhere := *calico.DeepCopy(), *calico.DeepCopy()
	dormant.Status.DesiredNumberScheduled = 0
	elsewhere.Spec.Template.Spec.NodeSelector = texts{"pool": "other"}
	weave := func(env ...corev1.EnvVar) sets {
		return sets{daemons("weave-net",
			corev1.Container{Name: "weave", Image: "weaveworks/weave-kube:2.8.1", Env: env})}
	}
	proxy := daemons("kube-proxy",
		container("kube-proxy", "kube-proxy:v1.34.3", "--config=/var/lib/kube-proxy/config.conf"))
	proxy.Spec.Template.Spec.Volumes = []corev1.Volume{{}, {VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-proxy"}},
	}}}
	calicoNode := texts{"projectcalico.org/IPv4Address": "192.0.2.1/24"}

	for _, c := range []struct {
		name          string
		sets          sets
		notes, config texts
		routed        bool
		want          seen
	}{
		{name: "nothing to read"},
		{name: "Calico", sets: sets{calico}, notes: calicoNode, want: seen{"Calico", "v3.28.1", "none", ""}},
		{
			name: "Calico with WireGuard", sets: sets{calico},
			notes: texts{"projectcalico.org/WireguardPublicKey": "x"},
			want:  seen{"Calico", "v3.28.1", "wireguard", ""},
		},
		{name: "Calico with an unread node", sets: sets{calico}, want: seen{"Calico", "v3.28.1", "", ""}},
		{name: "Calico that runs nowhere", sets: sets{dormant}},
		{name: "Calico of another pool", sets: sets{elsewhere}},
		{
			name: "Canal", notes: texts{flannelBackendNote: "vxlan"}, want: seen{"Canal", "v3.28.1", "none", ""},
			sets: sets{daemons("canal", container("calico-node", "calico/node:v3.28.1"),
				container("kube-flannel", "flannel:v0.24.4"))},
		},
		{name: "Cilium", sets: sets{cilium, proxy}, config: texts{
			"enable-ipsec": "true", "kube-proxy-replacement": "true",
		}, want: seen{"Cilium", "v1.16.3", "ipsec", "ebpf (Cilium)"}},
		{name: "Cilium with unread settings", sets: sets{cilium, proxy}, want: seen{"Cilium", "v1.16.3", "", ""}},
		{
			name: "GKE", sets: sets{daemons("anetd", container("cilium-agent", "cilium:v1.15"))},
			config: texts{"enable-wireguard": "true"}, want: seen{"GKE Dataplane V2", "v1.15", "wireguard", ""},
		},
		{
			name:  "Flannel from a mirror",
			sets:  sets{daemons("kube-flannel-ds", container("kube-flannel", "mirror:5000/flannel"))},
			notes: texts{flannelBackendNote: "wireguard"}, want: seen{"Flannel", "", "wireguard", ""},
		},
		{name: "Flannel in k3s", notes: texts{flannelBackendNote: "host-gw"}, want: seen{"Flannel", "", "none", ""}},
		{name: "kube-router", sets: sets{daemons("kube-router", container("kube-router", "kube-router:v2.1.0",
			"--run-router=true"))}, want: seen{"kube-router", "v2.1.0", "none", "ipvs (kube-router)"}},
		{name: "kube-router as a firewall", sets: sets{daemons("kube-router",
			container("kube-router", "kube-router:v2", "--run-router=false", "--run-service-proxy=false"))}},
		{name: "Weave Net with a password", sets: weave(corev1.EnvVar{
			Name: "WEAVE_PASSWORD", ValueFrom: &corev1.EnvVarSource{},
		}), want: seen{"Weave Net", "2.8.1", "ipsec or nacl", ""}},
		{
			name: "Weave Net with an empty one", sets: weave(corev1.EnvVar{Name: "WEAVE_PASSWORD"}),
			want: seen{"Weave Net", "2.8.1", "none", ""},
		},
		{
			name: "Spiderpool beside Calico", notes: calicoNode,
			want: seen{"Calico", "v3.28.1", "none", ""},
			sets: sets{daemons("spiderpool-agent", container("spiderpool-agent", "spiderpool-agent:v1.0.0")), calico},
		},
		{
			name: "Amazon", sets: sets{daemons("aws-node", container("aws-node", "amazon-k8s-cni:v1.19.0")), proxy},
			config: texts{"config": "kind: KubeProxyConfiguration\nmode: ipvs"},
			want:   seen{"Amazon VPC CNI", "v1.19.0", "none", "ipvs"},
		},
		{
			name: "kubenet", sets: sets{proxy}, routed: true,
			config: texts{"config.conf": "kind: KubeProxyConfiguration\nmode: ''", "kubeconfig.conf": "kind: Config"},
			want:   seen{"kubenet", "", "none", "iptables"},
		},
		{name: "cloud routes alone prove no kubenet", routed: true},
		{name: "a proxy's flag", sets: sets{daemons("kube-proxy", container("kube-proxy", "p", "-c",
			"exec kube-proxy --proxy-mode=nftables"))}, want: seen{ProxyMode: "nftables"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := Evidence{DaemonSets: c.sets, ConfigMap: func(string, string) map[string]string { return c.config }}
			e.Node.Name, e.Node.Annotations = "node", c.notes
			if c.routed {
				e.Node.Status.Conditions = []corev1.NodeCondition{{
					Type: corev1.NodeNetworkUnavailable, Reason: "RouteCreated",
				}}
			}
			n := Recognise(e)
			if got := (seen{n.CNI, n.CNIVersion, n.Encryption, n.ProxyMode}); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func withEnv(d appsv1.DaemonSet, name, value string) sets {
	d = *d.DeepCopy()
	d.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: name, Value: value}}
	return sets{d}
}

func TestBackendsAndHostEncryption(t *testing.T) {
	const hostVariable, calicoNote = "FELIX_WIREGUARDHOSTENCRYPTIONENABLED", "projectcalico.org/"
	calico := daemons("calico-node", container("calico-node", "calico/node:v3"))
	cilium := func(args ...string) sets { return sets{daemons("cilium", container("cilium-agent", "c:v1", args...))} }
	router := func(args ...string) sets {
		return sets{daemons("kube-router", container("kube-router", "r:v2", args...))}
	}
	nodeEncryption := texts{"enable-wireguard": "true", "encrypt-node": "true", "routing-mode": "tunnel"}
	controlPlane := texts{"node-role.kubernetes.io/control-plane": ""}
	for name, c := range map[string]struct {
		sets                      sets
		notes, config, peerLabels texts
		backend, host             string
	}{
		"Flannel":      {notes: texts{flannelBackendNote: "host-gw"}, backend: "host-gw"},
		"Calico VXLAN": {sets: sets{calico}, notes: texts{calicoNote + "IPv4VXLANTunnelAddr": "x"}, backend: "vxlan"},
		"Calico IPIP":  {sets: sets{calico}, notes: texts{calicoNote + "IPv4IPIPTunnelAddr": "x"}, backend: "ipip"},
		"Calico BGP": {
			sets: withEnv(calico, "CALICO_NETWORKING_BACKEND", "bird"), notes: texts{calicoNote + "IPv4Address": "x"},
			backend: "bgp",
		},
		"Calico on an unread node": {sets: withEnv(calico, "CALICO_NETWORKING_BACKEND", "bird")},
		"Calico on EKS": {
			sets:  append(withEnv(calico, hostVariable, "true"), daemons("aws-node", container("aws-node", "a:v1"))),
			notes: texts{calicoNote + "WireguardPublicKey": "x"}, backend: "native routing", host: "wireguard",
		},
		"Calico on AKS, WireGuard off": {sets: withEnv(calico, hostVariable, "true")},
		"Calico for pods alone":        {sets: sets{calico}, notes: texts{calicoNote + "WireguardPublicKey": "x"}},
		"Cilium unread":                {sets: cilium()},
		"Cilium native": {
			sets: cilium(), config: texts{"routing-mode": "native"}, backend: "native routing",
		},
		"an old Cilium":    {sets: cilium(), config: texts{"tunnel": "geneve"}, backend: "geneve"},
		"Cilium for nodes": {sets: cilium(), config: nodeEncryption, backend: "vxlan", host: "wireguard"},
		"Cilium with a node opted out": {
			sets: cilium(), config: nodeEncryption, peerLabels: controlPlane, backend: "vxlan",
		},
		"Constellation": {
			sets: cilium("--node-encryption-opt-out-labels=invalid.label"), config: nodeEncryption,
			peerLabels: controlPlane, backend: "vxlan", host: "wireguard",
		},
		"kube-router":         {sets: router(), backend: "bgp with ipip across subnets"},
		"kube-router, plain":  {sets: router("--enable-overlay=false"), backend: "bgp"},
		"kube-router, in FoU": {sets: router("--overlay-type=full", "--overlay-encap=fou"), backend: "fou"},
	} {
		e := Evidence{DaemonSets: c.sets, ConfigMap: func(string, string) map[string]string { return c.config }}
		e.Node.Annotations, e.Peer.Labels = c.notes, c.peerLabels
		if got := Recognise(e); got.Backend != c.backend || got.HostEncryption != c.host {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestEachInterfaceHasItsOwnNetwork(t *testing.T) {
	const (
		flannel = "CNI Flannel v0.28.9 (wireguard); Multus v4.2.4; proxy mode iptables"
		pool    = "CNI Spiderpool v1.2.2 (macvlan); Multus v4.2.4; proxy mode "
	)
	definitions := texts{
		"kube-system/fast": `{"plugins": [{"type": "macvlan", "ipam": {"type": "spiderpool"}}, {"type": "tuning"}]}`,
		"own/vf":           `{"type": "sriov", "ipam": {"type": "whereabouts"}}`,
		"own/ovn":          `{"type": "ovn-k8s-cni-overlay"}`,
	}
	asks := func(networks string) texts { return texts{networksNote: networks} }
	second := func(name string) Interface { return Interface{Name: name, Secondary: true} }
	for _, c := range []struct {
		notes            texts
		measured         Interface
		line, encryption string
	}{
		{asks("kube-system/fast"), Interface{}, flannel, "wireguard"},
		{asks("kube-system/fast"), second("net1"), pool + "none", "none"},
		{asks("vf, kube-system/fast"), second("net2"), pool + "none", "none"},
		{asks("kube-system/fast@x, vf"), second("x"), pool + "none", "none"},
		{asks(`[{"name": "vf"}]`), second("net1"), "CNI sriov (sriov); Multus v4.2.4; proxy mode none", "none"},
		{asks("ovn"), second("net1"), "CNI ovn-k8s-cni-overlay (backend unknown); Multus v4.2.4; proxy mode none", ""},
		{
			asks("unread"), Interface{Name: "net1", Secondary: true, Driver: "ipvlan"},
			"CNI unknown (ipvlan); Multus v4.2.4; proxy mode none", "",
		},
		{nil, second("net1"), "CNI unknown (backend unknown); Multus v4.2.4; proxy mode none", ""},
		{texts{defaultNetworkNote: "fast"}, Interface{}, pool + "iptables", "none"},
	} {
		e := Evidence{
			DaemonSets: sets{
				daemons("kube-flannel-ds", container("kube-flannel", "flannel:v0.28.9")),
				daemons("kube-proxy", container("kube-proxy", "kube-proxy:v1")),
				daemons("spiderpool-agent", container("spiderpool-agent", "spiderpool-agent:v1.2.2"),
					container("multus", "ghcr.io/k8snetworkplumbingwg/multus-cni:v4.2.4")),
			},
			Pod: metav1.ObjectMeta{Namespace: "own", Annotations: c.notes}, Interface: c.measured,
			Attachment: func(namespace, name string) string { return definitions[namespace+"/"+name] },
		}
		e.Node.Annotations = texts{flannelBackendNote: "wireguard"}
		if got := Recognise(e); got.Line() != c.line || got.Encryption != c.encryption {
			t.Errorf("%v, %+v: got %q with encryption %q", c.notes, c.measured, got.Line(), got.Encryption)
		}
	}
}
