package pods

import (
	"context"
	"errors"
	"net/http"
	"path"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func TestWatch(t *testing.T) {
	scheduled := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n1"}}
	for name, c := range map[string]struct {
		// act gets the first stream. A second one shows the pod as scheduled at once.
		act      func(context.Context, *watch.RaceFreeFakeWatcher) error
		want     string
		took     time.Duration
		reopened bool
	}{
		"each change restarts the idle timer": {
			act: func(_ context.Context, w *watch.RaceFreeFakeWatcher) error {
				for _, pod := range []*corev1.Pod{testPod(), scheduled} {
					time.Sleep(50 * time.Second)
					w.Modify(pod)
				}
				return nil
			},
			took: 100 * time.Second,
		},
		"a broken stream is opened again": {
			act:  func(_ context.Context, w *watch.RaceFreeFakeWatcher) error { w.Stop(); return nil },
			took: PollInterval, reopened: true,
		},
		"silence ends the action too": {
			act:  func(ctx context.Context, _ *watch.RaceFreeFakeWatcher) error { <-ctx.Done(); return nil },
			want: "no change for 1m0s", took: time.Minute,
		},
		"a failed action ends the watch": {
			act:  func(context.Context, *watch.RaceFreeFakeWatcher) error { return errors.New("no quota") },
			want: "no quota",
		},
		"a deletion is a failure": {
			act:  func(_ context.Context, w *watch.RaceFreeFakeWatcher) error { w.Delete(testPod()); return nil },
			want: "something else deleted p",
		},
	} {
		run(t, name, func(t *testing.T) {
			first, second := watch.NewRaceFreeFake(), watch.NewRaceFreeFake()
			second.Add(scheduled)
			var reopened atomic.Bool
			var arrived time.Time
			start := time.Now()
			err := Watch[*corev1.Pod]{
				Open: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
					if first.IsStopped() {
						return second, nil
					}
					return first, nil
				},
				IdleTimeout: time.Minute, Reopened: &reopened,
				OnChange: func(pod *corev1.Pod, at time.Time) (bool, error) {
					arrived = at
					return IsScheduled(pod), nil
				},
			}.During(t.Context(), func(ctx context.Context) error { return c.act(ctx, first) })
			wantError(t, err, c.want)
			wantElapsed(t, start, c.took)
			if reopened.Load() != c.reopened || !first.IsStopped() || err == nil && arrived.Sub(start) != c.took {
				t.Errorf("reopened %t, stopped %t, seen at %v", reopened.Load(), first.IsStopped(), arrived.Sub(start))
			}
		})
	}
}

func TestExplainIdleDiagnosesThePodWithNoNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := serving(t, func(r *http.Request) answer {
			if path.Base(r.URL.Path) == "events" {
				return object(&corev1.EventList{})
			}
			return object(parse[corev1.PodList](t,
				"items: [{metadata: {name: a}, spec: {nodeName: n1}}, {metadata: {name: b}, "+unschedulable+"}]"))
		})
		wantError(t, client.ExplainIdle(t.Context(), ErrIdle, "ns", ""), "pod b is not ready: Unschedulable: no room")
		wantError(t, client.ExplainIdle(t.Context(), nil, "ns", ""), "")
	})
}
