package kubeapi

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/target"
)

// quotaLag is how long the quota controller gets to notice deleted objects. The
// server counts a new object at once, but only the controller takes one off.
const quotaLag = 30 * time.Second

// admit returns a pod as the server would store it, with the requests of a
// LimitRange and any sidecar. It creates nothing.
func (c *client) admit(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	admitted, err := c.DryRun(ctx, pod)
	if err != nil {
		return nil, fmt.Errorf("try a pod by dry run: %w", pods.WithAdvice(err))
	}
	return admitted, nil
}

// awaitFreeQuota returns the free quota as soon as it holds n, or else after the timeout.
func (c *client) awaitFreeQuota(ctx context.Context, demand capacity.Demand, n int,
	timeout time.Duration) (capacity.Free, error) {
	for deadline := time.Now().Add(timeout); ; {
		list, err := c.Quotas(c.namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return capacity.Free{}, fmt.Errorf("list resource quotas: %w", err)
		}
		if free := capacity.InQuotas(list.Items, demand); free.Fits >= n || time.Now().After(deadline) {
			return free, nil
		}
		if err := pods.Sleep(ctx, pods.PollInterval); err != nil {
			return capacity.Free{}, err
		}
	}
}

// awaitQuota fails with the numbers unless n of the things fit in the free
// quota within timeout. It reports whether any quota limits them.
func (c *client) awaitQuota(ctx context.Context, demand capacity.Demand, n int, things string,
	timeout time.Duration) (limited bool, err error) {
	free, err := c.awaitFreeQuota(ctx, demand, n, timeout)
	if err == nil && free.Fits < n {
		err = target.Unsupported("it needs room for %d %s, and the quota has room for %d: %s",
			n, things, free.Fits, free.Why)
	}
	return free.Fits != capacity.Unlimited, err
}

// An allowance keeps quick creating and deleting from filling a quota with
// objects that are gone but still counted. A nil allowance has no limit.
type allowance struct {
	*client
	demand  capacity.Demand
	workers int

	mu      sync.Mutex
	left    int
	refills int
}

// take returns when one more object may be created.
func (a *allowance) take(ctx context.Context) error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.left == 0 {
		// Each worker may have taken one that the server has yet to count.
		free, err := a.awaitFreeQuota(ctx, a.demand, a.workers+1, quotaLag)
		if err != nil {
			return err
		}
		if free.Fits <= a.workers {
			return fmt.Errorf("the quota stays too full to go on: %s", free.Why)
		}
		a.left = (free.Fits - a.workers + 1) / 2
		a.refills++
	}
	a.left--
	return nil
}

// waited reports whether a worker was held up once the load had begun.
func (a *allowance) waited() bool { return a != nil && a.refills > 1 }
