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

func TestRecognise(t *testing.T) {
	type (
		sets  = []appsv1.DaemonSet
		texts = map[string]string
	)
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
		want          Network
	}{
		{name: "nothing to read"},
		{name: "Calico", sets: sets{calico}, notes: calicoNode, want: Network{"Calico", "v3.28.1", "none", ""}},
		{
			name: "Calico with WireGuard", sets: sets{calico},
			notes: texts{"projectcalico.org/WireguardPublicKey": "x"},
			want:  Network{"Calico", "v3.28.1", "wireguard", ""},
		},
		{name: "Calico with an unread node", sets: sets{calico}, want: Network{"Calico", "v3.28.1", "", ""}},
		{name: "Calico that runs nowhere", sets: sets{dormant}},
		{name: "Calico of another pool", sets: sets{elsewhere}},
		{
			name: "Canal", notes: texts{flannelBackend: "vxlan"}, want: Network{"Canal", "v3.28.1", "none", ""},
			sets: sets{daemons("canal", container("calico-node", "calico/node:v3.28.1"),
				container("kube-flannel", "flannel:v0.24.4"))},
		},
		{name: "Cilium", sets: sets{cilium, proxy}, config: texts{
			"enable-ipsec": "true", "kube-proxy-replacement": "true",
		}, want: Network{"Cilium", "v1.16.3", "ipsec", "ebpf (Cilium)"}},
		{name: "Cilium with unread settings", sets: sets{cilium, proxy}, want: Network{"Cilium", "v1.16.3", "", ""}},
		{
			name: "GKE", sets: sets{daemons("anetd", container("cilium-agent", "cilium:v1.15"))},
			config: texts{"enable-wireguard": "true"}, want: Network{"GKE Dataplane V2", "v1.15", "wireguard", ""},
		},
		{
			name:  "Flannel from a mirror",
			sets:  sets{daemons("kube-flannel-ds", container("kube-flannel", "mirror:5000/flannel"))},
			notes: texts{flannelBackend: "wireguard"}, want: Network{"Flannel", "", "wireguard", ""},
		},
		{name: "Flannel within k3s", notes: texts{flannelBackend: "host-gw"}, want: Network{"Flannel", "", "none", ""}},
		{name: "kube-router", sets: sets{daemons("kube-router", container("kube-router", "kube-router:v2.1.0",
			"--run-router=true"))}, want: Network{"kube-router", "v2.1.0", "none", "ipvs (kube-router)"}},
		{name: "kube-router as a firewall", sets: sets{daemons("kube-router",
			container("kube-router", "kube-router:v2", "--run-router=false", "--run-service-proxy=false"))}},
		{name: "Weave Net with a password", sets: weave(corev1.EnvVar{
			Name: "WEAVE_PASSWORD", ValueFrom: &corev1.EnvVarSource{},
		}), want: Network{"Weave Net", "2.8.1", "ipsec or nacl", ""}},
		{
			name: "Weave Net with an empty one", sets: weave(corev1.EnvVar{Name: "WEAVE_PASSWORD"}),
			want: Network{"Weave Net", "2.8.1", "none", ""},
		},
		{
			name: "Spiderpool beside Calico", notes: calicoNode,
			want: Network{"Calico + Spiderpool", "v3.28.1 + v1.0.0", "none", ""},
			sets: sets{daemons("spiderpool-agent", container("spiderpool-agent", "spiderpool-agent:v1.0.0")), calico},
		},
		{
			name: "Amazon", sets: sets{daemons("aws-node", container("aws-node", "amazon-k8s-cni:v1.19.0")), proxy},
			config: texts{"config": "kind: KubeProxyConfiguration\nmode: ipvs"},
			want:   Network{"Amazon VPC CNI", "v1.19.0", "none", "ipvs"},
		},
		{
			name: "kubenet", sets: sets{proxy}, routed: true,
			config: texts{"config.conf": "kind: KubeProxyConfiguration\nmode: ''", "kubeconfig.conf": "kind: Config"},
			want:   Network{"kubenet", "", "none", "iptables"},
		},
		{name: "cloud routes alone prove no kubenet", routed: true},
		{name: "a proxy's flag", sets: sets{daemons("kube-proxy", container("kube-proxy", "p", "-c",
			"exec kube-proxy --proxy-mode=nftables"))}, want: Network{ProxyMode: "nftables"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := Evidence{DaemonSets: c.sets, ConfigMap: func(string, string) map[string]string { return c.config }}
			e.Node.Name, e.Node.Annotations = "node", c.notes
			if c.routed {
				e.Node.Status.Conditions = []corev1.NodeCondition{{
					Type: corev1.NodeNetworkUnavailable, Reason: "RouteCreated",
				}}
			}
			if got := Recognise(e); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}
