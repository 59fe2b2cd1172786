package scratchdisk

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"tare/internal/unit"
)

// The fixed numbers of the kernel's control devices.
const (
	miscMajor        = 10
	mapperMinor      = 236
	loopControlMinor = 237
)

// attach returns a loop device on a new image. It detaches itself when it is last closed.
func (s Spec) attach(size int64) (*os.File, error) {
	control, err := s.openNode("loop-control", unix.S_IFCHR, unix.Mkdev(miscMajor, loopControlMinor))
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, err
	} else if err != nil {
		return nil, missingFeature("loop devices", "loop", err, unix.ENODEV, unix.ENXIO)
	}
	defer control.Close()
	image, err := s.newImage(size)
	if err != nil {
		return nil, fmt.Errorf("make an image of %v in %s, which dir= can change: %w", unit.Size(size), s.ImageDir, err)
	}
	defer image.Close()
	// Without direct I/O the device would answer from the image's page cache.
	config := unix.LoopConfig{Fd: uint32(image.Fd()), Size: blockSize}
	config.Info.Flags = unix.LO_FLAGS_AUTOCLEAR | unix.LO_FLAGS_DIRECT_IO
	copy(config.Info.File_name[:len(config.Info.File_name)-1], s.Name)
	// Another program may take a free device before we do.
	for range 64 {
		var device *os.File
		if device, err = s.openFreeLoop(control); err != nil {
			break
		}
		if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); err == nil {
			return device, nil
		}
		_ = device.Close()
		if !errors.Is(err, unix.EBUSY) {
			break
		}
	}
	return nil, fmt.Errorf("attach a loop device, which needs Linux 5.8: %w", err)
}

func (s Spec) openFreeLoop(control *os.File) (*os.File, error) {
	n, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
	if err != nil {
		return nil, err
	}
	// The minor number depends on how many partitions the module allows.
	name := fmt.Sprint("loop", n)
	numbers, err := os.ReadFile("/sys/block/" + name + "/dev")
	if err != nil {
		return nil, err
	}
	var major, minor uint32
	if _, err := fmt.Sscanf(strings.TrimSpace(string(numbers)), "%d:%d", &major, &minor); err != nil {
		return nil, err
	}
	return s.openNode(name, unix.S_IFBLK, unix.Mkdev(major, minor))
}

// newImage returns an unlinked file that has all its space, so that no disk fills up below the trials.
func (s Spec) newImage(size int64) (*os.File, error) {
	var space unix.Statfs_t
	if err := unix.Statfs(s.ImageDir, &space); err != nil {
		return nil, err
	}
	if free := float64(space.Bavail) * float64(space.Frsize); free < float64(size) {
		return nil, fmt.Errorf("only %s are free", unit.Format(unit.Byte, free))
	}
	image, err := os.CreateTemp(s.ImageDir, s.Name+"-*.img")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(image.Name()); err == nil {
		err = unix.Fallocate(int(image.Fd()), 0, 0, size)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		err = image.Truncate(size)
	}
	if err != nil {
		return nil, errors.Join(err, image.Close())
	}
	return image, nil
}
