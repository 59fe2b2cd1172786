package pods

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// CallTimeout bounds one call to the API server, and the time for which Retry repeats one.
	CallTimeout = 30 * time.Second
	// PollInterval is the pause between two reads of an object that is not being timed.
	PollInterval = 100 * time.Millisecond
	// RetryInterval is the pause after a transient failure.
	RetryInterval = 500 * time.Millisecond
	// Parallelism is how many calls are in flight while many objects are created or deleted.
	Parallelism = 16
)

// IsTransient reports whether the same call may succeed a moment later.
func IsTransient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return err != nil
	}
	if IsRangeFull(err) {
		return false
	}
	code := status.Status().Code
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError || apierrors.IsConflict(err)
}

// IsRangeFull reports whether a Service found no free address or node port, which the server calls an error of its own.
func IsRangeFull(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "range is full")
}

// IsRefusal reports whether the server understood a call and will not do it.
func IsRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// Retry repeats a call while its error is retriable, for at most CallTimeout.
func Retry[T any](ctx context.Context, retriable func(error) bool, call func() (T, error)) (T, error) {
	deadline := time.Now().Add(CallTimeout)
	for {
		v, err := call()
		if err == nil || !retriable(err) || time.Now().After(deadline) || Sleep(ctx, RetryInterval) != nil {
			return v, err
		}
	}
}

// Sleep waits for d, or fails when ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
