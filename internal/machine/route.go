package machine

import "net/netip"

// A Route is the way from one of this machine's addresses to a peer.
type Route struct{ From, To netip.Addr }
