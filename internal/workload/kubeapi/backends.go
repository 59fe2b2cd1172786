package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/outage"
	"tare/internal/lists"
	"tare/internal/pods"
)

const (
	backendItem = "backend"
	// pidFile appears in a backend's pod once it listens.
	pidFile = "/tmp/.tare-backend"
)

// The first process of a backend's container gets the kubelet's SIGTERM. The server came by exec, so that process
// passes the signal on and waits for it, or else exits, upon which the kernel kills all that is in the container.
const (
	drainOnTerm = `trap 'read -r pid <` + pidFile + ` && kill "$pid" && ` +
		`while kill -0 "$pid" 2>/dev/null; do sleep 0.05; done; exit 0' TERM`
	exitOnTerm = `trap 'exit 0' TERM`
)

// A backendSet keeps a server in each pod of a real Deployment, with Kubernetes' default strategy.
type backendSet struct {
	objectSet
	node    string
	is4     bool
	size    int
	preStop time.Duration
	drains  bool

	revision int
	// backends are those of the revision.
	backends []*backend
}

// A backend is one pod. Its times are when tare learnt of each event, and zero before that.
type backend struct {
	name           string
	ready, deleted time.Time
	// agent is nil until the server has been sent.
	agent *agent.Client
	// ended is closed once the server has, which was at endedAt.
	ended   chan struct{}
	endedAt time.Time
}

func (d *backendSet) backendPod() *corev1.Pod {
	pod := d.pod(backendItem)
	pod.Labels[revisionLabel] = strconv.Itoa(d.revision)
	pods.MountProgramFolder(pod)
	// The subject has chosen the node, and with a placement across zones it is not in the client's.
	delete(pod.Spec.NodeSelector, corev1.LabelTopologyZone)
	pods.RequireNode(pod, pods.NodeName(corev1.NodeSelectorOpIn, d.node))
	grace := d.preStop + outage.DrainTime + 5*time.Second
	pod.Spec.TerminationGracePeriodSeconds = new(int64(math.Ceil(grace.Seconds())))

	container, onTerm := &pod.Spec.Containers[0], exitOnTerm
	// With the share of a pod that only sleeps, a backend would wait for the CPU whenever another pod starts.
	resources, share := container.Resources, resource.MustParse("100m")
	if resources.Limits.Cpu().IsZero() && resources.Requests.Cpu().Cmp(share) < 0 {
		resources.Requests[corev1.ResourceCPU] = share
	}
	if d.drains {
		onTerm = drainOnTerm
	}
	container.Command = []string{"sh", "-c", onTerm + "; while :; do sleep 3600 & wait; done"}
	// Unlike a readiness probe, this one rests once it has passed, and so takes no CPU from other trials.
	container.StartupProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-s", pidFile}}},
		PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: int32(pods.StartTimeout / time.Second),
	}
	if d.preStop > 0 { // The hook's own sleep action takes only whole seconds, and needs Kubernetes 1.30.
		sleep := []string{"sleep", strconv.FormatFloat(d.preStop.Seconds(), 'f', -1, 64)}
		pods.Ensure(&container.Lifecycle).PreStop = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: sleep}}
	}
	return pod
}

// create returns when the first revision is ready.
func (d *backendSet) create(ctx context.Context) error {
	object := d.deployment(d.backendPod(), int32(d.size))
	object.Spec.RevisionHistoryLimit = new(int32(0))
	return d.replaceBackends(ctx, func(ctx context.Context) error {
		if _, err := pods.Create(ctx, d.Deployments(d.namespace), object); err != nil {
			return fmt.Errorf("create a Deployment: %w", pods.WithAdvice(err))
		}
		return nil
	})
}

