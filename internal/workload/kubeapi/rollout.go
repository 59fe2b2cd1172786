package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/outage"
	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/requests"
)

var (
	backendsKey       = param.Int("backends", "pods of the Deployment", 1, 20).Default(2)
	rolloutOfferedKey = param.Rate("offered", "requests a second").Check(requests.CheckWatchRate).
				Default(requests.WatchRate)
	keepAliveKey = param.Switch("keep-alive", "reuse connections; off opens one for each request").Default(false)
	preStopKey   = param.Duration("pre-stop", "the pause before an old backend is told to stop", 0, 10*time.Minute).
			Default(3 * time.Second).About(param.Grace)
	drainKey = param.Switch("drain", "a backend ends its connections in good order; off exits at once").Default(true)
)

var (
	endpointAdded = record.Metric{
		Name: "endpoint-added", Unit: unit.Second, Better: vocab.Lower, CanBeZero: true,
		Words: "time until a new backend of the * gets traffic",
		Help:  "From when a new pod is ready until the first request that it answers, for the slowest pod of a trial.",
	}
	endpointRemoved = record.Metric{
		Name: "endpoint-removed", Unit: unit.Second, Better: vocab.Lower, CanBeZero: true,
		Words: "time until an old backend of the * gets no traffic",
		Help: "From when an old pod is deleted until the last request that is sent its way, answered or not, " +
			"for the slowest pod of a trial.",
	}
)

const (
	// rolloutTimeout is how long a request may take. A lost SYN is sent again no sooner.
	rolloutTimeout = time.Second
	// retransmitWait is the least that a lost packet costs a kept connection. A
	// shorter wait is more likely that of tare's own backend for a CPU, and no gap.
	retransmitWait = 200 * time.Millisecond
	// keptPerBackend is enough connections for every backend to get some.
	keptPerBackend = 8
	// rolloutBytes is the most that a request or its reply takes on the wire, with the packets of its connection.
	rolloutBytes = 600
	// Trials take turns at the Service's ports. For two minutes conntrack remembers each connection that got no
	// answer, and would send a later trial's request from the same port to the same dead pod. The backends
	// outlive one trial, so they have two ports, or the first trial's TIME_WAIT sockets would meet the second.
	servicePorts, backendPorts = 32, 2
	firstServicePort           = 8000
)

func rolloutKind() workload.Kind {
	return workload.Kind{
		Name:     "rollout",
		Summary:  "requests that fail while a Deployment replaces a Service's backends",
		Params:   param.List(backendsKey, rolloutOfferedKey, keepAliveKey, preStopKey, drainKey),
		Describe: describeRollout,
		Start:    startRollout,
	}
}

func describeRollout(values param.Values) (workload.Description, error) {
	offered, preStop := rolloutOfferedKey.Of(values), preStopKey.Of(values)
	before, after := requests.CalmsFor(workload.GivenSlice(values), offered)
	calms, backends := before.Span+after.Span, time.Duration(backendsKey.Of(values))
	return workload.Description{
		Metrics: slices.Concat(
			[]record.Metric{requests.FailedRequests.AsPrimary(), requests.LongestGap, endpointAdded, endpointRemoved},
			workload.LatencyMetrics()),
		Needs: needsAPI(), Paths: []vocab.Path{vocab.Service}, Allow: target.Disruptive, Paced: true,
		KeepsTo: func(maxLoad unit.BitRate) error {
			if 8*rolloutBytes*float64(offered) > float64(maxLoad) {
				return target.Unsupported("rollout keeps to the subject's cap of %v only with a lower offered=",
					maxLoad)
			}
			return nil
		},
		Prepares: 4 * time.Second,
		Untimed:  (calms + preStop + time.Second + min(backends, 4)*2*time.Second).Round(time.Second),
		Timeout:  calms + preStop + 2*pods.WatchTimeout + backends*30*time.Second,
	}, nil
}

// A rollout is a Deployment behind a Service, which each trial rolls once.
type rollout struct {
	*backendSet
	from    *target.Endpoint
	service netip.Addr
	// request lacks the address, and turn counts the loads so far.
	request outage.Request
	turn    int
}

func startRollout(ctx context.Context, site workload.Site, values param.Values) (_ workload.Instance, err error) {
	c, err := connect(ctx, site, endpointRights(), pods.Deployments.OwnerRights("patch"),
		pods.ReplicaSets.Rights("list", "delete"), pods.Services.OwnerRights(), pods.Quotas.Rights("list"))
	if err != nil {
		return nil, err
	}
	offered := rolloutOfferedKey.Of(values)
	r := &rollout{
		backendSet: &backendSet{
			objectSet: c.newSet("rollout"), node: site.Group.Server().Node, is4: site.Group.Client().Addr.Is4(),
			size: backendsKey.Of(values), preStop: preStopKey.Of(values), drains: drainKey.Of(values),
		},
		from: site.Group.Client(),
		request: outage.Request{
			Target: outage.BackendTarget(site.Token), From: site.Group.Client().Addr, Pace: probe.Pace(offered),
			Congestion: site.Group.Congestion, Timeout: rolloutTimeout, LeastWait: retransmitWait,
		},
	}
	r.request.Before, r.request.After = requests.CalmsFor(workload.GivenSlice(values), offered)
	if keepAliveKey.Of(values) {
		r.request.Kept = keptPerBackend * r.size
	} else {
		r.request.Before.Backends, r.request.After.Backends = r.size, 2*r.size
	}
	if err := r.open(ctx); err != nil {
		return nil, errors.Join(err, r.Close(context.WithoutCancel(ctx)))
	}
	return r, nil
}

