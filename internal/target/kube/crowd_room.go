package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file finds out whether a cluster has room for the idle Services, and counts those that it has.

const (
	// testedServices is the most in a cluster that Kubernetes' scalability thresholds cover.
	testedServices = 10_000
	// spareShare is the part of the service range that tare leaves to others.
	spareShare = 10
	// cannotTell starts a line on what is not known.
	cannotTell = "cannot tell whether "
)

var crowdRights = slices.Concat(pods.Services.OwnerRights("get"), pods.EndpointSlices.OwnerRights("get"))

// checkCrowd refuses what is known not to fit, and returns lines for the notice on what is and is not known.
func (c *client) checkCrowd(ctx context.Context, b *builder) (notice []string, err error) {
	if !b.Needs.Crowds {
		return nil, nil
	}
	// Who may make a namespace often gets rights in it only then.
	if missing, err := c.MissingRights(ctx, b.namespace, crowdRights); err == nil &&
		len(missing) > 0 && !b.ownNamespace {
		names := lists.Map(missing, func(r pods.Right) string { return r.Verb + " " + r.On.RuleName() })
		return nil, fmt.Errorf("services= writes Services and their EndpointSlices, and in %s you may not %s",
			b.namespace, strings.Join(names, ", "))
	}
	if servicesKey.Of(b.Options) == 0 {
		return nil, nil
	}
	inRange, err := c.checkServiceRange(ctx, b)
	if err != nil || b.ownNamespace {
		return []string{inRange}, err
	}
	inQuota, err := c.checkServiceQuota(ctx, b)
	return []string{inRange, inQuota}, err
}

func crowdFinding(notice []string, err error) target.Finding {
	found := finding("room for services=", strings.Join(notice, "; "), err,
		"ask for fewer, or for more room or rights", true)
	if strings.Contains(found.Detail, cannotTell) {
		found.Status, found.Essential = vocab.Unknown, false
	}
	return found
}

// servicesNeeded counts the idle ones, the marker and those of the paths.
func (b *builder) servicesNeeded() int { return servicesKey.Of(b.Options) + 1 + len(b.services()) }

func (c *client) checkServiceQuota(ctx context.Context, b *builder) (string, error) {
	quotas, err := pods.All[corev1.ResourceQuota](ctx, c.Quotas(b.namespace).List, metav1.ListOptions{})
	if err != nil {
		return cannotTell + "the namespace's quotas hold them: " + whyUnread(err, "quotas"), nil
	}
	free := capacity.InQuotas(quotas, capacity.Demand{Objects: []string{"services", pods.EndpointSlices.String()}})
	if needed := b.servicesNeeded(); free.Fits < needed {
		return "", fmt.Errorf("services=%d needs %d Services with tare's own, and only %d fit: %s",
			servicesKey.Of(b.Options), needed, free.Fits, free.Why)
	}
	return "no quota of the namespace is in their way", nil
}

func whyUnread(err error, what string) string {
	switch {
	case apierrors.IsForbidden(err):
		return "you may not list " + what
	case apierrors.IsNotFound(err):
		return "the cluster does not serve " + what + ", which came with Kubernetes 1.33"
	}
	return fmt.Sprintf("list %s: %v", what, err)
}

