#!/bin/bash
# Runs one part of a cluster, for up.sh. Usage: part.sh NAME control|nodeI STAGE
#
# The part ends as PID 1 of new namespaces, so ending that one process ends all
# its others and frees its mounts and loop devices.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/lib/common.sh"
source "$here/lib/cgroups.sh"
source "$here/lib/control.sh"
source "$here/lib/kube-router.sh"
source "$here/lib/network.sh"
source "$here/lib/node.sh"
source "$here/lib/volumes.sh"

use_cluster "$1"
part=$2
trap 'echo "$part" >"$dir/failed"' EXIT

case $3 in
cgroups)
	join_cgroups "$prefix-$part"
	exec unshare --cgroup "$0" "$name" "$part" namespaces
	;;
namespaces)
	delegate_cgroup "$prefix-$part"
	echo $$ >"$dir/$part.pid"
	network=(nsenter --net="/run/netns/$prefix-$part")
	[[ $part != control ]] || network=() # it also listens on the machine's loopback
	exec unshare --pid --fork --kill-child --mount-proc --uts --ipc "${network[@]}" "$0" "$name" "$part" run
	;;
run)
	(($$ == 1)) || die "only up.sh runs this script"
	if [[ $part == control ]]; then run_control; else run_node "$part"; fi
	;;
esac
