#!/bin/bash
# Packs a static tare for Linux as a container image, with no container engine. The image holds no shell.
# Usage: tare-image.sh PROGRAM ARCH NAME ARCHIVE
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

(($# == 4)) || { echo "usage: tare-image.sh PROGRAM ARCH NAME ARCHIVE" >&2; exit 2; }
umask 022
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

mkdir -p "$root"/{etc,tmp,usr/local/bin,usr/share/doc/tare}
chmod 1777 "$root/tmp"
install -m 755 "$1" "$root/usr/local/bin/tare"
install -m 644 "$checkout/LICENSE" "$root/usr/share/doc/tare/"
echo 'nonroot:x:65532:65532::/tmp:/sbin/nologin' >"$root/etc/passwd"
archive=$(cd "$(dirname "$4")" && pwd)/$(basename "$4")
go run -C "$checkout" ./scripts/ociarchive -name "$3" -arch "$2" -root "$root" -out "$archive" \
	-config '{"User": "65532:65532", "Env": ["PATH=/usr/local/bin"], "Entrypoint": ["tare"], "WorkingDir": "/tmp"}'
