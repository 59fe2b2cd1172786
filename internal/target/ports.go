package target

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"tare/internal/agent/probe"
	"tare/internal/param"
)

// DefaultPorts are those of the lab, and of a subject that names no others.
var DefaultPorts = probe.PortRange{First: 27100, Last: 27131}

const (
	// FewestPorts is how many the policy check needs, which tries its rules side by side.
	FewestPorts = 6
	// PortsBeforeNodePorts are left to the pod and service paths, at the start of the range.
	PortsBeforeNodePorts = 2
	// mostPorts bounds a Service, which lists each port for each protocol.
	mostPorts = 128
	// lowestPort is the first that an agent without privileges may bind.
	lowestPort = 1024
)

// Ports is the option of every kind whose network may have a firewall.
var Ports = param.New("ports", "range",
	fmt.Sprintf("the TCP and UDP ports that servers listen on; without it, %v", DefaultPorts),
	parsePorts, func(r probe.PortRange) param.Value { return param.Text(r.String()) })

// PortsOf returns the ports of a subject with these options.
func PortsOf(options param.Values) probe.PortRange {
	if ports, given := Ports.Lookup(options); given {
		return ports
	}
	return DefaultPorts
}

func parsePorts(text string) (probe.PortRange, error) {
	from, to, _ := strings.Cut(text, "-")
	first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
	last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
	ports := probe.PortRange{First: uint16(first), Last: uint16(last)}
	switch {
	case firstErr != nil || lastErr != nil || last < first:
		return ports, errors.New("want the first and the last port of a range, such as 9100-9131")
	case first < lowestPort:
		return ports, fmt.Errorf("want ports from %d up, as the agents have no privileges", lowestPort)
	case ports.Count() < FewestPorts || ports.Count() > mostPorts:
		return ports, fmt.Errorf("that is %d ports; want %d to %d, such as 9100-9131",
			ports.Count(), FewestPorts, mostPorts)
	}
	return ports, nil
}
