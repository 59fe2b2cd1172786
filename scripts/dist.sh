#!/bin/bash
# Packs the programs that "make dist" has built, with completions and checksums, in dist/.
# Those for Linux also become container images. With RELEASE_URL, it adds a krew manifest and its archives.
# Usage: dist.sh VERSION OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1
shift
release_url=${RELEASE_URL:-}
[[ -z $release_url || $release_url =~ ^https?://[A-Za-z0-9._~:/%+@-]+$ ]] ||
	{ echo "dist.sh: RELEASE_URL: want the address of the folder that will hold the archives" >&2; exit 2; }
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
umask 022
mkdir -p dist
rm -f dist/{,kubectl-}tare-*.tar.gz dist/tare-*.oci.tar dist/tare.yaml dist/SHA256SUMS
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

pack() { tar --owner=0 --group=0 --numeric-owner -czf "$@"; }

# krew_manifest OS/ARCH...: krew refuses an archive that holds a link, so it gets archives of its own.
krew_manifest() {
	local semantic=v${version#v} platform archive sum
	[[ $semantic =~ ^v[0-9]+\.[0-9]+\.[0-9]+([-+].*)?$ ]] || semantic=v0.0.0-g${version//[^A-Za-z0-9-]/-}
	cat <<-END
		apiVersion: krew.googlecontainertools.github.com/v1alpha2
		kind: Plugin
		metadata:
		  name: tare
		spec:
		  version: "$semantic"
		  homepage: "${release_url%/releases/*}"
		  shortDescription: Measure what a layer of your cluster costs
		  description: |
		    Runs workloads on each set-up in shuffled rounds, and reports each change
		    with an interval, a verdict and the reasons to doubt it.
		  platforms:
	END
	for platform; do
		archive=kubectl-tare-$version-${platform/\//-}.tar.gz
		pack "dist/$archive" LICENSE -C "bin/$platform" tare
		sum=$("${checksum[@]}" "dist/$archive")
		cat <<-END
			    - selector:
			        matchLabels: {os: ${platform%/*}, arch: ${platform#*/}}
			      uri: "${release_url%/}/$archive"
			      sha256: "${sum%% *}"
			      bin: tare
		END
	done
}

mkdir "$work/completions"
bin/tare completion bash >"$work/completions/tare.bash"
bin/tare completion zsh >"$work/completions/_tare"
bin/tare completion fish >"$work/completions/tare.fish"

for platform; do
	name=tare-$version-${platform/\//-}
	mkdir "$work/$name"
	cp -R "bin/$platform/tare" LICENSE README.md docs "$work/completions" "$work/$name/"
	ln -s tare "$work/$name/kubectl-tare"
	pack "dist/$name.tar.gz" -C "$work" "$name"
	[[ $platform != linux/* ]] ||
		scripts/tare-image.sh "bin/$platform/tare" "${platform#*/}" "${TARE_IMAGE:-localhost/tare}:${version//+/-}" "dist/$name.oci.tar"
done

if [[ $release_url ]]; then
	krew_manifest "$@" >dist/tare.yaml
else
	echo "no krew manifest, as RELEASE_URL does not say where the archives will be"
fi

cd dist
shopt -s nullglob
"${checksum[@]}" {,kubectl-}tare-*.tar.gz tare-*.oci.tar | tee SHA256SUMS
