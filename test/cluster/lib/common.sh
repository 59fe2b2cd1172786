# shellcheck shell=bash disable=SC2034
# Settings and helpers that all the cluster's scripts share.

STATE_ROOT=$(realpath -m "${STATE_ROOT:-/tmp/tare-cluster}")
export STATE_ROOT TARE_TOOLS=${TARE_TOOLS:-/opt/tare}
export PATH=$TARE_TOOLS/bin:$PATH:/usr/sbin:/sbin

# No cluster has a link to the machine's network or to another cluster, so all use the same addresses.
net=10.200.0 net6=fd00:200     # the hub is 1, and worker I is 1I
tunnel=10.201.0 tunnel6=fd00:201 # worker I is I
pods=10.244 pods6=fd00:244     # worker I owns 10.244.I.0/24 and fd00:244:I::/64
side=10.202                    # worker I gives its pods' net1 addresses from 10.202.I.0/24
services=10.96.0.0/16 services6=fd00:96::/112
dns_ip=10.96.0.10

die() { echo "${0##*/}: $*" >&2; exit 1; }

# use_cluster NAME: sets the variables that locate a cluster. Its network namespaces and cgroups are named $prefix-PART.
use_cluster() {
	[[ $1 =~ ^[a-z][a-z0-9]*$ ]] || die "cluster name \"$1\": want lower-case letters and digits"
	name=$1
	prefix=tare-$name
	dir=$STATE_ROOT/$name
	pki=$dir/pki
	export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache
}

# await COMMAND...: repeats COMMAND until it succeeds.
await() {
	local deadline=$((SECONDS + 400))
	until "$@" >/dev/null 2>&1; do
		[[ ! -e $dir/failed ]] || die "$(<"$dir/failed") failed to start: see $dir/log"
		((SECONDS < deadline)) || die "timed out on \"$*\": see $dir/log"
		sleep 0.3
	done
}

# unhurried COMMAND...: becomes a daemon whose threads wake in batches and do not preempt, which saves it CPU time.
# Its children inherit that, so it is not for what starts pods.
unhurried() {
	echo 2000000 >/proc/self/timerslack_ns
	exec chrt --batch 0 "$@"
}

unified_cgroups() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

cluster_cgroups() {
	find /sys/fs/cgroup -type d \( -name "$prefix-control" -o -name "$prefix-node[1-9]" \) -prune -print 2>/dev/null || true
}

# The cgroups list the processes, so a stale id is never taken for one of them.
cluster_processes() {
	local groups
	mapfile -t groups < <(cluster_cgroups)
	((${#groups[@]})) || return 0
	find "${groups[@]}" -name cgroup.procs -exec cat {} + 2>/dev/null | sort -un || true
}

# Prints the STATE_ROOT of a running cluster of this name, if it is not ours. Namespaces and cgroups are the whole
# machine's, so two clusters cannot have one name. Remains with no process belong to nobody.
other_state_root() {
	local pid root
	for pid in $(cluster_processes); do
		root=$(sed -zn 's/^STATE_ROOT=//p' "/proc/$pid/environ" 2>/dev/null | tr -d '\0') || continue
		[[ $root ]] || continue
		[[ $root == "$STATE_ROOT" ]] || echo "$root"
		return 0
	done
}

refuse_other_state_root() {
	local root
	root=$(other_state_root)
	[[ -z $root ]] || die "cluster $name is running from STATE_ROOT=$root, not $STATE_ROOT, and a machine can hold" \
		"only one of that name; use that STATE_ROOT, or remove it with: STATE_ROOT=$root test/cluster/down.sh $name"
}
