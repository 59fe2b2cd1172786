package runtest

import (
	"context"
	"fmt"
	"slices"

	"tare/internal/record"
	"tare/internal/target"
)

// Roster names the nodes node1 and so on. Their zones are the World's.
func (s *subject) Roster() target.Roster {
	var roster target.Roster
	var names []string
	for i := range nodesKey.Of(s.Options) {
		name := fmt.Sprint("node", i+1)
		names, roster.Nodes = append(names, name),
			append(roster.Nodes, record.FleetNode{Name: name, Zone: s.world.Zones[name]})
	}
	pairs, given := target.Pairs.Lookup(s.Options)
	switch {
	case pairs == target.AllPairs:
		roster.Groups = slices.Collect(slices.Chunk(names, target.LargestGroup))
	case !given:
		pairs = target.DefaultPairs
	}
	for i := 0; i < int(pairs) && 2*i+1 < len(names); i++ {
		roster.Pairs = append(roster.Pairs, target.Placement{Client: names[2*i], Server: names[2*i+1]})
	}
	return roster
}

// Occupy leaves out a node whose Occupy step fails.
func (s *subject) Occupy(ctx context.Context, nodes []string) (absent []target.Absence, err error) {
	for name, e := range s.endpoints {
		if !slices.Contains(nodes, e.Node) {
			_ = e.Close() // A pipe always closes.
			delete(s.endpoints, name)
		}
	}
	s.occupied = nil
	for _, node := range nodes {
		if _, err := s.world.step(ctx, Event{Step: Occupy, Subject: s.Name, Detail: node}); err != nil {
			absent = append(absent, target.Absence{Nodes: []string{node}, Reason: err.Error()})
			continue
		}
		s.occupied = append(s.occupied, node)
	}
	if len(nodes) > target.LargestGroup {
		return nil, fmt.Errorf("asked for %d nodes at once", len(nodes))
	}
	return absent, nil
}

// Events implements target.Historian.
func (s *subject) Events() []record.Event {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	events := s.world.history[s.Name]
	delete(s.world.history, s.Name)
	return events
}

// Happen gives a subject an event to tell of.
func (w *World) Happen(subject string, event record.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.history == nil {
		w.history = map[string][]record.Event{}
	}
	w.history[subject] = append(w.history[subject], event)
}
