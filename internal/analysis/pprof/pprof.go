// Package pprof gives saved profiles to pprof. Their values are for a fixed amount of work, and less what the
// nodes did while idle, so that `go tool pprof -diff_base` shows the same difference as a report.
package pprof

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"tare/internal/analysis/mechanism"
	"tare/internal/record"
	"tare/internal/unit"
)

// A Series names the profiled trials of one workload in one place.
type Series struct {
	record.Cell
	Workload string
}

// Profiles returns one for each series of some runs that has any samples.
func Profiles(runs []*record.Run) (map[Series]*profile.Profile, error) {
	sums := map[Series]*sum{}
	for _, run := range runs {
		for _, p := range run.Profiles {
			if p.Work <= 0 {
				continue
			}
			key := Series{p.Cell, p.Workload}
			if sums[key] == nil {
				sums[key] = &sum{per: run.Plan.Workload(p.Workload).WorkUnit(), seconds: map[record.Stack]float64{}}
			}
			if err := sums[key].add(p); err != nil {
				return nil, fmt.Errorf("%s: the profile of %s on %s: %w", run.File, p.Workload, p.Cell, err)
			}
		}
	}
	all := map[Series]*profile.Profile{}
	var classifier mechanism.Classifier
	for key, s := range sums {
		all[key] = s.profile(&classifier)
	}
	return all, nil
}

// A sum is of each stack's seconds for each unit of work, over some trials.
type sum struct {
	per     unit.Unit
	trials  int
	seconds map[record.Stack]float64
}

func (s *sum) add(p record.Profile) error {
	s.trials++
	for _, k := range p.Kernels {
		for _, part := range []struct {
			record.Samples
			weight float64
		}{{k.Load, 1}, {k.Idle, -k.IdleStretch()}} {
			stacks, err := part.Stacks.Unfold()
			if err != nil {
				return err
			}
			for stack, n := range stacks {
				s.seconds[stack] += part.weight * float64(n) * float64(k.Period) / p.Work
			}
		}
	}
	return nil
}

func (s *sum) profile(classifier *mechanism.Classifier) *profile.Profile {
	name, work := "cpu-per-million-operations", 1e6
	if s.per == unit.SecondsPerByte {
		name, work = "cpu-per-GB", 1e9
	}
	kernel := &profile.Mapping{ID: 1, File: "kernel", HasFunctions: true}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: name, Unit: "nanoseconds"}}, Mapping: []*profile.Mapping{kernel},
	}
	locations := map[string]*profile.Location{}
	for _, stack := range slices.Sorted(maps.Keys(s.seconds)) {
		sample := &profile.Sample{
			Value: []int64{int64(math.Round(1e9 * work * s.seconds[stack] / float64(s.trials)))},
			Label: map[string][]string{"mechanism": {string(classifier.Of(stack))}},
		}
		for _, frame := range slices.Backward(stack.Frames()) {
			if locations[frame] == nil {
				function := &profile.Function{ID: uint64(len(locations) + 1), Name: frame}
				locations[frame] = &profile.Location{
					ID: function.ID, Mapping: kernel, Line: []profile.Line{{Function: function}},
				}
				p.Function, p.Location = append(p.Function, function), append(p.Location, locations[frame])
			}
			sample.Location = append(sample.Location, locations[frame])
		}
		p.Sample = append(p.Sample, sample)
	}
	return p
}
