#!/bin/bash
# Runs a static Go test binary as root in Debian's kernel under QEMU, for the
# kernel features that this machine may lack. The guest has no network device.
# Its speed is the emulator's, so it can test function and never cost.
#
# Usage: run.sh TARE TEST_BINARY [TEST_FLAG...]
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/../../scripts/rootfs.sh"

kernel=${TARE_TOOLS:-/opt/tare}/kernel
time_limit=${VM_TIMEOUT:-1200} # seconds of the guest's time
export PATH=$PATH:/usr/sbin:/sbin

programs=(modprobe mkfs.ext4 cryptsetup losetup ip tc nft)
# Shell patterns. The guest's kernel loads each module when it first needs it.
modules=(
	veth bridge br_netfilter vxlan macvlan ipvlan dummy tun wireguard
	'nf_*' 'nft_*' 'nfnetlink*' 'ip_vs*' 'sch_*' cls_bpf act_bpf tcp_bbr '*_diag'
	'xfrm*' esp4 esp4_offload esp6
	virtio_pci virtio_blk loop dm-crypt
	gcm ctr seqiv echainiv authenc cbc ecb xts cts essiv ghash-generic drbg 'sha*_generic' 'algif_*'
)

die() { echo "test/vm/run.sh: $*" >&2; exit 1; }

add_modules() {
	local pattern names=() file tree=lib/modules/$release
	for pattern in "${modules[@]}"; do
		mapfile -t -O ${#names[@]} names < <(find "$kernel/$tree" -name "$pattern.ko" -exec basename -s .ko {} +)
	done
	modprobe -C /dev/null -d "$kernel" -S "$release" --show-depends -a "${names[@]}" | awk '$1 == "insmod" {print $2}' | sort -u |
		while read -r file; do install -D "$file" "$root/$tree/${file#*/"$tree"/}"; done
	cp "$kernel/$tree"/modules.{order,builtin,builtin.modinfo} "$root/$tree/"
	depmod -b "$root" "$release"
}

make_initramfs() {
	local program path
	mkdir -p "$root"/{dev,etc,proc,run,sys,tmp,var,test}
	add_busybox "" "$root"
	for program in "${programs[@]}"; do
		path=$(command -v "$program") || die "needs $program: run .ci/install"
		add_programs "" "$root" "$path"
		[[ $program != modprobe ]] || install -D "$path" "$root/sbin/modprobe" # where the kernel looks
	done
	# cryptsetup's threads load it as they end.
	install -D -t "$root/lib" /lib/*-linux-gnu/libgcc_s.so.1
	cp /etc/mke2fs.conf "$root/etc/"
	add_modules
	install -D "$1" "$root/usr/bin/tare"
	install "$2" "$root/test/vm.test"
	printf '%s\n' "-test.timeout=${time_limit}s" "${@:3}" >"$root/test/flags"
	install "$here/init.sh" "$root/init"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
}

(($# >= 2)) || die "usage: run.sh TARE TEST_BINARY [TEST_FLAG...]"
[[ $(uname -m) == x86_64 ]] || die "needs an amd64 machine"
[[ -d $kernel/lib/modules ]] || die "no kernel in $kernel: run .ci/install"
command -v qemu-system-x86_64 >/dev/null || die "needs QEMU: run .ci/install"
release=$(ls "$kernel/lib/modules")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

make_initramfs "$@"
# The guest's /tmp is a disk, because this kernel's tmpfs takes no direct I/O.
mkfs.ext4 -q -O ^has_journal -N 4096 "$work/disk" 16G >/dev/null

# The first serial line carries the output, and the second the exit code.
# The guest's clock counts instructions, 8 ns each, so the guest does not notice when this machine is slow or busy.
# The emulator is slow at byte-wise string instructions, a fifth level of page tables and the kernel's hardening.
timeout --foreground $((4 * time_limit)) \
	qemu-system-x86_64 -accel tcg -icount shift=3 -cpu max,-erms,-la57 -smp 1 -m 2048 \
	-nodefaults -nic none -display none -no-reboot -serial stdio -serial "file:$work/status" \
	-drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
	-kernel "$kernel/boot/vmlinuz-$release" -initrd "$work/initramfs" \
	-append 'console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 norandmaps' \
	</dev/null | tee "$work/output" || die "QEMU failed or ran out of time"

status=$(tr -dc 0-9 <"$work/status")
[[ $status ]] || die "the guest stopped before the tests ended"
! grep -q '^testing: warning: no tests to run' "$work/output" || die "no test matches"
exit "$status"
