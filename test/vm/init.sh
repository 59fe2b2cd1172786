#!/bin/sh
# The guest's first process: it runs the tests, reports their exit code and powers off.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp
export TARE_TEST_VM=1 TARE_TEST_STRICT=1 TARE_TEST_BINARY=/usr/bin/tare

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /run
stty -onlcr

# With no udev, nothing would ask for the modules behind device files.
/sbin/modprobe -a virtio_pci virtio_blk tun loop dm-crypt
export DM_DISABLE_UDEV=1
mkdir /run/cryptsetup
mount -t ext4 /dev/vda /tmp
chmod 1777 /tmp
ln -s ../tmp /var/tmp
ip link set lo up

while IFS= read -r flag; do set -- "$@" "$flag"; done </test/flags
cd /tmp
status=0
/test/vm.test "$@" </dev/null || status=$?
echo $status >/dev/ttyS1
stty onlcr # waits until the output has drained
poweroff -f
