package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/workload"
)

// listing is the calls that list the deployments during a burst.
var listing = workload.RequestKind{Name: "list"}

const (
	readyHalf record.MetricName = "ready-half"
	ready99   record.MetricName = "ready-99"
	readyAll  record.MetricName = "ready-all"

	// burstParallelism is how many deployments are being created at any time.
	burstParallelism = 50
	// listPause is the time from one list call's answer to the next call.
	listPause = 250 * time.Millisecond
)

var appsKey = param.Int("apps", "deployments of one pod each, all created at once", 1, 500).Default(50)

func burstKind() workload.Kind {
	return workload.Kind{
		Name:    "burst",
		Summary: "time until many new deployments are ready, and the latency of a list call meanwhile",
		Params:  param.List(appsKey),
		Describe: func(values param.Values) (workload.Description, error) {
			apps := time.Duration(appsKey.Of(values))
			metrics := []record.Metric{
				timeMetric(readyHalf).AsPrimary(), timeMetric(ready99), timeMetric(readyAll).AsPrimary(),
			}
			return workload.Description{
				Metrics: withServerMetrics(append(metrics, latencyMetrics(listing, listObjective, "")...)...),
				Needs:   needsAPI(),
				Allow:   target.Disruptive,
				Untimed: 5*time.Second + apps*500*time.Millisecond,
				Timeout: 2*pods.WatchTimeout + apps*10*time.Second,
			}, nil
		},
		Start: startBurst,
	}
}

type burst struct {
	*client
	size   int
	demand capacity.Demand
	// repeated is set once a burst has been repeated because nodes lacked the image.
	repeated bool
}

func startBurst(ctx context.Context, site workload.Site, values param.Values) (workload.Instance, error) {
	c, err := connect(ctx, site,
		pods.Deployments.OwnerRights("watch"), pods.ReplicaSets.Rights("list", "delete"),
		pods.Pods.OwnerRights("watch"), pods.Events.Rights("list"), pods.Quotas.Rights("list"),
		pods.Nodes.Rights("list"), pods.Pods.Everywhere().Rights("list"))
	if err != nil {
		return nil, err
	}
	pod, err := c.admit(ctx, longLived(c.newSet("burst").pod("0")))
	if err != nil {
		return nil, err
	}
	demand := capacity.Demand{Pod: pod, Objects: []string{pods.Deployments.String(), pods.ReplicaSets.String()}}
	b := &burst{client: c, size: appsKey.Of(values), demand: demand}
	if err := b.checkRoom(ctx, 0); err != nil {
		return nil, err
	}
	return instance{client: c, trial: b.trial}, nil
}

// checkRoom refuses a burst that would leave a pod pending, as that wakes an autoscaler.
func (b *burst) checkRoom(ctx context.Context, timeout time.Duration) error {
	if _, err := b.awaitQuota(ctx, b.demand, b.size, "apps", timeout); err != nil {
		return err
	}
	counter := capacity.NewCounter(b.demand.Pod)
	if err := b.eachNode(ctx, counter.AddNode); err != nil {
		return err
	}
	running := metav1.ListOptions{FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}
	if err := pods.Each(ctx, b.Pods(metav1.NamespaceAll).List, running, counter.AddPod); err != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	if free := counter.Free(); free.Fits < b.size {
		return target.Unsupported("it needs room for %d pods, and the nodes have room for %d: %s",
			b.size, free.Fits, free.Why)
	}
	return nil
}

func (c *client) eachNode(ctx context.Context, visit func(*corev1.Node)) error {
	if err := pods.Each(ctx, c.Nodes().List, metav1.ListOptions{}, visit); err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	return nil
}

