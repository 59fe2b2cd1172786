package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/lists"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A layout is the endpoints that a request needs, and how they relate.
type layout struct {
	needs target.Needs
	// diskType is that of the pods that hold a volume.
	diskType podType
	// pairs has only the first under pairs=all, whose nodes then come and go as the others do.
	pairs []pair
	// hasSparePairs is set where the user asked for no more than the first.
	hasSparePairs bool
	// moreClients load the first pair's server together with its client.
	moreClients []*nodeSlot
	// Under pairs=all, peers are the nodes that are occupied now, and peerCount is how many ever were.
	peers     []*nodeSlot
	peerCount int
	// groups and ineligible are as in a target.Roster.
	groups     [][]string
	ineligible []target.Absence
	// endpoints has those on the host's network last, so that a tight quota refuses the optional ones.
	endpoints []*endpoint
	paths     map[vocab.Path][]*pairPath // each pair's first, and then any other that has been asked for
	storage   *endpoint                  // the first pair's
	nodes     []*endpoint                // the first pair's client's and server's
}

func newLayout(req target.Request) layout {
	l := layout{needs: req.Needs, diskType: ownDisk, paths: map[vocab.Path][]*pairPath{}}
	if storageClassKey.Of(req.Options) != "" {
		l.diskType = claimedDisk
	}
	if slices.Contains(l.needs.Paths, vocab.Proxy) {
		l.needs = l.needs.Plus(target.Needs{Paths: []vocab.Path{vocab.Pod}})
	}
	count, given := target.Pairs.Lookup(req.Options)
	if l.hasSparePairs = !given && clientNodeKey.Of(req.Options)+serverNodeKey.Of(req.Options) == ""; l.hasSparePairs {
		count = target.DefaultPairs
	}
	for i := range max(int(count), 1) {
		p := newPair(req)
		switch {
		case count == target.AllPairs:
			l.makePeer(p.client)
			l.makePeer(p.server)
		case i > 0:
			p.client.suffix, p.server.suffix = strconv.Itoa(i+1), strconv.Itoa(i+1)
		}
		l.pairs = append(l.pairs, p)
		l.furnish(p.slots()...)
		for _, path := range l.ownPaths() {
			l.path(path, p)
		}
	}
	l.addMoreClients()
	first := l.pairs[0]
	if l.needs.Has(target.HasStorage) {
		l.storage = l.disk(first.client)
	}
	if l.needs.Has(target.HasNodes) {
		kind := hostNetwork
		if l.needs.Capture {
			kind = capture
		}
		l.nodes = []*endpoint{l.agentIn(first.client, kind), l.agentIn(first.server, kind)}
	}
	for _, s := range first.slots() {
		if l.needs.Profile && len(l.inSlots([]*nodeSlot{s})) > 0 && (s == first.client || len(l.paths) > 0) {
			l.agentIn(s, profiler)
		}
	}
	slices.SortStableFunc(l.endpoints, func(a, b *endpoint) int { return int(a.podType - b.podType) })
	return l
}

func newPair(req target.Request) pair {
	newSlot := func(role vocab.Role, node string, own labels.Set, zone string) *nodeSlot {
		selector := labels.Merge(nodeSelectorKey.Of(req.Options), own)
		if zone != "" {
			selector[corev1.LabelTopologyZone] = zone
		}
		named := node != ""
		return &nodeSlot{role: role, selector: selector, node: node, named: named, constrained: named || len(own) > 0}
	}
	zone := zoneKey.Of(req.Options)
	client := newSlot(vocab.Client, clientNodeKey.Of(req.Options), clientSelectorKey.Of(req.Options), zone)
	if placementKey.Of(req.Options) == crossZone {
		zone = ""
	}
	server := newSlot(vocab.Server, serverNodeKey.Of(req.Options), serverSelectorKey.Of(req.Options), zone)
	client.apart, server.apart = server, client
	return pair{client, server}
}

// tours reports whether every node has its turn.
func (l *layout) tours() bool { return l.peerCount > 0 }

func (l *layout) makePeer(s *nodeSlot) {
	l.peerCount++
	s.isPeer, s.suffix, l.peers = true, strconv.Itoa(l.peerCount), append(l.peers, s)
}

// addPeer lays out the endpoints of one more node.
func (l *layout) addPeer(node string) *nodeSlot {
	s := &nodeSlot{role: vocab.Client, selector: l.pairs[0].client.selector, node: node}
	l.makePeer(s)
	l.furnish(s)
	return s
}

// peerOn returns nil for a node that is not occupied.
func (l *layout) peerOn(node string) *nodeSlot {
	peer, _ := lists.Find(l.peers, func(s *nodeSlot) bool { return s.node == node })
	return peer
}

// ownPaths lists the paths that are needed and ride on no other.
func (l *layout) ownPaths() []vocab.Path {
	return lists.Filter(vocab.Paths(), func(p vocab.Path) bool {
		return p != vocab.Proxy && slices.Contains(l.needs.Paths, p)
	})
}

// furnish gives slots the endpoints that the workloads need there.
func (l *layout) furnish(slots ...*nodeSlot) {
	for _, s := range slots {
		sends := s.isPeer || s.role == vocab.Client
		for _, path := range slices.Backward(l.ownPaths()) { // The host's comes last.
			if path != vocab.SameNode || sends {
				l.ends(path, pair{s, s})
			}
		}
		if l.needs.Crowds && (sends || len(l.needs.Paths) > 0) || sends && l.needs.Has(target.HasCompute) {
			l.agentIn(s, podNetwork)
		}
		if sends && l.needs.Has(target.HasStorage) {
			l.disk(s)
		}
	}
}

