package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// checkTimeout bounds one check of one subject.
const checkTimeout = 5 * time.Minute

// runChecks takes one subject at a time, before any load.
func (r *runner) runChecks(ctx context.Context) error {
	for _, check := range r.plan.Checks {
		for _, name := range check.Subjects {
			s := r.subject(name)
			if s == nil {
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
				answer.Subject, answer.Proves = name, check.Proves
				r.save(record.Line{Check: &answer})
				r.Log(fmt.Sprintf("%s: check %s: %s", name, answer.Check, answer.Status))
			}
		}
	}
	return nil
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
	return check.Run(ctx, site)
}
