package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"tare/internal/agent"
	"tare/internal/agent/embed"
	"tare/internal/target"
	"tare/internal/vocab"
)

func preview(ctx context.Context, req target.Request) (target.Preview, error) {
	hosts := hostsFor(req)
	all, ctx := errgroup.WithContext(ctx)
	for _, h := range hosts {
		all.Go(func() error { return h.survey(ctx) })
	}
	if err := all.Wait(); err != nil {
		return target.Preview{}, err
	}
	var notice []string
	for _, h := range hosts {
		if _, err := embed.Find(req.Agent, h.facts.arch); err != nil {
			return target.Preview{}, fmt.Errorf("%v: %w", h, err)
		}
		notice = append(notice, fmt.Sprintf("%v: %v", h, h.facts))
	}
	if len(hosts) == 2 {
		if err := checkAddresses(hosts[0], hosts[1]); err != nil {
			return target.Preview{}, err
		}
		limit := "streams fill the link unless max-load= caps them"
		if most := target.MaxLoad.Of(req.Options); most > 0 {
			limit = fmt.Sprintf("streams are capped at %v/s", most)
		}
		notice = append(notice, fmt.Sprintf("traffic from %v to %v, ports %d to %d; %s", hosts[0].addr, hosts[1].addr, target.Ports.First, target.Ports.Last, limit))
	}
	if req.Needs.Has(target.HasStorage) {
		notice = append(notice, fmt.Sprintf("%v of temporary data in %s on %s, whose disk gets all the load it takes", req.Needs.Volume, dirKey.Of(req.Options), hosts[0].destination))
	}
	return target.Preview{Notice: notice}, nil
}

func (f facts) String() string {
	known := func(text string) string { return cmp.Or(text, "unknown") }
	return fmt.Sprintf("%s, %s, %s CPUs, load average %s with %s tasks", known(f.name), f.arch, known(f.cpus), known(f.load), known(f.tasks))
}

// doctor goes through the steps of a run's set-up, and loads nothing.
func doctor(ctx context.Context, req target.Request) []target.Finding {
	var findings []target.Finding
	s := &subject{options: req.Options}
	defer s.Close(ctx)
	hosts := hostsOf(req.Options)
	for _, h := range hosts {
		session, err := connect(ctx, h, req)
		found := findingOf("agent on "+h.String(), err)
		if found.Essential = true; err == nil {
			found.Detail, s.sessions = h.facts.String(), append(s.sessions, session)
		}
		findings = append(findings, found)
	}
	if len(s.sessions) < len(hosts) {
		return findings
	}
	if len(hosts) == 2 {
		found := findingOf("network", s.tryNetwork(ctx))
		if found.Essential = true; found.Status == vocab.Yes {
			found.Detail = fmt.Sprintf("%v reaches %v by TCP over %s, MTU %d", hosts[0].addr, hosts[1].addr, s.network.Interface, s.network.MTU)
		}
		findings = append(findings, found)
	}
	if dirKey.Of(req.Options) != "" {
		found := findingOf("volume", s.tryVolume(ctx))
		if found.Essential = true; found.Status == vocab.Yes {
			found.Detail = strings.TrimSuffix(s.storage.Filesystem+" on "+s.storage.Device, " on ")
		}
		findings = append(findings, found)
	}
	return findings
}

// findingOf splits an error at its last semicolon, after which this package says what to do.
func findingOf(name string, err error) target.Finding {
	if err == nil {
		return target.Finding{Name: name, Status: vocab.Yes}
	}
	f := target.Finding{Name: name, Status: vocab.No, Detail: err.Error()}
	if i := strings.LastIndex(f.Detail, "; "); i >= 0 {
		f.Detail, f.Remedy = f.Detail[:i], f.Detail[i+2:]
	}
	return f
}

// clean removes the one thing that a killed agent can leave: a data file, on a
// filesystem where that has to keep its name.
func clean(ctx context.Context, req target.Request) ([]string, error) {
	dir := dirKey.Of(req.Options)
	if dir == "" {
		return nil, nil
	}
	s, err := connect(ctx, hostsOf(req.Options)[0], req)
	if err != nil {
		return nil, err
	}
	paths, err := agent.SweepFiles.Call(ctx, s.current.Conn, dir)
	var lines []string
	for _, path := range paths {
		lines = append(lines, fmt.Sprintf("removed %s on %s", path, s.destination))
	}
	return lines, errors.Join(err, s.current.Close())
}
