package bpf

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// A socketFields says where a context holds one end of its connection.
type socketFields struct {
	addr, port int16
	// The remote port is in network order, and the local one is not.
	networkOrder bool
}

// Fields of struct bpf_sock_ops and of struct sk_msg_md.
var (
	opsLocal, opsRemote         = socketFields{28, 68, false}, socketFields{24, 64, true}
	messageLocal, messageRemote = socketFields{24, 64, false}, socketFields{20, 60, true}
)

const opsOperation, messageSize = 0, 68

// stackKey is where the programs lay out a connection's two ends.
const stackKey = -16

// sockets is how many can be open at once and take the shortcut.
const sockets = 1 << 16

// Shortcut hands what a cgroup's TCP sockets write between two addresses
// straight to the peer socket. It returns a counter of those bytes.
func (l *Loader) Shortcut(cgroup string, a, b netip.Addr) (Counter, error) {
	known, err := l.newMap(ebpf.SockHash, 16, 4, sockets)
	if err != nil {
		return Counter{}, err
	}
	bytes, err := l.newCounter()
	if err != nil {
		return Counter{}, err
	}
	program, err := l.load("shortcut", ebpf.SkMsg, ebpf.AttachSkMsgVerdict, redirectToPeer(known, bytes))
	if err != nil {
		return Counter{}, err
	}
	err = link.RawAttachProgram(link.RawAttachProgramOptions{
		Target: known.FD(), Program: program, Attach: ebpf.AttachSkMsgVerdict,
	})
	if err != nil {
		return Counter{}, fmt.Errorf("attach eBPF program shortcut: %w", err)
	}
	return bytes, l.loadInCgroup(cgroup, "enrol", ebpf.SockOps, ebpf.AttachCGroupSockOps, register(known, a, b))
}

// withKey calls a helper that takes the context, the map, the key of the socket
// that is at own, and flags.
func withKey(helper asm.BuiltinFunc, known *ebpf.Map, own, peer socketFields, flags int32) asm.Instructions {
	var code asm.Instructions
	for i, fields := range []socketFields{own, peer} {
		at := int16(stackKey + 8*i)
		code = append(code, copyToStack(at, fields.addr)...)
		code = append(code, asm.LoadMem(asm.R1, context, fields.port, asm.Word))
		if fields.networkOrder {
			code = append(code, asm.HostTo(asm.BE, asm.R1, asm.Word))
		}
		code = append(code, asm.StoreMem(asm.RFP, at+4, asm.R1, asm.Word))
	}
	return slices.Concat(code, onStack(asm.R3, stackKey), asm.Instructions{
		asm.Mov.Reg(asm.R1, context),
		asm.LoadMapPtr(asm.R2, known.FD()),
		asm.Mov.Imm(asm.R4, flags),
		helper.Call(),
	})
}

// register adds each new connection between a and b to the map. It does not look
// at the family, so that it also finds IPv4 peers of dual-stack listeners.
func register(known *ebpf.Map, a, b netip.Addr) asm.Instructions {
	return slices.Concat(asm.Instructions{
		asm.Mov.Reg(context, asm.R1),
		asm.LoadMem(asm.R1, context, opsOperation, asm.Word),
		asm.JEq.Imm(asm.R1, unix.BPF_SOCK_OPS_ACTIVE_ESTABLISHED_CB, "local"),
		asm.JNE.Imm(asm.R1, unix.BPF_SOCK_OPS_PASSIVE_ESTABLISHED_CB, "exit"),
		asm.LoadMem(asm.R1, context, opsLocal.addr, asm.Word).WithSymbol("local"),
		asm.JEq.Imm32(asm.R1, loaded(a), "remote"),
		asm.JNE.Imm32(asm.R1, loaded(b), "exit"),
		// The remote address must be the other of the two.
		asm.LoadMem(asm.R2, context, opsRemote.addr, asm.Word).WithSymbol("remote"),
		asm.Xor.Reg32(asm.R1, asm.R2),
		asm.JNE.Imm32(asm.R1, loaded(a)^loaded(b), "exit"),
	}, withKey(asm.FnSockHashUpdate, known, opsLocal, opsRemote, unix.BPF_ANY), exit(allow))
}

// redirectToPeer queues a write on the peer socket. Where that has gone, the write takes the usual way.
func redirectToPeer(known *ebpf.Map, bytes Counter) asm.Instructions {
	return slices.Concat(
		asm.Instructions{asm.Mov.Reg(context, asm.R1)},
		withKey(asm.FnMsgRedirectHash, known, messageRemote, messageLocal, unix.BPF_F_INGRESS),
		asm.Instructions{asm.JNE.Imm(asm.R0, allow, "exit"), asm.LoadMem(asm.R2, context, messageSize, asm.Word)},
		bytes.add(), exit(allow))
}
