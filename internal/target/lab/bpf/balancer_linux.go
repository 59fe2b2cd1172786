package bpf

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// Fields of struct bpf_sock_addr.
const userAddr, userPort = 4, 24

// The stack of the balancer's programs. The address and port together are a
// key of the services; with the cookie before them, of the translations.
const stackDialled, stackCookie, stackAddr, stackPort = -20, -16, -8, -4

// allow is the verdict that lets a system call go on.
const allow = 1

// translations is how many recent ones can be undone.
const translations = 1 << 16

// Balance sends a cgroup's sockets to a backend's address where they ask for a
// service's, before any packet exists. It returns a counter of translations.
func (l *Loader) Balance(cgroup string, backends map[netip.AddrPort]netip.Addr) (Counter, error) {
	services, err := l.newMap(ebpf.Hash, 8, 4, len(backends))
	if err != nil {
		return Counter{}, err
	}
	for service, backend := range backends {
		key := [2]int32{loaded(service.Addr()), int32(loaded16(service.Port()))}
		if err := services.Put(key, loaded(backend)); err != nil {
			return Counter{}, fmt.Errorf("add service %s: %w", service, err)
		}
	}
	dialled, err := l.newMap(ebpf.LRUHash, 16, 4, translations)
	if err != nil {
		return Counter{}, err
	}
	translated, err := l.newCounter()
	if err != nil {
		return Counter{}, err
	}
	for _, hook := range []struct {
		name   string
		attach ebpf.AttachType
		code   asm.Instructions
	}{
		{"connect", ebpf.AttachCGroupInet4Connect, translate(services, dialled, translated)},
		{"sendmsg", ebpf.AttachCGroupUDP4Sendmsg, translate(services, dialled, translated)},
		{"recvmsg", ebpf.AttachCGroupUDP4Recvmsg, translateBack(dialled)},
		{"peername", ebpf.AttachCgroupInet4GetPeername, translateBack(dialled)},
	} {
		if err := l.loadInCgroup(cgroup, hook.name, ebpf.CGroupSockAddr, hook.attach, hook.code); err != nil {
			return Counter{}, err
		}
	}
	return translated, nil
}

func stackPeer() asm.Instructions {
	return slices.Concat(asm.Instructions{asm.Mov.Reg(context, asm.R1)}, copyToStack(stackAddr, userAddr),
		copyToStack(stackPort, userPort))
}

func stackSocket() asm.Instructions {
	return asm.Instructions{
		asm.Mov.Reg(asm.R1, context),
		asm.FnGetSocketCookie.Call(),
		asm.StoreMem(asm.RFP, stackCookie, asm.R0, asm.DWord),
	}
}

// rewrite replaces the call's address with the one that a map holds under a key
// on the stack, and exits where it holds none.
func rewrite(m *ebpf.Map, key int32) asm.Instructions {
	return slices.Concat(onStack(asm.R2, key), asm.Instructions{
		asm.LoadMapPtr(asm.R1, m.FD()),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, "exit"),
		asm.LoadMem(asm.R1, asm.R0, 0, asm.Word),
		asm.StoreMem(context, userAddr, asm.R1, asm.Word),
	})
}

func translate(services, dialled *ebpf.Map, translated Counter) asm.Instructions {
	return slices.Concat(
		stackPeer(), copyToStack(stackDialled, userAddr), rewrite(services, stackAddr),
		copyToStack(stackAddr, userAddr), stackSocket(),
		onStack(asm.R2, stackCookie), onStack(asm.R3, stackDialled), asm.Instructions{
			asm.LoadMapPtr(asm.R1, dialled.FD()),
			asm.Mov.Imm(asm.R4, int32(ebpf.UpdateAny)),
			asm.FnMapUpdateElem.Call(),
			asm.Mov.Imm(asm.R2, 1),
		}, translated.add(), exit(allow))
}

// translateBack shows a socket the address that it dialled in place of its backend's.
func translateBack(dialled *ebpf.Map) asm.Instructions {
	return slices.Concat(stackPeer(), stackSocket(), rewrite(dialled, stackCookie), exit(allow))
}
