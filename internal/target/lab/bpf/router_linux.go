package bpf

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/target/lab/netns"
)

// A Route sends the packets for one address past the node's IP stack.
type Route struct {
	To     netip.Addr
	Device netns.Device
	// IntoPeer delivers straight into the namespace at the other end of a veth
	// (redirect_peer). Otherwise packets leave by the device (redirect_neigh).
	IntoPeer bool
}

// Fields of struct __sk_buff.
const skbLen, skbProtocol = 0, 16

// Redirect routes what arrives on a device, and returns a counter of bytes for
// each route. All other packets, and ARP, go to the node as usual.
func (l *Loader) Redirect(from netns.Device, routes ...Route) ([]Counter, error) {
	const pass, ethernetHeader = 0, 14
	destination := int32(16) // its offset in the packet
	if from.Attrs().EncapType == "ether" {
		destination += ethernetHeader
	}
	code := slices.Concat(asm.Instructions{
		asm.Mov.Reg(context, asm.R1),
		asm.LoadMem(asm.R2, context, skbProtocol, asm.Word),
		asm.JNE.Imm(asm.R2, int32(loaded16(unix.ETH_P_IP)), "exit"),
		asm.Mov.Imm(asm.R2, destination),
	}, onStack(asm.R3, -4), asm.Instructions{
		asm.Mov.Imm(asm.R4, 4),
		asm.FnSkbLoadBytes.Call(),
		asm.JNE.Imm(asm.R0, 0, "exit"),
		asm.LoadMem(asm.R1, asm.RFP, -4, asm.Word),
	})
	counters, tail := make([]Counter, len(routes)), exit(pass)
	for i, route := range routes {
		var err error
		if counters[i], err = l.newCounter(); err != nil {
			return nil, err
		}
		label := "route" + strconv.Itoa(i)
		code = append(code, asm.JEq.Imm32(asm.R1, loaded(route.To), label))
		tail = append(tail, route.follow(label, counters[i])...)
	}
	program, err := l.load("route", ebpf.SchedCLS, ebpf.AttachNone, append(code, tail...))
	if err != nil {
		return nil, err
	}
	if err := from.NS.Do(func() error { return l.attachAtIngress(from, program) }); err != nil {
		return nil, fmt.Errorf("attach eBPF program to %s: %w", from, err)
	}
	return counters, nil
}

func (r Route) follow(label string, bytes Counter) asm.Instructions {
	redirect := asm.FnRedirectNeigh
	if r.IntoPeer {
		redirect = asm.FnRedirectPeer
	}
	return slices.Concat(asm.Instructions{asm.LoadMem(asm.R2, context, skbLen, asm.Word).WithSymbol(label)},
		bytes.add(), asm.Instructions{
			asm.Mov.Imm(asm.R1, int32(r.Device.Index())),
			asm.Mov.Imm(asm.R2, 0), asm.Mov.Imm(asm.R3, 0), asm.Mov.Imm(asm.R4, 0),
			redirect.Call(),
			asm.Return(),
		})
}

// attachAtIngress uses TCX, or a clsact filter on kernels before 6.6.
func (l *Loader) attachAtIngress(d netns.Device, program *ebpf.Program) error {
	options := link.TCXOptions{Interface: d.Index(), Program: program, Attach: ebpf.AttachTCXIngress}
	attached, err := link.AttachTCX(options)
	if err == nil {
		l.held = append(l.held, attached)
	}
	if !errors.Is(err, ebpf.ErrNotSupported) {
		return err
	}
	err = d.NS.QdiscAdd(&netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{
		LinkIndex: d.Index(), Handle: netlink.MakeHandle(0xffff, 0), Parent: netlink.HANDLE_CLSACT,
	}})
	if err != nil {
		return err
	}
	return d.NS.FilterAdd(&netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{
			LinkIndex: d.Index(), Parent: netlink.HANDLE_MIN_INGRESS, Protocol: unix.ETH_P_ALL, Priority: 1,
		},
		Fd: program.FD(), Name: "tare_route", DirectAction: true,
	})
}
