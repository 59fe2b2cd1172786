package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/target"
	"tare/internal/vocab"
)

// A nodeSlot stands for the client's or the server's node of a pair. All endpoints in it run on that node.
type nodeSlot struct {
	role vocab.Role
	// suffix ends the names of its endpoints.
	suffix string
	// isPeer is set where the node is client and server by turns.
	isPeer   bool
	selector labels.Set
	// sharesNode is set for a further client, which must avoid only the server's node.
	sharesNode bool
	// node is empty until the user, tare or else the scheduler has chosen it.
	node string
	// earlier are the nodes that it has moved from.
	earlier []string
	// named is set where the user chose the node, and constrained also where the slot has a selector of its own.
	named, constrained bool
	// apart is the slot whose node this one must avoid.
	apart *nodeSlot
	// near is the slot whose node this one takes if it can, and volume the slot that is near this one.
	near, volume *nodeSlot
	// noNode is an Unsupported error where the cluster has no node for the slot.
	noNode error
}

// hasHeld reports whether the slot is on that node, or has moved from it.
func (s *nodeSlot) hasHeld(node string) bool {
	return node != "" && (s.node == node || slices.Contains(s.earlier, node))
}

// A podType says what kind of pod an endpoint has.
type podType int

const (
	podNetwork  podType = iota // passes the restricted Pod Security level
	ownDisk                    // the same, with room on the node's disk
	claimedDisk                // the same, with a claim
	hostNetwork                // needs the privileged level, for the network alone
	capture                    // hostNetwork, as root with CAP_NET_RAW
	profiler                   // hostNetwork, which spares it a sidecar, as root with CAP_PERFMON and CAP_SYSLOG
)

func (t podType) onHost() bool { return t >= hostNetwork }

// An endpoint is the place of one agent. It outlasts the pods and agents that fill it.
type endpoint struct {
	name    string
	slot    *nodeSlot
	podType podType

	pod  *corev1.Pod      // as last read; nil before it exists
	pods int              // how many it has had
	live *target.Endpoint // nil while it has no agent
	// refused is an Unsupported error where the cluster will not have the pod.
	refused error
	// service and nodePorts lead to it, once a path has needed them.
	service, nodePorts *corev1.Service
}

// A pairPath is one path between the nodes of one pair.
type pairPath struct {
	path           vocab.Path
	client, server *endpoint

	group   *target.Group // set once a connection has got through
	refused error         // set where none does
}

// A pair is a client's and a server's node.
type pair struct{ client, server *nodeSlot }

func (p pair) slots() []*nodeSlot { return []*nodeSlot{p.client, p.server} }
