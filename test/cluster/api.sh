#!/bin/bash
# Kills a cluster's API server, or starts it again, and waits until that shows.
# Usage: api.sh NAME stop|start
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/lib/common.sh"

[[ $# == 2 && $2 =~ ^(stop|start)$ ]] || die "usage: api.sh NAME stop|start"
use_cluster "$1"
[[ -p $dir/api-commands ]] || die "cluster $name is not running"

closed() { [[ -z $(ip netns exec "$prefix-hub" ss -Hltn 'sport = 6443') ]]; }

echo "$2" 1<>"$dir/api-commands"
if [[ $2 == stop ]]; then await closed; else await kubectl get --raw=/readyz; fi
