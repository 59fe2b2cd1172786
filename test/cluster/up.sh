#!/bin/bash
# Starts a real Kubernetes cluster in namespaces of this machine, as root.
# Usage: up.sh NAME      Stop it with: down.sh NAME
#
#   API_PORT     loopback port that leads to the API server (16443)
#   NODES        number of workers, 1 to 9 (2)
#   PROXY_MODE   iptables or nftables (iptables)
#   CNI          bridge, with static routes; or kube-router, which also enforces NetworkPolicy, and then
#                runs as a DaemonSet, as does kube-proxy. It lets a pod ask for a macvlan net1 too. (bridge)
#   RUNTIME      the default one: runc, or crun, which starts a container with less CPU time (crun)
#   ENCRYPT      wireguard-go, to encrypt pod traffic between workers (none)
#   TOOLS_IMAGE  the archive from "make image", to load on each worker (none)
#   STATE_ROOT   the cluster's files go in STATE_ROOT/NAME; short, and not on overlayfs (/tmp/tare-cluster)
#   TARE_TOOLS   where .ci/install put the programs (/opt/tare)
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/../../scripts/rootfs.sh"
source "$here/lib/common.sh"
source "$here/lib/credentials.sh"
source "$here/lib/images.sh"
source "$here/lib/kube-router.sh"
source "$here/lib/network.sh"
source "$here/lib/volumes.sh"

: "${API_PORT:=16443}" "${NODES:=2}" "${PROXY_MODE:=iptables}" "${CNI:=bridge}"
: "${RUNTIME:=crun}" "${ENCRYPT:=}" "${TOOLS_IMAGE:=}"

check_settings() {
	local program
	((EUID == 0)) || die "needs root"
	[[ $NODES == [1-9] ]] || die "NODES=$NODES: want 1 to 9"
	[[ $PROXY_MODE =~ ^(ip|nf)tables$ ]] || die "PROXY_MODE=$PROXY_MODE: want iptables or nftables"
	[[ $CNI =~ ^(bridge|kube-router)$ ]] || die "CNI=$CNI: want bridge or kube-router"
	[[ $RUNTIME =~ ^(crun|runc)$ ]] || die "RUNTIME=$RUNTIME: want crun or runc"
	[[ $ENCRYPT =~ ^(wireguard-go)?$ ]] || die "ENCRYPT=$ENCRYPT: want wireguard-go or nothing"
	[[ -z $ENCRYPT || $CNI == bridge ]] || die "ENCRYPT=$ENCRYPT: needs CNI=bridge"
	[[ -z $TOOLS_IMAGE || -f $TOOLS_IMAGE ]] || die "TOOLS_IMAGE=$TOOLS_IMAGE: no such file; run make image"
	for program in etcd kube-{apiserver,controller-manager,scheduler,proxy} kubelet kubectl coredns \
		containerd runc crun socat busybox go ${CNI#bridge}; do
		command -v "$program" >/dev/null || die "needs $program: run .ci/install"
	done
	refuse_other_state_root
	[[ ! -e $dir && ! -e /run/netns/$prefix-hub ]] || die "cluster $name exists: run down.sh $name first"
	[[ -z $(ss -Hltn "sport = $API_PORT") ]] || die "port $API_PORT is taken: set API_PORT"
}

# spawn PART: the empty environment keeps the machine's proxy settings out. Dozens of Go programs
# share a few cores, so each gets one thread at a time and collects its garbage seldom.
spawn() {
	env -i PATH=/usr/bin:/bin TARE_TOOLS="$TARE_TOOLS" STATE_ROOT="$STATE_ROOT" API_PORT="$API_PORT" NODES="$NODES" \
		PROXY_MODE="$PROXY_MODE" CNI="$CNI" RUNTIME="$RUNTIME" ENCRYPT="$ENCRYPT" GOMAXPROCS=1 GOGC=300 \
		setsid --fork "$here/part.sh" "$name" "$1" cgroups </dev/null >"$dir/log/$1.log" 2>&1
}

# A node keeps its not-ready taints for some seconds after it is ready, and one of them may come as the other goes.
# So all nodes must be ready and without taints at two looks.
nodes_take_pods() { nodes_are_free && sleep 1 && nodes_are_free; }

nodes_are_free() {
	local template='{range .items[*]}{.status.conditions[?(@.type=="Ready")].status}{.spec.taints}{"\n"}{end}'
	[[ $(kubectl get nodes -o "jsonpath=$template" | grep -cx True) == "$NODES" ]]
}

(($# == 1)) || die "usage: up.sh NAME"
use_cluster "$1"
check_settings
umask 022
mkdir -p "$dir/log"
make_network
make_credentials
go build -C "$here/../.." -ldflags='-s -w' -o "$dir/bin/" ./scripts/ociarchive ./test/cluster/{annotated,nodetool}
spawn control
make_images
for i in $(seq "$NODES"); do spawn "node$i"; done

await test -e "$dir/api-ready"
await kubectl get namespace kube-system
volume_manifests | kubectl create --validate=false -f - >/dev/null
[[ $CNI == bridge ]] || start_kube_router
await kubectl apply --validate=false --server-side -n kube-system -f "$here/dns.yaml"
[[ $CNI == bridge ]] || await_kube_router
await kubectl get serviceaccount default
await kubectl -n kube-system wait --for=condition=Available deployment/coredns
await nodes_take_pods
touch "$dir/ready"
echo "cluster $name is ready after $SECONDS s"
