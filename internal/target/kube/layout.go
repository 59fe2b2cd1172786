package kube

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/target"
	"tare/internal/vocab"
)

// A seat is the place of one end of a pair. Its members share a node.
type seat struct {
	role     string // client or server
	selector labels.Set
	// node is empty until the user, tare or else the scheduler has chosen it.
	node string
	// named is set where the user chose the node, and narrowed also where the seat has a selector of its own.
	named, narrowed bool
	// apart is the seat whose node this one must avoid.
	apart *seat
	// near is the seat whose node this one takes if it can.
	near *seat
	// vacant is an Unsupported error where the cluster has no node for the seat.
	vacant error
}

// A duty says what kind of pod a member has.
type duty int

const (
	podNetwork  duty = iota // passes the restricted Pod Security level
	ownDisk                 // the same, with room on the node's disk
	claimedDisk             // the same, with a claim
	hostNetwork             // needs the privileged level, for the network alone
	capture                 // hostNetwork, as root with CAP_NET_RAW
)

func (d duty) onHost() bool { return d >= hostNetwork }

// A member is one agent, and the pod that holds it.
type member struct {
	name string
	seat *seat
	duty duty

	pod      *corev1.Pod // as last read; nil before it exists
	pods     int         // how many it has had
	endpoint *target.Endpoint
	// refused is an Unsupported error where the cluster will not have the pod.
	refused error
}

// A link is one path between the members of one pair.
type link struct {
	path           vocab.Path
	client, server *member

	service *corev1.Service
	pair    *target.Group // set once a connection has got through
	refused error         // an Unsupported error where none does
}

// A couple is the two seats of one pair.
type couple struct{ client, server *seat }

// A layout is the agents that a request needs, and how they relate.
type layout struct {
	couples []couple
	// members has those on the host's network last, so that a tight quota refuses what can be done without.
	members []*member
	links   map[vocab.Path][]*link // one for each couple
	compute []*member              // one for each couple
	storage *member
	nodes   []*member // the client's and the server's
}

func newLayout(req target.Request) layout {
	l := layout{links: map[vocab.Path][]*link{}}
	needs := req.Needs
	for i := range max(pairsKey.Of(req.Options), 1) {
		c := newCouple(req)
		l.couples = append(l.couples, c)
		mark := ""
		if i > 0 {
			mark = strconv.Itoa(i + 1)
		}
		for _, path := range vocab.Paths() {
			if slices.Contains(needs.Paths, path) && path != vocab.Proxy || path == vocab.Pod && slices.Contains(needs.Paths, vocab.Proxy) {
				l.links[path] = append(l.links[path], l.link(path, c, mark))
			}
		}
		if needs.Has(target.HasCompute) {
			l.compute = append(l.compute, l.member("client"+mark, c.client, podNetwork))
		}
	}
	first := l.couples[0]
	switch {
	case !needs.Has(target.HasStorage):
	case storageClassKey.Of(req.Options) == "":
		l.storage = l.member("disk", first.client, ownDisk)
	case first.client.named:
		l.storage = l.member("disk", first.client, claimedDisk)
	default: // Only the scheduler knows on which nodes the class has volumes.
		l.storage = l.member("disk", &seat{role: "client", selector: first.client.selector, near: first.client}, claimedDisk)
	}
	switch {
	case !needs.Has(target.HasNodes):
	case needs.Capture:
		l.nodes = []*member{l.member("capture-client", first.client, capture), l.member("capture-server", first.server, capture)}
	default:
		l.nodes = []*member{l.member("host-client", first.client, hostNetwork), l.member("host-server", first.server, hostNetwork)}
	}
	slices.SortStableFunc(l.members, func(a, b *member) int { return int(a.duty - b.duty) })
	return l
}

func newCouple(req target.Request) couple {
	newSeat := func(role, node string, own labels.Set, zone string) *seat {
		selector := labels.Merge(nodeSelectorKey.Of(req.Options), own)
		if zone != "" {
			selector[corev1.LabelTopologyZone] = zone
		}
		return &seat{role: role, selector: selector, node: node, named: node != "", narrowed: node != "" || len(own) > 0}
	}
	zone := zoneKey.Of(req.Options)
	client := newSeat("client", clientNodeKey.Of(req.Options), clientSelectorKey.Of(req.Options), zone)
	if placementKey.Of(req.Options) == crossZone {
		zone = ""
	}
	server := newSeat("server", serverNodeKey.Of(req.Options), serverSelectorKey.Of(req.Options), zone)
	client.apart, server.apart = server, client
	return couple{client, server}
}

func (l *layout) link(path vocab.Path, c couple, mark string) *link {
	switch path {
	case vocab.Host:
		return &link{path: path, client: l.member("host-client"+mark, c.client, hostNetwork), server: l.member("host-server"+mark, c.server, hostNetwork)}
	case vocab.SameNode:
		return &link{path: path, client: l.member("client"+mark, c.client, podNetwork), server: l.member("neighbour"+mark, c.client, podNetwork)}
	default:
		return &link{path: path, client: l.member("client"+mark, c.client, podNetwork), server: l.member("server"+mark, c.server, podNetwork)}
	}
}

// member returns the member of that name, which it adds if need be.
func (l *layout) member(name string, s *seat, d duty) *member {
	if i := slices.IndexFunc(l.members, func(m *member) bool { return m.name == name }); i >= 0 {
		return l.members[i]
	}
	m := &member{name: name, seat: s, duty: d}
	l.members = append(l.members, m)
	return m
}

// on returns the members of a seat.
func (l *layout) on(s *seat) []*member {
	return slices.DeleteFunc(slices.Clone(l.members), func(m *member) bool { return m.seat != s })
}

// seats returns those that have members.
func (l *layout) seats() []*seat {
	var seats []*seat
	for _, m := range l.members {
		if !slices.Contains(seats, m.seat) {
			seats = append(seats, m.seat)
		}
	}
	return seats
}

// allLinks returns the links in the order of the paths.
func (l *layout) allLinks() []*link {
	var links []*link
	for _, path := range vocab.Paths() {
		links = append(links, l.links[path]...)
	}
	return links
}

func (l *layout) usesHostNetwork() bool {
	return slices.ContainsFunc(l.members, func(m *member) bool { return m.duty.onHost() })
}
