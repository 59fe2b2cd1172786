package lab

import (
	"tare/internal/param"
	"tare/internal/target"
)

// A diskKind is a disk that the lab makes for itself, on a loop device.
type diskKind string

const (
	plainDisk   diskKind = "ext4"
	fscryptDisk diskKind = "fscrypt"
	dmCryptDisk diskKind = "dm-crypt"
)

var (
	dirKey = param.File("dir", "a folder on the disk to measure; with disk=, where its image lies").
		About(param.Storage)
	diskKey = param.Choice("disk", "make an ext4 disk on a loop device, plain or encrypted (needs root)",
		plainDisk, fscryptDisk, dmCryptDisk).About(param.Storage)
)

// describeStorage offers no volume unasked: a default folder could lie on any disk, or in memory.
func describeStorage(s spec, p *target.Description) error {
	if s.has(dirKey) || s.has(diskKey) {
		p.Offers = append(p.Offers, target.HasStorage)
	}
	if s.has(diskKey) {
		addNote(p, "its disk is a loop device")
	}
	return nil
}
