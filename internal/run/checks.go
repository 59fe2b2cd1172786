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

// checkTime bounds one check of one subject.
const checkTime = 5 * time.Minute

// runChecks takes one subject at a time, before any load.
func (e *experiment) runChecks(ctx context.Context) error {
	for _, check := range e.plan.Checks {
		for _, name := range check.Subjects {
			s := e.subject(name)
			if s == nil {
				continue
			}
			answers, err := e.runCheck(ctx, check, s)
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
				e.save(record.Line{Check: &answer})
				e.Log(fmt.Sprintf("%s: check %s: %s", name, answer.Check, answer.Status))
			}
		}
	}
	return nil
}

func (e *experiment) runCheck(ctx context.Context, check plan.Check, s *subject) ([]record.Check, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	path := vocab.NoPath
	if check.Needs.Has(target.HasNetwork) {
		path = s.CheckPath()
	}
	site, err := e.site(ctx, s, path, check.Needs, 1)
	if err != nil {
		return nil, err
	}
	return check.Run(ctx, site)
}