// roll returns when the next revision is ready, and the pods of the last have gone.
func (d *backendSet) roll(ctx context.Context) error {
	old := metav1.ListOptions{LabelSelector: fmt.Sprintf("%s,%s=%d", d.selector(), revisionLabel, d.revision)}
	d.revision++
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"labels":{%q:"%d"}}}}}`, revisionLabel, d.revision)
	err := d.replaceBackends(ctx, func(ctx context.Context) error {
		_, err := d.Deployments(d.namespace).
			Patch(ctx, d.meta(backendItem).Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return fmt.Errorf("change the Deployment: %w", pods.WithAdvice(err))
		}
		return nil
	})
	for err == nil {
		left, listErr := pods.All[corev1.Pod](ctx, d.Pods(d.namespace).List, old)
		switch {
		case listErr != nil && !pods.IsTransient(listErr):
			return fmt.Errorf("list the old pods: %w", listErr)
		case listErr == nil && len(left) == 0:
			return nil
		}
		err = pods.Sleep(ctx, 2*pods.PollInterval)
	}
	return err
}

// replaceBackends acts, and sends the server to each new pod as soon as that runs. It returns
// when they are all ready, and the old ones have been deleted.
func (d *backendSet) replaceBackends(ctx context.Context, act func(context.Context) error) error {
	old, served := d.backends, map[string]bool{}
	d.backends = nil
	sending, ctx := errgroup.WithContext(ctx)
	sending.Go(func() error {
		return pods.Watch[*corev1.Pod]{
			Open: d.Pods(d.namespace).Watch, Selector: d.selector(), Reopened: &d.watchReopened,
			ExpectsDeletion: true,
			OnChange: func(pod *corev1.Pod, at time.Time) (bool, error) {
				isNamed := func(b *backend) bool { return b.name == pod.Name }
				if b, ok := lists.Find(old, isNamed); ok && pod.DeletionTimestamp != nil && b.deleted.IsZero() {
					b.deleted = at
				}
				if pod.Labels[revisionLabel] != strconv.Itoa(d.revision) {
					return d.hasReplaced(old), nil
				}
				b, known := lists.Find(d.backends, isNamed)
				if !known {
					b = &backend{name: pod.Name, ended: make(chan struct{})}
					d.backends = append(d.backends, b)
				}
				if !served[pod.Name] && canTakeAgent(pod) {
					served[pod.Name] = true
					sending.Go(func() error { return d.serve(ctx, b, pod) })
				}
				if pods.IsReady(pod) && b.ready.IsZero() {
					b.ready = at
				}
				return d.hasReplaced(old), pods.CheckStarting(pod)
			},
		}.During(ctx, act)
	})
	return d.explained(context.WithoutCancel(ctx), sending.Wait())
}

func (d *backendSet) hasReplaced(old []*backend) bool {
	return len(d.backends) == d.size &&
		!slices.ContainsFunc(d.backends, func(b *backend) bool { return b.ready.IsZero() }) &&
		!slices.ContainsFunc(old, func(b *backend) bool { return b.deleted.IsZero() })
}

func canTakeAgent(pod *corev1.Pod) bool {
	return pod.Status.PodIP != "" &&
		slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.Name == pods.ContainerName && c.State.Running != nil
		})
}

func (d *backendSet) serve(ctx context.Context, b *backend, pod *corev1.Pod) (err error) {
	listen := probe.Listen{Token: d.token}
	listen.Ports = probe.PortRange{First: d.Ports().First, Last: d.Ports().First + backendPorts - 1}
	for _, ip := range pod.Status.PodIPs {
		if addr, err := netip.ParseAddr(ip.IP); err == nil && addr.Is4() == d.is4 {
			listen.Addr = addr
		}
	}
	if !listen.Addr.IsValid() {
		return fmt.Errorf("pod %s has no address in the client's family", pod.Name)
	}
	if b.agent, err = d.Agent(ctx, pod); err != nil {
		return err
	}
	request := outage.BackendRequest{Listen: listen, Name: b.name, PIDFile: pidFile}
	_, server, err := agent.ServeBackend.Start(ctx, b.agent.Conn, request)
	if err != nil {
		return fmt.Errorf("pod %s: %w", pod.Name, err)
	}
	go func() {
		<-server.Done()
		b.endedAt = time.Now()
		close(b.ended)
	}()
	return nil
}

// checkBackends fails if a server has ended before Kubernetes told it to. It ends with
// tare's exec stream, and the requests that then fail are not the rollout's doing.
func (d *backendSet) checkBackends(old []*backend) error {
	const watchLag = 2 * time.Second
	var errs []error
	for _, b := range slices.Concat(old, d.backends) {
		select {
		case <-b.ended:
		default:
			continue
		}
		if b.deleted.IsZero() || !d.watchReopened.Load() && b.endedAt.Before(b.deleted.Add(d.preStop-watchLag)) {
			errs = append(errs, fmt.Errorf("the server in pod %s ended before the rollout told it to; "+
				"its exec stream was cut, something else stopped the pod, or its preStop hook failed", b.name))
		}
	}
	return errors.Join(errs...)
}

func closeAgents(backends []*backend) {
	var closing sync.WaitGroup
	for _, b := range backends {
		if b.agent != nil {
			closing.Go(func() { _ = b.agent.Close() }) // Its pod has gone, or is about to.
		}
	}
	closing.Wait()
}

// remove spares the pods their pause, as nothing is sent to them any more.
func (d *backendSet) remove(ctx context.Context) error {
	if err := d.sweep(ctx, pods.Services, pods.Deployments, pods.ReplicaSets); err != nil {
		return err
	}
	hurried := metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))}
	left, _ := d.Find(ctx, pods.Query{
		Resources: []pods.Resource{pods.Pods}, Namespace: d.namespace, Selector: d.selector(),
	})
	for _, pod := range left {
		_ = d.Pods(d.namespace).Delete(ctx, pod.Name, hurried) // The sweep reports what stays.
	}
	return d.sweep(ctx, pods.Pods)
}
