package ssh

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/embed"
	"tare/internal/target"
)

// A session keeps an agent running on a host.
type session struct {
	*host
	binary embed.Binary
	log    func(string)
	// boot is the kernel's boot id, or empty if that is unknown.
	boot    string
	current *target.Endpoint
}

// connect reads a host's facts and starts its first agent.
func connect(ctx context.Context, h *host, req target.Request) (*session, error) {
	if err := h.readFacts(ctx); err != nil {
		return nil, err
	}
	binary, err := embed.Find(req.Agent, h.facts.arch)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", h, err)
	}
	s := &session{host: h, binary: binary, log: req.Log}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *session) start(ctx context.Context) error {
	client, err := s.startAgent(ctx, s.binary)
	if err != nil {
		return err
	}
	sample, _ := agent.Sample.Call(ctx, client.Conn, netip.Addr{}) // Without it a restart goes unnoticed.
	if s.boot != "" && sample.Boot != "" && sample.Boot != s.boot {
		err := target.Abort("%v has restarted, so it may no longer be the set-up that was described", s.host)
		return errors.Join(err, client.Close())
	}
	if sample.Boot != "" {
		s.boot = sample.Boot
	}
	s.current = &target.Endpoint{Client: client, Addr: s.addr, Node: s.destination, Ports: target.PortsOf(s.options)}
	return nil
}

// endpoint returns the agent, after logging in again if its session has ended.
// It tries only a few times, as a host may ban a client that keeps failing.
func (s *session) endpoint(ctx context.Context) (*target.Endpoint, error) {
	lost := s.current.Err()
	if lost == nil {
		return s.current, nil
	}
	_ = s.current.Close() // It has ended already.
	if s.log != nil {
		s.log(fmt.Sprintf("%v: %v; logging in again", s.host, lost))
	}
	var err error
	for _, pause := range []time.Duration{0, time.Second, 3 * time.Second, 8 * time.Second} {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, errors.Join(err, context.Cause(ctx))
		}
		if err = s.start(ctx); err == nil {
			return s.current, nil
		} else if errors.Is(err, target.ErrAbort) {
			break
		}
	}
	return nil, fmt.Errorf("reconnect: %w", err)
}
