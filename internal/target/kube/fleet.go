package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/record"
	"tare/internal/target"
)

// Roster implements target.Fleet.
func (s *subject) Roster() target.Roster {
	roster := target.Roster{Groups: s.groups, Ineligible: s.ineligible}
	names := slices.Concat(s.groups...)
	for _, p := range s.pairs {
		if s.groups == nil {
			roster.Pairs = append(roster.Pairs, s.placementOf(p))
			names = append(names, p.client.node, p.server.node)
		}
	}
	for _, name := range names {
		if node := s.survey.node(name); node != nil {
			roster.Nodes = append(roster.Nodes, record.FleetNode{
				Name: name, Zone: zoneOf(node), InstanceType: node.Labels[corev1.LabelInstanceTypeStable],
				Kernel: node.Status.NodeInfo.KernelVersion,
			})
		}
	}
	return roster
}

// Occupy implements target.Fleet.
func (s *subject) Occupy(ctx context.Context, nodes []string) ([]target.Absence, error) {
	if err := context.Cause(s.monitor.aborted); err != nil {
		return nil, err
	}
	s.monitor.follow(nil)
	defer func() { s.monitor.follow(s.usedNodes()) }()
	leaving := lists.Filter(s.peers, func(slot *nodeSlot) bool { return !slices.Contains(nodes, slot.node) })
	if err := s.vacate(ctx, leaving); err != nil {
		return nil, err
	}
	var absent []target.Absence
	var coming [][]*nodeSlot
	for _, node := range nodes {
		if s.peerOn(node) != nil {
			continue
		}
		if reason := s.whyUnfitNow(ctx, node); reason != "" {
			absent = append(absent, target.Absence{Nodes: []string{node}, Reason: "it " + reason})
			continue
		}
		coming = append(coming, []*nodeSlot{s.addPeer(node)})
	}
	failures, err := s.tryToStart(ctx, coming)
	for i, failure := range failures {
		if failure != nil {
			absent = append(absent, target.Absence{Nodes: []string{coming[i][0].node}, Reason: failure.Error()})
		}
	}
	return absent, err
}

// whyUnfitNow reads a node again, since hours may have passed since the survey.
func (s *subject) whyUnfitNow(ctx context.Context, name string) string {
	node, err := s.api.Nodes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "has been removed"
	case err != nil:
		return "" // Its pods will show what is wrong.
	}
	return s.survey.chooser.whyNot(node, s.pairs[0].client)
}

// startSparePairs does without those that the cluster has no room for, as under a quota.
func (s *subject) startSparePairs(ctx context.Context) error {
	spare := slices.Clone(s.pairs[1:])
	failures, err := s.tryToStart(ctx, lists.Map(spare, pair.slots))
	for i, failure := range failures {
		if failure != nil {
			s.Log(fmt.Sprintf("going on without the pair of nodes that starts with %s: %v",
				spare[i].client.node, failure))
			s.dropPairs(spare[i])
		}
	}
	return err
}

// tryToStart starts the endpoints of several sets of slots, and vacates each set that it cannot have whole.
func (s *subject) tryToStart(ctx context.Context, sets [][]*nodeSlot) (failures []error, err error) {
	failures = make([]error, len(sets))
	var starting errgroup.Group
	starting.SetLimit(pods.Parallelism)
	for i, slots := range sets {
		starting.Go(func() error {
			failures[i] = s.startSlots(ctx, slots)
			return nil
		})
	}
	_ = starting.Wait() // Each set has its own failure.
	s.agents.release()
	var failed []*nodeSlot
	for i, slots := range sets {
		for _, e := range s.inSlots(slots) {
			if failures[i] == nil && e.refused != nil && !s.refusesHostNetwork {
				failures[i] = e.refused // The first pair has it, so this is no policy but a lack of room.
			}
		}
		if failures[i] != nil {
			failed = append(failed, slots...)
		}
	}
	return failures, errors.Join(ctx.Err(), s.vacate(ctx, failed))
}

// vacate removes all that some slots hold.
func (s *subject) vacate(ctx context.Context, slots []*nodeSlot) error {
	leaving := s.inSlots(slots)
	s.dropSlots(slots...)
	if len(leaving) == 0 {
		return nil
	}
	closeAgents(leaving)
	names := lists.Map(leaving, func(e *endpoint) string { return e.name })
	notes, err := s.api.Sweep(ctx, pods.Query{
		Resources: []pods.Resource{pods.Services, pods.Pods, pods.Claims}, Namespace: s.namespace,
		Selector: fmt.Sprintf("%v,%s in (%s)", s.labels(), roleLabel, strings.Join(names, ",")),
		Force:    true, SkipForbidden: true,
	})
	for _, note := range notes {
		s.Log(note)
	}
	if err != nil {
		return fmt.Errorf("remove the pods of nodes that are done with: %w", err)
	}
	return nil
}
