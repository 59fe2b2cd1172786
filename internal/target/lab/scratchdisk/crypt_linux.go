package scratchdisk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A mapperRequest is a message to the device mapper, with room for one target.
// cryptsetup would need udev or a writable /dev, and leave a longer time in which
// a kill leaves the device behind.
type mapperRequest struct {
	unix.DmIoctl
	target unix.DmTargetSpec
	params [256]byte
}

func newMapperRequest(name string, flags uint32) *mapperRequest {
	r := new(mapperRequest)
	r.Version, r.Flags = [3]uint32{4, 0, 0}, flags
	r.Data_size, r.Data_start = uint32(unsafe.Sizeof(*r)), uint32(unsafe.Offsetof(r.target))
	copy(r.Name[:len(r.Name)-1], name)
	return r
}

func (r *mapperRequest) send(control *os.File, command uintptr) error {
	return ioctl(control, command, unsafe.Pointer(r))
}

// encrypt returns a dm-crypt device over another, with LUKS2's default cipher
// and a random key. It removes itself when it is last closed.
func (s Spec) encrypt(below *os.File, size int64) (*os.File, error) {
	control, err := s.openNode("mapper-control", unix.S_IFCHR, unix.Mkdev(miscMajor, mapperMinor))
	if err != nil {
		return nil, missingFeature("device mapper", "dm-crypt", err, unix.ENODEV, unix.ENXIO)
	}
	defer control.Close()
	name := s.Name + "-" + rand.Text()[:8]
	create := newMapperRequest(name, 0)
	copy(create.Uuid[:len(create.Uuid)-1], "CRYPT-PLAIN-"+name)
	if err := create.send(control, unix.DM_DEV_CREATE); err != nil {
		return nil, fmt.Errorf("create a mapped device: %w", err)
	}
	var device *os.File
	if err = loadCipher(control, name, below.Name(), size); err == nil {
		device, err = s.openNode("crypt", unix.S_IFBLK, create.Dev)
	}
	// This waits for the last close if the device is open, and acts at once if it is not.
	if removal := newMapperRequest(name, unix.DM_DEFERRED_REMOVE).send(control, unix.DM_DEV_REMOVE); removal != nil {
		err = errors.Join(err, fmt.Errorf("mark the mapped device %s for removal: %w", name, removal))
		_ = device.Close()
	}
	return device, err
}

func loadCipher(control *os.File, name, below string, size int64) error {
	const sector = 512
	var key [64]byte
	_, _ = rand.Read(key[:]) // It never fails.
	load := newMapperRequest(name, unix.DM_SECURE_DATA_FLAG)
	load.Target_count, load.target.Length = 1, uint64(size/sector)
	copy(load.target.Target_type[:], "crypt")
	copy(load.params[:len(load.params)-1], fmt.Sprintf("aes-xts-plain64 %x 0 %s 0 1 sector_size:%d",
		key, below, blockSize))
	if err := load.send(control, unix.DM_TABLE_LOAD); err != nil {
		return missingFeature("dm-crypt with AES-XTS", "dm-crypt", err, unix.EINVAL, unix.ENOENT)
	}
	// Without its flag, the command to suspend resumes.
	if err := newMapperRequest(name, 0).send(control, unix.DM_DEV_SUSPEND); err != nil {
		return fmt.Errorf("start the mapped device: %w", err)
	}
	return nil
}
