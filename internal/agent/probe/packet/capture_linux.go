package packet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel copies the start of each packet into a frame of a ring. Unlike a
// socket's buffer, a ring may be large without any privilege.
const (
	frameSize = 512
	blockSize = 64 << 10
	ringSize  = 16 << 20
	// linkOffset is where a frame's link address follows its header.
	linkOffset = (unix.SizeofTpacket2Hdr + unix.TPACKET_ALIGNMENT - 1) &^ (unix.TPACKET_ALIGNMENT - 1)
)

// Capture counts what passes the devices in both directions until ctx ends. It
// looks at the first 400 or so bytes of each packet, and keeps none of them.
func Capture(ctx context.Context, w Watch, ready func()) (Captured, error) {
	var s Captured
	var taps []*tap
	for _, device := range w.Devices {
		t, err := openTap(device)
		if err != nil {
			return s, err
		}
		defer t.close()
		taps = append(taps, t)
	}
	start := time.Now()
	ready()
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last, s.Elapsed = true, time.Since(start)
		case <-time.After(time.Millisecond):
		}
		for _, t := range taps {
			// One turn at most, so that a busy device cannot keep the capture from ending.
			for n := 0; n < ringSize/frameSize && w.take(&s, t.ring[t.next:t.next+frameSize]); n++ {
				t.next = (t.next + frameSize) % ringSize
			}
		}
	}
	for _, t := range taps {
		stats, err := unix.GetsockoptTpacketStats(t.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
		if err != nil {
			return s, fmt.Errorf("read the capture's losses: %w", err)
		}
		s.Dropped += int64(stats.Drops)
	}
	return s, nil
}

// A tap is a packet socket on one device.
type tap struct {
	fd   int
	ring []byte
	// next is the offset of the frame that the kernel fills next.
	next int
}

func openTap(device string) (*tap, error) {
	// With no protocol, the socket gets nothing until it is bound to the device.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open a packet socket: %w (needs CAP_NET_RAW)", err)
	}
	t := &tap{fd: fd}
	if t.ring, err = mapRing(fd); err != nil {
		t.close()
		return nil, fmt.Errorf("make a ring for packets: %w", err)
	}
	if err := bindAll(fd, device); err != nil {
		t.close()
		return nil, fmt.Errorf("watch %s: %w", device, err)
	}
	return t, nil
}

func (t *tap) close() {
	_ = unix.Munmap(t.ring) // It fails only where there is no ring.
	_ = unix.Close(t.fd)
}

func mapRing(fd int) ([]byte, error) {
	shape := unix.TpacketReq{
		Block_size: blockSize, Block_nr: ringSize / blockSize, Frame_size: frameSize, Frame_nr: ringSize / frameSize,
	}
	if err := errors.Join(
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V2),
		unix.SetsockoptTpacketReq(fd, unix.SOL_PACKET, unix.PACKET_RX_RING, &shape),
	); err != nil {
		return nil, err
	}
	return unix.Mmap(fd, 0, ringSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// bindAll asks for every protocol, as only such a socket sees what a device sends.
func bindAll(fd int, device string) error {
	iface, err := net.InterfaceByName(device)
	if err != nil {
		return err
	}
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	return unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: iface.Index})
}

// take counts a frame's packet and hands the frame back, or reports that it has none yet.
func (w Watch) take(s *Captured, frame []byte) bool {
	header := (*unix.Tpacket2Hdr)(unsafe.Pointer(&frame[0]))
	if atomic.LoadUint32(&header.Status)&unix.TP_STATUS_USER == 0 {
		return false
	}
	link := (*unix.RawSockaddrLinklayer)(unsafe.Pointer(&frame[linkOffset]))
	head := frame[min(int(header.Net), frameSize):]
	w.count(s, link.Pkttype == unix.PACKET_OUTGOING, head[:min(int(header.Snaplen), len(head))], int(header.Len))
	atomic.StoreUint32(&header.Status, unix.TP_STATUS_KERNEL)
	return true
}
