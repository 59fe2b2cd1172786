package pods

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

const unschedulable = `status: {conditions: [
	{type: PodScheduled, status: "False", reason: Unschedulable, message: no room}]}`

// An answer is an API server's reply to one call.
type answer struct {
	code int
	body runtime.Object
}

func object(body runtime.Object) answer { return answer{http.StatusOK, body} }

func failure(code int, message string) answer {
	status := &metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: message}
	status.APIVersion, status.Kind = "v1", "Status"
	if code == http.StatusConflict {
		status.Reason = metav1.StatusReasonAlreadyExists
	}
	return answer{code, status}
}

// A fakeServer answers one call at a time. It uses no socket, so that tests can run on a fake clock.
type fakeServer struct {
	mu     sync.Mutex
	handle func(*http.Request) answer
}

func (s *fakeServer) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.handle(r)
	body, err := json.Marshal(a.body)
	header := http.Header{"Content-Type": {runtime.ContentTypeJSON}}
	return &http.Response{StatusCode: a.code, Header: header, Body: io.NopCloser(bytes.NewReader(body))}, err
}

// serving returns a real client of a fakeServer.
func serving(t *testing.T, handle func(*http.Request) answer) *Client {
	t.Helper()
	config := &rest.Config{Host: "http://cluster.invalid", QPS: -1}
	config.ContentType = runtime.ContentTypeJSON
	client, err := NewClient(config, &http.Client{Transport: &fakeServer{handle: handle}})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// run runs a subtest on a fake clock.
func run(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func testPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", Namespace: "ns"}}
}

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	v := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), v); err != nil {
		t.Fatal(err)
	}
	return v
}

// wantError wants no error where want is empty.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

// wantElapsed allows for the pauses between polls.
func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got < want || got > want+3*time.Second {
		t.Errorf("took %v, want %v", got, want)
	}
}
