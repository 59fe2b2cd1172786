package scratchdisk

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"tare/internal/target"
)

// A Spec describes a disk.
type Spec struct {
	// Name is for the devices, as other programs list them.
	Name string
	// Home is a folder to cover with the device nodes and the mount.
	Home string
	// ImageDir is the folder whose disk holds the image.
	ImageDir string
	// Space is the free space wanted, in bytes.
	Space            int64
	Fscrypt, DMCrypt bool
}

// blockSize is that of the devices, the encryption and the filesystem alike.
const blockSize = 4096

// Make builds and mounts the disk, and returns an empty folder on it.
func Make(ctx context.Context, s Spec) (string, error) {
	if err := unix.Mount("tare", s.Home, "tmpfs", unix.MS_NOSUID|unix.MS_NOEXEC, "mode=755"); err != nil {
		return "", fmt.Errorf("cover %s: %w", s.Home, err)
	}
	// The journal and the tables take a little, and the probe leaves a little free.
	size := (s.Space + s.Space/10 + 256<<20) &^ (1<<20 - 1)
	device, err := s.attach(size)
	if err != nil {
		return "", err
	}
	defer device.Close()
	if s.DMCrypt {
		if device, err = s.encrypt(device, size); err != nil {
			return "", err
		}
		defer device.Close()
	}
	if err := format(ctx, device.Name()); err != nil {
		return "", err
	}
	mount := filepath.Join(s.Home, "tare-disk")
	if err := os.Mkdir(mount, 0o700); err != nil {
		return "", err
	}
	if err := unix.Mount(device.Name(), mount, "ext4", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME, ""); err != nil {
		return "", missingFeature("ext4", "ext4", err, unix.ENODEV)
	}
	dir := filepath.Join(mount, "data")
	if err := os.Mkdir(dir, 0o700); err != nil || !s.Fscrypt {
		return dir, err
	}
	return dir, missingFeature("fscrypt", "xts", applyFscrypt(dir), unix.EOPNOTSUPP, unix.ENOTTY, unix.ENOPKG)
}

// missingFeature explains a failure, as Unsupported if it is one of those by which the kernel lacks a feature.
func missingFeature(feature, module string, err error, errnos ...unix.Errno) error {
	if err == nil {
		return nil
	}
	for _, errno := range errnos {
		if errors.Is(err, errno) {
			return target.Unsupported("this kernel has no %s (%w); try `sudo modprobe %s`, "+
				"or a distribution's own kernel", feature, err, module)
		}
	}
	return fmt.Errorf("set up %s: %w", feature, err)
}

// openNode opens a device by a node of our own. /dev may lack it: in a
// container, without udev, or before its module has been loaded.
func (s Spec) openNode(name string, kind uint32, number uint64) (*os.File, error) {
	path := filepath.Join(s.Home, name)
	var f *os.File
	err := unix.Mknod(path, kind|0o600, int(number))
	if err == nil || errors.Is(err, unix.EEXIST) {
		f, err = os.OpenFile(path, os.O_RDWR, 0)
	}
	if errors.Is(err, os.ErrPermission) {
		return nil, target.Unsupported("making a disk needs root; " +
			"run tare with sudo, or measure a mounted disk with dir=PATH")
	}
	return f, err
}

// format leaves nothing for the kernel to finish in the background, during the
// trials. The journal is not zeroed: only under dm-crypt would that write its
// part of the image, and so spare that disk a cost which the others still pay.
func format(ctx context.Context, device string) error {
	for _, name := range []string{"mkfs.ext4", "/usr/sbin/mkfs.ext4", "/sbin/mkfs.ext4"} {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		out, err := exec.CommandContext(ctx, name,
			"-q", "-F", "-b", fmt.Sprint(blockSize), "-m", "0", "-N", "4096", "-O", "encrypt",
			"-E", "nodiscard,lazy_itable_init=0,lazy_journal_init=1", device).CombinedOutput()
		if err != nil {
			return fmt.Errorf("mkfs.ext4: %w: %s", err, bytes.TrimSpace(out))
		}
		return nil
	}
	return target.Unsupported("mkfs.ext4 is not installed; install the package e2fsprogs")
}

// applyFscrypt puts an empty folder under an fscrypt policy of version 2, with a key
// that only this mount of the filesystem ever holds.
func applyFscrypt(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	add := &struct {
		unix.FscryptAddKeyArg
		key [unix.FSCRYPT_MAX_KEY_SIZE]byte
	}{}
	add.Key_spec.Type, add.Raw_size = unix.FSCRYPT_KEY_SPEC_TYPE_IDENTIFIER, uint32(len(add.key))
	_, _ = rand.Read(add.key[:]) // It never fails.
	if err := ioctl(dir, unix.FS_IOC_ADD_ENCRYPTION_KEY, unsafe.Pointer(add)); err != nil {
		return fmt.Errorf("add the key: %w", err)
	}
	policy := &unix.FscryptPolicyV2{
		Version: unix.FSCRYPT_POLICY_V2, Flags: unix.FSCRYPT_POLICY_FLAGS_PAD_32,
		Contents_encryption_mode:  unix.FSCRYPT_MODE_AES_256_XTS,
		Filenames_encryption_mode: unix.FSCRYPT_MODE_AES_256_CTS,
	}
	copy(policy.Master_key_identifier[:], add.Key_spec.U[:])
	if err := ioctl(dir, unix.FS_IOC_SET_ENCRYPTION_POLICY, unsafe.Pointer(policy)); err != nil {
		return fmt.Errorf("set the policy: %w", err)
	}
	// A missing cipher shows only with the first file.
	first := filepath.Join(path, "trial")
	return errors.Join(os.WriteFile(first, []byte{0}, 0o600), os.RemoveAll(first))
}

func ioctl(f *os.File, request uintptr, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}
