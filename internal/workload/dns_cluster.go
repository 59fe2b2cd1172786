package workload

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
)

const (
	dnsPort = 53
	// dnsLearns is how long a new Service may stay unknown: CoreDNS remembers a miss for up to 30 s.
	dnsLearns = 45 * time.Second
)

// findClusterDNS takes the server and the domain from the client pod's resolv.conf.
func findClusterDNS(ctx context.Context, cluster target.ClusterDNS, pair *target.Group) (dnsServer, error) {
	text, err := agent.ResolvConf.Call(ctx, pair.Client().Conn, rpc.None{})
	if err != nil {
		return dnsServer{}, fmt.Errorf("read the pod's resolv.conf: %w", err)
	}
	resolver, err := dnsload.ParseResolver(text)
	if err != nil {
		return dnsServer{}, target.Unsupported("the pod's resolv.conf does not lead to a cluster's DNS: %v; see to its dnsPolicy", err)
	}
	service, err := cluster.ServiceName(pair)
	return dnsServer{
		at: netip.AddrPortFrom(resolver.Server, dnsPort), name: service + "." + resolver.Domain,
		patience: dnsLearns, meter: (&dnsMeter{cluster: cluster}).meter,
	}, err
}

// A dnsMeter reads what a cluster's DNS servers use. A trial stands without that.
type dnsMeter struct {
	cluster target.ClusterDNS
	// lack is why it is no use to ask again.
	lack error
}

func (m *dnsMeter) read(ctx context.Context) (map[string]target.DNSUsage, error) {
	if m.lack != nil {
		return nil, m.lack
	}
	usage, err := m.cluster.DNSUsage(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		m.lack = err
	}
	return usage, err
}

func (m *dnsMeter) meter(ctx context.Context, o *Outcome, load func() (int64, error)) error {
	before, unknown := m.read(ctx)
	answered, err := load()
	if err != nil {
		return err
	}
	var after map[string]target.DNSUsage
	var used target.DNSUsage
	if unknown == nil {
		after, unknown = m.read(ctx)
	}
	if unknown == nil {
		used, unknown = dnsUsed(before, after, answered)
	}
	if unknown != nil {
		o.doubtDNSCPU(unknown.Error())
	} else {
		o.setDNSCPU(used.CPU, used.Queries)
	}
	return nil
}

// dnsUsed sums up what the servers did between two readings, for all their
// clients. They must have counted the queries that were answered.
func dnsUsed(before, after map[string]target.DNSUsage, answered int64) (used target.DNSUsage, err error) {
	for server, now := range after {
		then, ok := before[server]
		if !ok || len(before) != len(after) || now.CPU < then.CPU || now.Queries < then.Queries {
			return used, errors.New("its pods changed or restarted during the trial")
		}
		used.CPU, used.Queries = used.CPU+now.CPU-then.CPU, used.Queries+now.Queries-then.Queries
	}
	if used.Queries < surely(float64(answered)) {
		return used, fmt.Errorf("its pods counted %d queries where %d were answered, so a cache on the node may have answered them", used.Queries, answered)
	}
	return used, nil
}
