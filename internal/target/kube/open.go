package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/target"
)

func open(ctx context.Context, req target.Request) (target.Subject, error) {
	s, err := openSubject(ctx, req)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func openSubject(ctx context.Context, req target.Request) (*subject, error) {
	b, err := newBuilder(req)
	if err != nil {
		return nil, err
	}
	c, err := newClient(req)
	if err != nil {
		return nil, err
	}
	s := &subject{builder: b, api: c, agents: agents{explicit: req.Agent}}
	if err := s.check(ctx); err != nil {
		return nil, err
	}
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
	if s.survey, err = s.api.survey(ctx, s.builder); err != nil {
		return err
	}
	return s.agents.check(s.survey, s.chosenNodes())
}

func (s *subject) setUp(ctx context.Context) error {
	if err := s.createPrerequisites(ctx); err != nil {
		return err
	}
	if err := s.settleAdmission(ctx); err != nil {
		return err
	}
	if s.ownNamespace && servicesKey.Of(s.Options) > 0 { // A policy may have given the new namespace a quota.
		if _, err := s.api.checkServiceQuota(ctx, s.builder); err != nil {
			return err
		}
	}
	s.noteCNIAtRest(ctx)
	if err := s.startPairs(ctx); err != nil {
		return err
	}
	if s.survey.shortage != nil {
		if err := s.meetNewNodes(ctx); err != nil {
			return err
		}
	}
	s.agents.release()
	s.monitor.follow(s.usedNodes())
	return nil
}

// connectAll tries each path that ends in some slots.
func (s *subject) connectAll(ctx context.Context, slots []*nodeSlot) error {
	tasks, ctx := errgroup.WithContext(ctx)
	for _, p := range s.allPaths() {
		if !slices.Contains(slots, p.client.slot) {
			continue
		}
		tasks.Go(func() error {
			if _, err := s.connect(ctx, p); !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
			return nil
		})
	}
	return tasks.Wait()
}

// createPrerequisites makes what the pods need: a namespace, and the lease that guards them from `tare clean`.
func (s *subject) createPrerequisites(ctx context.Context) error {
	if s.ownNamespace {
		if err := s.makeNamespace(ctx); err != nil {
			return err
		}
	}
	s.made = true
	lease := s.lease()
	if _, err := pods.Create(ctx, s.api.Leases(s.namespace), lease); err != nil {
		return fmt.Errorf("create the lease that marks the run as alive: %w", pods.WithAdvice(err))
	}
	if err := s.api.renew(ctx, lease); pods.IsRefusal(err) {
		return fmt.Errorf("renew the lease that marks the run as alive: %w", pods.WithAdvice(err))
	}
	s.monitor = startMonitor(ctx, s.api, lease)
	return nil
}

// settleAdmission finds a class that keeps the pods from preempting, and learns what their namespace
// really imposes on them. Where the survey foresaw something else, it chooses the nodes again.
func (s *subject) settleAdmission(ctx context.Context) error {
	foreseen, planned := s.imposed, s.usedNodes()
	s.imposed = imposed{}
	classes := []string{s.priorityClass}
	if s.priorityClass == s.namePrefix() {
		switch _, err := pods.Create(ctx, s.api.PriorityClasses(), s.priorityClassObject()); {
		case pods.IsRefusal(err):
			classes = []string{adminClass, ""}
		case err != nil:
			return fmt.Errorf("create a PriorityClass: %w", err)
		default:
			classes = append(classes, adminClass, "") // A policy may allow only some classes.
		}
	}
	pod, err := s.api.admitAny(ctx, s.builder, classes...)
	if err != nil {
		return err
	}
	if s.priorityClass == "" {
		s.Log(noClassNote)
	}
	if len(s.endpoints) > 0 && !s.imposed.equals(foreseen) {
		if err := s.api.chooseNodes(ctx, s.builder, s.survey); err != nil {
			return err
		}
		switch {
		case slices.Equal(planned, s.usedNodes()):
		case s.survey.shortage != nil:
			s.Log(s.shortageNotice(s.survey.shortage))
		default:
			s.Log("admission in the namespace changes the choice of nodes to " + lists.FirstFew(s.usedNodes()))
		}
	}
	return s.coverPodAddresses(ctx, pod)
}

const noClassNote = "tare can use no PriorityClass here, so on a full node its pods could displace pods " +
	"of less than the default priority; docs/kubernetes.md has a class that prevents it"

func (s *subject) makeNamespace(ctx context.Context) error {
	namespace := s.namespaceObject()
	_, err := pods.Create(ctx, s.api.Namespaces(), namespace)
	if pods.IsRefusal(err) && s.usesHostNetwork() { // The run goes on without the host's network.
		_, err = pods.Create(ctx, s.api.Namespaces(), s.plainNamespace())
	}
	switch {
	case apierrors.IsForbidden(err):
		advice := "name one that you may use with --namespace"
		if s.api.contextNamespace != "" {
			advice += ", such as " + s.api.contextNamespace
		}
		return fmt.Errorf("create a namespace: %w (%s)", err, advice)
	case err != nil:
		s.made = pods.IsTransient(err)
		return fmt.Errorf("create a namespace: %w", err)
	}
	return nil
}

// startPairs starts what the user asked for, and only then what tare would like beside that.
func (s *subject) startPairs(ctx context.Context) error {
	asked := append(s.pairs[0].slots(), s.moreClients...)
	if !s.hasSparePairs {
		for _, p := range s.pairs[1:] {
			asked = append(asked, p.slots()...)
		}
	}
	if err := s.startSlots(ctx, asked); err != nil {
		return err
	}
	s.refusesHostNetwork = slices.ContainsFunc(s.inSlots(asked), func(e *endpoint) bool {
		return e.podType == hostNetwork && e.refused != nil
	})
	if !s.hasSparePairs {
		return nil
	}
	return s.startSparePairs(ctx)
}

func (s *subject) startSlots(ctx context.Context, slots []*nodeSlot) error {
	if err := s.startEndpoints(ctx, s.inSlots(slots)); err != nil {
		return err
	}
	return s.connectAll(ctx, slots)
}

// startEndpoints creates the pods one after another, as each may depend on where
// the last went, and does the slow rest side by side.
func (s *subject) startEndpoints(ctx context.Context, endpoints []*endpoint) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		for _, e := range endpoints {
			e.refused = e.slot.noNode
			if e.slot.sharesNode {
				e.refused = e.slot.apart.noNode // That may be known only since the scheduler found none.
			}
			if e.refused != nil {
				continue
			}
			claimed := time.Now()
			if err := s.createFirstPod(ctx, e); err != nil {
				return err
			}
			if e.refused != nil {
				continue
			}
			tasks.Go(func() error {
				if err := s.awaitRunning(ctx, e); err != nil {
					return err
				}
				if e == s.storage && e.podType == claimedDisk {
					s.claimToMounted = time.Since(claimed)
				}
				return s.startAgent(ctx, e)
			})
		}
		return nil
	})
	return tasks.Wait()
}

// createFirstPod makes an endpoint's first pod and learns its slot's node, or notes a refusal that the run survives.
func (s *subject) createFirstPod(ctx context.Context, e *endpoint) error {
	if e.podType == claimedDisk {
		if _, err := pods.Create(ctx, s.api.Claims(s.namespace), s.claimOf(e)); err != nil {
			return fmt.Errorf("claim a volume: %w", pods.WithAdvice(err))
		}
	}
	err := s.createPod(ctx, e)
	if pods.IsRefusal(err) && e.podType == profiler {
		e.refused = target.Unsupported("the cluster refuses the profile's pod: %v", errors.Unwrap(err))
		return nil
	}
	if pods.IsRefusal(err) && e.podType.onHost() {
		e.refused = target.Unsupported("the cluster refuses pods on the host network: %v", errors.Unwrap(err))
		return nil
	}
	if err != nil || e.slot.node != "" || e.podType == claimedDisk && e.slot.near != nil {
		return err
	}
	return s.awaitNode(ctx, e)
}
