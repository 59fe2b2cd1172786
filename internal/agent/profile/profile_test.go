package profile

import (
	"errors"
	"strings"
	"testing"

	"tare/internal/record"
)

func TestWhatIsKeptOfASample(t *testing.T) {
	const timer = "asm_sysvec_apic_timer_interrupt;handle_softirqs;net_tx_action"
	for _, c := range []struct {
		frames       string
		keepsProcess bool
		want         record.Stack
		isBusy       bool
	}{
		{"", true, record.UserSpace, true},
		{"", false, "", true},
		{"do_syscall_64;tcp_sendmsg", true, "do_syscall_64;tcp_sendmsg", true},
		{"do_syscall_64;do_softirq;handle_softirqs;ip_rcv", false, "", true},
		{"do_syscall_64;ext4_readdir;" + timer, false, timer, true},
		{"asm_sysvec_reschedule_ipi;irqentry_exit;schedule", false, "", true},
		{"ret_from_fork;kthread;crypt_convert", false, "ret_from_fork;kthread;crypt_convert", true},
		{"cpu_startup_entry;do_idle;default_idle", true, "", false},
		{"cpu_startup_entry;do_idle;default_idle;" + timer, false, timer, true},
		{"do_idle;do_softirq;handle_softirqs;ip_rcv", false, "do_idle;do_softirq;handle_softirqs;ip_rcv", true},
		{"do_idle;el1h_64_irq;gic_handle_irq", true, "el1h_64_irq;gic_handle_irq", true},
	} {
		frames := strings.FieldsFunc(c.frames, func(r rune) bool { return r == ';' })
		if got, isBusy := fold(frames, c.keepsProcess); got != c.want || isBusy != c.isBusy {
			t.Errorf("%+v: got %q, %t", c, got, isBusy)
		}
	}
}

const kallsyms = `ffffffffc0001000 t veth_xmit	[veth]
ffffffff81000100 t tcp_ack.isra.0
ffffffff810001f0 T __pfx_ip_rcv
ffffffff81000200 T ip_rcv
ffffffff81000300 D jiffies
ffffffffc0200000 t bpf_prog_6deef7357e7b4530_tenant_secret	[bpf]
`

func TestAddressesBecomeNames(t *testing.T) {
	all, err := readSymbols(strings.NewReader(kallsyms))
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[uint64]string{
		0xffffffff81000100: "tcp_ack", 0xffffffff810001ff: "tcp_ack", 0xffffffff81000310: "ip_rcv",
		0xffffffffc0001004: "veth_xmit", 0xffffffffc0200010: "bpf_prog",
		0x1000: unknownFrame, 0xffffffffa0000000: unknownFrame,
	} {
		if got := all.at(address); got != want {
			t.Errorf("%x: got %s, want %s", address, got, want)
		}
	}
	if _, err := readSymbols(strings.NewReader("0000000000000000 T ip_rcv\n")); !errors.Is(err, errHidden) {
		t.Errorf("with hidden addresses: %v", err)
	}
}

func FuzzReadSymbols(f *testing.F) {
	f.Add(kallsyms, uint64(0xffffffff81000100))
	f.Fuzz(func(t *testing.T, text string, address uint64) {
		all, _ := readSymbols(strings.NewReader(text))
		if name := all.at(address); name == "" || strings.ContainsAny(name, " \n") {
			t.Errorf("%q cannot stand in a folded stack", name)
		}
	})
}
