package pods

import (
	"context"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestAwait(t *testing.T) {
	const (
		placed  = "spec: {nodeName: n1}"
		running = `status: {phase: Running, podIP: 192.0.2.1, conditions: [{type: ContainersReady, status: "True"}]}`
		noIPs   = "[{type: Warning, reason: FailedCreatePodSandBox, count: 2, message: no addresses left}]"
		pulling = "[{type: Normal, reason: Pulling, message: a large image}]"
		never   = time.Hour
	)
	for name, c := range map[string]struct {
		pod, events     string
		runsAfter, took time.Duration
		want, logged    string
	}{
		"a slow pull":         {placed, pulling, time.Minute, time.Minute, "", "waiting for pod p: Pulling: a large"},
		"a fault that passes": {placed, noIPs, 8 * time.Second, 8 * time.Second, "", ""},
		"a fault that stays":  {placed, noIPs, never, kubeletGrace, "p cannot start: FailedCreate", "no addresses"},
		"no node":             {unschedulable, "", never, schedulerGrace, "Unschedulable: no room", ""},
		"a failed pod":        {"status: {reason: OutOfcpu}", "", never, noGrace, "OutOfcpu", ""},
		"no news":             {placed, "", never, StartTimeout, "n1 has not started it", "n1 has not started it"},
	} {
		run(t, name, func(t *testing.T) {
			start := time.Now()
			client := serving(t, func(r *http.Request) answer {
				switch {
				case path.Base(r.URL.Path) == "events":
					return object(&corev1.EventList{Items: *parse[[]corev1.Event](t, c.events)})
				case time.Since(start) >= c.runsAfter:
					return object(parse[corev1.Pod](t, running))
				}
				return object(parse[corev1.Pod](t, c.pod))
			})
			var log strings.Builder
			pod, err := client.Await(t.Context(), testPod(), IsRunning, func(line string) { log.WriteString(line) })
			wantError(t, err, c.want)
			wantElapsed(t, start, c.took)
			if err == nil && !IsRunning(pod) {
				t.Errorf("got %v, want the pod as last read", pod)
			}
			if got := log.String(); (got == "") != (c.logged == "") || !strings.Contains(got, c.logged) {
				t.Errorf("logged %q, want %q", got, c.logged)
			}
		})
	}
}

func TestAwaitNodeWaitsLongOnlyForAnAutoscalerThatHasAnswered(t *testing.T) {
	patience := Patience{Unannounced: 30 * time.Second, Announced: 10 * time.Minute}
	for reason, want := range map[string]time.Duration{
		"NotTriggerScaleUp": patience.Unannounced,
		"TriggeredScaleUp":  patience.Announced, "Nominated": patience.Announced,
	} {
		run(t, reason, func(t *testing.T) {
			start, pod := time.Now(), parse[corev1.Pod](t, unschedulable)
			client := serving(t, func(r *http.Request) answer {
				if path.Base(r.URL.Path) == "events" {
					return object(&corev1.EventList{Items: []corev1.Event{{Reason: reason}}})
				}
				return object(pod)
			})
			_, err := client.AwaitNode(t.Context(), testPod(), patience, func(string) {})
			wantError(t, err, "p cannot start")
			wantElapsed(t, start, want)
		})
	}
}

func TestAwaitOutlastsAnOutageAndEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout = 9 * time.Second
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		start := time.Now()
		client := serving(t, func(r *http.Request) answer {
			switch {
			case path.Base(r.URL.Path) == "events":
				return failure(403, "no right to list events")
			case time.Since(start) < timeout/2:
				return failure(503, "restarting")
			}
			return object(testPod())
		})
		_, err := client.Await(ctx, testPod(), IsScheduled, func(string) {})
		wantError(t, err, context.DeadlineExceeded.Error())
		wantElapsed(t, start, timeout)
	})
}
