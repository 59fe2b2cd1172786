package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"tare/internal/agent/rpc"
	"tare/internal/target"
)

var opAttach = rpc.NewOp[rpc.None, target.Attachment](protocol, "attach")

// Attach implements target.Attacher.
func (s *subject) Attach(ctx context.Context) (target.Attachment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.spec.is(cniKind) {
		return target.Attachment{}, target.Unsupported("a %s subject has no %s", s.spec.Kind, target.HasAttach)
	}
	if err := s.ensureBuilt(ctx); err != nil {
		return target.Attachment{}, err
	}
	return opAttach.Call(ctx, s.initProc.Conn, rpc.None{})
}

// attach times the life of one more pod on the client's node. Its first packet
// goes to a pod on that node, so that the lab's own routes play no part.
func (l *lab) attach(ctx context.Context, _ rpc.None) (a target.Attachment, err error) {
	st, err := newStack("new pod", l.cpus[0], "0")
	if err != nil {
		return a, err
	}
	defer st.Close()
	p := &pod{stack: st, node: l.client.node}
	sandbox, err := l.sandbox(p, int(p.node.pods[len(p.node.pods)-1].host())+1)
	if err != nil {
		return a, err
	}
	peer := netip.AddrPortFrom(l.neighbour.addr, echoPort)
	listener, err := l.neighbour.listenUDP(peer)
	if err != nil {
		return a, err
	}
	defer listener.Close()
	go echo(listener)

	err = p.node.runPlugins(func() error {
		start := time.Now()
		if err := sandbox.Add(ctx); err != nil {
			return err
		}
		a.Add = time.Since(start)
		if err := p.ping(ctx, netip.IPv4Unspecified(), peer); err != nil {
			return err
		}
		a.FirstPacket, start = time.Since(start), time.Now()
		err := sandbox.Del(ctx)
		a.Del = time.Since(start)
		return err
	})
	if err != nil {
		return a, errors.Join(fmt.Errorf("attach a pod: %w", err), p.node.release(sandbox))
	}
	return a, nil
}