func (b *burst) trial(ctx context.Context, _ probe.Slice, out *workload.Outcome) error {
	pulled, err := b.once(ctx, out)
	if err == nil && pulled && !b.repeated {
		b.repeated, *out = true, workload.Outcome{}
		pulled, err = b.once(ctx, out)
	}
	if pulled {
		doubt(out, "image-pull", "nodes pulled the image during the burst, which is part of these times; "+
			"use imagePullPolicy IfNotPresent, and an image that the nodes have")
	}
	return err
}

// once measures one burst, and returns when all of it has gone again.
func (b *burst) once(ctx context.Context, out *workload.Outcome) (pulled bool, err error) {
	if err := b.checkRoom(ctx, quotaLag); err != nil {
		return false, err
	}
	set := b.newSet("burst")
	defer set.sweepAfter(ctx, &err, pods.Deployments, pods.ReplicaSets, pods.Pods)

	var times []time.Duration
	var lists probe.Latency
	// The watch on pods is there to end the burst at once when one cannot start.
	running := firstSeen{}
	err = set.watchPods(func(pod *corev1.Pod, at time.Time) bool {
		if pods.IsReady(pod) {
			running.note(pod.Labels[itemLabel], at)
		}
		return len(running) == b.size
	}).During(ctx, func(ctx context.Context) (err error) {
		lists, err = set.timeMeanwhile(ctx, set.listCall(pods.Deployments), func(ctx context.Context) (err error) {
			times, err = b.deploy(ctx, set)
			return err
		})
		return err
	})
	if err != nil {
		return false, set.explained(ctx, err)
	}
	out.Set(readyHalf, timeUntil(times, 50).Seconds())
	out.Set(ready99, timeUntil(times, 99).Seconds())
	out.Set(readyAll, timeUntil(times, 100).Seconds())
	out.SetLatencyOf(listing, lists)
	out.Count("apps", int64(b.size))
	out.Count("lists", lists.Count)
	return set.pulledAny(ctx)
}

// deploy returns, in order, the times from the first create call until each deployment was ready.
func (b *burst) deploy(ctx context.Context, set objectSet) ([]time.Duration, error) {
	api := set.Deployments(set.namespace)
	var began time.Time
	ready := firstSeen{}
	err := pods.Watch[*appsv1.Deployment]{
		Open: api.Watch, Selector: set.selector(), Reopened: &set.watchReopened,
		OnChange: func(d *appsv1.Deployment, at time.Time) (bool, error) {
			for _, c := range d.Status.Conditions {
				if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
					return false, fmt.Errorf("deployment %s gets no pod: %s", d.Name, c.Message)
				}
			}
			if d.Status.ReadyReplicas > 0 {
				ready.note(d.Name, at)
			}
			return len(ready) == b.size, nil
		},
	}.During(ctx, func(ctx context.Context) error {
		began = time.Now()
		return pods.InParallel(ctx, b.size, burstParallelism, func(ctx context.Context, i int) error {
			_, err := pods.CreateOnce(ctx, api, set.deployment(set.pod(strconv.Itoa(i)), 1))
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("with %d of %d apps ready: %w", len(ready), b.size, err)
	}
	return ready.since(began), nil
}

// timeMeanwhile polls with one call at a time for as long as work runs. Calls
// at a fixed rate would pile up on a slow server and choke the work itself.
func (c *client) timeMeanwhile(ctx context.Context, r request,
	work func(context.Context) error) (probe.Latency, error) {
	latencies := probe.NewRecorder()
	both, ctx := errgroup.WithContext(ctx)
	working, done := context.WithCancel(ctx)
	both.Go(func() error {
		defer done()
		return work(ctx)
	})
	both.Go(func() error {
		for pods.Sleep(working, listPause) == nil {
			began := time.Now()
			if err := c.send(ctx, r, io.Discard); err == nil {
				latencies.Add(time.Since(began))
			} else if !errors.Is(err, errThrottled) {
				return err
			}
		}
		return nil
	})
	if err := both.Wait(); err != nil {
		return probe.Latency{}, err
	}
	return latencies.Latency()
}
