package pods

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCreateRetriesOnlyWhatMayPass(t *testing.T) {
	for name, c := range map[string]struct {
		answers []int
		want    string
	}{
		"a busy server":       {[]int{429, 503, 200}, ""},
		"a lost answer":       {[]int{504, 409, 200}, ""}, // The last call reads the pod that the first created.
		"a name that is used": {[]int{409}, "Conflict"},
		"a refusal":           {[]int{403}, "Forbidden"},
	} {
		run(t, name, func(t *testing.T) {
			calls := 0
			client := serving(t, func(*http.Request) answer {
				calls++
				if code := c.answers[calls-1]; code != http.StatusOK {
					return failure(code, http.StatusText(code))
				}
				return object(testPod())
			})
			_, err := Create(t.Context(), client.Pods("ns"), testPod())
			wantError(t, err, c.want)
			if calls != len(c.answers) {
				t.Errorf("made %d calls, want %d", calls, len(c.answers))
			}
		})
	}
}

func TestCreateOnceRepeatsALostRaceForTheQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		client := serving(t, func(*http.Request) answer {
			if calls++; calls > 2 {
				return object(testPod())
			}
			conflict := failure(http.StatusConflict, "the object has been modified")
			conflict.body.(*metav1.Status).Reason = metav1.StatusReasonConflict
			return conflict
		})
		_, err := CreateOnce(t.Context(), client.Pods("ns"), testPod())
		wantError(t, err, "")
	})
}

func TestCreateGivesUpOnAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := serving(t, func(*http.Request) answer { return failure(503, "etcd is down") })
		start := time.Now()
		_, err := Create(t.Context(), client.Pods("ns"), testPod())
		wantError(t, err, "etcd is down")
		wantElapsed(t, start, CallTimeout)
	})
}

func TestAnInterruptedCreateIsFinishedOrNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		calls := 0
		client := serving(t, func(r *http.Request) answer {
			calls++
			interrupt()
			if r.Context().Err() != nil {
				t.Error("the call was abandoned in flight")
			}
			return object(testPod())
		})
		_, err := Create(ctx, client.Pods("ns"), testPod())
		wantError(t, err, "")
		_, err = Create(ctx, client.Pods("ns"), testPod())
		if !errors.Is(err, context.Canceled) || calls != 1 {
			t.Errorf("got %v after %d calls", err, calls)
		}
	})
}

func TestDryRunWaitsForAdmissionToCatchUp(t *testing.T) {
	for refusal, want := range map[string]string{
		`serviceaccount "default" not found`: "", "no such class": "", "violates PodSecurity": "PodSecurity",
	} {
		run(t, refusal, func(t *testing.T) {
			start := time.Now()
			client := serving(t, func(r *http.Request) answer {
				if r.URL.Query().Get("dryRun") != "All" {
					t.Errorf("%v is no dry run", r.URL)
				}
				if time.Since(start) < 2*time.Second {
					return failure(403, refusal)
				}
				return object(parse[corev1.Pod](t, "spec: {priorityClassName: admitted}"))
			})
			pod, err := client.DryRun(t.Context(), testPod(), "no such class")
			wantError(t, err, want)
			if err == nil && pod.Spec.PriorityClassName != "admitted" {
				t.Errorf("got %v, want the pod as admitted", pod)
			}
		})
	}
}

func TestAdviceKeepsTheRefusal(t *testing.T) {
	err := WithAdvice(apierrors.NewForbidden(Pods.GroupResource(), "p", errors.New("exceeded quota: tight")))
	wantError(t, err, "tight (raise the quota")
	if !IsRefusal(err) || IsTransient(err) {
		t.Errorf("%v no longer counts as a refusal", err)
	}
}

func TestAnInterruptLetsWritesFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer interrupt()
		var mu sync.Mutex
		var results []error
		err := InParallel(ctx, 100, 2, func(ctx context.Context, _ int) error {
			err := Sleep(ctx, time.Second)
			mu.Lock()
			defer mu.Unlock()
			results = append(results, err)
			return err
		})
		if err == nil || len(results) > 6 || errors.Join(results...) != nil {
			t.Errorf("got %v after the calls %v", err, results)
		}
	})
}
