package target

import (
	"context"
	"time"
)

// ClusterDNS is implemented by a subject that has a DNS service of its own,
// which its pods find in their resolv.conf.
type ClusterDNS interface {
	// ServiceName returns the name of a service path's Dial address, without
	// the cluster's domain: NAME.NAMESPACE.svc.
	ServiceName(*Group) (string, error)
	// DNSUsage reads the totals of each DNS server, by a name that is its own.
	// The error is Unsupported where asking again would not help.
	DNSUsage(context.Context) (map[string]DNSUsage, error)
}

// DNSUsage is what one DNS server has done since it started.
type DNSUsage struct {
	CPU     time.Duration
	Queries int64
}
