package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// errQuiet ends a watcher that has seen nothing for as long as it would wait.
var errQuiet = errors.New("nothing happened")

// A watcher follows a group's objects of one kind.
type watcher[T metav1.Object] struct {
	open func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// patience is how long it waits for the next change.
	patience time.Duration
	// untimed is set where no metric comes from the watch, so a break does no harm.
	untimed bool
	// see gets each change with the time of its arrival, and says when enough
	// has been seen. It may get one state twice.
	see func(object T, at time.Time) (done bool, err error)
}

// during opens the watch, runs act beside it, and returns when both are done.
// An error of either ends the other.
func (w watcher[T]) during(ctx context.Context, g group, act func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	options := g.selector()
	options.ResourceVersion = "0" // Begin with the present state, from the server's cache.
	stream, err := w.open(ctx, options)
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

	quiet := time.NewTimer(w.patience)
	defer quiet.Stop()
	for err = w.follow(ctx, stream, quiet); errors.Is(err, errBroken); {
		if err = sleep(ctx, pollPause); err != nil {
			break
		}
		if !w.untimed {
			g.rewatched.Store(true)
		}
		if stream, err = w.open(ctx, options); err == nil {
			err = w.follow(ctx, stream, quiet)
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

func (w watcher[T]) follow(ctx context.Context, stream watch.Interface, quiet *time.Timer) error {
	defer stream.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-quiet.C:
			return fmt.Errorf("%w for %v", errQuiet, w.patience)
		case event := <-stream.ResultChan():
			at := time.Now()
			object, ok := event.Object.(T)
			if !ok { // The stream has ended, or holds an error's status.
				return errBroken
			}
			if event.Type == watch.Deleted {
				return fmt.Errorf("something else deleted %s", object.GetName())
			}
			if done, err := w.see(object, at); done || err != nil {
				return err
			}
			quiet.Reset(w.patience)
		}
	}
}

// podPatience is how long a starting pod may go without a change. It leaves time to pull an image.
const podPatience = 3 * time.Minute

// watchPods returns a watcher that fails as soon as a pod cannot start.
func (g group) watchPods(see func(*corev1.Pod, time.Time) bool) watcher[*corev1.Pod] {
	return watcher[*corev1.Pod]{
		open:     g.core.Pods(g.Namespace()).Watch,
		patience: podPatience,
		see: func(pod *corev1.Pod, at time.Time) (bool, error) {
			if why := stuck(pod); why != "" {
				return false, fmt.Errorf("pod %s cannot start: %s", pod.Name, why)
			}
			return see(pod, at), nil
		},
	}
}

// stuck says why waiting for a pod is of no use, or nothing.
func stuck(pod *corev1.Pod) string {
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return strings.TrimSpace(fmt.Sprintf("it ended as %s %s %s", pod.Status.Phase, pod.Status.Reason, pod.Status.Message))
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Waiting == nil {
			continue
		}
		switch w := c.State.Waiting; w.Reason {
		case "ErrImagePull", "ErrImageNeverPull", "InvalidImageName", "CrashLoopBackOff":
			// A kubelet that limits its rate of pulls gets there in the end.
			if !strings.Contains(w.Message, "QPS") {
				return w.Reason + ": " + w.Message
			}
		}
	}
	return ""
}

// explained adds to errQuiet the story of a pod that is not ready.
func (g group) explained(ctx context.Context, err error) error {
	if !errors.Is(err, errQuiet) {
		return err
	}
	list, listErr := g.core.Pods(g.Namespace()).List(ctx, g.selector())
	if listErr != nil {
		return errors.Join(err, listErr)
	}
	// A pod with no node sorts first, and has the most to tell.
	slices.SortStableFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	for _, pod := range list.Items {
		if !isReady(&pod) {
			return fmt.Errorf("%w: pod %s is not ready: %s", err, pod.Name, g.Explain(ctx, &pod))
		}
	}
	return err
}

func isReady(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// firsts keeps the time at which each of several things was first seen.
type firsts map[string]time.Time

func (f firsts) note(name string, at time.Time) {
	if _, seen := f[name]; !seen {
		f[name] = at
	}
}
