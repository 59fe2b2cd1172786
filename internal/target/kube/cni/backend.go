package cni

import (
	"cmp"
	"strings"
)

// nativeRouting is the backend of a plugin that wraps nothing, and leaves the routes to the network.
const nativeRouting = "native routing"

// flannelBackend reads what flannel has announced on the node.
func flannelBackend(e Evidence, _ install) string { return e.Node.Annotations[flannelBackendNote] }

// calicoBackend reads the tunnels' addresses, which a node has only while some pool uses that tunnel.
func calicoBackend(e Evidence, i install) string {
	notes := e.Node.Annotations
	var tunnels []string
	if notes["projectcalico.org/IPv4IPIPTunnelAddr"] != "" {
		tunnels = append(tunnels, "ipip")
	}
	if notes["projectcalico.org/IPv4VXLANTunnelAddr"]+notes["projectcalico.org/IPv6VXLANTunnelAddr"] != "" {
		tunnels = append(tunnels, "vxlan")
	}
	isAnnotated := notes["projectcalico.org/IPv4Address"]+notes["projectcalico.org/IPv6Address"] != ""
	if tunnels == nil && isAnnotated && i.env(e, "CALICO_NETWORKING_BACKEND") == "bird" {
		return "bgp"
	}
	return strings.Join(tunnels, " + ")
}

// ciliumBackend also knows the key "tunnel", which releases before 1.14 have.
func ciliumBackend(e Evidence, i install) string {
	config := e.ConfigMap(i.set.Namespace, "cilium-config")
	switch mode := config["routing-mode"]; {
	case mode == "native" || config["tunnel"] == "disabled":
		return nativeRouting
	case mode == "tunnel":
		return cmp.Or(config["tunnel-protocol"], "vxlan")
	}
	return config["tunnel"]
}

func kubeRouterBackend(_ Evidence, i install) string {
	tunnel := cmp.Or(i.flag("overlay-encap"), "ipip")
	switch {
	case i.flag("enable-overlay") == "false":
		return "bgp"
	case i.flag("overlay-type") == "full":
		return tunnel
	}
	return "bgp with " + tunnel + " across subnets"
}
