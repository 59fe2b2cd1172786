// Package lab builds subjects out of network namespaces on this machine: two
// nodes on a wire, their pods, and a real kernel datapath between them, with no
// link or route to the machine's own network. It knows nothing of workloads.
//
// Each subject has one init process: tare's own binary, run again as process 1
// of new network, mount and PID namespaces. It builds the lab from layers,
// starts agents in it and reads its counters. It ends when its input does, and
// the kernel then removes all that it made.
//
// An option is declared in the table of features and built in the table of
// layers. The first touches nothing live and works on every system.
package lab

import (
	"context"
	"maps"
	"slices"

	"tare/internal/param"
	"tare/internal/target"
)

// Command is the first argument that makes tare's binary a lab's init process.
// The program must pass the rest of its arguments to Main.
const Command = "lab-init"

// A kind names the way in which pods are joined to their node and to each other.
type kind string

const (
	hostKind    kind = "host"
	routedKind  kind = "routed"
	bridgeKind  kind = "bridge"
	vxlanKind   kind = "vxlan"
	macvlanKind kind = "macvlan"
	ipvlanKind  kind = "ipvlan"
	ebpfKind    kind = "ebpf"
	cniKind     kind = "cni"
)

var kinds = []struct {
	name    kind
	summary string
}{
	{hostKind, "two lab nodes on a wire, with no pods: the bare baseline"},
	{routedKind, "lab pods on routed veth pairs, with conntrack and a filter chain"},
	{bridgeKind, "lab pods on a bridge in each node, routed between the nodes"},
	{vxlanKind, "lab pods on a bridge in each node, with a VXLAN overlay between the nodes"},
	{macvlanKind, "lab pods straight on the wire, each with a MAC address of its own"},
	{ipvlanKind, "lab pods straight on the wire, sharing their node's MAC address"},
	{ebpfKind, "lab pods on veth pairs, whose packets eBPF redirects past the nodes' IP stack"},
	{cniKind, "lab pods set up by your own CNI configuration and plugins"},
}

// Kinds lists the lab's kinds of subject. The first one's Doctor and Clean
// serve them all.
func Kinds() []target.Kind {
	all := make([]target.Kind, len(kinds))
	for i, k := range kinds {
		all[i] = target.Kind{
			Name: string(k.name), Summary: k.summary, Options: optionsOf(k.name),
			Describe: func(options param.Values) (target.Description, error) {
				return newSpec(k.name, options).describe()
			},
			Open: func(ctx context.Context, req target.Request) (target.Subject, error) {
				s := newSpec(k.name, req.Options)
				s.Needs, s.Run, s.Index, s.Implied = req.Needs, req.Run, req.Index, req.Implied
				if _, err := s.describe(); err != nil {
					return nil, err
				}
				return open(ctx, req.Name, s)
			},
		}
	}
	all[0].Doctor, all[0].Clean = doctor, clean
	return all
}

// A spec is all that an init process is told of the subject to build.
type spec struct {
	Kind    kind
	Options param.Values // with defaults filled in
	Needs   target.Needs
	Run     string
	Index   int
	Implied bool // as in target.Request
}

func newSpec(k kind, options param.Values) spec {
	s := spec{Kind: k, Options: param.Values{}}
	for _, decl := range optionsOf(k) {
		if len(decl.Defaults) > 0 {
			s.Options[decl.Name] = decl.Defaults[0]
		}
	}
	maps.Copy(s.Options, options)
	return s
}

func (s spec) is(kinds ...kind) bool { return slices.Contains(kinds, s.Kind) }

// has reports whether an option was given or has a default.
func (s spec) has(key param.Declared) bool {
	_, ok := s.Options[key.Decl().Name]
	return ok
}

// underlay reports whether pods sit on the wire, past their node's IP stack.
func (s spec) underlay() bool { return s.is(macvlanKind, ipvlanKind) }
