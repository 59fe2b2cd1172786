# shellcheck shell=bash disable=SC2154
# CNI=kube-router: kube-router as the whole CNI and kube-proxy beside it, both as DaemonSets.
# Pods may also ask for a second network, on the link eth1.

# wire_for_kube_router I: kube-router wants a default route. The hub forwards nothing, and has no way out.
wire_for_kube_router() {
	local hub=$prefix-hub ns=$prefix-node$1
	ip -n "$ns" route add default via "$net.1"
	ip -n "$ns" route add default via "$net6::1"
	(($1 > 1)) || ip -n "$hub" link add br1 up mtu 9000 type bridge
	ip -n "$hub" link add "side$1" up mtu 9000 master br1 type veth peer eth1 mtu 9000 netns "$ns"
	ip -n "$ns" link set eth1 up
	# A bridge with no address of its own loses it with its last port, and the plugin then fails to set it.
	ip -n "$ns" link add kube-bridge address "02:00:00:00:00:0$1" type bridge
}

# make_network_images ROOT: they hold the programs that both daemons call. The daemons themselves
# are large, and are mounted. With no modprobe, they cannot change the machine's kernel.
make_network_images() {
	local program extensions=(/usr/lib/*-linux-gnu/xtables) path=/usr/sbin:/usr/bin:/sbin:/bin
	add_busybox "" "$1"
	rm "$1"/bin/{modprobe,insmod,ip}
	for program in ip ipset nft conntrack xtables-nft-multi; do add_programs "" "$1" "$(command -v $program)"; done
	add_programs "" "$1" "${extensions[0]}/libxt_statistic.so" # the only one in use that needs a further library
	cp -a "${extensions[0]}/." "$1${extensions[0]}"
	for program in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$1/usr/sbin/$program"; done
	mkdir -p "$1"/{etc/iproute2,tmp,run}
	touch "$1/etc/iproute2/rt_tables"
	printf '%s\n' 'icmp 1' 'tcp 6' 'udp 17' 'ipv6-icmp 58' 'sctp 132' >"$1/etc/protocols"
	for program in kube-router kube-proxy; do
		image "$(image_of $program)" "$1" "{\"Env\": [\"PATH=$path\", \"GOMAXPROCS=1\", \"GOGC=300\"]}"
	done
}

# image_of PROGRAM: the tag is the program's own version.
image_of() {
	case $1 in
	kube-router) echo "localhost/$1:$(go version -m "$(command -v "$1")" | awk '$1 == "mod" {print $3}')" ;;
	kube-proxy) echo "localhost/$1:$(kube-proxy --version | grep -o 'v[0-9.]*[0-9]')" ;;
	esac
}

# On a worker: the file that kube-router installs and fills in. The plugin "annotated" stands in for Multus.
configure_kube_router() {
	ln -s "$dir/bin/annotated" "$home/etc/plugins/"
	mkdir /run/kube-router
	ln -s "$home/etc/cni" /run/kube-router/cni
	cat >/run/kube-router/template.conflist <<-END
		{"cniVersion": "1.0.0", "name": "pods", "plugins": [
		 {"type": "bridge", "bridge": "kube-bridge", "isDefaultGateway": true, "hairpinMode": true,
		  "ipam": {"type": "host-local"}},
		 {"type": "portmap", "capabilities": {"portMappings": true}},
		 {"type": "annotated", "capabilities": {"io.kubernetes.cri.pod-annotations": true}, "delegates": [
		  {"annotation": "k8s.v1.cni.cncf.io/networks=side", "interface": "net1",
		   "config": {"cniVersion": "1.0.0", "name": "side", "type": "macvlan", "master": "eth1",
		    "ipam": {"type": "host-local",
		     "ranges": [[{"subnet": "$side.0.0/16", "rangeStart": "$side.$i.2", "rangeEnd": "$side.$i.254"}]]}}},
		  {"annotation": "test/mtu=1430", "interface": "eth0",
		   "config": {"cniVersion": "1.0.0", "name": "narrow", "type": "tuning", "mtu": 1430,
		    "prevResult": {"cniVersion": "1.0.0"}}}]}]}
	END
}

# Each worker gets the range that the hub routes to it. The controller would hand them out in any order.
start_kube_router() {
	local i
	for i in $(seq "$NODES"); do
		await kubectl patch node "node$i" -p "{\"spec\": {\"podCIDRs\": [\"$pods.$i.0/24\", \"$pods6:$i::/64\"],
			\"podCIDR\": \"$pods.$i.0/24\"}}"
	done
	kube_proxy_config |
		kubectl create configmap kube-proxy -n kube-system --validate=false --from-file=config.conf=/dev/stdin >/dev/null
	sed -e "s|@pki@|$pki|; s|@services@|$services|; s|@services6@|$services6|" \
		-e "s|@router-image@|$(image_of kube-router)|; s|@router@|$(realpath "$(command -v kube-router)")|" \
		-e "s|@proxy-image@|$(image_of kube-proxy)|; s|@proxy@|$(realpath "$(command -v kube-proxy)")|" \
		"$here/kube-router.yaml" | kubectl create --validate=false -f - >/dev/null
	# A worker is Ready as soon as it has the file, but no pod starts until the range is in it.
	for i in $(seq "$NODES"); do await grep -rqF "$pods.$i.0/24" "$dir/node$i/etc/cni"; done
}

# Waits until BGP has brought every worker the routes to the others' pods.
await_kube_router() {
	local i j
	for i in $(seq "$NODES"); do
		for j in $(peers_of "$i"); do
			await has_route "$i" -4 "$pods.$j.0/24"
			await has_route "$i" -6 "$pods6:$j::/64"
		done
	done
	await kubectl -n kube-system rollout status daemonset/kube-proxy
}

# has_route I -4|-6 PREFIX
has_route() { [[ $(ip -n "$prefix-node$1" "$2" route show "$3") ]]; }
