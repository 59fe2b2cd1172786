package plan

import (
	"slices"
	"time"

	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file plans the profiled rounds of --explain.

// planProfiles skips a cluster that may not be profiled, since its counters still explain some things.
func (b *builder) planProfiles() {
	for _, w := range b.plan.Workloads {
		if other := w.otherWork(); b.plan.Record.Explain && other != "" {
			b.plan.Skips = append(b.plan.Skips, record.Skip{
				Workload: w.ID, Kind: w.Kind, Profile: true, Reason: "it would show " + other,
			})
		}
		for _, c := range w.Cells {
			if b.plan.Record.Explain && w.Aims != nil {
				b.plan.Skips = append(b.plan.Skips, record.Skip{
					Subject: c.Subject, Workload: w.ID, Kind: w.Kind, Profile: true,
					Reason: "tare runs only the client, whose profile cannot say where the server's time goes",
				})
			}
		}
	}
	for i := range b.plan.Subjects {
		s := &b.plan.Subjects[i]
		isLoaded := slices.ContainsFunc(b.plan.Workloads, func(w Workload) bool {
			return w.CanBeProfiled() && slices.ContainsFunc(w.Cells, func(c record.Cell) bool {
				return c.Subject == s.Name
			})
		})
		switch {
		case !b.plan.Record.Explain || !isLoaded:
		case s.Cluster != "" && !slices.Contains(b.plan.allowed, target.Privileged):
			b.plan.Skips = append(b.plan.Skips, record.Skip{
				Subject: s.Name, Profile: true,
				Reason: "its pods sample the whole node as root, so it needs --allow privileged",
			})
		default:
			s.Needs.Profile = true
		}
	}
}

// otherWork names what the nodes do beside the measured load, if anything.
func (w Workload) otherWork() string {
	switch {
	case w.Description.HasBackground:
		return "the background's work"
	case slices.ContainsFunc(w.Metrics, func(m record.Metric) bool { return m.Role == record.FailedRequests }):
		return "the work of the change"
	}
	return ""
}

// HasEndpoints reports whether the workload runs on the subject's nodes: its load
// is not made by tare itself, nor answered by a server that tare cannot see.
func (w Workload) HasEndpoints() bool { return w.Loads != vocab.ControlPlane && w.Aims == nil }

// IdleBeforeProfile is the slice before each profiled trial that shows what the nodes do anyway.
func (w Workload) IdleBeforeProfile() time.Duration { return w.LoadTime() / 4 }

// profileOverhead is about what it takes to start and stop the sampling, and to restart the probes.
const profileOverhead = 25 * time.Millisecond

// ProfileRoundTime is how long a profiled round of the workload is expected to take.
func (w Workload) ProfileRoundTime() time.Duration {
	return w.RoundTime() + time.Duration(len(w.Cells))*(w.IdleBeforeProfile()+profileOverhead)
}

// ProfileRounds returns how many rounds are profiled, if each takes so long.
// They get half as much time as the plain ones.
func (p *Plan) ProfileRounds(round time.Duration) int {
	const most = 24
	if p.Record.Rounds > 0 {
		return p.Record.Rounds
	}
	share := p.Record.Budget.Duration() / 2
	if p.budgetGiven {
		share = p.Record.Budget.Duration() / 3
	}
	return min(max(int(share/round), schedule.FirstLook), most)
}

// ProfileTime is how long all profiled rounds are expected to take.
func (p *Plan) ProfileTime() time.Duration {
	var round time.Duration
	for _, w := range p.Workloads {
		w.Cells = slices.DeleteFunc(slices.Clone(w.Cells), func(c record.Cell) bool {
			return !w.CanBeProfiled() || !p.Subject(c.Subject).Needs.Profile
		})
		round += w.ProfileRoundTime()
	}
	if round == 0 {
		return 0
	}
	round += p.SwitchTime()
	return time.Duration(p.ProfileRounds(round)) * round
}
