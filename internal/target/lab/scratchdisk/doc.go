// Package scratchdisk makes a throwaway ext4 disk, plain or encrypted, on a loop
// device. It needs root and a mount namespace of the caller's own.
//
// Nothing has to be undone. The image has no name, and each device is marked to
// go when its last user does, so the end of the namespace takes all of it down,
// however that comes about.
package scratchdisk
