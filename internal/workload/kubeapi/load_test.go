package kubeapi

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/pods"
	"tare/internal/record"
	"tare/internal/workload"
)

var testSlice = probe.Slice{Warmup: 100 * time.Millisecond, Duration: time.Second}

// runLoad runs on a fake clock, so that the expected figures are exact.
func runLoad(t *testing.T, l load, newWorker func() worker) (out workload.Outcome, err error) {
	t.Helper()
	l.least = max(l.least, minCalls)
	synctest.Test(t, func(t *testing.T) {
		w := newWorker()
		err = l.run(t.Context(), testSlice, func(int) worker { return w }, &out)
	})
	return out, err
}

func taking(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return pods.Sleep(ctx, d) }
}

func wantNear(t *testing.T, out workload.Outcome, name record.MetricName, want float64) {
	t.Helper()
	if got, ok := out.Values[name]; !ok || math.Abs(got/want-1) > 0.02 {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func TestClosedLoopObeysLittlesLaw(t *testing.T) {
	for _, latency := range []time.Duration{time.Millisecond, 300 * time.Millisecond, 3 * time.Second} {
		out, err := runLoad(t, load{workers: 4}, func() worker { return worker{call: taking(latency)} })
		if err != nil {
			t.Fatal(err)
		}
		wantNear(t, out, record.LatencyP50, latency.Seconds())
		wantNear(t, out, record.Rate, 4/latency.Seconds())
		if _, has := out.Values[record.LatencyP99]; has != (latency == time.Millisecond) {
			t.Errorf("with %d calls, has a p99: %v", out.Counts["requests"], has)
		}
	}
}

func TestCallsLengthensTheSlice(t *testing.T) {
	out, err := runLoad(t, load{workers: 1, least: 200}, func() worker { return worker{call: taking(time.Second)} })
	if err != nil {
		t.Fatal(err)
	}
	wantNear(t, out, record.LatencyP99, 1)
}

func TestCallsBeforeAndAfterAreNotTimed(t *testing.T) {
	out, err := runLoad(t, load{workers: 1, untimedCalls: true}, func() worker {
		return worker{
			before: taking(7 * time.Millisecond), call: taking(10 * time.Millisecond),
			after: taking(9 * time.Millisecond),
		}
	})
	if _, has := out.Values[record.Rate]; err != nil || has {
		t.Fatalf("got %v, %v; want no rate", out.Values, err)
	}
	wantNear(t, out, record.LatencyMean, 0.010)
}

func TestPacedLoadKeepsItsRate(t *testing.T) {
	out, err := runLoad(t, load{workers: pacedWorkers, offered: 50}, func() worker {
		return worker{call: taking(400 * time.Millisecond)}
	})
	if err != nil {
		t.Fatal(err)
	}
	wantNear(t, out, record.Rate, 50)
	wantNear(t, out, record.LatencyP50, 0.4)
}

func TestPacedLoadCountsTheQueue(t *testing.T) {
	// The server does 100 calls a second and gets 200, so call i ends 5ms*i + 10ms after it was due.
	out, err := runLoad(t, load{workers: 1, offered: 200}, func() worker {
		return worker{call: taking(10 * time.Millisecond)}
	})
	if err != nil {
		t.Fatal(err)
	}
	wantNear(t, out, record.Rate, 100)
	wantNear(t, out, record.LatencyP50, 0.005*119+0.010)
}

func TestPacedLoadGivesUpOnAnEndlessQueue(t *testing.T) {
	_, err := runLoad(t, load{workers: 1, offered: 200}, func() worker { return worker{call: taking(time.Second)} })
	if err == nil || !strings.Contains(err.Error(), "cannot keep up with offered=200/s") {
		t.Fatal(err)
	}
}

func TestRefusalsAreNoLatencies(t *testing.T) {
	for _, l := range []load{{workers: 1}, {workers: pacedWorkers, offered: 5}} {
		out, err := runLoad(t, l, func() worker {
			var calls atomic.Int64
			return worker{call: func(ctx context.Context) error {
				if calls.Add(1)%3 != 0 {
					return errThrottled
				}
				return pods.Sleep(ctx, 20*time.Millisecond)
			}}
		})
		if err != nil || out.Counts["refused"] < out.Counts["requests"] {
			t.Fatalf("%+v: %v, %v", l, out.Counts, err)
		}
		wantNear(t, out, record.LatencyMean, 0.020)
		wantNear(t, out, record.LatencyP50, 0.020)
	}
}

func TestConflictsAreRepeatedAndOwnedUpTo(t *testing.T) {
	answer := func(reason string) error {
		body := `{"reason":"` + reason + `","message":"no"}`
		return refusal(&http.Response{StatusCode: http.StatusConflict, Body: io.NopCloser(strings.NewReader(body))})
	}
	loadWith := func(reason string) (workload.Outcome, error) {
		return runLoad(t, load{workers: 1}, func() worker {
			calls := 0
			return worker{call: func(ctx context.Context) error {
				if calls++; calls%10 == 0 {
					return answer(reason)
				}
				return pods.Sleep(ctx, 20*time.Millisecond)
			}}
		})
	}
	out, err := loadWith("Conflict")
	if err != nil || len(out.Doubts) != 1 || out.Doubts[0].Code != "conflicts" {
		t.Fatalf("%+v, %v", out.Doubts, err)
	}
	wantNear(t, out, record.LatencyMean, 0.020)
	if _, err := loadWith("AlreadyExists"); err == nil {
		t.Error("a name that is taken stays taken, and must fail the trial")
	}
}

func TestLoadFails(t *testing.T) {
	for _, cause := range []error{errThrottled, errConflict, errors.New("etcd is down")} {
		for _, l := range []load{{workers: 2}, {workers: 2, offered: 10}} {
			_, err := runLoad(t, l, func() worker { return worker{call: func(context.Context) error { return cause }} })
			if !errors.Is(err, cause) {
				t.Errorf("%+v: got %v, want %v", l, err, cause)
			}
		}
	}
}
