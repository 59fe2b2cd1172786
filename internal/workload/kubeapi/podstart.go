package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

const (
	podCreated   record.MetricName = "created"
	podScheduled record.MetricName = "scheduled"
	podStarted   record.MetricName = "started"
	podReady     record.MetricName = "ready"
	imagePull    record.MetricName = "image-pull"
	serviceReady record.MetricName = "service-ready"

	// servicePollInterval is the resolution of service-ready.
	servicePollInterval = 10 * time.Millisecond
	serviceTimeout      = 2 * time.Minute
)

// stages are the steps of a pod's start, in order.
var stages = []struct {
	metric  record.MetricName
	reached func(*corev1.Pod) bool
	// afterPull stages have the time of image pulls taken out.
	afterPull bool
}{
	{podCreated, func(*corev1.Pod) bool { return true }, false},
	{podScheduled, pods.IsScheduled, false},
	{podStarted, hasStarted, true},
	{podReady, pods.IsReady, true},
}

var (
	startsKey  = param.Int("pods", "pods started one after another in each trial; 200 give a p99", 1, 2000).Default(3)
	serviceKey = param.Switch("service", "also time a new Service until it carries traffic").Default(true)
)

func podStartKind() workload.Kind {
	return workload.Kind{
		Name:     "pod-start",
		Summary:  "time until a pod is scheduled, started and ready, and until a new Service carries traffic",
		Params:   param.List(startsKey, serviceKey),
		Describe: describePodStart,
		Start:    startPodStart,
	}
}

func describePodStart(values param.Values) (workload.Description, error) {
	var metrics []record.Metric
	for _, stage := range stages {
		m := timeMetric(stage.metric)
		m.Primary = stage.metric == podReady
		metrics = append(metrics, m)
	}
	metrics = append(metrics, latencyMetrics(workload.RequestKind{}, podStartObjective, "")...)
	metrics = append(metrics, record.Metric{Name: imagePull, Unit: unit.Second, Better: vocab.Lower, CanBeZero: true})
	if serviceKey.Of(values) {
		metrics = append(metrics, timeMetric(serviceReady))
	}
	count := time.Duration(startsKey.Of(values))
	return workload.Description{
		Metrics:  withServerMetrics(metrics...),
		Needs:    needsAPI(),
		Untimed:  (count + 1) * 3 * time.Second,
		Prepares: 10 * time.Second, // for the first pod, and the two that try a Service
		Timeout:  pods.WatchTimeout + serviceTimeout + count*time.Minute,
	}, nil
}

// A podStart measures pods on one node, which a first pod has brought the image to.
type podStart struct {
	*client
	count int
	node  string
	// firstPull is what that first pod spent pulling, until a trial has reported it.
	firstPull time.Duration
	// peers holds a server and a client for the Service, or nothing.
	peers endpoints
}

func startPodStart(ctx context.Context, site workload.Site, values param.Values) (_ workload.Instance, err error) {
	rights := [][]pods.Right{pods.Pods.OwnerRights("watch"), pods.Events.Rights("list")}
	if serviceKey.Of(values) {
		rights = append(rights, endpointRights(), pods.Services.OwnerRights())
	}
	c, err := connect(ctx, site, rights...)
	if err != nil {
		return nil, err
	}
	p := &podStart{client: c, count: startsKey.Of(values)}
	if err := p.chooseNode(ctx); err != nil {
		return nil, err
	}
	in := instance{client: c, trial: p.trial}
	if serviceKey.Of(values) {
		if p.peers, err = c.newSet("peer").openEndpoints(ctx, "server", "client"); err != nil {
			return nil, err
		}
		in.release = p.peers.close
	}
	return in, nil
}

func (p *podStart) chooseNode(ctx context.Context) (err error) {
	set := p.newSet("start")
	defer set.sweepAfter(ctx, &err, pods.Pods)
	first, err := set.startPods(ctx, "first")
	if err != nil {
		return err
	}
	p.node = first[0].Spec.NodeName
	p.firstPull, _, err = p.pullTime(ctx, first[0])
	return err
}