func (r *rollout) open(ctx context.Context) error {
	if err := r.checkQuota(ctx); err != nil {
		return err
	}
	service, err := pods.Create(ctx, r.Services(r.namespace), r.serviceObject())
	if err != nil {
		return fmt.Errorf("create a Service: %w", pods.WithAdvice(err))
	}
	if r.service, err = netip.ParseAddr(service.Spec.ClusterIP); err != nil {
		return fmt.Errorf("read the address of Service %s: %w", service.Name, err)
	}
	if err := r.create(ctx); err != nil {
		return err
	}
	// A load with no change waits until the client's node has the Service and all its backends.
	request := r.nextRequest()
	request.Kept, request.After = 0, outage.Calm{}
	request.Before = outage.Calm{Backends: r.size, Patience: 45 * time.Second}
	if _, err := requests.Watch(ctx, r.from, request, func(context.Context) error { return nil }); err != nil {
		return fmt.Errorf("reach Service %s: %w; a default-deny NetworkPolicy may be in the way", service.Name, err)
	}
	return nil
}

// checkQuota allows for every old pod, as a quota counts one until it has gone.
func (r *rollout) checkQuota(ctx context.Context) error {
	pod, err := r.admit(ctx, longLived(r.backendPod()))
	if err == nil {
		_, err = r.awaitQuota(ctx, capacity.Demand{Pod: pod}, 2*r.size, "pods", 0)
	}
	return err
}

func (r *rollout) serviceObject() *corev1.Service {
	service := &corev1.Service{ObjectMeta: r.meta(backendItem)}
	service.Spec.Selector, service.Spec.IPFamilies = r.itemLabels(backendItem), []corev1.IPFamily{corev1.IPv6Protocol}
	if r.is4 {
		service.Spec.IPFamilies[0] = corev1.IPv4Protocol
	}
	for i := range int32(servicePorts) {
		// Meshes read the protocol from the name's start, and then leave the bytes alone.
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: fmt.Sprint("tcp-", i), Port: firstServicePort + i,
			TargetPort: intstr.FromInt32(int32(r.Ports().First) + i%backendPorts),
		})
	}
	return service
}

func (r *rollout) nextRequest() outage.Request {
	request := r.request
	request.To = netip.AddrPortFrom(r.service, uint16(firstServicePort+r.turn%servicePorts))
	r.turn++
	return request
}

// Trial implements workload.Instance.
func (r *rollout) Trial(ctx context.Context, _ probe.Slice) (workload.Outcome, error) {
	r.watchReopened.Store(false)
	if err := r.checkBackends(nil); err != nil {
		return workload.Outcome{}, err
	}
	old := r.backends
	defer closeAgents(old)
	change, err := requests.Watch(ctx, r.from, r.nextRequest(), r.roll)
	if err == nil {
		err = r.checkBackends(old)
	}
	if err != nil {
		return workload.Outcome{}, err
	}
	out := change.Outcome()
	if out.Disruption != nil {
		timeBackends(&out, change, old, r.backends)
	}
	if r.watchReopened.Load() {
		delete(out.Values, endpointAdded.Name)
		delete(out.Values, endpointRemoved.Name)
		doubt(&out, "watch-broken", "a watch broke and was opened again, so the endpoints' times are left out; "+
			"the API server may be overloaded, or a balancer may cut long requests")
	}
	return out, nil
}

// timeBackends sets what the API server said of each pod against the requests that it got. A backend
// that got none, as can happen on kept connections, has no time, and nor has one whose failures may be another's.
func timeBackends(out *workload.Outcome, change requests.Change, old, added []*backend) {
	slowest := func(m record.Metric, took time.Duration) { out.Set(m.Name, max(out.Values[m.Name], took.Seconds())) }
	for i, b := range slices.Concat(old, added) {
		isNew, changed := i >= len(old), b.deleted.Sub(change.Began)
		if isNew {
			changed = b.ready.Sub(change.Began)
		}
		shown := record.Backend{IsNew: isNew, Changed: unit.SecondsOf(changed)}
		if seen, ok := lists.Find(change.Backends, func(s outage.Backend) bool { return s.Name == b.name }); ok {
			shown.Answered = &record.Span{First: unit.SecondsOf(seen.First), Last: unit.SecondsOf(seen.Last)}
			if isNew {
				slowest(endpointAdded, seen.First-changed)
			} else if !seen.Shared {
				slowest(endpointRemoved, seen.Missed-changed)
			}
		}
		out.Disruption.Backends = append(out.Disruption.Backends, shown)
	}
	byTime := func(a, b record.Backend) int { return cmp.Compare(a.Changed, b.Changed) }
	slices.SortStableFunc(out.Disruption.Backends, byTime)
}

// Close implements workload.Instance.
func (r *rollout) Close(ctx context.Context) error {
	defer r.closeConnections()
	closeAgents(r.backends)
	return r.remove(ctx)
}
