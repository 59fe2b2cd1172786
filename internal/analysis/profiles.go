package analysis

import (
	"fmt"

	"tare/internal/analysis/mechanism"
	"tare/internal/analysis/stats"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/unit"
)

// This file turns each profiled trial into CPU time for each unit of work, by mechanism.

// A profile is a record.Profile in its run.
type profile struct {
	trial
	// loaded is the time that each unit of work took.
	loaded float64
	costs  map[mechanism.Name]cost
}

// A cost is in seconds for each unit of work.
type cost struct {
	value float64
	// variance is what sampling alone leaves in it.
	variance float64
	// displaced is the other work that was taken off it, and that a full node may not have done.
	displaced float64
}

func (c cost) plus(other cost) cost {
	return cost{c.value + other.value, c.variance + other.variance, c.displaced + other.displaced}
}

func (p profile) total() (all cost) {
	for _, c := range p.costs {
		all = all.plus(c)
	}
	return all
}

func (d *data) newProfile(t trial, saved *record.Profile) (profile, error) {
	p := profile{trial: t, loaded: float64(saved.Loaded) / saved.Work, costs: map[mechanism.Name]cost{}}
	for _, k := range saved.Kernels {
		load, err := d.byMechanism(k.Load)
		if err != nil {
			return p, err
		}
		idle, err := d.byMechanism(k.Idle)
		if err != nil {
			return p, err
		}
		each, stretch := float64(k.Period)/saved.Work, k.IdleStretch()
		for name, n := range load {
			p.costs[name] = p.costs[name].plus(cost{value: n * each, variance: n * each * each})
		}
		others := k.Period * unit.Seconds(float64(k.Idle.Busy)*stretch)
		wasCrowded := !k.OwnOnly &&
			isCrowded(unit.Seconds(k.Cores)*k.Load.Span, others, k.Period*unit.Seconds(k.Load.Busy))
		for name, n := range idle {
			anyway := cost{value: -n * each * stretch, variance: n * each * stretch * each * stretch}
			if wasCrowded {
				anyway.displaced = -anyway.value
			}
			p.costs[name] = p.costs[name].plus(anyway)
		}
	}
	return p, nil
}

func (d *data) byMechanism(samples record.Samples) (map[mechanism.Name]float64, error) {
	stacks, err := samples.Stacks.Unfold()
	counts := map[mechanism.Name]float64{}
	for stack, n := range stacks {
		counts[d.classifier.Of(stack)] += float64(n)
	}
	return counts, err
}

// A savedProfile is one that has yet to be read.
type savedProfile struct {
	trial
	*record.Profile
	file string
}

// readProfiles leaves out the trials that failed or did no work, and notes why for a cell that then has none.
func (d *data) readProfiles() error {
	for _, c := range d.cells {
		for _, saved := range c.savedProfiles {
			switch {
			case saved.Profile.Error != "":
				c.noProfile = "every profiled trial failed: " + saved.Profile.Error
			case saved.Work <= 0:
				c.noProfile = "its trials count no work that their whole CPU time could be set against"
			default:
				p, err := d.newProfile(saved.trial, saved.Profile)
				if err != nil {
					return fmt.Errorf("%s: the profile of %s on %s: %w", saved.file, c.workload.label, c, err)
				}
				c.profiles = append(c.profiles, p)
			}
		}
		if reason := whyProfilesMislead(c.profiles); reason != "" {
			c.profiles, c.noProfile = nil, reason
		}
	}
	return nil
}

// whyProfilesMislead says why the load cannot be told from the nodes' other work, or says nothing.
func whyProfilesMislead(profiles []profile) string {
	total := stats.Mean(lists.Map(profiles, func(p profile) float64 { return p.total().value }))
	displaced := stats.Mean(lists.Map(profiles, func(p profile) float64 { return p.total().displaced }))
	switch {
	case len(profiles) == 0:
	case displaced.Mean > 0 && 4*displaced.Mean > total.Mean:
		return nodeWasFull
	case total.Mean <= 2*total.Error:
		return "the load's CPU time does not stand out from the nodes' other work; " +
			"try a longer duration=, or quieter nodes"
	}
	return ""
}
