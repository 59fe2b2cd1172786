package cni

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

const (
	wireGuard = "wireguard"
	ipsec     = "ipsec"

	flannelBackendNote = "flannel.alpha.coreos.com/backend-type"
)

// flannelEncryption reads the backend that flannel has announced on the node.
func flannelEncryption(e Evidence, _ install) string {
	switch backend := e.Node.Annotations[flannelBackendNote]; backend {
	case wireGuard, ipsec:
		return backend
	case "vxlan", "host-gw", "udp", "ipip":
		return none
	}
	return "" // The backend "extension" runs any command.
}

// calicoEncryption reads the key that Felix publishes on the node. With an etcd
// of its own, Calico writes nothing there.
func calicoEncryption(e Evidence, _ install) string {
	switch notes := e.Node.Annotations; {
	case notes["projectcalico.org/WireguardPublicKey"]+notes["projectcalico.org/WireguardPublicKeyV6"] != "":
		return wireGuard
	case notes["projectcalico.org/IPv4Address"]+notes["projectcalico.org/IPv6Address"] != "":
		return none
	}
	return ""
}

// calicoHostEncryption reads the variable that Calico's operator sets on EKS and AKS.
func calicoHostEncryption(e Evidence, i install) string {
	if calicoEncryption(e, i) == wireGuard && i.env(e, "FELIX_WIREGUARDHOSTENCRYPTIONENABLED") == "true" {
		return wireGuard
	}
	return ""
}

// ciliumHostEncryption reads what Helm calls nodeEncryption. Some nodes opt out of it, by default the control plane's.
func ciliumHostEncryption(e Evidence, i install) string {
	const optOutKey = "node-encryption-opt-out-labels"
	config := e.ConfigMap(i.set.Namespace, "cilium-config")
	if config["enable-wireguard"] != "true" || config["encrypt-node"] != "true" {
		return ""
	}
	optOut, err := labels.Parse(cmp.Or(i.flag(optOutKey), config[optOutKey], "node-role.kubernetes.io/control-plane"))
	if err != nil || optOut.Matches(labels.Set(e.Node.Labels)) || optOut.Matches(labels.Set(e.Peer.Labels)) {
		return ""
	}
	return wireGuard
}

func ciliumEncryption(e Evidence, i install) string {
	switch config := e.ConfigMap(i.set.Namespace, "cilium-config"); {
	case config == nil:
		return ""
	case config["enable-wireguard"] == "true":
		return wireGuard
	case config["enable-ipsec"] == "true":
		return ipsec
	case config["enable-ztunnel"] == "true":
		return "ztunnel"
	}
	return none
}

// weaveEncryption looks only at whether there is a password.
func weaveEncryption(_ Evidence, i install) string {
	switch {
	case slices.ContainsFunc(i.container.Env, func(v corev1.EnvVar) bool {
		return v.Name == "WEAVE_PASSWORD" && (v.Value != "" || v.ValueFrom != nil)
	}):
		return "ipsec or nacl" // on the fast datapath, or on sleeve
	case len(i.container.EnvFrom) > 0:
		return ""
	}
	return none
}

// proxyMode names what implements Services.
func proxyMode(e Evidence) string {
	if i, ok := e.find("", "cilium-agent"); ok {
		mode := e.ConfigMap(i.set.Namespace, "cilium-config")["kube-proxy-replacement"]
		if mode == "true" || mode == "strict" {
			return "ebpf (Cilium)"
		}
	}
	if i, ok := e.find("", "kube-proxy"); ok {
		return kubeProxyMode(e, i)
	}
	if i, ok := e.find("", "kube-router"); ok && i.flag("run-service-proxy") != "false" {
		return "ipvs (kube-router)"
	}
	return ""
}

// kubeProxyMode takes the configuration file before the flags, as kube-proxy does.
func kubeProxyMode(e Evidence, i install) string {
	const standard = "iptables"
	if i.flag("config") == "" {
		if mode := i.flag("proxy-mode"); mode != "true" {
			return cmp.Or(mode, standard)
		}
		return ""
	}
	for _, volume := range i.set.Spec.Template.Spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		for _, content := range e.ConfigMap(i.set.Namespace, volume.ConfigMap.Name) {
			var config struct{ Kind, Mode string }
			if yaml.Unmarshal([]byte(content), &config) == nil && config.Kind == "KubeProxyConfiguration" {
				return cmp.Or(config.Mode, standard)
			}
		}
	}
	return ""
}
