package kube

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/target"
	"tare/internal/vocab"
)

// A nodeSlot stands for the client's or the server's node of a pair. All endpoints in it run on that node.
type nodeSlot struct {
	role     string // client or server
	selector labels.Set
	// node is empty until the user, tare or else the scheduler has chosen it.
	node string
	// named is set where the user chose the node, and constrained also where the slot has a selector of its own.
	named, constrained bool
	// apart is the slot whose node this one must avoid.
	apart *nodeSlot
	// near is the slot whose node this one takes if it can.
	near *nodeSlot
	// noNode is an Unsupported error where the cluster has no node for the slot.
	noNode error
}

// A podType says what kind of pod an endpoint has.
type podType int

const (
	podNetwork  podType = iota // passes the restricted Pod Security level
	ownDisk                    // the same, with room on the node's disk
	claimedDisk                // the same, with a claim
	hostNetwork                // needs the privileged level, for the network alone
	capture                    // hostNetwork, as root with CAP_NET_RAW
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
}

// A pairPath is one path between the nodes of one pair.
type pairPath struct {
	path           vocab.Path
	client, server *endpoint

	service *corev1.Service
	group   *target.Group // set once a connection has got through
	refused error         // an Unsupported error where none does
}

// A pair is a client's and a server's node.
type pair struct{ client, server *nodeSlot }

// A layout is the endpoints that a request needs, and how they relate.
type layout struct {
	pairs []pair
	// endpoints has those on the host's network last, so that a tight quota refuses the optional ones.
	endpoints []*endpoint
	paths     map[vocab.Path][]*pairPath // one for each pair
	compute   []*endpoint                // one for each pair
	storage   *endpoint
	nodes     []*endpoint // the client's and the server's
}

func newLayout(req target.Request) layout {
	l := layout{paths: map[vocab.Path][]*pairPath{}}
	needs := req.Needs
	for i := range max(pairsKey.Of(req.Options), 1) {
		p := newPair(req)
		l.pairs = append(l.pairs, p)
		suffix := ""
		if i > 0 {
			suffix = strconv.Itoa(i + 1)
		}
		for _, path := range vocab.Paths() {
			carriesProxy := path == vocab.Pod && slices.Contains(needs.Paths, vocab.Proxy)
			if carriesProxy || path != vocab.Proxy && slices.Contains(needs.Paths, path) {
				l.paths[path] = append(l.paths[path], l.newPath(path, p, suffix))
			}
		}
		if needs.Has(target.HasCompute) {
			l.compute = append(l.compute, l.endpoint("client"+suffix, p.client, podNetwork))
		}
	}
	first := l.pairs[0]
	switch {
	case !needs.Has(target.HasStorage):
	case storageClassKey.Of(req.Options) == "":
		l.storage = l.endpoint("disk", first.client, ownDisk)
	case first.client.named:
		l.storage = l.endpoint("disk", first.client, claimedDisk)
	default: // Only the scheduler knows on which nodes the class has volumes.
		anywhere := &nodeSlot{role: "client", selector: first.client.selector, near: first.client}
		l.storage = l.endpoint("disk", anywhere, claimedDisk)
	}
	switch {
	case !needs.Has(target.HasNodes):
	case needs.Capture:
		l.nodes = l.bothSides(first, "capture-", "", capture)
	default:
		l.nodes = l.bothSides(first, "host-", "", hostNetwork)
	}
	slices.SortStableFunc(l.endpoints, func(a, b *endpoint) int { return int(a.podType - b.podType) })
	return l
}

func newPair(req target.Request) pair {
	newSlot := func(role, node string, own labels.Set, zone string) *nodeSlot {
		selector := labels.Merge(nodeSelectorKey.Of(req.Options), own)
		if zone != "" {
			selector[corev1.LabelTopologyZone] = zone
		}
		named := node != ""
		return &nodeSlot{role: role, selector: selector, node: node, named: named, constrained: named || len(own) > 0}
	}
	zone := zoneKey.Of(req.Options)
	client := newSlot("client", clientNodeKey.Of(req.Options), clientSelectorKey.Of(req.Options), zone)
	if placementKey.Of(req.Options) == crossZone {
		zone = ""
	}
	server := newSlot("server", serverNodeKey.Of(req.Options), serverSelectorKey.Of(req.Options), zone)
	client.apart, server.apart = server, client
	return pair{client, server}
}

func (l *layout) newPath(path vocab.Path, p pair, suffix string) *pairPath {
	var sides []*endpoint
	switch path {
	case vocab.Host:
		sides = l.bothSides(p, "host-", suffix, hostNetwork)
	case vocab.SameNode:
		sides = []*endpoint{
			l.endpoint("client"+suffix, p.client, podNetwork), l.endpoint("neighbour"+suffix, p.client, podNetwork),
		}
	default:
		sides = l.bothSides(p, "", suffix, podNetwork)
	}
	return &pairPath{path: path, client: sides[0], server: sides[1]}
}

// bothSides returns the client's and the server's endpoint of a pair.
func (l *layout) bothSides(p pair, prefix, suffix string, t podType) []*endpoint {
	return []*endpoint{l.endpoint(prefix+"client"+suffix, p.client, t), l.endpoint(prefix+"server"+suffix, p.server, t)}
}

// endpoint returns the endpoint of that name, which it adds if need be.
func (l *layout) endpoint(name string, s *nodeSlot, t podType) *endpoint {
	if i := slices.IndexFunc(l.endpoints, func(e *endpoint) bool { return e.name == name }); i >= 0 {
		return l.endpoints[i]
	}
	e := &endpoint{name: name, slot: s, podType: t}
	l.endpoints = append(l.endpoints, e)
	return e
}

// inSlot returns the endpoints of a slot.
func (l *layout) inSlot(s *nodeSlot) []*endpoint {
	return slices.DeleteFunc(slices.Clone(l.endpoints), func(e *endpoint) bool { return e.slot != s })
}

// slots returns the slots that have endpoints.
func (l *layout) slots() []*nodeSlot {
	var slots []*nodeSlot
	for _, e := range l.endpoints {
		if !slices.Contains(slots, e.slot) {
			slots = append(slots, e.slot)
		}
	}
	return slots
}

// allPaths returns those of every pair, in the order of vocab.Paths.
func (l *layout) allPaths() []*pairPath {
	var paths []*pairPath
	for _, path := range vocab.Paths() {
		paths = append(paths, l.paths[path]...)
	}
	return paths
}

func (l *layout) usesHostNetwork() bool {
	return slices.ContainsFunc(l.endpoints, func(e *endpoint) bool { return e.podType.onHost() })
}