func (p *podStart) trial(ctx context.Context, _ probe.Slice, out *workload.Outcome) error {
	times := map[record.MetricName][]time.Duration{}
	started := probe.NewRecorder()
	pullsKnown := true
	for i := range p.count {
		one, err := p.startOne(ctx, strconv.Itoa(i))
		if err != nil {
			return err
		}
		for name, d := range one {
			times[name] = append(times[name], d)
		}
		_, known := one[imagePull]
		pullsKnown = pullsKnown && known
		started.Add(one[podStarted])
	}
	for name, all := range times {
		out.Set(name, median(all).Seconds())
	}
	if p.firstPull > 0 {
		out.Count("first-pull-ms", p.firstPull.Milliseconds())
		p.firstPull = 0
	}
	if !pullsKnown {
		doubt(out, "image-pull", "the pods pull their image at every start, and no event said how long that took, "+
			"so it is part of these times; use imagePullPolicy IfNotPresent")
	}
	latency, err := started.Latency()
	if err != nil {
		return err
	}
	out.SetLatency(latency)
	out.Count("pods", int64(p.count))
	if len(p.peers.all) == 0 {
		return nil
	}
	return p.timeService(ctx, out)
}

// startOne returns the time from just before the create call to each stage,
// and that of image pulls where it is known.
func (p *podStart) startOne(ctx context.Context, item string) (times map[record.MetricName]time.Duration, err error) {
	set := p.newSet("start")
	defer set.sweepAfter(ctx, &err, pods.Pods)
	pod := set.pod(item)
	// The node has met the template's own affinity before, so only its name is left to match.
	pods.Affinity(pod).NodeAffinity = nil
	pods.RequireNode(pod, pods.NodeName(corev1.NodeSelectorOpIn, p.node))

	var began time.Time
	var latest *corev1.Pod
	reached := firstSeen{}
	err = set.watchPods(func(seen *corev1.Pod, at time.Time) bool {
		latest = seen
		for _, stage := range stages {
			if stage.reached(seen) {
				reached.note(string(stage.metric), at)
			}
		}
		return len(reached) == len(stages)
	}).During(ctx, func(ctx context.Context) error {
		began = time.Now()
		return set.createPod(ctx, pod)
	})
	if err != nil {
		return nil, set.explained(ctx, err)
	}

	pull, known, err := p.pullTime(ctx, latest)
	if err != nil {
		return nil, err
	}
	times = map[record.MetricName]time.Duration{}
	if known {
		times[imagePull] = pull
	}
	for _, stage := range stages {
		times[stage.metric] = reached[string(stage.metric)].Sub(began)
		if stage.afterPull {
			times[stage.metric] -= pull
		}
	}
	if times[podStarted] <= 0 {
		return nil, errors.New("the kubelet says that pulling the image took longer than the pod's whole start")
	}
	return times, nil
}

func hasStarted(pod *corev1.Pod) bool {
	statuses := pod.Status.ContainerStatuses
	isNotRunning := func(c corev1.ContainerStatus) bool { return c.State.Running == nil }
	return len(statuses) == len(pod.Spec.Containers) && !slices.ContainsFunc(statuses, isNotRunning)
}

// timeService makes a Service for a pod that is ready, and waits for the first answer through it.
func (p *podStart) timeService(ctx context.Context, out *workload.Outcome) (err error) {
	server, client := p.peers.all[0], p.peers.all[1]
	family := corev1.IPv4Protocol
	if server.addr.Is6() {
		family = corev1.IPv6Protocol
	}
	set := p.newSet("start")
	defer set.sweepAfter(ctx, &err, pods.Services)
	service := &corev1.Service{ObjectMeta: set.meta("service"), Spec: corev1.ServiceSpec{
		Selector:   p.peers.itemLabels("server"),
		IPFamilies: []corev1.IPFamily{family},
		Ports:      []corev1.ServicePort{{Port: int32(p.beaconPorts().First)}},
	}}

	began := time.Now()
	if service, err = pods.CreateOnce(ctx, p.Services(p.namespace), service); err != nil {
		return fmt.Errorf("create service: %w", err)
	}
	addr, err := netip.ParseAddr(service.Spec.ClusterIP)
	if err != nil {
		return fmt.Errorf("read the address of service %s: %w", service.Name, err)
	}
	to := netip.AddrPortFrom(addr, p.beaconPorts().First)
	at, err := p.peers.awaitOpen(ctx, client, to, servicePollInterval, serviceTimeout)
	if err != nil {
		return fmt.Errorf("reach a new service: %w", err)
	}
	out.Set(serviceReady, at.Sub(began).Seconds())
	return nil
}
