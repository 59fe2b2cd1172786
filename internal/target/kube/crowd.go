package kube

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/target"
)

// This file makes and removes the idle Services of the option services.

const (
	mostServices = 100_000
	idleRole     = "idle"
	// idlePort is that of the discard protocol.
	idlePort = 9
	// serviceWriteTime is about what it takes to make a Service with its EndpointSlice, and to remove both.
	serviceWriteTime = 20 * time.Millisecond
	// settleTime allows for kube-proxy, which syncs once a second at most.
	settleTime = 1500 * time.Millisecond
)

var servicesKey = param.Int("services",
	"other Services, with endpoints that lead nowhere, that exist during this subject's trials", 0, mostServices).
	About(param.Network)

// nowhere has, for each family, a range that no host may have: TEST-NET-1 of RFC 5737,
// and the discard prefix of RFC 6666.
var nowhere = map[family]netip.Prefix{
	ipv4: netip.MustParsePrefix("192.0.2.0/24"), ipv6: netip.MustParsePrefix("100::/64"),
}

func describeCrowd(options param.Values, d *target.Description) {
	if count := servicesKey.Of(options); count > 0 {
		d.Allow = target.ClusterWide
		d.Note = "under iptables the measured Service's place among the idle ones is drawn anew each round"
		d.Crowd = target.Crowd{
			Count: count, Noun: "Services", Form: "Services " + string(familyKey.Of(options)),
			Time: time.Duration(count)*serviceWriteTime + 2*settleTime,
		}
	}
}

// bareService has no selector, so no controller works on it, and tare writes its EndpointSlices.
func (b *builder) bareService(suffix, role string, f family, ports ...corev1.ServicePort) *corev1.Service {
	service := &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: b.Meta(suffix),
		Spec: corev1.ServiceSpec{Ports: ports, IPFamilies: f.inSpec()},
	}
	service.Labels[roleLabel] = role
	return service
}

// sliceOf leads one of a Service's ports to a backend.
func sliceOf(service *corev1.Service, port string, backend netip.AddrPort) *discoveryv1.EndpointSlice {
	return &discoveryv1.EndpointSlice{
		TypeMeta: metav1.TypeMeta{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice"},
		ObjectMeta: metav1.ObjectMeta{
			Name: service.Name + "-" + port, Namespace: service.Namespace,
			Labels: labels.Merge(service.Labels,
				labels.Set{discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: manager}),
		},
		AddressType: discoveryv1.AddressType(familyOf(backend.Addr()).inSpec()[0]),
		Ports:       []discoveryv1.EndpointPort{{Name: &port, Port: new(int32(backend.Port()))}},
		Endpoints: []discoveryv1.Endpoint{{
			Addresses: []string{backend.Addr().String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		}},
	}
}

// A handmade Service comes with its EndpointSlices.
type handmade struct {
	service *corev1.Service
	slices  []*discoveryv1.EndpointSlice
}

func (b *builder) idleService(i int, f family) handmade {
	const port = "tcp"
	service := b.bareService(idleRole+"-"+strconv.Itoa(i+1), idleRole, f,
		corev1.ServicePort{Name: port, Port: idlePort})
	bytes := nowhere[f].Addr().AsSlice()
	bytes[len(bytes)-1] = byte(1 + i%254)
	backend, _ := netip.AddrFromSlice(bytes)
	return handmade{service, []*discoveryv1.EndpointSlice{sliceOf(service, port,
		netip.AddrPortFrom(backend, idlePort))}}
}

// Hold implements target.Crowder. It has few calls in flight, so the API server sets the pace.
func (s *subject) Hold(ctx context.Context, count int) error {
	agents, err := s.witnesses(ctx)
	if err != nil {
		return err
	}
	from, verb, change := s.held, "make", s.api.createHandmade
	if count < from {
		verb, change = "remove", s.api.deleteHandmade
	}
	least, n := min(from, count), max(from, count)-min(from, count)
	s.held = max(from, count)
	err = pods.InParallel(ctx, n, pods.Parallelism, func(ctx context.Context, i int) error {
		if err := context.Cause(s.monitor.aborted); err != nil {
			return err
		}
		return change(ctx, s.idleService(least+i, familyOf(agents[0].Addr)))
	})
	if err != nil {
		return fmt.Errorf("%s %d idle Services: %w", verb, n, pods.WithAdvice(err))
	}
	s.held = count
	return nil
}

// createHandmade makes the Service last, so that no proxy first writes rules for one with no endpoints.
// It fills in what the server has added to it.
func (c *client) createHandmade(ctx context.Context, h handmade) error {
	for _, slice := range h.slices {
		if _, err := createWithinQuota(ctx, c.EndpointSlices(slice.Namespace), slice); err != nil {
			return err
		}
	}
	created, err := createWithinQuota(ctx, c.Services(h.service.Namespace), h.service)
	if err == nil {
		*h.service = *created
	}
	return err
}

// createWithinQuota waits for a quota that may still count what has just been removed.
func createWithinQuota[T metav1.Object](ctx context.Context, api pods.API[T], object T) (T, error) {
	isOverQuota := func(err error) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
	}
	return pods.Retry(ctx, isOverQuota, func() (T, error) { return pods.Create(ctx, api, object) })
}

func (c *client) deleteHandmade(ctx context.Context, h handmade) error {
	err := pods.Delete(ctx, c.Services(h.service.Namespace).Delete, h.service.Name)
	for _, slice := range h.slices {
		if err == nil {
			err = pods.Delete(ctx, c.EndpointSlices(slice.Namespace).Delete, slice.Name)
		}
	}
	return err
}
