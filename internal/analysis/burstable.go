package analysis

import (
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// This file lists what the clouds' own documents sell with burst credit.

var (
	// cpuCredit matches EC2's T family, Azure's B series and Compute Engine's shared cores.
	cpuCredit = regexp.MustCompile(`(?i)^(t\d[a-z]?\.\w+|standard_b\d\w*|e2-(micro|small|medium)|f1-micro|g1-small)$`)
	// networkCredit matches EC2's sizes of up to 16 vCPUs, whose bandwidth is typically "up to" a figure.
	// It starts at the fourth generation, as OpenStack has flavors with the names of the first.
	networkCredit = regexp.MustCompile(`^[a-z]+[4-9][a-z-]*\.(nano|micro|small|medium|large|[24]?xlarge)$`)
)

// volumeCredit holds the types of volume that have credit, with the size up to which they do.
var volumeCredit = map[string]unit.Size{
	"gp2": 1000*unit.GiB - 1, "st1": 16 * unit.TiB, "sc1": 16 * unit.TiB,
	"premium_lrs": 512 * unit.GiB, "premium_zrs": 512 * unit.GiB,
	"standardssd_lrs": unit.TiB, "standardssd_zrs": unit.TiB,
}

// burstable says what in an environment has credit that bears on a workload, or says nothing.
func burstable(e record.Environment, w record.Workload) string {
	resource, fills := w.Loads, !w.Paced && slices.ContainsFunc(w.Metrics, record.Metric.IsBulkRate)
	if e.Storage != nil && resource == vocab.Storage && fills {
		for _, parameter := range e.Storage.Parameters {
			key, value, _ := strings.Cut(strings.ToLower(parameter), "=")
			largest, hasCredit := volumeCredit[value]
			namesType := key == "type" || key == "skuname" || key == "storageaccounttype"
			if namesType && hasCredit && e.Storage.Size <= largest {
				return "a volume of the type " + parameter[len(key)+1:] + " and this size has burst credit"
			}
		}
	}
	for _, n := range e.Nodes {
		switch instance := n.Type(); {
		case resource == vocab.ControlPlane:
		case cpuCredit.MatchString(instance):
			return "the instance type " + instance + " has burst credit for its CPU"
		case networkCredit.MatchString(instance) && resource == vocab.Network && fills:
			return "instances of the size of " + instance + " typically have burst credit for their network"
		}
	}
	return ""
}
