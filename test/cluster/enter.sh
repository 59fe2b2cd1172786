#!/bin/bash
# Runs a command, or a shell, in all the namespaces of a worker.
# Usage: enter.sh NAME NODE [COMMAND...]
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/lib/common.sh"

(($# >= 2)) || die "usage: enter.sh NAME NODE [COMMAND...]"
use_cluster "$1"
[[ $2 == node[1-9] && -e $dir/$2.pid ]] || die "cluster $name has no worker $2"
init=$(pgrep -P "$(<"$dir/$2.pid")") || die "$2 of cluster $name is not running"
grep -q "/$prefix-$2\b" "/proc/$init/cgroup" || die "$2 of cluster $name is not running"
exec nsenter --all --target "$init" "${@:3}"
