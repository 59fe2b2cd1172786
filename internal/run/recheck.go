package run

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"tare/internal/analysis"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/run/schedule"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file measures again each node that seemed slow, so that no node is named for its partner's fault or by chance.

const (
	// standIns is how many typical nodes take a suspect's place in turn, and how many partners they have.
	standIns = 3
	// leastRecheckTime is what all rechecks may take, unless the rounds took longer.
	leastRecheckTime = 3 * time.Minute
)

// A matchup is a suspect's placement, and the same with a typical node in its place.
type matchup [2]target.Placement

func (r *runner) recheckSuspects(ctx context.Context) error {
	if rounds := r.plan.Record.Rounds; rounds > 0 && rounds < fewestRounds {
		return nil
	}
	end := time.Now().Add(max(time.Since(r.roundsStart), leastRecheckTime))
	if deadline := r.plan.Deadline(); deadline > 0 {
		end = r.began.Add(deadline * 5 / 4)
	}
	random := rand.New(rand.NewPCG(r.plan.Seed, 2))
	for _, suspect := range r.stopping.Suspects() {
		s := r.subject(suspect.Cell.Subject)
		c, _ := lists.Find(s.cells, func(c *cell) bool {
			return c.job.ID == suspect.Workload && c.Cell == suspect.Cell
		})
		if s.fleet == nil || c.givenUp || r.Earlier.hasRechecked(suspect) || time.Now().After(end) {
			continue
		}
		if err := r.enter(ctx, s.state); err != nil {
			return err
		}
		matchups, err := r.readyMatchups(ctx, s, suspect)
		if err == nil && len(matchups) > 0 {
			r.Log(fmt.Sprintf("%s on %s: %s seems slow as a %s; measuring it again",
				c.job.ID, c.Cell, suspect.Node, suspect.Role))
			err = r.recheck(ctx, c, suspect, matchups, random)
		}
		if err = errors.Join(err, r.saveErr); err != nil {
			return c.wrap(err)
		}
	}
	return nil
}

func (r *runner) recheck(
	ctx context.Context, c *cell, suspect analysis.Suspect, matchups []matchup, random *rand.Rand,
) error {
	var done []record.Recheck
	failures := 0
	for round, look := 1, schedule.FirstLook; round <= schedule.MostRechecks && failures < maxFailures; round++ {
		c.subject.renewed = nil
		c.subject.closeServers(ctx)
		for _, i := range random.Perm(2) {
			t, err := r.measureUnfrozen(ctx, c, turn{round: round, batch: round, at: matchups[round%len(matchups)][i]})
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil {
				failures++
				markFailed(&t, err)
			}
			done = append(done, record.Recheck{Trial: t, Suspect: suspect.Node, Role: suspect.Role})
			r.save(record.Line{Recheck: &done[len(done)-1]})
			if r.saveEvents(c.subject); errors.Is(err, target.ErrAbort) {
				return err
			}
		}
		if round == look {
			if look = schedule.NextLook(look); suspect.IsSettledBy(done) {
				break
			}
		}
	}
	return nil
}

// readyMatchups returns none where no node could stand in fairly.
func (r *runner) readyMatchups(ctx context.Context, s *subject, suspect analysis.Suspect) ([]matchup, error) {
	if s.tour == nil {
		return s.matchups(suspect), nil
	}
	isAway := func(node string) bool { return !slices.Contains(s.tour.occupied, node) }
	for _, nodes := range []*[]string{&suspect.Typical, &suspect.Partners} {
		present := slices.DeleteFunc(slices.Clone(*nodes), isAway)
		*nodes = slices.Concat(present, lists.Filter(*nodes, isAway))
	}
	matchups := s.matchups(suspect)
	var needed []string
	for _, m := range matchups {
		needed = append(needed, m.nodes()...)
	}
	if slices.ContainsFunc(needed, isAway) {
		if err := r.occupy(ctx, s, lists.Distinct(needed)); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(matchups, func(m matchup) bool { return slices.ContainsFunc(m.nodes(), isAway) }), nil
}

func (m matchup) nodes() []string {
	return slices.DeleteFunc([]string{m[0].Client, m[0].Server, m[1].Client, m[1].Server},
		func(node string) bool { return node == "" })
}

// matchups gives each of a few typical nodes a partner that is as far from it as from the suspect.
// Those within the suspect's zone come first, and those that cross zones serve only where there are no others.
func (s *subject) matchups(suspect analysis.Suspect) []matchup {
	zones := map[string]string{}
	for _, n := range s.nodes {
		zones[n.Name] = n.Zone
	}
	place := func(node, partner string) target.Placement {
		if suspect.Role == vocab.Server {
			node, partner = partner, node
		}
		return target.Placement{Client: node, Server: partner}
	}
	var found []matchup
	for _, crosses := range []bool{false, true} {
		for _, typical := range suspect.Typical {
			partners := lists.Filter(suspect.Partners, func(p string) bool {
				return p != typical && (zones[p] != zones[suspect.Node]) == crosses &&
					(zones[p] != zones[typical]) == crosses
			})
			if suspect.IsAlone {
				partners = []string{""}
			}
			if len(partners) > 0 {
				isUnused := func(partner string) bool {
					return !slices.ContainsFunc(found, func(m matchup) bool {
						return m[0] == place(suspect.Node, partner)
					})
				}
				partner := partners[max(slices.IndexFunc(partners, isUnused), 0)]
				found = append(found, matchup{place(suspect.Node, partner), place(typical, partner)})
			}
			if len(found) == standIns {
				break
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}
