# shellcheck shell=bash disable=SC2154
# A worker: containerd, kubelet and, unless a DaemonSet runs it, kube-proxy, in namespaces of their own.

run_node() {
	local node=$1 home=$dir/$1 i=${1#node} archive
	export KUBECONFIG=$pki/admin.conf
	isolate_node
	mount_disks
	mount --make-rshared /
	configure_node
	[[ -z $ENCRYPT ]] || start_tunnel "$i"

	containerd --config="$home/etc/containerd.toml" >"$dir/log/$node-containerd.log" 2>&1 &
	await test -S /run/containerd/containerd.sock
	for archive in "$dir"/images/*.tar; do ctr -n k8s.io images import "$archive"; done
	await test -e "$dir/api-ready"
	daemon kubelet --config="$home/etc/kubelet.yaml" --kubeconfig="$pki/$node.conf" --node-ip="$net.1$i,$net6::1$i"
	await kubectl wait --for=create "node/$node"
	await kubectl wait --for='jsonpath={.status.addresses[0].address}' "node/$node"
	[[ $CNI != bridge ]] || daemon kube-proxy --config="$home/etc/kube-proxy.yaml"
	recycle_volumes >"$dir/log/$node-volumes.log" 2>&1
}

daemon() { unhurried "$@" >"$dir/log/$node-$1.log" 2>&1 & }

# Gives a worker its own view of everything that kubelet and containerd take to be the machine's.
isolate_node() {
	local setting file
	hostname "$node"
	mkdir -p "$home"/{lib,log,etc/cni}
	echo 'nameserver 127.0.0.1' >"$home/etc/resolv.conf"
	mount --bind "$home/etc/resolv.conf" /etc/resolv.conf
	mount --bind "$home/lib" /var/lib
	mount --bind "$home/log" /var/log
	mount -t tmpfs -o mode=755 tmpfs /run
	remount_sys

	# kubelet wants these machine-wide values. It reads stand-ins, and the real ones stay.
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		file=$home/etc/${setting##*/}
		echo "${setting#*=}" >"${file%=*}"
		mount --bind "${file%=*}" "/proc/sys/${setting%=*}"
	done
}

# Limits stay as inherited, since raising them takes CAP_SYS_RESOURCE, which root may lack.
# Paths avoid /opt and /usr/libexec.
# A full disk must not evict pods, nor drop images that cannot be pulled again.
configure_node() {
	local oom
	oom=$(</proc/self/oom_score_adj)
	mkdir "$home/etc/plugins"
	ln -s /usr/lib/cni/* "$home/etc/plugins/"
	if [[ $CNI == bridge ]]; then configure_bridge; else configure_kube_router; fi
	cat >"$home/etc/containerd.toml" <<-END
		version = 2
		[plugins."io.containerd.internal.v1.opt"]
		path = "/var/lib/containerd/opt"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:1"
		restrict_oom_score_adj = true
		[plugins."io.containerd.grpc.v1.cri".containerd]
		default_runtime_name = "$RUNTIME"
		runtimes.runc = {runtime_type = "io.containerd.runc.v2"}
		runtimes.crun = {runtime_type = "io.containerd.runc.v2", options = {BinaryName = "crun"}}
		[plugins."io.containerd.grpc.v1.cri".cni]
		bin_dir = "$home/etc/plugins"
		conf_dir = "$home/etc/cni"
	END
	cat >"$home/etc/kubelet.yaml" <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		authentication: {x509: {clientCAFile: $pki/ca.crt}}
		tlsCertFile: $pki/$node.crt
		tlsPrivateKeyFile: $pki/$node.key
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		cgroupDriver: cgroupfs
		failCgroupV1: false
		failSwapOn: false
		protectKernelDefaults: true
		oomScoreAdj: $oom
		maxOpenFiles: $(ulimit -Hn)
		clusterDNS: [$dns_ip]
		clusterDomain: cluster.local
		resolvConf: ""
		volumePluginDir: /var/lib/kubelet/flex
		imageGCHighThresholdPercent: 100
		evictionHard: {memory.available: 100Mi}
	END
}

configure_bridge() {
	local mtu=1500
	[[ -z $ENCRYPT ]] || mtu=$tunnel_mtu
	cat >"$home/etc/cni/10-bridge.conflist" <<-END
		{"cniVersion": "1.0.0", "name": "pods", "plugins": [
		 {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "mtu": $mtu,
		  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$pods.$i.0/24"}], [{"subnet": "$pods6:$i::/64"}]]}},
		 {"type": "portmap", "capabilities": {"portMappings": true}}]}
	END
	kube_proxy_config >"$home/etc/kube-proxy.yaml"
}
