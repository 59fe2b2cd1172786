package ssh

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/target"
	"tare/internal/vocab"
)

// doctor goes through the steps of a run's set-up, and loads nothing.
func doctor(ctx context.Context, req target.Request) []target.Finding {
	var findings []target.Finding
	s := &subject{options: req.Options}
	defer s.Close(ctx)
	hosts := hostsOf(req.Options)
	for _, h := range hosts {
		session, err := connect(ctx, h, req)
		found := findingOf("agent on "+h.String(), err)
		if err == nil {
			found.Detail = h.facts.String()
			s.sessions = append(s.sessions, session)
		}
		findings = append(findings, found)
	}
	if len(s.sessions) < len(hosts) {
		return findings
	}
	for _, session := range s.sessions {
		found := findingOf(target.ProfileFinding+" on "+session.host.String(), session.current.TryProfile(ctx))
		found.Essential = false
		findings = append(findings, found)
	}
	if len(hosts) > 1 {
		found := findingOf("network", s.tryNetwork(ctx))
		if found.Status == vocab.Yes {
			found.Detail = fmt.Sprintf("%v reaches %v by TCP over %s, MTU %d",
				hosts[0].addr, hosts[1].addr, s.network.Interface, s.network.MTU)
		}
		findings = append(findings, found)
		if found.Status == vocab.Yes {
			udp := findingOf("UDP", target.Pair(s.sessions[0].current, s.sessions[1].current).ReachByUDP(ctx))
			udp.Essential = false // Only some workloads send any.
			findings = append(findings, udp)
		}
	}
	if dirKey.Of(req.Options) != "" {
		found := findingOf("volume", s.tryVolume(ctx))
		if found.Status == vocab.Yes {
			found.Detail = strings.TrimSuffix(s.storage.Filesystem+" on "+s.storage.Device, " on ")
		}
		findings = append(findings, found)
	}
	return findings
}

// findingOf splits an error at its last semicolon, after which this package
// says what to do. The finding is essential.
func findingOf(name string, err error) target.Finding {
	if err == nil {
		return target.Finding{Name: name, Status: vocab.Yes, Essential: true}
	}
	f := target.Finding{Name: name, Status: vocab.No, Detail: err.Error(), Essential: true}
	if i := strings.LastIndex(f.Detail, "; "); i >= 0 {
		f.Detail, f.Remedy = f.Detail[:i], f.Detail[i+2:]
	}
	return f
}

// clean removes what a killed agent can leave: its scratch folder, and a data file on a
// filesystem where that has to keep its name.
func clean(ctx context.Context, req target.Request) ([]string, error) {
	var lines []string
	var errs []error
	for i, h := range hostsOf(req.Options) {
		s, err := connect(ctx, h, req)
		if err != nil {
			return lines, err
		}
		paths, err := agent.SweepScratch.Call(ctx, s.current.Conn, rpc.None{})
		if dir := dirKey.Of(req.Options); err == nil && i == 0 && dir != "" {
			var files []string
			files, err = agent.SweepFiles.Call(ctx, s.current.Conn, dir)
			paths = append(paths, files...)
		}
		for _, path := range paths {
			lines = append(lines, fmt.Sprintf("removed %s on %s", path, s.destination))
		}
		errs = append(errs, err, s.current.Close())
	}
	return lines, errors.Join(errs...)
}
