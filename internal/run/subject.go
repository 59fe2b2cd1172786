package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/rpc"
	"tare/internal/lists"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A subject is a planned subject in a run.
type subject struct {
	plan.Subject
	// live is nil before the subject's state is first entered, and outside that state if the subject restarts.
	live  target.Subject
	state *state
	cells []*cell
	// wasOpened is set once it has been live.
	wasOpened bool
	// held is its part of the crowd that its cluster has now.
	held        int
	environment record.Environment
	cniAtRest   target.CNIReading
	// proven has the answers of its checks that prove a feature.
	proven map[vocab.Feature]vocab.Status
	// fleet is nil where the subject has only one pair to offer, and tour unless every node has its turn.
	fleet target.Fleet
	tour  *tour
	nodes []record.FleetNode
	// batches counts those that have been started.
	batches int
	// seenIdle holds the nodes that have had an idle slice.
	seenIdle map[string]bool
	// kernels holds, by boot id, each kernel that its endpoints have been seen on.
	kernels map[string]*kernel
	// roundTrips has 0 for a path that did not answer.
	roundTrips map[vocab.Path]time.Duration
	// udp holds, for each path that was tried, why it carries no datagrams, or nil.
	udp map[vocab.Path]error
	// isProfiled is set once its kernels have let themselves be sampled.
	isProfiled bool
	// renewed lists the agents whose workers were started for the current batch.
	renewed []*rpc.Conn
}

// wrap puts the subject's name before an error, if there is one.
func (s *subject) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.Name, err)
}

// subject returns the subject of that name, or nil if it is skipped.
func (r *runner) subject(name string) *subject {
	if i := slices.IndexFunc(r.subjects, func(s *subject) bool { return s.Name == name }); i >= 0 {
		return r.subjects[i]
	}
	return nil
}

// layOut gives each planned subject its state and its cells. It leaves out one for which all is skipped.
func (r *runner) layOut() {
	for _, s := range r.plan.Subjects {
		if len(s.Needs.Capabilities) > 0 {
			r.subjects = append(r.subjects, &subject{
				Subject: s, seenIdle: map[string]bool{}, kernels: map[string]*kernel{},
				roundTrips: map[vocab.Path]time.Duration{}, udp: map[vocab.Path]error{},
			})
		}
	}
	for _, together := range r.plan.States() {
		st := &state{}
		for _, planned := range together {
			if s := r.subject(planned.Name); s != nil {
				s.state, st.subjects = st, append(st.subjects, s)
			}
		}
		r.states = append(r.states, st)
	}
	for _, w := range r.plan.Workloads {
		j := &job{Workload: w, firstRound: 1}
		for _, planned := range w.Cells {
			c := &cell{Cell: planned, job: j, subject: r.subject(planned.Subject)}
			j.cells, c.subject.cells = append(j.cells, c), append(c.subject.cells, c)
		}
		r.jobs = append(r.jobs, j)
	}
}

// openSubjects sets those of a state up side by side, unless they are. The first that fails for good stops the others.
func (r *runner) openSubjects(ctx context.Context, st *state) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	closed := lists.Filter(st.subjects, func(s *subject) bool { return s.live == nil })
	unsupported := make([]error, len(closed))
	_ = inParallel(closed, func(i int, s *subject) error {
		index := slices.IndexFunc(r.plan.Subjects, func(planned plan.Subject) bool { return planned.Name == s.Name })
		switch live, err := s.Provider.Open(ctx, r.Request(r.plan, index)); {
		case err == nil:
			s.live, s.wasOpened = live, true
			s.fleet, _ = live.(target.Fleet)
		case errors.Is(err, errors.ErrUnsupported) && !s.Named && s.Name != r.plan.Baseline() && !s.wasOpened:
			unsupported[i] = err
		default:
			fail(fmt.Errorf("set up %s: %w", s.Name, err))
		}
		return nil
	})
	for i, s := range closed {
		if unsupported[i] != nil {
			r.skipSubject(s, unsupported[i])
		}
	}
	if ctx.Err() == nil && len(r.subjects) == 1 && errors.Join(unsupported...) != nil {
		r.Log(fmt.Sprintf("nothing to compare: only %s could be set up, so it is measured alone", r.subjects[0].Name))
	}
	return context.Cause(ctx)
}

func (r *runner) skipSubject(s *subject, reason error) {
	r.skip(record.Skip{Subject: s.Name, Reason: reason.Error()})
	r.Log(fmt.Sprintf("%s: skipped: %v", s.Name, reason))
	r.dropSubject(s)
}

func (r *runner) dropSubject(s *subject) {
	isOther := func(other *subject) bool { return other != s }
	r.subjects, s.state.subjects = lists.Filter(r.subjects, isOther), lists.Filter(s.state.subjects, isOther)
	for _, j := range r.jobs {
		j.cells = lists.Filter(j.cells, func(c *cell) bool { return isOther(c.subject) })
	}
}

// close removes all that the subject has set up, if it is open.
func (s *subject) close(ctx context.Context) error {
	if s.live == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	var errs []error
	for _, c := range s.cells {
		errs, c.instances = append(errs, c.close(ctx)), nil
	}
	errs = append(errs, s.wrap(s.live.Close(ctx)))
	s.live, s.held, s.renewed = nil, 0, nil
	return errors.Join(errs...)
}
