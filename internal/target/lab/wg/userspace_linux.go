package wg

import (
	"fmt"
	"net/netip"

	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun"
)

// StartUserSpace runs wireguard-go in this process and its network namespace,
// until the process ends. The interface is still down.
func StartUserSpace(c Config) error {
	tunnel, err := tun.CreateTUN(Device, c.MTU)
	if err != nil {
		return fmt.Errorf("create tun device: %w", err)
	}
	d := device.NewDevice(tunnel, conn.NewDefaultBind(), device.NewLogger(device.LogLevelSilent, ""))
	err = d.IpcSet(fmt.Sprintf("private_key=%x\nlisten_port=%d\npublic_key=%x\nendpoint=%s\nallowed_ip=%s\n",
		c.PrivateKey, port, c.PeerKey, netip.AddrPortFrom(c.Peer, port), c.PeerRange))
	if err == nil {
		err = d.Up()
	}
	if err != nil {
		return fmt.Errorf("configure wireguard-go: %w", err)
	}
	return nil
}
