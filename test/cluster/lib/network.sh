# shellcheck shell=bash disable=SC2154
# The network between the nodes: a bridge in the hub's namespace, and static routes unless a CNI makes them.

make_network() {
	local hub=$prefix-hub i j
	add_namespace "$hub"
	ip -n "$hub" link add br0 up type bridge
	ip -n "$hub" addr add "$net.1/24" dev br0
	ip -n "$hub" addr add "$net6::1/64" dev br0
	for i in $(seq "$NODES"); do
		local ns=$prefix-node$i
		add_namespace "$ns"
		ip -n "$hub" link add "node$i" up master br0 type veth peer eth0 netns "$ns"
		ip -n "$ns" link set eth0 up
		ip -n "$ns" addr add "$net.1$i/24" dev eth0
		ip -n "$ns" addr add "$net6::1$i/64" dev eth0
		route_to_pods "$hub" "$i"
		# A client on the host network needs some route to a ClusterIP before DNAT sees it.
		ip -n "$ns" route add "$services" dev eth0
		ip -n "$ns" route add "$services6" dev eth0
		for j in $(peers_of "$i"); do
			[[ $ENCRYPT || $CNI != bridge ]] || route_to_pods "$ns" "$j"
		done
		[[ $CNI == bridge ]] || wire_for_kube_router "$i"
		ip netns exec "$ns" sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
			net.bridge.bridge-nf-call-ip{,6}tables=1
	done
}

add_namespace() {
	ip netns add "$1"
	ip -n "$1" link set lo up
	ip netns exec "$1" sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0
}

# route_to_pods NAMESPACE I: routes the pods of worker I through that worker.
route_to_pods() {
	ip -n "$1" route add "$pods.$2.0/24" via "$net.1$2"
	ip -n "$1" route add "$pods6:$2::/64" via "$net6::1$2"
}

# kube-proxy must not size the machine's conntrack table, nor lower its own OOM score, which takes CAP_SYS_RESOURCE.
kube_proxy_config() {
	cat <<-END
		apiVersion: kubeproxy.config.k8s.io/v1alpha1
		kind: KubeProxyConfiguration
		clientConnection: {kubeconfig: $pki/kube-proxy.conf}
		mode: $PROXY_MODE
		clusterCIDR: $pods.0.0/16,$pods6::/32
		oomScoreAdj: $(</proc/self/oom_score_adj)
		conntrack: {maxPerCore: 0}
	END
}

peers_of() { seq "$NODES" | sed "/^$1\$/d"; }

# The link's 1500 bytes less the 80 that WireGuard takes at most.
tunnel_mtu=1420

# start_tunnel I: on worker I, sends all that is for other workers' pods through WireGuard.
# There is no other route to them, so nothing can go in the clear if the tunnel fails.
start_tunnel() {
	local j
	tunnel_config "$1" | "$dir/bin/nodetool" wireguard wg0 $tunnel_mtu >"$dir/log/node$1-wireguard.log" 2>&1 &
	await ip link set wg0 up
	ip addr add "$tunnel.$1/24" dev wg0
	ip addr add "$tunnel6::$1/64" dev wg0
	for j in $(peers_of "$1"); do
		ip route add "$pods.$j.0/24" dev wg0
		ip route add "$pods6:$j::/64" dev wg0
	done
}

tunnel_config() {
	local j
	printf '%s\n' "private_key=$(tunnel_key "$1")" listen_port=51820
	for j in $(peers_of "$1"); do
		printf '%s\n' "public_key=$(tunnel_key "$j" -pubout)" "endpoint=$net.1$j:51820"
		printf 'allowed_ip=%s\n' "$pods.$j.0/24" "$pods6:$j::/64" "$tunnel.$j/32" "$tunnel6::$j/128"
	done
}

# tunnel_key I [-pubout]: prints a key of worker I in hex. The raw key ends its DER form.
tunnel_key() {
	openssl pkey -in "$pki/node$1-tunnel.key" -outform DER "${@:2}" | tail -c 32 | od -An -v -tx1 | tr -d ' \n'
}
