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

	"tare/internal/target"
	"tare/internal/target/lab/bpf"
	"tare/internal/target/lab/cgroup"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// joinRedirected moves the pods' packets with tc programs, past the nodes' IP
// stack and netfilter. The nodes' routes only say who the next hop is.
func joinRedirected(_ context.Context, s *site) error {
	if err := s.needBPF(); err != nil {
		return err
	}
	if err := s.routePods(); err != nil {
		return err
	}
	into := func(p *pod) bpf.Route { return bpf.Route{To: p.addr, Device: p.port, IntoPeer: true} }
	towards := func(p *pod) bpf.Route { return bpf.Route{To: p.addr, Device: p.node.peer.carrier} }
	client, server, neighbour := s.client, s.server, s.neighbour

	fromClient, err1 := s.bpf.Redirect(client.port, towards(server), into(neighbour))
	toServer, err2 := s.bpf.Redirect(server.node.carrier, into(server))
	fromServer, err3 := s.bpf.Redirect(server.port, towards(client))
	toClient, err4 := s.bpf.Redirect(client.node.carrier, into(client))
	fromNeighbour, err5 := s.bpf.Redirect(neighbour.port, into(client))
	if err := cmp.Or(err1, err2, err3, err4, err5); err != nil {
		return lackingBPF(err)
	}
	moved := func(helper string, p *pod, c bpf.Counter, least measure) evidence {
		return atLeast(counter{fmt.Sprintf("%s bytes to the %s", helper, p.Name), c.Read}, least)
	}
	s.expect(crossPodPaths,
		moved("redirect_neigh", server, fromClient[0], sent), moved("redirect_peer", server, toServer[0], sent),
		moved("redirect_neigh", client, fromServer[0], returned), moved("redirect_peer", client, toClient[0], returned))
	s.expect(onlySameNode,
		moved("redirect_peer", neighbour, fromClient[1], sent), moved("redirect_peer", client, fromNeighbour[0], returned))
	return nil
}

func (s *site) needBPF() (err error) {
	if s.bpf != nil {
		return nil
	}
	// The library blames the limit on locked memory for this.
	if s.bpf, err = bpf.NewLoader(); errors.Is(err, unix.EPERM) {
		return target.Unsupported("eBPF needs root; run tare with sudo")
	}
	return lackingBPF(err)
}

// lackingBPF marks the errors of a kernel that has no eBPF, or an older one than the programs need.
func lackingBPF(err error) error {
	verdict, rejected := errors.AsType[*ebpf.VerifierError](err)
	oldHelpers := rejected && slices.ContainsFunc(verdict.Log, func(line string) bool {
		return strings.Contains(line, "invalid func") || strings.Contains(line, "unknown func")
	})
	if oldHelpers || errors.Is(err, ebpf.ErrNotSupported) || isAny(err, unix.ENOSYS, unix.ENOENT) {
		return target.Unsupported("this kernel lacks part of eBPF (%w); use a distribution's own kernel, 5.10 or later", err)
	}
	return err
}

// needPodCgroup makes the cgroup in which the pods' agents start. Programs on
// sockets follow a cgroup and not a namespace, and must not touch other subjects.
func (s *site) needPodCgroup() error {
	if s.layout.Cgroup != "" {
		return nil
	}
	if err := s.needBPF(); err != nil {
		return err
	}
	group, err := cgroup.New()
	if errors.Is(err, cgroup.ErrNoHierarchy) || isAny(err, unix.EROFS, unix.EACCES, unix.EPERM) {
		return target.Unsupported("eBPF on sockets needs a cgroup of its own (%w); run tare as root where cgroup2 is mounted for writing", err)
	}
	if err != nil {
		return err
	}
	s.layout.Cgroup = group.Name()
	s.atExit = append(s.atExit, func() error { return cgroup.Remove(group.Name()) })
	for _, p := range s.pods() {
		p.cgroup = group
	}
	return nil
}

// addShortcut lets TCP between the two pods of one node skip the network.
func addShortcut(_ context.Context, s *site) error {
	if !s.has(shortcutKey) {
		return nil
	}
	if err := s.needPodCgroup(); err != nil {
		return err
	}
	bytes, err := s.bpf.Shortcut(s.layout.Cgroup, s.client.addr, s.neighbour.addr)
	if err != nil {
		return lackingBPF(err)
	}
	// The shortcut has no back-pressure. This is about what TCP would queue.
	c := s.layout.Paths[vocab.SameNode]
	c.InFlight = unit.MiB
	s.layout.Paths[vocab.SameNode] = c

	for i, e := range s.evidence[vocab.SameNode] {
		s.evidence[vocab.SameNode][i] = e.when(func(t target.Traffic) bool { return t.Datagrams })
	}
	// A first write can come before its peer is in the map, and then takes the
	// usual way. With one request on each connection that is up to half.
	half := func(t target.Traffic) int64 { return bothWays(t) / 2 }
	s.expect(onlySameNode, atLeast(counter{"sockmap redirected bytes", bytes.Read}, half).when(func(t target.Traffic) bool { return !t.Datagrams }))
	return nil
}

func clean(context.Context, target.Request) ([]string, error) { return cgroup.Sweep() }
