# shellcheck shell=bash disable=SC2154
# The images that every node starts with. There is no registry to pull from.

make_images() {
	local root=$dir/rootfs
	mkdir -p "$dir/images" "$root"/busybox/{etc,tmp} "$root/coredns"
	chmod 1777 "$root/busybox/tmp"
	add_busybox "" "$root/busybox"
	printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' >"$root/busybox/etc/passwd"
	cp "$(command -v coredns)" "$root/coredns/"
	image docker.io/library/busybox:1.35 "$root/busybox" '{"Env": ["PATH=/bin"], "Cmd": ["sh"]}'
	image localhost/pause:1 "$root/busybox" '{"User": "65535:65535", "Entrypoint": ["/bin/sleep", "inf"]}'
	image localhost/coredns:1 "$root/coredns" '{"Entrypoint": ["/coredns"]}'
	[[ $CNI == bridge ]] || make_network_images "$root/network"
	rm -r "$root"
	[[ -z $TOOLS_IMAGE ]] || cp "$TOOLS_IMAGE" "$dir/images/tools.tar"
}

# image NAME ROOT CONFIG
image() {
	"$dir/bin/ociarchive" -name "$1" -root "$2" -config "$3" -out "$dir/images/${1//[\/:]/_}.tar"
}
