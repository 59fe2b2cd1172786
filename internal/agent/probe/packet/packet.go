// Package packet holds the probes that look at a path's packets and not at its
// speed: the search for its MTU, a marker to send along it, and a capture that
// looks for the marker. It reports what it saw and leaves the verdict to others.
package packet

import (
	"crypto/rand"
	"net/netip"
	"time"

	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// An Uplink is the device by which a node reaches another.
type Uplink struct {
	Name string
	// Kind is the kernel's word for the device, such as "veth" or "wireguard",
	// or "loopback".
	Kind string
	// Parent is the index of the device that a macvlan, ipvlan or vlan device sits on, if that is in another namespace.
	Parent int
	// Kinds are those of all the node's devices that are up, each once.
	Kinds []string
	// IPsec says whether the node has IPsec policies. Few agents may list them.
	IPsec vocab.Status
	// Addrs are all the node's own, on whichever device.
	Addrs []netip.Addr
}

// A PodRoute asks a node how one of its pods' packets leave it.
type PodRoute struct {
	machine.Route
	// Parent is that of the pod's Uplink. Where it is 0, the node routes the packets.
	Parent int
}

// An Exit is the device of a node that a pod's packets go to. It is empty where the node's routes do not show it.
type Exit struct {
	Name, Kind string
	MTU        int
	// LeavesNamespace is set for a veth whose other end is in another namespace.
	LeavesNamespace bool
}

// A Limit is what the search for a path's MTU found. Sizes are of whole IP packets.
type Limit struct {
	// Path is the largest packet that went there and back in one piece.
	Path int
	// Silent is set where a packet of one more byte was sent, and was lost
	// with no ICMP error to its sender.
	Silent bool
}

// A Marker is random bytes that nothing else on a link holds.
type Marker [16]byte

// NewMarker returns a random marker.
func NewMarker() Marker {
	var m Marker
	_, _ = rand.Read(m[:]) // It never fails.
	return m
}

// A Protocol carries a marker.
type Protocol string

// The protocols.
const (
	TCP Protocol = "TCP"
	UDP Protocol = "UDP"
)

// A Burst asks to send a marker to a Mirror many times over.
type Burst struct {
	probe.Dial
	Protocol Protocol
	Marker   Marker
	// MaxLoad caps the rate; 0 is no cap.
	MaxLoad unit.BitRate
}

// A Watch asks to look at the packets of some devices, and to count them together.
type Watch struct {
	Devices []string
	Marker  Marker
	// Here and There are the addresses on this side and on the peer's.
	Here, There []netip.Addr
}

// Captured holds all that a capture keeps.
type Captured struct {
	Elapsed time.Duration
	Out, In Flow
	// Dropped counts the packets that the capture had no room for.
	Dropped int64
}

// A Flow counts one direction of the devices.
type Flow struct {
	// Bytes went between the two sides' addresses, and ESP is the part of them that was IPsec.
	Bytes, ESP int64
	// Marked counts the packets that held the marker, whatever their addresses.
	Marked int64
}
