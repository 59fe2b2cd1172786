package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"tare/internal/lists"
	"tare/internal/target"
	"tare/internal/target/lab/bpf"
	"tare/internal/target/lab/cgroup"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// joinRedirected moves the pods' packets with tc programs, past the nodes' IP
// stack and netfilter. The nodes' routes only say who the next hop is.
func joinRedirected(_ context.Context, l *lab) error {
	if err := l.needBPF(); err != nil {
		return err
	}
	if err := l.routePods(); err != nil {
		return err
	}
	into := func(p *pod) bpf.Route { return bpf.Route{To: p.addr, Device: p.port, IntoPeer: true} }
	towards := func(p *pod) bpf.Route { return bpf.Route{To: p.addr, Device: p.node.peer.carrier} }
	server, neighbour := l.server, l.neighbour

	toServer, err1 := l.bpf.Redirect(server.node.carrier, into(server))
	fromServer, err2 := l.bpf.Redirect(server.port, lists.Map(l.clients, towards)...)
	toClients, err3 := l.bpf.Redirect(l.client.node.carrier, lists.Map(l.clients, into)...)
	fromNeighbour, err4 := l.bpf.Redirect(neighbour.port, lists.Map(l.clients, into)...)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return missingBPF(err)
	}
	var forServer, forNeighbour []bpf.Counter
	for _, client := range l.clients {
		fromClient, err := l.bpf.Redirect(client.port, towards(server), into(neighbour))
		if err != nil {
			return missingBPF(err)
		}
		forServer, forNeighbour = append(forServer, fromClient[0]), append(forNeighbour, fromClient[1])
	}
	moved := func(helper string, p *pod, routes []bpf.Counter, least trafficPart) expectation {
		name := fmt.Sprintf("%s bytes to the %s", helper, p.Name)
		return atLeast(sumOf(lists.Map(routes, func(c bpf.Counter) counter { return counter{name, c.Read} })), least)
	}
	l.expect(crossPodPaths,
		moved("redirect_neigh", server, forServer, sent), moved("redirect_peer", server, toServer, sent),
		moved("redirect_neigh", l.client, fromServer, returned), moved("redirect_peer", l.client, toClients, returned))
	l.expect(onlySameNode,
		moved("redirect_peer", neighbour, forNeighbour, sent),
		moved("redirect_peer", l.client, fromNeighbour, returned))
	return nil
}

func (l *lab) needBPF() (err error) {
	if l.bpf != nil {
		return nil
	}
	// The library blames the limit on locked memory for this.
	if l.bpf, err = bpf.NewLoader(); errors.Is(err, unix.EPERM) {
		return target.Unsupported("eBPF needs root; run tare with sudo")
	}
	return missingBPF(err)
}

// missingBPF marks the errors of a kernel that has no eBPF, or an older one than the programs need.
func missingBPF(err error) error {
	verdict, rejected := errors.AsType[*ebpf.VerifierError](err)
	oldHelpers := rejected && slices.ContainsFunc(verdict.Log, func(line string) bool {
		return strings.Contains(line, "invalid func") || strings.Contains(line, "unknown func")
	})
	if oldHelpers || errors.Is(err, ebpf.ErrNotSupported) || isAny(err, unix.ENOSYS, unix.ENOENT) {
		return target.Unsupported("this kernel lacks part of eBPF (%w); "+
			"use a distribution's own kernel, 5.10 or later", err)
	}
	return err
}

// needPodCgroup makes the cgroup in which the pods' agents start. Programs on
// sockets follow a cgroup and not a namespace, and must not touch other subjects.
func (l *lab) needPodCgroup() error {
	if l.layout.Cgroup != "" {
		return nil
	}
	if err := l.needBPF(); err != nil {
		return err
	}
	group, err := cgroup.New()
	if errors.Is(err, cgroup.ErrNoHierarchy) || isAny(err, unix.EROFS, unix.EACCES, unix.EPERM) {
		return target.Unsupported("eBPF on sockets needs a cgroup of its own (%w); "+
			"run tare as root where cgroup2 is mounted for writing", err)
	}
	if err != nil {
		return err
	}
	l.layout.Cgroup = group.Name()
	l.atExit = append(l.atExit, func() error { return cgroup.Remove(group.Name()) })
	for _, p := range l.pods() {
		p.cgroup = group
	}
	return nil
}

// addShortcut lets TCP between the two pods of one node skip the network.
func addShortcut(_ context.Context, l *lab) error {
	if !l.has(shortcutKey) {
		return nil
	}
	if err := l.needPodCgroup(); err != nil {
		return err
	}
	bytes, err := l.bpf.Shortcut(l.layout.Cgroup, l.client.addr, l.neighbour.addr)
	if err != nil {
		return missingBPF(err)
	}
	// The shortcut has no back-pressure. This is about what TCP would queue.
	c := l.layout.Paths[vocab.SameNode]
	c.InFlight = unit.MiB
	l.layout.Paths[vocab.SameNode] = c

	for i, e := range l.expected[vocab.SameNode] {
		l.expected[vocab.SameNode][i] = e.when(func(t target.Traffic) bool { return t.Datagrams })
	}
	// A first write can come before its peer is in the map, and then takes the
	// usual way. With one request on each connection that is up to half.
	half := func(t target.Traffic) int64 { return bothWays(t) / 2 }
	redirected := atLeast(counter{"sockmap redirected bytes", bytes.Read}, half)
	l.expect(onlySameNode, redirected.when(func(t target.Traffic) bool { return !t.Datagrams }))
	return nil
}