// ends returns the endpoints of a path.
func (l *layout) ends(path vocab.Path, p pair) (client, server *endpoint) {
	switch path {
	case vocab.Host:
		return l.agentIn(p.client, hostNetwork), l.agentIn(p.server, hostNetwork)
	case vocab.SameNode:
		return l.agentIn(p.client, podNetwork), l.endpoint("neighbour"+p.client.suffix, p.client, podNetwork)
	default:
		return l.agentIn(p.client, podNetwork), l.agentIn(p.server, podNetwork)
	}
}

// path returns a path between two slots, which it adds if need be.
func (l *layout) path(path vocab.Path, p pair) *pairPath {
	client, server := l.ends(path, p)
	known, found := lists.Find(l.paths[path], func(p *pairPath) bool {
		return p.client == client && p.server == server
	})
	if !found {
		known = &pairPath{path: path, client: client, server: server}
		l.paths[path] = append(l.paths[path], known)
	}
	return known
}

// agentIn returns the slot's own endpoint with that type of pod.
func (l *layout) agentIn(s *nodeSlot, t podType) *endpoint {
	name := string(s.role)
	if s.isPeer {
		name = "peer"
	}
	if s.near != nil {
		name = "disk"
	}
	prefix := map[podType]string{hostNetwork: "host-", capture: "capture-", profiler: "profile-"}[t]
	return l.endpoint(prefix+name+s.suffix, s, t)
}

// disk returns the endpoint that holds a slot's volume.
func (l *layout) disk(s *nodeSlot) *endpoint {
	// Only the scheduler knows on which nodes the class has volumes.
	if l.diskType == claimedDisk && !s.named && !s.isPeer && s.volume == nil {
		s.volume = &nodeSlot{role: s.role, selector: s.selector, near: s}
	}
	return l.endpoint("disk"+s.suffix, cmp.Or(s.volume, s), l.diskType)
}

// endpoint returns the endpoint of that name, which it adds if need be.
func (l *layout) endpoint(name string, s *nodeSlot, t podType) *endpoint {
	e, found := lists.Find(l.endpoints, func(e *endpoint) bool { return e.name == name })
	if !found {
		e = &endpoint{name: name, slot: s, podType: t}
		l.endpoints = append(l.endpoints, e)
	}
	return e
}

// placementOf names a pair's nodes.
func (l *layout) placementOf(p pair) target.Placement {
	at := target.Placement{Client: p.client.node}
	if len(l.inSlot(p.server)) > 0 {
		at.Server = p.server.node
	}
	return at
}

// pairAt returns the slots of a placement.
func (l *layout) pairAt(at target.Placement) (pair, error) {
	if at == (target.Placement{}) {
		return l.pairs[0], nil
	}
	found := pair{l.peerOn(at.Client), l.peerOn(at.Server)}
	for _, p := range l.pairs {
		if !l.tours() && p.client.hasHeld(at.Client) {
			found.client = p.client
		}
		if !l.tours() && p.server.hasHeld(at.Server) {
			found.server = p.server
		}
	}
	if found.client == nil || found.server == nil && at.Server != "" {
		return found, fmt.Errorf("the subject has no pods for a client on %q and a server on %q", at.Client, at.Server)
	}
	return found, nil
}

func (l *layout) dropPairs(dropped ...pair) {
	dropped = slices.Clone(dropped)
	for _, p := range dropped {
		l.dropSlots(p.slots()...)
	}
	l.pairs = slices.DeleteFunc(l.pairs, func(p pair) bool { return slices.Contains(dropped, p) })
}

func (l *layout) dropSlots(slots ...*nodeSlot) {
	dropped := l.inSlots(slots)
	isDropped := func(e *endpoint) bool { return slices.Contains(dropped, e) }
	l.endpoints = slices.DeleteFunc(l.endpoints, isDropped)
	l.peers = slices.DeleteFunc(l.peers, func(s *nodeSlot) bool { return slices.Contains(slots, s) })
	for path, all := range l.paths {
		l.paths[path] = slices.DeleteFunc(all, func(p *pairPath) bool {
			return isDropped(p.client) || isDropped(p.server)
		})
	}
}

// inSlot returns the endpoints of a slot.
func (l *layout) inSlot(s *nodeSlot) []*endpoint {
	return lists.Filter(l.endpoints, func(e *endpoint) bool { return e.slot == s })
}

// inSlots returns the endpoints of some slots, with those of their volumes.
func (l *layout) inSlots(slots []*nodeSlot) []*endpoint {
	return lists.Filter(l.endpoints, func(e *endpoint) bool {
		return slices.Contains(slots, cmp.Or(e.slot.near, e.slot))
	})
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

// chosenNodes lists the nodes that have pods at some time, as far as they are known.
func (l *layout) chosenNodes() []string {
	names := slices.Concat(l.groups...)
	for _, p := range l.pairs {
		names = append(names, p.client.node, p.server.node)
	}
	for _, s := range l.moreClients {
		names = append(names, s.node)
	}
	return names
}
