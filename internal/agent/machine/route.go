package machine

import "net/netip"

// A Route leads from one of this machine's addresses to a peer.
type Route struct {
	From, To netip.Addr
	// Port matters only to a balancer that translates as a socket connects.
	Port uint16
}
