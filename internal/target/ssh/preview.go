package ssh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tare/internal/agent/embed"
	"tare/internal/target"
)

// agentStart is about how long an agent takes to arrive and start over a fast line.
const agentStart = time.Second

func preview(ctx context.Context, req target.Request) (target.Preview, error) {
	hosts, began := hostsFor(req), time.Now()
	all, ctx := errgroup.WithContext(ctx)
	for _, h := range hosts {
		all.Go(func() error { return h.readFacts(ctx) })
	}
	if err := all.Wait(); err != nil {
		return target.Preview{}, err
	}
	// Opening logs in twice, once for the facts and once to send the agent.
	setUp := 2*time.Since(began) + agentStart
	var notice []string
	for _, h := range hosts {
		if _, err := embed.Find(req.Agent, h.facts.arch); err != nil {
			return target.Preview{}, fmt.Errorf("%v: %w", h, err)
		}
		notice = append(notice, fmt.Sprintf("%v: %v", h, h.facts))
	}
	if len(hosts) > 1 {
		var from []string
		for _, client := range slices.Concat(hosts[:1], hosts[2:]) {
			if err := checkAddresses(client, hosts[1]); err != nil {
				return target.Preview{}, err
			}
			from = append(from, client.addr.String())
		}
		limit := "workloads fill the link unless max-load= caps them"
		if most := target.MaxLoad.Of(req.Options); most > 0 {
			limit = fmt.Sprintf("every workload is capped at %v/s, or skipped if it cannot keep to that", most)
		}
		ports := target.PortsOf(req.Options)
		notice = append(notice, fmt.Sprintf("traffic from %v to %v, ports %d to %d; %s",
			strings.Join(from, ", "), hosts[1].addr, ports.First, ports.Last, limit))
		if req.Needs.Clients > 1 {
			notice = append(notice, clientsNotice(req.Needs.Clients, len(from)))
		}
	}
	if req.Needs.Has(target.HasStorage) {
		notice = append(notice, fmt.Sprintf("%v of temporary data in %s on %s, whose disk gets all the load it takes",
			req.Needs.Volume, dirKey.Of(req.Options), hosts[0].destination))
	}
	return target.Preview{Notice: notice, SetUp: setUp}, nil
}

func (f facts) String() string {
	known := func(text string) string { return cmp.Or(text, "unknown") }
	return fmt.Sprintf("%s, %s, %s CPUs, load average %s with %s tasks",
		known(f.name), f.arch, known(f.cpus), known(f.load), known(f.tasks))
}
