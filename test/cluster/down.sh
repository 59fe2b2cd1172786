#!/bin/bash
# Removes clusters that up.sh started: running, half made or killed.
# Usage: down.sh NAME... | --all
#
# Everything is found by its name, so this works even when a cluster's files are gone.
# A cluster that is running from another STATE_ROOT is refused by name, and left alone by --all.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/lib/common.sh"

# Succeeds once no process and no cgroup is left.
sweep() {
	local groups
	mapfile -t groups < <(cluster_cgroups)
	((${#groups[@]})) || return 0
	cluster_processes | xargs -r kill -KILL 2>/dev/null || true
	find "${groups[@]}" -depth -type d -delete 2>/dev/null
}

remove() {
	local ns deadline=$((SECONDS + 120))
	until sweep; do
		((SECONDS < deadline)) || die "these cgroups are still in use: $(cluster_cgroups)"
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
if [[ $* == --all ]]; then
	rm -f "$STATE_ROOT/kubeconfig"
	for each in $(all_names | sort -u); do
		use_cluster "$each"
		root=$(other_state_root)
		if [[ $root ]]; then echo "cluster $name stays: it is running from STATE_ROOT=$root"; else remove; fi
	done
else
	for each; do
		use_cluster "$each"
		refuse_other_state_root
		remove
	done
fi
