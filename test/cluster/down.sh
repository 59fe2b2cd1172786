#!/bin/bash
# Removes clusters that up.sh started: running, half made or killed.
# Usage: down.sh NAME... | --all
#
# Everything is found by its name, so this works even when a cluster's files are gone.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/lib/common.sh"

cgroups() {
	find /sys/fs/cgroup -type d \( -name "$prefix-control" -o -name "$prefix-node[1-9]" \) -prune -print 2>/dev/null || true
}

# Succeeds once no process and no cgroup is left. The cgroups list the processes, so a stale id is never signalled.
sweep() {
	local groups pids
	mapfile -t groups < <(cgroups)
	((${#groups[@]})) || return 0
	pids=$(find "${groups[@]}" -name cgroup.procs -exec cat {} + 2>/dev/null | sort -u) || true
	[[ -z $pids ]] || xargs kill -KILL <<<"$pids" 2>/dev/null || true
	find "${groups[@]}" -depth -type d -delete 2>/dev/null
}

remove() {
	local ns end=$((SECONDS + 120))
	use_cluster "$1"
	until sweep; do
		((SECONDS < end)) || die "these cgroups are still in use: $(cgroups)"
		sleep 0.2
	done
	for ns in "/run/netns/$prefix"-{node[1-9],hub}; do
		[[ ! -e $ns ]] || ip netns delete "${ns##*/}"
	done
	rm -rf --one-file-system "$dir"
}

all_names() {
	local path
	shopt -s nullglob
	for path in /run/netns/tare-*-hub; do basename "${path/tare-/}" -hub; done
	for path in "$STATE_ROOT"/*/control.pid; do basename "${path%/*}"; done
}

(($#)) || die "usage: down.sh NAME... | --all"
((EUID == 0)) || die "needs root"
names=("$@")
if [[ $* == --all ]]; then
	mapfile -t names < <(all_names | sort -u)
	rm -f "$STATE_ROOT/kubeconfig"
fi
for each in "${names[@]}"; do remove "$each"; done
