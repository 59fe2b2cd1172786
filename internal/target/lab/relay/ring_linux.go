package relay

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// offloadHeader is the size of the struct virtio_net_hdr before each frame. It carries
// a checksum that is yet to be computed across, as a veth pair does.
const offloadHeader = 10

// A port is a packet socket on one interface. The kernel copies what arrives into its
// ring, with the time. A frame waits there until it is due, and is sent on from there.
type port struct {
	fd         int
	ring       []byte
	slot, next int // in bytes
}

// openPort makes a ring of so many frames, or as many as fit into so many bytes.
func openPort(index, mtu, frames, mostBytes int) (*port, error) {
	const headroom, leastBlock = 128, 64 << 10
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open a packet socket: %w", err)
	}
	p := &port{fd: fd, slot: 1 << bits.Len(uint(mtu+headroom))}
	block := max(p.slot, leastBlock)
	blocks := min(frames*p.slot, mostBytes) / block
	set := func(option, value int) error { return unix.SetsockoptInt(fd, unix.SOL_PACKET, option, value) }
	err = cmp.Or(
		set(unix.PACKET_VERSION, unix.TPACKET_V2), set(unix.PACKET_VNET_HDR, 1), set(unix.PACKET_IGNORE_OUTGOING, 1),
		unix.SetsockoptTpacketReq(fd, unix.SOL_PACKET, unix.PACKET_RX_RING, &unix.TpacketReq{
			Block_size: uint32(block), Block_nr: uint32(blocks),
			Frame_size: uint32(p.slot), Frame_nr: uint32(blocks * block / p.slot),
		}))
	if err == nil {
		p.ring, err = unix.Mmap(fd, 0, blocks*block, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err == nil {
		everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
		err = unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: index})
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("set up a packet ring: %w", err)
	}
	return p, nil
}

// A frame is one that has arrived.
type frame struct{ *unix.Tpacket2Hdr }

// peek returns the frame that has so many before it, and whether that has arrived.
func (p *port) peek(before int) (frame, bool) {
	f := frame{(*unix.Tpacket2Hdr)(unsafe.Pointer(&p.ring[(p.next+before*p.slot)%len(p.ring)]))}
	return f, atomic.LoadUint32(&f.Status)&unix.TP_STATUS_USER != 0
}

// release gives the first frames back to the kernel.
func (p *port) release(frames int) {
	for range frames {
		f, _ := p.peek(0)
		atomic.StoreUint32(&f.Status, unix.TP_STATUS_KERNEL)
		p.next = (p.next + p.slot) % len(p.ring)
	}
}

// overflows returns how many frames have found the ring full since it was last asked.
func (p *port) overflows() int64 {
	stats, err := unix.GetsockoptTpacketStats(p.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return 0
	}
	return int64(stats.Drops)
}

// arrived is in Unix time.
func (f frame) arrived() time.Duration {
	return time.Duration(f.Sec)*time.Second + time.Duration(f.Nsec)
}

// data is the frame with its offload header.
func (f frame) data() []byte {
	start := unsafe.Add(unsafe.Pointer(f.Tpacket2Hdr), f.Mac-offloadHeader)
	return unsafe.Slice((*byte)(start), offloadHeader+f.Snaplen)
}

// A batch is frames that one call sends.
type batch struct {
	count    int
	vectors  [batchSize]unix.Iovec
	messages [batchSize]struct { // struct mmsghdr
		unix.Msghdr
		sent uint32
	}
}

const batchSize = 32

func (b *batch) add(data []byte) {
	b.vectors[b.count].Base = &data[0]
	b.vectors[b.count].SetLen(len(data))
	b.messages[b.count].Iov = &b.vectors[b.count]
	b.messages[b.count].SetIovlen(1)
	b.count++
}

// send empties the batch, and returns how many of its frames the interface refused.
func (b *batch) send(to *port) (refused int64) {
	for done := 0; done < b.count; {
		n, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, uintptr(to.fd), uintptr(unsafe.Pointer(&b.messages[done])),
			uintptr(b.count-done), unix.MSG_DONTWAIT, 0, 0)
		if errno != 0 {
			n, refused = 1, refused+1
		}
		done += int(n)
	}
	b.count = 0
	return refused
}
