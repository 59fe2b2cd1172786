package lab

import (
	"fmt"

	"tare/internal/param"
	"tare/internal/target"
)

// leastMTU is the size of datagram that every IPv4 host must accept (RFC 791).
const leastMTU = 576

// vxlanOverhead is the outer IP, UDP and VXLAN headers and the inner Ethernet one.
const vxlanOverhead = 50

var (
	mtuKey = param.Int("mtu", "MTU of the wire; it matters little without offload=off", leastMTU, 65000).
		Default(1500).About(param.MTU)
	podMTUKey = param.Int("pod-mtu", "MTU of the pods (default: the most that fits); more than fits makes a black hole",
		leastMTU, 65000).About(param.MTU)
)

func (s spec) wireMTU() int { return mtuKey.Of(s.Options) }

// carrierMTU is the largest packet that passes from node to node.
func (s spec) carrierMTU() int { return s.encryption().innerMTU(s.wireMTU()) }

// fittingMTU is the largest packet that passes from pod to pod.
func (s spec) fittingMTU() int {
	if s.is(vxlanKind) {
		return s.carrierMTU() - vxlanOverhead
	}
	return s.carrierMTU()
}

func (s spec) podMTU() int {
	if mtu, ok := podMTUKey.Lookup(s.Options); ok {
		return mtu
	}
	return s.fittingMTU()
}

func (s spec) blackHole() bool { return s.podMTU() > s.fittingMTU() }

func describeMTU(s spec, p *target.Description) error {
	switch {
	case s.fittingMTU() < leastMTU:
		return s.refuse(mtuKey, "the tunnel's headers leave %d bytes, and IPv4 needs %d", s.fittingMTU(), leastMTU)
	case !s.has(podMTUKey):
	case s.is(hostKind):
		return s.refuse(podMTUKey, "it has no pods; mtu= sets the wire's")
	case s.blackHole() && s.underlay():
		return s.refuse(podMTUKey, "the kernel holds such a pod to the wire's MTU of %d", s.wireMTU())
	case s.blackHole():
		addNote(p, fmt.Sprintf("black hole for packets over %d bytes", s.fittingMTU()))
	}
	return nil
}
