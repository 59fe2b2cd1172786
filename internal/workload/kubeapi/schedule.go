package kubeapi

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

const createRate record.MetricName = "create-rate"

const tenantLabel = "tare/tenant"

var (
	nodesKey   = param.Int("nodes", "simulated Node objects", 1, 5000).Default(1000)
	tenantsKey = param.Int("tenants", "owners that submit their pods side by side", 1, 500).Default(100)
	bindsKey   = param.Int("pods", "pods to bind in each trial; by default one a node, and at least one a tenant",
		minCalls, 50000)
)

type schedule struct {
	*client
	nodes, tenants, pods int
	demand               capacity.Demand
}

func scheduleOf(values param.Values) schedule {
	s := schedule{nodes: nodesKey.Of(values), tenants: tenantsKey.Of(values), pods: bindsKey.Of(values)}
	if s.pods == 0 {
		s.pods = max(s.nodes, s.tenants, minCalls)
	}
	return s
}

func scheduleKind() workload.Kind {
	return workload.Kind{
		Name:    "schedule",
		Summary: "pods bound each second, and the time to bind, on simulated nodes",
		Params:  param.List(nodesKey, tenantsKey, bindsKey),
		Describe: func(values param.Values) (workload.Description, error) {
			return scheduleOf(values).description()
		},
		Start: func(ctx context.Context, site workload.Site, values param.Values) (workload.Instance, error) {
			return scheduleOf(values).start(ctx, site)
		},
	}
}

func (s schedule) description() (workload.Description, error) {
	switch {
	case s.pods < s.tenants:
		return workload.Description{}, target.Unsupported("%d pods are too few for %d tenants", s.pods, s.tenants)
	case s.pods > s.nodes*podsPerNode:
		return workload.Description{}, target.Unsupported("%d pods do not fit on %d nodes of %d pods each",
			s.pods, s.nodes, podsPerNode)
	}
	metrics := append([]record.Metric{record.Rate.Metric().AsPrimary()},
		latencyMetrics(workload.RequestKind{}, 0, record.LatencyP50)...)
	metrics = append(metrics, record.Metric{Name: createRate, Unit: unit.PerSecond, Better: vocab.Higher})
	objects := time.Duration(s.nodes + s.tenants + s.pods)
	return workload.Description{
		Metrics: withServerMetrics(metrics...),
		Needs:   needsAPI(),
		Allow:   target.ClusterWide,
		Untimed: 5*time.Second + objects*30*time.Millisecond,
		Timeout: 2*pods.WatchTimeout + objects*time.Second,
	}, nil
}

func (s schedule) start(ctx context.Context, site workload.Site) (_ workload.Instance, err error) {
	s.client, err = connect(ctx, site, pods.Pods.OwnerRights("watch"), pods.Deployments.OwnerRights("watch"),
		pods.Quotas.Rights("list"), pods.Nodes.OwnerRights("watch"), pods.DaemonSets.Rights("list"))
	if err != nil {
		return nil, err
	}
	set := s.newSet("sched")
	if s.demand.Pod, err = s.admit(ctx, simulatedPod(set, "0", "0")); err != nil {
		return nil, err
	}
	if err := s.check(ctx, set, 0); err != nil {
		return nil, err
	}
	return instance{client: s.client, trial: s.trial}, nil
}

func (s schedule) check(ctx context.Context, set objectSet, timeout time.Duration) error {
	if err := s.checkHazards(ctx, simulatedNode(set, "0", s.demand.Pod)); err != nil {
		return err
	}
	if _, err := s.awaitQuota(ctx, s.demand, s.pods, "pods", timeout); err != nil {
		return err
	}
	deployment := capacity.Demand{Objects: []string{pods.Deployments.String()}}
	_, err := s.awaitQuota(ctx, deployment, s.tenants+1, "deployments", timeout)
	return err
}

