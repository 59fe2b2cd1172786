#!/bin/bash
# Packs the programs that "make dist" has built, with completions and checksums, in dist/.
# Usage: dist.sh VERSION OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1
shift
umask 022
mkdir -p dist
rm -f dist/tare-*.tar.gz dist/SHA256SUMS
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/completions"
bin/tare completion bash >"$work/completions/tare.bash"
bin/tare completion zsh >"$work/completions/_tare"
bin/tare completion fish >"$work/completions/tare.fish"

for platform; do
	name=tare-$version-${platform/\//-}
	mkdir "$work/$name"
	cp -R "bin/$platform/tare" LICENSE README.md docs "$work/completions" "$work/$name/"
	ln -s tare "$work/$name/kubectl-tare"
	tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "dist/$name.tar.gz" "$name"
done

cd dist
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
"${checksum[@]}" tare-*.tar.gz | tee SHA256SUMS
