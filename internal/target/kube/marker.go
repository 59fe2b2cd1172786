package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/target"
)

// This file finds out when the nodes have taken in a change of Services, with no privilege on them.
//
// A proxy hears of Services in the order in which they were written, and of EndpointSlices likewise, and
// applies all that it has heard in one step. So once a connection from a node gets through a marker, a Service
// that was written after the change, that node has the change too.

const (
	markerRole = "marker"
	// markerTimeout is how long a node's proxy may lag behind the API server.
	markerTimeout = 5 * time.Minute
)

// witnesses returns an agent in the pod network on each node that has one.
func (s *subject) witnesses(ctx context.Context) ([]*target.Endpoint, error) {
	all := lists.Filter(s.endpoints, func(e *endpoint) bool { return e.podType == podNetwork && e.refused == nil })
	if len(all) == 0 {
		return nil, notOpenedWith("pods that see their nodes' Services")
	}
	if err := s.ensure(ctx, all...); err != nil {
		return nil, err
	}
	byNode := lists.GroupBy(all, func(e *endpoint) string { return e.live.Node })
	return lists.Map(byNode, func(same []*endpoint) *target.Endpoint { return same[0].live }), nil
}

// Settle implements target.Crowder. The marker stays until the next, since to remove it would be one more change.
func (s *subject) Settle(ctx context.Context) (err error) {
	witnesses, err := s.witnesses(ctx)
	if err != nil {
		return err
	}
	if s.marker.service != nil {
		if err := s.api.deleteHandmade(ctx, s.marker); err != nil {
			return fmt.Errorf("remove a marker Service: %w", pods.WithAdvice(err))
		}
	}
	s.markers++
	// With two backends, no pod need reach itself through a Service, which not every network allows.
	backends := witnesses[:min(2, len(witnesses))]
	marker := handmade{service: s.bareService(
		markerRole+"-"+strconv.Itoa(s.markers), markerRole, familyOf(backends[0].Addr))}
	token := probe.NewToken()
	for i, backend := range backends {
		port, answering, startErr := agent.Answer.Start(ctx, backend.Conn, backend.Listen(token))
		if startErr != nil {
			return fmt.Errorf("listen behind a marker Service: %w", startErr)
		}
		defer func() {
			_, stopErr := answering.Stop(ctx)
			err = errors.Join(err, stopErr)
		}()
		// A new marker may get an old one's address, but not its port.
		own := corev1.ServicePort{Name: "tcp-" + strconv.Itoa(i), Port: int32(20_000 + 2*(s.markers%5000) + i)}
		marker.service.Spec.Ports = append(marker.service.Spec.Ports, own)
		marker.slices = append(marker.slices, sliceOf(marker.service, own.Name, netip.AddrPortFrom(backend.Addr, port)))
	}
	if err := s.api.createHandmade(ctx, marker); err != nil {
		return fmt.Errorf("create a marker Service: %w", pods.WithAdvice(err))
	}
	s.marker = marker
	return s.awaitMarker(ctx, witnesses, token)
}

func (s *subject) awaitMarker(ctx context.Context, witnesses []*target.Endpoint, token probe.Token) error {
	spec := s.marker.service.Spec
	addr, err := netip.ParseAddr(spec.ClusterIP)
	if err != nil {
		return fmt.Errorf("read the address of Service %s: %w", s.marker.service.Name, err)
	}
	tasks, ctx := errgroup.WithContext(ctx)
	for i, witness := range witnesses {
		port := spec.Ports[(i+1)%len(spec.Ports)].Port
		dial := probe.Dial{From: witness.Addr, To: netip.AddrPortFrom(addr, uint16(port)), Token: token}
		tasks.Go(func() error { return s.awaitThrough(ctx, witness, dial) })
	}
	return tasks.Wait()
}

// awaitThrough gives each attempt a tenth of the time so far, which bounds the error of the time that it takes.
func (s *subject) awaitThrough(ctx context.Context, witness *target.Endpoint, dial probe.Dial) error {
	const pause, longestAttempt = 50 * time.Millisecond, 3 * time.Second
	for began := time.Now(); ; {
		attempt := probe.Attempt{Dial: dial, Timeout: min(2*pause+time.Since(began)/10, longestAttempt)}
		_, err := agent.Reach.Call(ctx, witness.Conn, attempt)
		switch {
		case err == nil:
			return nil
		case witness.Err() != nil:
			return fmt.Errorf("lost the agent on %s while its proxy took in the Services: %w", witness.Node, err)
		case time.Since(began) > markerTimeout:
			return fmt.Errorf("a new Service does not work from %s after %v: %w; its proxy may be down, "+
				"or unable to cope with so many Services", witness.Node, markerTimeout, err)
		}
		if err := errors.Join(pods.Sleep(ctx, pause), context.Cause(s.monitor.aborted)); err != nil {
			return err
		}
	}
}
