package pods

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// An API is the typed client of one resource.
type API[T metav1.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Get(context.Context, string, metav1.GetOptions) (T, error)
}

// Uninterrupted returns the context for a write, which outlives ctx. A write
// that was abandoned in flight could land after the sweep that follows an interrupt.
func Uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
}

// CreateOnce creates an object and returns it as admitted. It waits out no failure, so it suits
// a call that is being timed. It does repeat at once a call that lost the race to update a ResourceQuota.
func CreateOnce[T metav1.Object](ctx context.Context, api API[T], object T) (created T, err error) {
	ctx, cancel := Uninterrupted(ctx)
	defer cancel()
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		created, err = api.Create(ctx, object, metav1.CreateOptions{})
		return err
	})
	return created, err
}

// Create is CreateOnce, retried after a transient failure.
func Create[T metav1.Object](ctx context.Context, api API[T], object T) (T, error) {
	if ctx.Err() != nil {
		return object, context.Cause(ctx)
	}
	retried := false
	return Retry(ctx, IsTransient, func() (T, error) {
		created, err := CreateOnce(ctx, api, object)
		if retried && apierrors.IsAlreadyExists(err) { // The first call worked, and its answer was lost.
			return api.Get(ctx, object.GetName(), metav1.GetOptions{})
		}
		retried = true
		return created, err
	})
}

// Delete removes an object by the Delete method of its typed client, and retries after a transient failure.
// One that has gone already is no error.
func Delete(ctx context.Context, remove func(context.Context, string, metav1.DeleteOptions) error, name string) error {
	_, err := Retry(ctx, IsTransient, func() (struct{}, error) {
		return struct{}{}, remove(ctx, name, metav1.DeleteOptions{})
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// DryRun returns a pod as admission would change it, and creates nothing.
// Admission learns of new objects late, so DryRun retries the refusals that are
// usual in a new namespace, and those that contain one of the texts in lagging.
func (c *Client) DryRun(ctx context.Context, pod *corev1.Pod, lagging ...string) (*corev1.Pod, error) {
	lagging = append([]string{`serviceaccount "default" not found`, "status unknown for quota"}, lagging...)
	retriable := func(err error) bool {
		mentions := func(text string) bool { return strings.Contains(err.Error(), text) }
		return IsTransient(err) || slices.ContainsFunc(lagging, mentions)
	}
	return Retry(ctx, retriable, func() (*corev1.Pod, error) {
		return c.Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	})
}

// Try asks whether the server would create an object, and creates nothing.
func Try[T metav1.Object](ctx context.Context, api API[T], object T) error {
	_, err := Retry(ctx, IsTransient, func() (T, error) {
		return api.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	})
	if err != nil {
		return WithAdvice(err)
	}
	return nil
}

// WithAdvice adds what to try to the API server's refusal.
func WithAdvice(err error) error {
	var advice string
	text := err.Error()
	switch {
	case strings.Contains(text, "must specify limits"):
		advice = "tare sets no limits, as they would throttle the load; give generous ones in a pod-template"
	case strings.Contains(text, "exceeded quota"):
		advice = "raise the quota, or ask for less in a pod-template"
	case strings.Contains(text, "usage per PersistentVolumeClaim"):
		advice = "meet the namespace's LimitRange with volume-size="
	case strings.Contains(text, " usage per ") || strings.Contains(text, "limit to request ratio"):
		advice = "meet the namespace's LimitRange with the resources of a pod-template"
	case strings.Contains(text, "PreemptionPolicy"):
		advice = "tare's pods never preempt, so the template's PriorityClass needs preemptionPolicy: Never"
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		advice = "`tare doctor` lists the missing rights, and docs/kubernetes.md has a Role that grants them"
	default:
		return err
	}
	return fmt.Errorf("%w (%s)", err, advice)
}

// InParallel calls fn for 0 to n-1, width at a time. After an error or an
// interrupt it begins no more calls, and lets those in flight finish.
func InParallel(ctx context.Context, n, width int, fn func(ctx context.Context, i int) error) error {
	calls, running := errgroup.WithContext(ctx)
	calls.SetLimit(width)
	for i := 0; i < n && running.Err() == nil; i++ {
		calls.Go(func() error {
			ctx, cancel := Uninterrupted(ctx)
			defer cancel()
			return fn(ctx, i)
		})
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
