package lab

import (
	"tare/internal/param"
	"tare/internal/target"
)

// An encryption is a tunnel that carries the pods' traffic between the nodes.
type encryption string

const (
	wireGuard   encryption = "wireguard"
	wireGuardGo encryption = "wireguard-go"
	ipsec       encryption = "ipsec"
)

var encryptKey = param.Choice("encrypt", "tunnel between the nodes; wireguard-go runs in user space",
	wireGuard, wireGuardGo, ipsec).About(param.Network)

// encryption is empty where there is none.
func (s spec) encryption() encryption { return encryptKey.Of(s.Options) }

// innerMTU returns the largest packet that fits a frame of the wire once encrypted.
func (e encryption) innerMTU(wire int) int {
	switch e {
	case wireGuard, wireGuardGo:
		// As wg-quick does, it leaves room for an outer IPv6 header.
		return wire - 80
	case ipsec:
		// The outer header, ESP's header, IV and tag, and two bytes of trailer
		// that are padded with the packet to a multiple of four (RFC 4106).
		return (wire-20-8-8-16)&^3 - 2
	}
	return wire
}

func describeEncryption(s spec, p *target.Description) error {
	switch e := s.encryption(); {
	case e == "":
	case s.underlay():
		return s.refuse(encryptKey, "its pods' traffic goes past the node's IP stack, where the tunnel is; try routed")
	case s.is(cniKind):
		return s.refuse(encryptKey, "the plugins decide how its pods' traffic leaves the node")
	case s.is(ebpfKind) && e == ipsec:
		return s.refuse(encryptKey, "redirected packets never meet the kernel's IPsec policies; try encrypt=wireguard")
	case e == wireGuardGo:
		addNote(p, "user-space WireGuard, which says nothing of the kernel's")
	}
	if s.encryption() != "" && s.offloads() {
		addNote(p, "it pays for cutting packets to the MTU, as a plain subject does only with offload=off")
	}
	return nil
}
