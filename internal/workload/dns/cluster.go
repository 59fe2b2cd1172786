package dns

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/agent/rpc"
	"tare/internal/target"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

const (
	dnsPort = 53
	// negativeCacheTimeout is how long a new Service may stay unknown: CoreDNS remembers a miss for up to 30 s.
	negativeCacheTimeout = 45 * time.Second
)

// findClusterDNS takes the server and the domain from the client pod's resolv.conf.
func findClusterDNS(ctx context.Context, cluster target.ClusterDNS, group *target.Group) (server, error) {
	text, err := agent.ResolvConf.Call(ctx, group.Client().Conn, rpc.None{})
	if err != nil {
		return server{}, fmt.Errorf("read the pod's resolv.conf: %w", err)
	}
	resolver, err := dnsload.ParseResolver(text)
	if err != nil {
		return server{}, target.Unsupported("the pod's resolv.conf does not lead to a cluster's DNS: %v; "+
			"check its dnsPolicy", err)
	}
	service, err := cluster.ServiceName(group)
	return server{
		at: netip.AddrPortFrom(resolver.Server, dnsPort), name: service + "." + resolver.Domain,
		readyTimeout: negativeCacheTimeout, meter: (&clusterMeter{cluster: cluster}).meter,
	}, err
}

// A clusterMeter reads what a cluster's DNS servers use. A trial is valid even where that fails.
type clusterMeter struct {
	cluster target.ClusterDNS
	// unsupported is why asking again would not help.
	unsupported error
}

func (m *clusterMeter) read(ctx context.Context) (map[string]target.DNSUsage, error) {
	if m.unsupported != nil {
		return nil, m.unsupported
	}
	usage, err := m.cluster.DNSUsage(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		m.unsupported = err
	}
	return usage, err
}

func (m *clusterMeter) meter(ctx context.Context, o *workload.Outcome, run func() (int64, error)) error {
	before, unknown := m.read(ctx)
	answered, err := run()
	if err != nil {
		return err
	}
	var after map[string]target.DNSUsage
	var used target.DNSUsage
	if unknown == nil {
		after, unknown = m.read(ctx)
	}
	if unknown == nil {
		used, unknown = usedBetween(before, after, answered)
	}
	if unknown != nil {
		doubtServerCPU(o, unknown.Error())
	} else {
		setServerCPU(o, used.CPU, used.Queries)
	}
	return nil
}

// usedBetween sums up what the servers did between two readings, for all their
// clients. They must have counted the queries that were answered.
func usedBetween(before, after map[string]target.DNSUsage, answered int64) (used target.DNSUsage, err error) {
	for pod, now := range after {
		then, ok := before[pod]
		if !ok || len(before) != len(after) || now.CPU < then.CPU || now.Queries < then.Queries {
			return used, errors.New("its pods changed or restarted during the trial")
		}
		used.CPU += now.CPU - then.CPU
		used.Queries += now.Queries - then.Queries
	}
	if used.Queries < toolrun.LowerBound(float64(answered)) {
		return used, fmt.Errorf("its pods counted %d queries where %d were answered, "+
			"so a cache on the node may have answered them", used.Queries, answered)
	}
	return used, nil
}
