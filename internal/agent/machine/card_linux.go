package machine

import (
	"fmt"
	"math"
	"net"
	"slices"
	"unsafe"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/record"
	"tare/internal/unit"
)

// DescribeCard asks as ethtool and tc do, which takes no privilege. It leaves empty what they do not say.
func DescribeCard(iface net.Interface) record.Card {
	card := record.Card{Qdiscs: qdiscs(iface)}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return card
	}
	defer unix.Close(fd)
	if info, err := unix.IoctlGetEthtoolDrvinfo(fd, iface.Name); err == nil {
		card.Driver = unix.ByteSliceToString(info.Driver[:])
	}
	if card.Driver == "veth" || card.Driver == "tun" {
		return card // Their speed is a constant, and says nothing.
	}
	settings := struct { // struct ethtool_cmd
		cmd       uint32
		_         [2]uint32
		speed     uint16
		_         [7]uint16
		speedHigh uint16
		_         [7]uint16
	}{cmd: unix.ETHTOOL_GSET}
	if ethtool(uintptr(fd), iface.Name, unsafe.Pointer(&settings)) && settings.speedHigh != math.MaxUint16 {
		card.Speed = 1e6 * unit.BitRate(int(settings.speedHigh)<<16|int(settings.speed))
	}
	channels := struct { // struct ethtool_channels
		cmd                     uint32
		_                       [4]uint32
		receive, _, _, combined uint32
	}{cmd: unix.ETHTOOL_GCHANNELS}
	if ethtool(uintptr(fd), iface.Name, unsafe.Pointer(&channels)) {
		card.Queues = int(channels.receive + channels.combined)
	}
	return card
}

// qdiscs names each kind once, and a token bucket with its rate.
func qdiscs(iface net.Interface) (names []string) {
	all, _ := netlink.QdiscList(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: iface.Index}})
	for _, qdisc := range all {
		name := qdisc.Type()
		if bucket, ok := qdisc.(*netlink.Tbf); ok {
			name = fmt.Sprintf("%s(%v)", name, unit.BitRate(8*bucket.Rate))
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// ethtool gives one command, and reports whether the driver has filled it in.
func ethtool(fd uintptr, iface string, command unsafe.Pointer) bool {
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: command}
	copy(request.name[:unix.IFNAMSIZ-1], iface)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	return errno == 0
}
