package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tare/internal/pods"
	"tare/internal/target"
)

func open(ctx context.Context, req target.Request) (target.Subject, error) {
	b, err := newBlueprint(req)
	if err != nil {
		return nil, err
	}
	c, err := newClient(req)
	if err != nil {
		return nil, err
	}
	s := &subject{blueprint: b, api: c, agents: agents{explicit: req.Agent}}
	if err := s.check(ctx); err != nil {
		return nil, err
	}
	s.noteCNIAtRest(ctx)
	if err := s.setUp(ctx); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// check finds what can be found wrong before anything is made.
func (s *subject) check(ctx context.Context) (err error) {
	if s.version, err = s.api.version(ctx); err != nil {
		return err
	}
	if s.survey, err = s.api.look(ctx, s.blueprint); err != nil {
		return err
	}
	return s.agents.check(s.survey)
}

func (s *subject) setUp(ctx context.Context) error {
	if err := s.makeHome(ctx); err != nil {
		return err
	}
	if err := s.startMembers(ctx); err != nil {
		return err
	}
	s.agents.release()
	s.monitor.follow(s.usedNodes())
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range s.allLinks() {
		group.Go(func() error {
			if _, err := s.join(ctx, l); !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// makeHome makes what the pods need: a namespace, the lease that guards them
// from `tare clean`, and a class that keeps them from preempting.
func (s *subject) makeHome(ctx context.Context) error {
	if s.ownNamespace {
		if err := s.makeNamespace(ctx); err != nil {
			return err
		}
	}
	s.made = true
	lease := s.lease()
	if _, err := pods.Create(ctx, s.api.Coordination.Leases(s.namespace), lease); err != nil {
		return fmt.Errorf("create the lease that marks the run as alive: %w", pods.WithAdvice(err))
	}
	if err := s.api.renew(ctx, lease); pods.IsRefusal(err) {
		return fmt.Errorf("renew the lease that marks the run as alive: %w", pods.WithAdvice(err))
	}
	s.monitor = startMonitor(ctx, s.api, lease)

	classes := []string{s.priorityClass}
	if s.priorityClass == s.stem() {
		switch _, err := pods.Create(ctx, s.api.Scheduling.PriorityClasses(), s.priorityClassObject()); {
		case pods.IsRefusal(err):
			classes = []string{standingClass, ""}
		case err != nil:
			return fmt.Errorf("create a PriorityClass: %w", err)
		default:
			classes = append(classes, standingClass, "") // A policy may allow only some classes.
		}
	}
	pod, err := s.api.admitAny(ctx, s.blueprint, classes...)
	if err != nil {
		return err
	}
	s.assignsIDs = pod.Spec.SecurityContext.FSGroup == nil
	if s.priorityClass == "" {
		s.Log(noClassNote)
	}
	return nil
}

const noClassNote = "tare can use no PriorityClass here, so on a full node its pods could displace pods of less than the default priority; " +
	"docs/kubernetes.md has a class that prevents it"

func (s *subject) makeNamespace(ctx context.Context) error {
	namespace := s.namespaceObject()
	_, err := pods.Create(ctx, s.api.Core.Namespaces(), namespace)
	if pods.IsRefusal(err) && namespace.Labels[podSecurityLabel] != "" { // The run goes on without the host's network.
		delete(namespace.Labels, podSecurityLabel)
		_, err = pods.Create(ctx, s.api.Core.Namespaces(), namespace)
	}
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("create a namespace: %w (name one that you may use with --namespace%s)", err, suchAs(s.api.contextNamespace))
	case err != nil:
		s.made = pods.IsTransient(err)
		return fmt.Errorf("create a namespace: %w", err)
	}
	return nil
}

func suchAs(example string) string {
	if example == "" {
		return ""
	}
	return ", such as " + example
}

// startMembers creates the pods one after another, as each may depend on where
// the last went, and does the slow rest side by side.
func (s *subject) startMembers(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for _, m := range s.members {
			if m.refused = m.seat.vacant; m.refused != nil {
				continue
			}
			claimed := time.Now()
			if err := s.createMember(ctx, m); err != nil {
				return err
			}
			if m.refused != nil {
				continue
			}
			group.Go(func() error {
				if err := s.awaitRunning(ctx, m); err != nil {
					return err
				}
				if m.duty == claimedDisk {
					s.claimToMounted = time.Since(claimed)
				}
				return s.startAgent(ctx, m)
			})
		}
		return nil
	})
	return group.Wait()
}

// createMember makes a member's first pod and learns its seat's node, or notes a refusal that the run can bear.
func (s *subject) createMember(ctx context.Context, m *member) error {
	if m.duty == claimedDisk {
		if _, err := pods.Create(ctx, s.api.Core.PersistentVolumeClaims(s.namespace), s.claim()); err != nil {
			return fmt.Errorf("claim a volume: %w", pods.WithAdvice(err))
		}
	}
	err := s.createPod(ctx, m)
	if pods.IsRefusal(err) && m.duty.onHost() {
		m.refused = target.Unsupported("the cluster refuses pods on the host network: %v", errors.Unwrap(err))
		return nil
	}
	if err != nil || m.seat.node != "" || m.duty == claimedDisk && m.seat.near != nil {
		return err
	}
	pod, err := s.api.Await(ctx, m.pod, pods.IsScheduled, s.Log)
	if err == nil {
		m.seat.node = pod.Spec.NodeName
	}
	return err
}
