//go:build vm

// Package vm tests what needs kernel features that a build machine may lack.
// "make test-vm" runs it as root in Debian's kernel under QEMU. The emulator
// sets the speed there, so these tests assert on function and counters only.
package vm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv("TARE_TEST_VM") == "" {
		fmt.Fprintln(os.Stderr, "these tests change the kernel that they run on: use make test-vm")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// inGuest runs commands in order, splitting each at its spaces, and returns the output of the last.
func inGuest(t *testing.T, commands ...string) string {
	t.Helper()
	var out []byte
	for _, command := range commands {
		argv := strings.Fields(command)
		var err error
		if out, err = exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	return string(out)
}

func TestGuestRunsTare(t *testing.T) {
	if out := inGuest(t, testenv.Binary(t)+" version"); strings.TrimSpace(out) == "" {
		t.Error("tare version printed nothing")
	}
}

func TestGuestLoadsNetworkModules(t *testing.T) {
	inGuest(t, "ip netns add modules", "modprobe ip_vs_rr")
	defer inGuest(t, "ip netns delete modules")
	program := filepath.Join(t.TempDir(), "program") // classic BPF: return 0
	if err := os.WriteFile(program, []byte("1,6 0 0 0,"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{
		"ip link add v1 type veth peer v2",
		"ip link add type bridge",
		"ip link add type vxlan id 1 dstport 4789",
		"ip link add link v1 type macvlan",
		"ip link add link v2 type ipvlan",
		"ip link add type wireguard",
		"ip tuntap add mode tun",
		"tc qdisc add dev v1 root tbf rate 1mbit burst 32k latency 10ms",
		"tc qdisc add dev v2 root netem delay 10ms",
		"tc qdisc add dev v1 clsact",
		"tc filter add dev v1 ingress bpf bytecode-file " + program,
		"ip xfrm state add src 192.0.2.1 dst 192.0.2.2 proto esp spi 1 mode tunnel aead rfc4106(gcm(aes)) 0x" +
			strings.Repeat("5a", 20) + " 128",
		"nft add table t ; add chain t c { type nat hook prerouting priority 0 ; } ; " +
			"add rule t c ct state new counter dnat to 192.0.2.2",
	} {
		inGuest(t, "ip netns exec modules "+command)
	}
	loaded := "\n" + inGuest(t, "cat /proc/modules")
	const modules = "veth bridge vxlan macvlan ipvlan wireguard tun sch_tbf sch_netem cls_bpf esp4 " +
		"nf_conntrack nft_nat ip_vs"
	for module := range strings.FieldsSeq(modules) {
		if !strings.Contains(loaded, "\n"+module+" ") {
			t.Errorf("module %s is not loaded", module)
		}
	}
}

func TestGuestMountsAnEncryptedDisk(t *testing.T) {
	dir := t.TempDir()
	image := filepath.Join(dir, "image")
	loop := inGuest(t, "truncate -s 16M "+image, "losetup --find --show --direct-io=on "+image)
	defer inGuest(t, "losetup --detach "+loop)
	inGuest(t, "cryptsetup open --type plain --cipher aes-xts-plain64 --key-size 512 --key-file /dev/urandom "+
		loop+" guest")
	defer inGuest(t, "cryptsetup close guest")
	inGuest(t, "mkfs.ext4 -q /dev/mapper/guest", "mount -t ext4 /dev/mapper/guest "+dir)
	defer inGuest(t, "umount "+dir)
	if _, err := os.Stat(filepath.Join(dir, "lost+found")); err != nil {
		t.Error(err)
	}
}
