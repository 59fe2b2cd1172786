package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// ErrIdle ends a Watch that has seen no change for its IdleTimeout.
var ErrIdle = errors.New("the watch showed no change")

// WatchTimeout is how long a starting pod may go without a change. It leaves time to pull an image.
const WatchTimeout = 3 * time.Minute

// A Watch follows objects of one resource, and gives each change the time at which it arrived.
type Watch[T metav1.Object] struct {
	Open     func(context.Context, metav1.ListOptions) (watch.Interface, error)
	Selector string
	// IdleTimeout is how long to wait for the next change; 0 is WatchTimeout.
	IdleTimeout time.Duration
	// Reopened, if not nil, is set when the watch had to be opened again, which makes some times late.
	Reopened *atomic.Bool
	// ExpectsDeletion hands the last state of a deleted object to OnChange. Without it a deletion is an error.
	ExpectsDeletion bool
	// OnChange says when enough has been seen. It may get one state twice.
	OnChange func(object T, at time.Time) (done bool, err error)
}

// During opens the watch, runs act beside it, and returns when both are done.
// An error of either ends the other.
func (w Watch[T]) During(ctx context.Context, act func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.IdleTimeout = cmp.Or(w.IdleTimeout, WatchTimeout)
	// Version 0 begins with the present state, from the server's cache.
	options := metav1.ListOptions{LabelSelector: w.Selector, ResourceVersion: "0"}
	stream, err := w.Open(ctx, options)
	if err != nil {
		return fmt.Errorf("watch: %w", err)
	}
	acted := make(chan error, 1)
	go func() {
		err := act(ctx)
		if err != nil {
			cancel(err)
		}
		acted <- err
	}()

	idle := time.NewTimer(w.IdleTimeout)
	defer idle.Stop()
	err = w.follow(ctx, stream, idle)
	for errors.Is(err, errBroken) {
		if err = Sleep(ctx, PollInterval); err != nil {
			break
		}
		if w.Reopened != nil {
			w.Reopened.Store(true)
		}
		if stream, err = w.Open(ctx, options); err == nil {
			err = w.follow(ctx, stream, idle)
		}
	}
	if err != nil {
		cancel(err)
		<-acted
		return err
	}
	return <-acted
}

var errBroken = errors.New("the watch broke")

func (w Watch[T]) follow(ctx context.Context, stream watch.Interface, idle *time.Timer) error {
	defer stream.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-idle.C:
			return fmt.Errorf("%w for %v", ErrIdle, w.IdleTimeout)
		case event := <-stream.ResultChan():
			at := time.Now()
			object, ok := event.Object.(T)
			if !ok { // The stream has ended, or holds an error's status.
				return errBroken
			}
			if event.Type == watch.Deleted && !w.ExpectsDeletion {
				return fmt.Errorf("something else deleted %s", object.GetName())
			}
			if done, err := w.OnChange(object, at); done || err != nil {
				return err
			}
			idle.Reset(w.IdleTimeout)
		}
	}
}

// ExplainIdle adds to ErrIdle the diagnosis of a selected pod that is not ready. It returns other errors unchanged.
func (c *Client) ExplainIdle(ctx context.Context, err error, namespace, selector string) error {
	if !errors.Is(err, ErrIdle) {
		return err
	}
	selected, listErr := All[corev1.Pod](ctx, c.Pods(namespace).List, metav1.ListOptions{LabelSelector: selector})
	if listErr != nil {
		return errors.Join(err, listErr)
	}
	// A pod with no node sorts first, and has the most to tell.
	slices.SortStableFunc(selected, func(a, b corev1.Pod) int {
		return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName)
	})
	for _, pod := range selected {
		if !IsReady(&pod) {
			return fmt.Errorf("%w: pod %s is not ready: %s", err, pod.Name, c.Diagnose(ctx, &pod).Text)
		}
	}
	return err
}
