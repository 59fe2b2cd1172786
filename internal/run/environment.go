package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file reads each subject's environment, in its own state.

func (r *runner) readEnvironments(ctx context.Context, st *state) error {
	return inParallel(st.subjects, func(_ int, s *subject) (err error) {
		if s.environment, err = s.live.Environment(ctx); err == nil && s.Switch.Program != nil {
			s.environment.Sysctls, err = r.readAllSysctls(ctx, s)
		}
		if err != nil {
			return fmt.Errorf("read the environment of %s: %w", s.Name, err)
		}
		s.environment.Subject, s.cniAtRest = s.Name, s.readCNIAtRest()
		return nil
	})
}

// readAllSysctls reads them on the nodes, and then in the pods, which have their own of some.
func (r *runner) readAllSysctls(ctx context.Context, s *subject) ([]record.PlacedSysctl, error) {
	requests := []siteRequest{requestSite(vocab.NoPath, s.Needs)}
	if s.Needs.Has(target.HasNetwork) {
		requests = []siteRequest{{path: vocab.Host}}
		if i := slices.IndexFunc(s.Needs.Paths, func(p vocab.Path) bool { return p != vocab.Host }); i >= 0 {
			requests = append(requests, siteRequest{path: s.Needs.Paths[i]})
		}
	}
	var all []record.PlacedSysctl
	for _, request := range requests {
		site, err := r.site(ctx, s, request, target.Placement{})
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		if err != nil {
			return nil, err
		}
		var found []record.Sysctl
		for _, e := range endpoints(site) {
			sysctls, err := agent.Sysctls.Call(ctx, e.Conn, rpc.None{})
			if err != nil {
				return nil, err
			}
			found = append(found, sysctls...)
		}
		for _, same := range lists.GroupBy(lists.Distinct(found), func(x record.Sysctl) string { return x.Name }) {
			values := lists.Map(same, func(x record.Sysctl) string { return x.Value })
			all = append(all, record.PlacedSysctl{
				Sysctl: record.Sysctl{Name: same[0].Name, Value: strings.Join(values, ", ")},
				InPods: !s.Bare && request.path != vocab.Host,
			})
		}
	}
	return all, nil
}

// saveEnvironments keeps only those of all the sysctls that differ between subjects.
func (r *runner) saveEnvironments() {
	place := func(x record.PlacedSysctl) record.PlacedSysctl {
		x.Value = ""
		return x
	}
	firstValue, differs := map[record.PlacedSysctl]string{}, map[record.PlacedSysctl]bool{}
	for _, s := range r.subjects {
		for _, x := range s.environment.Sysctls {
			if value, seen := firstValue[place(x)]; !seen {
				firstValue[place(x)] = x.Value
			} else if value != x.Value {
				differs[place(x)] = true
			}
		}
	}
	for _, s := range r.subjects {
		s.environment.Sysctls = lists.Filter(s.environment.Sysctls,
			func(x record.PlacedSysctl) bool { return differs[place(x)] })
		r.save(record.Line{Environment: &s.environment})
	}
}
