package lab

import (
	"tare/internal/param"
	"tare/internal/target"
)

var filterKey = param.Int("filter", "policy rules that each new connection passes on each node", 0, 20000).
	About(param.Network)

// filtered reports whether the nodes have a filter chain.
func (s spec) filtered() bool { return s.is(routedKind) || s.has(filterKey) }

func describeFilter(s spec, _ *target.Description) error {
	switch {
	case !s.has(filterKey):
	case s.is(hostKind):
		return s.refuse(filterKey, "it has no pods for a policy to select; try routed")
	case !s.is(routedKind, bridgeKind, vxlanKind):
		return s.refuse(filterKey,
			"the lab's rules would never see its pods' traffic; routed, bridge and vxlan take them")
	}
	return nil
}