// trial brings its own nodes. Nodes that stayed would weigh on every other
// workload of the run, and on the other sizes of a sweep.
func (s schedule) trial(ctx context.Context, _ probe.Slice, out *workload.Outcome) (err error) {
	set := s.newSet("sched")
	if err := s.check(ctx, set, quotaLag); err != nil {
		return err
	}
	defer set.sweepAfter(ctx, &err, pods.Pods, pods.Deployments, pods.Nodes)
	if err := set.addSimulatedNodes(ctx, s.nodes, s.demand.Pod); err != nil {
		return err
	}
	owners, err := s.addTenants(ctx, set)
	if err != nil {
		return err
	}

	var began time.Time
	created, bound := firstSeen{}, firstSeen{}
	prefix := set.meta("").Name
	err = pods.Watch[*corev1.Pod]{
		Open: set.Pods(set.namespace).Watch, Selector: set.selector(), Reopened: &set.watchReopened,
		OnChange: func(pod *corev1.Pod, at time.Time) (bool, error) {
			created.note(pod.Name, at)
			switch node := pod.Spec.NodeName; {
			case node == "":
			case strings.HasPrefix(node, prefix):
				bound.note(pod.Name, at)
			default:
				return false, target.Abort("pod %s was bound to the real node %s against its node selector",
					pod.Name, node)
			}
			return len(bound) == s.pods, nil
		},
	}.During(ctx, func(ctx context.Context) error {
		began = time.Now()
		return s.submit(ctx, set, owners)
	})
	if err != nil {
		return fmt.Errorf("with %d of %d pods bound: %w", len(bound), s.pods, set.explained(ctx, err))
	}
	return storeBinds(began, created, bound, out)
}

// addTenants makes the owners: paused deployments, whose controller makes no
// pods. Its own rate limit would otherwise be all that is measured.
func (s schedule) addTenants(ctx context.Context, set objectSet) ([]metav1.OwnerReference, error) {
	owners := make([]metav1.OwnerReference, s.tenants)
	err := pods.InParallel(ctx, s.tenants, pods.Parallelism, func(ctx context.Context, i int) error {
		tenant := inertDeployment(set, "tenant-"+strconv.Itoa(i))
		d, err := pods.CreateOnce(ctx, set.Deployments(set.namespace), tenant)
		if err != nil {
			return fmt.Errorf("create tenant: %w", err)
		}
		owners[i] = metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: d.Name, UID: d.UID}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return owners, set.awaitDeploymentController(ctx)
}

// submit creates the pods, dealt out to the tenants, with one call in flight for each tenant.
func (s schedule) submit(ctx context.Context, set objectSet, owners []metav1.OwnerReference) error {
	return pods.InParallel(ctx, s.pods, s.tenants, func(ctx context.Context, i int) error {
		tenant := i % s.tenants
		pod := simulatedPod(set, strconv.Itoa(i), strconv.Itoa(tenant))
		pod.OwnerReferences = []metav1.OwnerReference{owners[tenant]}
		return set.createPod(ctx, pod)
	})
}

// simulatedPod returns a pod that fits the set's simulated nodes and no other. It
// asks to be spread from its tenant's other pods, as a replica set's pods are.
func simulatedPod(set objectSet, item, tenant string) *corev1.Pod {
	pod := set.pod(item)
	pod.Labels[tenantLabel] = tenant
	spec := &pod.Spec
	spec.NodeName, spec.Affinity, spec.RuntimeClassName = "", nil, nil
	spec.NodeSelector = set.labels()
	spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	spec.TerminationGracePeriodSeconds = new(int64(0)) // No kubelet will confirm its end.
	spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 3, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{setLabel: set.id, tenantLabel: tenant}},
	}}
	return pod
}

func storeBinds(began time.Time, created, bound firstSeen, out *workload.Outcome) error {
	waits := probe.NewRecorder()
	for name, at := range bound {
		waits.Add(at.Sub(created[name]))
	}
	latency, err := waits.Latency()
	if err != nil {
		return err
	}
	allCreated, allBound := timeUntil(created.since(began), 100), timeUntil(bound.since(began), 100)
	out.SetLatency(latency)
	out.Set(record.Rate, float64(len(bound))/allBound.Seconds())
	out.Set(createRate, float64(len(created))/allCreated.Seconds())
	out.Count("pods", int64(len(bound)))
	if allBound < allCreated+allCreated/10 {
		doubt(out, "creation-bound", "the scheduler bound pods as fast as the API server created them, "+
			"so the rate is a lower bound on its own; more tenants may create them faster")
	}
	return nil
}
