package lab

import (
	"tare/internal/param"
	"tare/internal/target"
)

var servicesKey = param.Int("services", "other services in the balancer's table", 0, 20000)

func describeServices(s spec, _ *target.Profile) error {
	if s.is(hostKind) && s.has(servicesKey) {
		return s.refuse(servicesKey, "it has no pods and so no services; try routed")
	}
	return nil
}
