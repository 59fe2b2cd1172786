// Nodetool does for the test cluster what no shell command can.
//
//	nodetool wireguard DEVICE MTU         run a tunnel; its settings come on standard input
//	nodetool fscrypt FOLDER               encrypt an empty folder with a key that nobody keeps
//	nodetool relay HERE NAMESPACE THERE   forward connections into a network namespace
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "wireguard":
		err = runTunnel(args[1], args[2])
	case len(args) == 2 && args[0] == "fscrypt":
		err = encryptFolder(args[1])
	case len(args) == 4 && args[0] == "relay":
		err = relay(args[1], args[2], args[3])
	default:
		err = errors.New("usage: nodetool wireguard DEVICE MTU | fscrypt FOLDER | relay HERE NAMESPACE THERE")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "nodetool:", err)
		os.Exit(1)
	}
}

// runTunnel serves until the device is deleted. The settings are in the form
// of WireGuard's cross-platform configuration protocol.
func runTunnel(name, mtu string) error {
	size, err := strconv.Atoi(mtu)
	if err != nil {
		return fmt.Errorf("read the MTU: %w", err)
	}
	link, err := tun.CreateTUN(name, size)
	if err != nil {
		return fmt.Errorf("create %s: %w", name, err)
	}
	tunnel := device.NewDevice(link, conn.NewDefaultBind(), device.NewLogger(device.LogLevelError, ""))
	defer tunnel.Close()
	if err := tunnel.IpcSetOperation(os.Stdin); err != nil {
		return fmt.Errorf("configure %s: %w", name, err)
	}
	if err := tunnel.Up(); err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	<-tunnel.Wait()
	return nil
}

// encryptFolder leaves the key with the file system, until that is unmounted.
func encryptFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()

	var key struct {
		unix.FscryptAddKeyArg
		raw [unix.FSCRYPT_MAX_KEY_SIZE]byte
	}
	key.Key_spec.Type = unix.FSCRYPT_KEY_SPEC_TYPE_IDENTIFIER
	key.Raw_size = uint32(len(key.raw))
	rand.Read(key.raw[:])
	if err := ioctl(folder, unix.FS_IOC_ADD_ENCRYPTION_KEY, unsafe.Pointer(&key)); err != nil {
		return fmt.Errorf("add a key for %s: %w", path, err)
	}

	policy := unix.FscryptPolicyV2{
		Version:                   unix.FSCRYPT_POLICY_V2,
		Contents_encryption_mode:  unix.FSCRYPT_MODE_AES_256_XTS,
		Filenames_encryption_mode: unix.FSCRYPT_MODE_AES_256_CTS,
	}
	copy(policy.Master_key_identifier[:], key.Key_spec.U[:])
	if err := ioctl(folder, unix.FS_IOC_SET_ENCRYPTION_POLICY, unsafe.Pointer(&policy)); err != nil {
		return fmt.Errorf("encrypt %s: %w", path, err)
	}
	return nil
}

func ioctl(file *os.File, request uintptr, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, file.Fd(), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}
