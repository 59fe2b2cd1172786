#!/bin/bash
# Starts the two clusters of the end-to-end tests, and merges their kubeconfigs.
# One that is already running is kept; the remains of one that is not are removed.
# If one is running from another STATE_ROOT, nothing is started or removed.
# Usage: pair.sh [NAME NAME]      The names are a and b by default.
#
#   a  a bridge with static routes, and kube-proxy with iptables, on crun; NetworkPolicy is accepted and ignored
#   b  kube-router, and kube-proxy with nftables, both as DaemonSets, on runc; NetworkPolicy is enforced
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/lib/common.sh"

ensure() (
	use_cluster "$1"
	if [[ -e $dir/ready && ! -e $dir/failed ]] && kubectl get --raw=/readyz >/dev/null 2>&1; then
		echo "cluster $name is already running"
		return
	fi
	"$here/down.sh" "$name"
	"$here/up.sh" "$name"
)

(($#)) || set -- a b
(($# == 2)) || die "usage: pair.sh [NAME NAME]"
for each; do (use_cluster "$each" && refuse_other_state_root); done

API_PORT=16443 ensure "$1" &
first=$!
API_PORT=16444 PROXY_MODE=nftables CNI=kube-router RUNTIME=runc ensure "$2" &
second=$!
status=0
wait $first || status=1
wait $second || status=1
((status == 0)) || exit 1

umask 077
KUBECONFIG=$STATE_ROOT/$1/kubeconfig:$STATE_ROOT/$2/kubeconfig kubectl config view --flatten >"$STATE_ROOT/kubeconfig"
echo "export KUBECONFIG=$STATE_ROOT/kubeconfig"
