package record

import (
	"slices"

	"tare/internal/lists"
	"tare/internal/unit"
)

// Body returns all the lines of a run that Read has read, but for its header and its end.
func (r *Run) Body() []Line {
	return slices.Concat(
		lists.Map(r.Skips, func(x Skip) Line { return Line{Skip: &x} }),
		lists.Map(r.Fleets, func(x Fleet) Line { return Line{Fleet: &x} }),
		lists.Map(r.Environments, func(x Environment) Line { return Line{Environment: &x} }),
		lists.Map(r.LeastRoundTrips, func(x PathRoundTrip) Line { return Line{RoundTrip: &x} }),
		lists.Map(r.Checks, func(x Check) Line { return Line{Check: &x} }),
		lists.Map(r.CNI, func(x CNIUsage) Line { return Line{CNI: &x} }),
		lists.Map(r.LongTrials, func(x LongTrial) Line { return Line{LongTrial: &x} }),
		lists.Map(r.Idles, func(x Idle) Line { return Line{Idle: &x} }),
		lists.Map(r.Switches, func(x Switch) Line { return Line{Switch: &x} }),
		lists.Map(r.Trials, func(x Trial) Line { return Line{Trial: &x} }),
		lists.Map(r.Events, func(x Event) Line { return Line{Event: &x} }),
		lists.Map(r.Rechecks, func(x Recheck) Line { return Line{Recheck: &x} }),
		lists.Map(r.Profiles, func(x Profile) Line { return Line{Profile: &x} }),
	)
}

// Elapsed is how long the run has gone on: until its end, or else until that of its last trial.
func (r *Run) Elapsed() (elapsed unit.Seconds) {
	if r.End != nil {
		return r.End.Elapsed
	}
	for _, t := range r.Trials {
		elapsed = max(elapsed, t.Start+t.Elapsed)
	}
	return elapsed
}

// GoesOnFrom reports whether the run is an earlier one resumed, and so holds all of that.
func (r *Run) GoesOnFrom(earlier *Run) bool {
	n := len(earlier.Resumed)
	sameSitting := func(a, b Resumption) bool {
		return a.Started.Equal(b.Started) && slices.Equal(a.Command, b.Command)
	}
	return r.ID == earlier.ID && len(r.Resumed) > n && r.Resumed[n].Trials == len(earlier.Trials) &&
		slices.EqualFunc(r.Resumed[:n], earlier.Resumed, sameSitting)
}