func (c *client) checkServiceRange(ctx context.Context, b *builder) (string, error) {
	const unknown = cannotTell + "the service range holds them: %s; " +
		"if it fills, nobody can make a Service until tare has ended the run and removed its own"
	cidrs, err := pods.All[networkingv1.ServiceCIDR](ctx, c.ServiceCIDRs().List, metav1.ListOptions{})
	if err != nil {
		return fmt.Sprintf(unknown, whyUnread(err, "ServiceCIDRs")), nil
	}
	ranges := serviceRanges(cidrs, familyKey.Of(b.Options))
	if len(ranges) == 0 {
		return fmt.Sprintf(unknown, "no ServiceCIDR has a range of the measured family"), nil
	}
	used := 0
	err = pods.Each(ctx, c.IPAddresses().List, metav1.ListOptions{}, func(ip *networkingv1.IPAddress) {
		addr, _ := netip.ParseAddr(ip.Name)
		if slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(addr) }) {
			used++
		}
	})
	if err != nil {
		return fmt.Sprintf(unknown, whyUnread(err, "IPAddresses")), nil
	}
	size := 0
	for _, r := range ranges {
		size += addressesIn(r)
	}
	state := fmt.Sprintf("the service range %s has %d addresses, of which %d are in use",
		lists.FirstFew(ranges), size, used)
	if size >= boundless {
		state = fmt.Sprintf("the service range %s has room for any number", lists.FirstFew(ranges))
	}
	count := servicesKey.Of(b.Options)
	if most := size - used - size/spareShare - (b.servicesNeeded() - count); count > most {
		return "", fmt.Errorf("services=%d does not fit: %s, and tare leaves %d free for others; at most %d fit",
			count, state, size/spareShare, max(most, 0))
	}
	return state, nil
}

// boundless stands for the size of a range that no cluster can fill.
const boundless = 1 << 30

// addressesIn leaves out the network's own address, and IPv4's broadcast address.
func addressesIn(r netip.Prefix) int {
	bits := r.Addr().BitLen() - r.Bits()
	switch {
	case bits >= 30:
		return boundless
	case r.Addr().Is4():
		return max(1<<bits-2, 0)
	}
	return 1<<bits - 1
}

// serviceRanges returns those of a family that give out addresses, without any that lies within another.
// With no family it takes the cluster's first.
func serviceRanges(cidrs []networkingv1.ServiceCIDR, f family) []netip.Prefix {
	const builtIn = "kubernetes"
	var all []netip.Prefix
	for _, cidr := range cidrs {
		for _, text := range cidr.Spec.CIDRs {
			r, err := netip.ParsePrefix(text)
			if err == nil && cidr.Name == builtIn {
				f = cmp.Or(f, familyOf(r.Addr()))
			}
			if err == nil && cidr.DeletionTimestamp == nil {
				all = append(all, r.Masked())
			}
		}
	}
	all = lists.Distinct(all)
	return lists.Filter(all, func(r netip.Prefix) bool {
		covers := func(other netip.Prefix) bool { return other.Bits() < r.Bits() && other.Contains(r.Addr()) }
		return familyOf(r.Addr()) == f && !slices.ContainsFunc(all, covers)
	})
}

// crowdNotice says what the option services does, to this subject or to another on its cluster.
func (b *builder) crowdNotice() []string {
	count := servicesKey.Of(b.Options)
	switch {
	case !b.Needs.Crowds:
		return nil
	case count == 0:
		return []string{"waits before its trials until its nodes have lost the other subjects' idle Services"}
	}
	lines := []string{
		fmt.Sprintf("makes %d idle Services, each with an EndpointSlice that leads nowhere, %d calls at a time, "+
			"and up to once a round; they go for the other subjects' trials, and at the end", count, pods.Parallelism),
		"the proxy of every node and the cluster's DNS must follow, and new connections of all tenants may slow down",
	}
	if count > testedServices {
		lines = append(lines, fmt.Sprintf("that is more than the %d that Kubernetes is tested with", testedServices))
	}
	if !b.ownNamespace {
		lines = append(lines, "other pods that start in "+b.namespace+" get environment variables for each, "+
			"unless they set enableServiceLinks: false; thousands can keep them from starting")
	}
	return lines
}

// describeServices counts the cluster's Services without those that this run measures or waits through.
func (s *subject) describeServices(ctx context.Context, c *record.Cluster) {
	if !s.usesPodNetwork() && !s.Needs.Crowds {
		return
	}
	all, err := s.api.Find(ctx, pods.Query{Resources: []pods.Resource{pods.Services}})
	if err == nil {
		c.Services = len(lists.Filter(all, func(o pods.Object) bool {
			return o.Labels[runLabel] != s.Run || o.Labels[roleLabel] == idleRole
		}))
	}
}
