#!/bin/bash
# Builds the tools image from Debian's packages. It needs Debian 12 with apt's
# lists up to date, but neither root nor a container engine, and installs nothing.
# Usage: image.sh NAME ARCHIVE
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/rootfs.sh"

packages=(
	busybox-static iperf3 sockperf fio redis-server redis-tools nginx curl vsftpd
	openssh-server openssh-client openssh-sftp-server haproxy dnsmasq-base wrk dnsperf
)
programs=(
	/usr/bin/{iperf3,sockperf,fio,redis-benchmark,redis-cli,redis-check-rdb,curl,ssh,scp,sftp,ssh-keygen,wrk,dnsperf}
	/usr/sbin/{nginx,vsftpd,sshd,haproxy,dnsmasq} /usr/lib/openssh/sftp-server
)

die() { echo "image.sh: $*" >&2; exit 1; }

# Unpacks the packages and all that they depend on into $all, as for a machine with nothing installed.
unpack() {
	mkdir -p "$work/debs/partial" "$all"
	touch "$work/status"
	apt-get -qq install --download-only --no-install-recommends -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" \
		-o Dir::State::status="$work/status" -o Dir::State::extended_states="$work/states" \
		-o Dir::Cache="$work" -o Dir::Cache::archives="$work/debs" "${packages[@]}" >"$work/apt.log" ||
		die "cannot download the packages: run apt-get update"
	local deb
	for deb in "$work"/debs/*.deb; do dpkg-deb --vextract "$deb" "$all" >"$deb.files"; done
}

# Keeps the licence of each package that gave a file, and its entry where vulnerability scanners look for it.
credit() {
	local deb package
	mkdir -p "$root/var/lib/dpkg/status.d"
	(cd "$root" && find . -type f -exec realpath -m --relative-to="$all" "$all/{}" \;) | sed 's|^|./|' >"$work/used"
	for deb in "$work"/debs/*.deb; do
		grep -qxFf "$work/used" "$deb.files" || continue
		package=$(dpkg-deb --field "$deb" Package)
		dpkg-deb --field "$deb" >"$root/var/lib/dpkg/status.d/$package"
		install -Dm644 "$all/usr/share/doc/$package/copyright" "$root/usr/share/doc/$package/copyright"
	done
	cp -r /usr/share/common-licenses "$root/usr/share/"
}

# The servers need some accounts and folders, even where they do not use them.
furnish() {
	mkdir -p "$root"/{etc,root,tmp,srv/ftp,run/sshd,run/vsftpd/empty,usr/share/empty,var/{lib,log}/nginx}
	chmod 1777 "$root/tmp"
	ln -s ../run "$root/var/run"
	cp -L /etc/os-release "$root/etc/"
	echo /bin/sh >"$root/etc/shells"
	printf '%s: files\n' passwd group >"$root/etc/nsswitch.conf"
	echo 'hosts: files dns' >>"$root/etc/nsswitch.conf"
	cat >"$root/etc/passwd" <<-END
		root:x:0:0::/root:/bin/sh
		sshd:x:100:65534::/run/sshd:/bin/false
		ftp:x:101:65534::/srv/ftp:/bin/false
		nonroot:x:65532:65532::/tmp:/bin/sh
		nobody:x:65534:65534::/tmp:/bin/sh
	END
	printf '%s\n' root:x:0: nonroot:x:65532: nogroup:x:65534: >"$root/etc/group"
}

(($# == 2)) || die "usage: image.sh NAME ARCHIVE"
command -v apt-get >/dev/null || die "needs Debian 12, on a machine or in a container"
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
all=$work/all root=$work/root

unpack
add_busybox "$all" "$root"
add_programs "$all" "$root" "${programs[@]}"
ln -s redis-check-rdb "$root/usr/bin/redis-server" # one program, which goes by its name
credit
furnish
mkdir -p "$(dirname "$2")"
go run -C "$here/.." ./scripts/ociarchive -name "$1" -root "$root" -out "$(realpath "$2")" \
	-config '{"User": "65532:65532", "Env": ["PATH=/usr/sbin:/usr/bin:/bin"], "Cmd": ["sh"]}'
echo "wrote $1 to $2"
