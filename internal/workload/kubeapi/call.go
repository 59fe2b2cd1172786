package kubeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods"
)

// With these the server has done nothing, and asks for the same call again.
var (
	errThrottled = errors.New("429 Too Many Requests")
	// errConflict means that another writer came first. No call here names a version, so it is the server that
	// lost the race: it updates the namespace's ResourceQuota for each new object, and soon gives up.
	errConflict = errors.New("409 Conflict")
)

func mayRepeat(err error) bool { return errors.Is(err, errThrottled) || errors.Is(err, errConflict) }

// A request is one call, encoded before the clock starts.
type request struct {
	method string
	path   string
	query  string
	header http.Header
	body   []byte
}

// path returns where the objects of r are served.
func (c *client) path(r pods.Resource) string {
	path := "/apis/" + r.Group + "/" + r.Version
	if r.Group == "" {
		path = "/api/" + r.Version
	}
	if !r.ClusterWide {
		path += "/namespaces/" + c.namespace
	}
	return path + "/" + r.Resource
}

// send makes exactly one call, and returns when the whole answer has been
// copied to reply. Status 429 gives errThrottled, and a conflict errConflict.
func (c *client) send(ctx context.Context, r request, reply io.Writer) error {
	if r.method != http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = pods.Uninterrupted(ctx)
		defer cancel()
	}
	address := c.base.JoinPath(r.path)
	address.RawQuery = r.query
	call, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	if r.header != nil {
		call.Header = r.header.Clone()
	}
	call.Header.Set("Accept", "application/json")
	if r.body != nil {
		call.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(call)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		_, err = io.Copy(reply, response.Body)
	} else {
		err = refusal(response)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", r.method, r.path, err)
	}
	return nil
}

func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // The status alone will do.
	if response.StatusCode == http.StatusTooManyRequests {
		return errThrottled
	}
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Message == "" {
		return fmt.Errorf("%s: %.200q", response.Status, body)
	}
	if status.Reason == metav1.StatusReasonConflict {
		return fmt.Errorf("%w: %s", errConflict, status.Message)
	}
	return fmt.Errorf("%s: %s", response.Status, status.Message)
}

// sendUntilAccepted sends a call that is not timed, again and again while the server asks for that.
func (c *client) sendUntilAccepted(ctx context.Context, r request, reply io.Writer) error {
	for pause := throttlePause; ; pause *= 2 {
		err := c.send(ctx, r, reply)
		if !mayRepeat(err) || pause > overloadTimeout {
			return err
		}
		if err := pods.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// versionCall is answered from memory, and open to every user.
var versionCall = request{method: http.MethodGet, path: "/version"}

// timeRoundTrip warms the connection and returns the median time of versionCall,
// or 0 if every one was throttled.
func (c *client) timeRoundTrip(ctx context.Context) (time.Duration, error) {
	const calls = 5
	var times []time.Duration
	for i := range calls + 1 {
		began := time.Now()
		switch err := c.send(ctx, versionCall, io.Discard); {
		case errors.Is(err, errThrottled):
		case err != nil:
			return 0, fmt.Errorf("reach the API server: %w", err)
		case i > 0:
			times = append(times, time.Since(began))
		}
	}
	return median(times), nil
}

// warm opens as many connections as that many calls at once need. Over HTTP/2 one may do.
func (c *client) warm(ctx context.Context, calls int) error {
	return pods.InParallel(ctx, calls, calls, func(ctx context.Context, _ int) error {
		return c.sendUntilAccepted(ctx, versionCall, io.Discard)
	})
}
