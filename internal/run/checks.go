package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/lists"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// checkTimeout bounds one check of one subject.
const checkTimeout = 5 * time.Minute

// runChecks takes one subject at a time, before any load. Checks that prove a
// feature come first, since the others may build on their answers.
func (r *runner) runChecks(ctx context.Context, st *state) error {
	proofs := lists.Filter(r.plan.Checks, func(c plan.Check) bool { return c.Proves != "" })
	others := lists.Filter(r.plan.Checks, func(c plan.Check) bool { return c.Proves == "" })
	for _, check := range slices.Concat(proofs, others) {
		r.Log("checking " + check.Name)
		for _, name := range check.Subjects {
			s := r.subject(name)
			if s == nil || s.state != st || r.hasAnswered(check, s) {
				continue
			}
			answers, err := r.runCheck(ctx, check, s)
			if errors.Is(err, target.ErrAbort) || ctx.Err() != nil {
				return fmt.Errorf("check %s on %s: %w", check.Name, name, errors.Join(err, ctx.Err()))
			}
			if err != nil {
				answers = nil
				for _, answer := range check.Answers() {
					answers = append(answers, record.Check{Check: answer, Status: vocab.Unknown, Detail: err.Error()})
				}
			}
			for _, answer := range answers {
				answer.Subject, answer.Proves, answer.Fault = name, check.Proves, check.Fault
				s.noteProof(answer)
				r.save(record.Line{Check: &answer})
			}
		}
	}
	return nil
}

func (s *subject) noteProof(answer record.Check) {
	if answer.Proves == "" {
		return
	}
	if s.proven == nil {
		s.proven = map[vocab.Feature]vocab.Status{}
	}
	s.proven[answer.Proves] = answer.Status
}

func (r *runner) runCheck(ctx context.Context, check plan.Check, s *subject) ([]record.Check, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	path := vocab.NoPath
	if check.Needs.Has(target.HasNetwork) {
		path = s.CheckPath()
	}
	site, err := r.site(ctx, s, requestSite(path, check.Needs), target.Placement{})
	if err != nil {
		return nil, err
	}
	site.Network, site.Proven = s.environment.Network, s.proven
	return check.Run(ctx, site)
}
