package netns

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SetFeatures switches a device's offloads as `ethtool -K` does. choose gets
// the kernel's name for each, such as "rx-gro".
func (d Device) SetFeatures(choose func(name string) (on, change bool)) error {
	// Kernels have about 64 features. The ioctls say how many, and fill no more.
	const most, featureSet = 256, 4
	var names struct {
		cmd, set, count uint32
		names           [most][32]byte
	}
	var request struct {
		cmd, count uint32
		blocks     [most / 32]struct{ change, on uint32 }
	}
	err := d.NS.Do(func() error {
		names.cmd, names.set = unix.ETHTOOL_GSTRINGS, featureSet
		if err := d.ethtool(unsafe.Pointer(&names)); err != nil {
			return err
		}
		request.cmd, request.count = unix.ETHTOOL_SFEATURES, (names.count+31)/32
		for i, name := range names.names[:names.count] {
			on, change := choose(unix.ByteSliceToString(name[:]))
			if change {
				request.blocks[i/32].change |= 1 << (i % 32)
			}
			if change && on {
				request.blocks[i/32].on |= 1 << (i % 32)
			}
		}
		return d.ethtool(unsafe.Pointer(&request))
	})
	if err != nil {
		return fmt.Errorf("set offloads of %s: %w", d, err)
	}
	return nil
}

func (d Device) ethtool(command unsafe.Pointer) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: command}
	copy(request.name[:], d.Attrs().Name)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return errno
	}
	return nil
}
