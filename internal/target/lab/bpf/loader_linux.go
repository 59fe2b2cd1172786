package bpf

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// A Loader keeps programs attached for as long as it and its process live.
type Loader struct{ held []io.Closer }

// NewLoader fails with EPERM where this process may not use eBPF.
func NewLoader() (*Loader, error) {
	// Kernels before 5.11 charge maps to this limit. The first map shows whether it matters.
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY})
	l := &Loader{}
	_, err := l.newCounter()
	return l, err
}

func (l *Loader) newMap(mapType ebpf.MapType, keySize, valueSize uint32, entries int) (*ebpf.Map, error) {
	m, err := ebpf.NewMap(&ebpf.MapSpec{
		Type: mapType, KeySize: keySize, ValueSize: valueSize, MaxEntries: uint32(entries),
	})
	if err != nil {
		return nil, fmt.Errorf("create eBPF %s: %w", mapType, err)
	}
	l.held = append(l.held, m)
	return m, nil
}

func (l *Loader) load(
	name string, programType ebpf.ProgramType, attach ebpf.AttachType, code asm.Instructions,
) (*ebpf.Program, error) {
	p, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "tare_" + name, Type: programType, AttachType: attach, Instructions: code, License: "Apache-2.0",
	})
	if err != nil {
		return nil, fmt.Errorf("load eBPF program %s: %w", name, err)
	}
	l.held = append(l.held, p)
	return p, nil
}

// loadInCgroup applies a program to the sockets of a cgroup's processes.
func (l *Loader) loadInCgroup(
	cgroup, name string, programType ebpf.ProgramType, attach ebpf.AttachType, code asm.Instructions,
) error {
	p, err := l.load(name, programType, attach, code)
	if err != nil {
		return err
	}
	attached, err := link.AttachCgroup(link.CgroupOptions{Path: cgroup, Attach: attach, Program: p})
	if err != nil {
		return fmt.Errorf("attach eBPF program %s: %w", name, err)
	}
	l.held = append(l.held, attached)
	return nil
}

// A Counter is a total that programs add to.
type Counter struct{ cell *ebpf.Map }

func (l *Loader) newCounter() (Counter, error) {
	cell, err := l.newMap(ebpf.Array, 4, 8, 1)
	return Counter{cell}, err
}

// Read returns the total.
func (c Counter) Read() (total int64, err error) {
	err = c.cell.Lookup(uint32(0), &total)
	return total, err
}

// add adds R2 to the counter, and overwrites R1.
func (c Counter) add() asm.Instructions {
	return asm.Instructions{asm.LoadMapValue(asm.R1, c.cell.FD(), 0), asm.StoreXAdd(asm.R1, asm.R2, asm.DWord)}
}

// context is the register in which every program keeps its argument across calls.
const context = asm.R6

// onStack points a register at an offset from the top of the stack.
func onStack(r asm.Register, offset int32) asm.Instructions {
	return asm.Instructions{asm.Mov.Reg(r, asm.RFP), asm.Add.Imm(r, offset)}
}

// copyToStack copies a 32-bit field of the context, and overwrites R1.
func copyToStack(offset, field int16) asm.Instructions {
	return asm.Instructions{
		asm.LoadMem(asm.R1, context, field, asm.Word),
		asm.StoreMem(asm.RFP, offset, asm.R1, asm.Word),
	}
}

// exit ends a program with a verdict, under the label "exit".
func exit(verdict int32) asm.Instructions {
	return asm.Instructions{asm.Mov.Imm(asm.R0, verdict).WithSymbol("exit"), asm.Return()}
}

// loaded returns an address as a register holds it after a load from memory.
func loaded(addr netip.Addr) int32 { return int32(binary.NativeEndian.Uint32(addr.AsSlice())) }

// loaded16 does the same for a 16-bit number in network order.
func loaded16(n uint16) uint16 {
	return binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, n))
}
