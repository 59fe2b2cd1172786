package wg

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/target/lab/netns"
)

// AddKernel creates the kernel's own WireGuard device, which is still down.
func AddKernel(ns *netns.Namespace, c Config) (netns.Device, error) {
	d, err := ns.Add(&netlink.Wireguard{LinkAttrs: netns.Attrs(Device, c.MTU)})
	if err != nil {
		return d, err
	}
	sockaddr := slices.Concat(binary.NativeEndian.AppendUint16(nil, unix.AF_INET),
		binary.BigEndian.AppendUint16(nil, port), c.Peer.AsSlice(), make([]byte, 8))
	err = ns.Generic(unix.WG_GENL_NAME, func(send netns.Send) error {
		return send(unix.WG_CMD_SET_DEVICE,
			netns.Number(unix.WGDEVICE_A_IFINDEX, uint32(d.Index())),
			netns.Bytes(unix.WGDEVICE_A_PRIVATE_KEY, c.PrivateKey),
			netns.Number(unix.WGDEVICE_A_LISTEN_PORT, uint16(port)),
			netns.Nest(unix.WGDEVICE_A_PEERS, netns.Nest(0,
				netns.Bytes(unix.WGPEER_A_PUBLIC_KEY, c.PeerKey),
				netns.Bytes(unix.WGPEER_A_ENDPOINT, sockaddr),
				netns.Nest(unix.WGPEER_A_ALLOWEDIPS, netns.Nest(0,
					netns.Number(unix.WGALLOWEDIP_A_FAMILY, uint16(unix.AF_INET)),
					netns.Bytes(unix.WGALLOWEDIP_A_IPADDR, c.PeerRange.Addr().AsSlice()),
					netns.Number(unix.WGALLOWEDIP_A_CIDR_MASK, uint8(c.PeerRange.Bits())))))))
	})
	if err != nil {
		return d, fmt.Errorf("configure %s: %w", d, err)
	}
	return d, nil
}
