package pods

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

const ownSelector = "run=own"

// A store is a cluster that lists and deletes objects, which it holds by "resource/name".
// An object named "stuck" goes only by force, and one named "theirs" is of another run.
type store struct {
	t       *testing.T
	objects map[string]*metav1.ObjectMeta
	// deleted holds the delete calls in order, and lists counts the list calls.
	deleted []string
	lists   int
	// override may answer a call first.
	override func(*http.Request) (answer, bool)
}

func newStore(t *testing.T, keys ...string) *store {
	s := &store{t: t, objects: map[string]*metav1.ObjectMeta{}}
	s.override = func(*http.Request) (answer, bool) { return answer{}, false }
	for _, key := range keys {
		meta := &metav1.ObjectMeta{Name: path.Base(key), UID: types.UID(key), Labels: labels.Set{"run": "own"}}
		if meta.Name == "theirs" {
			meta.Labels["run"] = "other"
		}
		if resource := path.Dir(key); resource != "namespaces" && resource != "nodes" {
			meta.Namespace = "ns"
		}
		s.objects[key] = meta
	}
	return s
}

// refuse fails the calls of one method whose path holds a text.
func (s *store) refuse(method, text string, code int) {
	s.override = func(r *http.Request) (answer, bool) {
		return failure(code, http.StatusText(code)), r.Method == method && strings.Contains(r.URL.Path, text)
	}
}

func (s *store) sweep(q Query) ([]string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Minute)
	defer cancel()
	return serving(s.t, func(r *http.Request) answer {
		if a, ok := s.override(r); ok {
			return a
		}
		if r.Method == http.MethodDelete {
			return s.delete(r)
		}
		return s.list(r)
	}).Sweep(ctx, q)
}

// list gives one object a page.
func (s *store) list(r *http.Request) answer {
	s.lists++
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	wantError(s.t, err, "")
	list := &metav1.PartialObjectMetadataList{}
	list.APIVersion, list.Kind = "meta.k8s.io/v1", "PartialObjectMetadataList"
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		meta := s.objects[key]
		isNext := path.Dir(key) == path.Base(r.URL.Path) && key > r.URL.Query().Get("continue")
		if isNext && selector.Matches(labels.Set(meta.Labels)) {
			list.Items, list.Continue = []metav1.PartialObjectMetadata{{ObjectMeta: *meta}}, key
			break
		}
	}
	return object(list)
}

func (s *store) delete(r *http.Request) answer {
	var options metav1.DeleteOptions
	wantError(s.t, json.NewDecoder(r.Body).Decode(&options), "")
	key := path.Join(path.Base(path.Dir(r.URL.Path)), path.Base(r.URL.Path))
	if options.Preconditions == nil || *options.Preconditions.UID != types.UID(key) {
		s.t.Errorf("the deletion of %s could hit a newer object of that name", key)
	}
	s.deleted = append(s.deleted, key)
	if path.Base(key) == "stuck" && options.GracePeriodSeconds == nil {
		s.objects[key].DeletionTimestamp = new(metav1.Now())
	} else {
		delete(s.objects, key)
	}
	return object(&metav1.Status{})
}

func TestSweepDeletesOwnersFirstAndSparesOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := []string{"leases/l", "nodes/n", "pods/theirs", "replicasets/r", "deployments/d"}
		for i := range 40 {
			keys = append(keys, "pods/"+strconv.Itoa(i))
		}
		s := newStore(t, keys...)
		notes, err := s.sweep(Everything("ns", ownSelector))
		wantError(t, err, "")
		var order []string
		for _, key := range s.deleted {
			order = append(order, path.Dir(key))
		}
		if got := strings.Join(slices.Compact(order), " "); got != "deployments replicasets pods nodes leases" {
			t.Errorf("deleted %s", got)
		}
		if len(notes) > 0 || len(s.objects) != 1 || s.objects["pods/theirs"] == nil {
			t.Errorf("left %v, with the notes %q", s.objects, notes)
		}
	})
}

func TestSweepForcesAPodOnlyWhereAskedTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, query := newStore(t, "pods/stuck"), Query{Resources: []Resource{Pods}, Namespace: "ns"}
		_, err := s.sweep(query)
		wantError(t, err, "still there: pod ns/stuck")

		start := time.Now()
		query.Force = true
		_, err = s.sweep(query)
		wantError(t, err, "")
		wantElapsed(t, start, forceAfter)
		if len(s.deleted) != 2 {
			t.Errorf("got the calls %v, want one that asks and one that forces", s.deleted)
		}
	})
}

func TestSweepNotesANamespaceThatStaysAndPollsGently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newStore(t, "namespaces/stuck"), time.Now()
		notes, err := s.sweep(Everything("stuck", ownSelector))
		if err != nil || !slices.Equal(notes, []string{"namespace stuck is empty and still terminating"}) {
			t.Errorf("got %q, %v", notes, err)
		}
		// The store takes two calls for a list of one.
		if rate := float64(s.lists) / time.Since(start).Seconds(); rate > 5 {
			t.Errorf("made %.1f list calls a second", rate)
		}
	})
}

func TestSweepNeverTakesAFailureForAnEmptyCluster(t *testing.T) {
	for name, c := range map[string]struct {
		method, path string
		code         int
		want         string
		took         time.Duration
	}{
		"a resource that the user cannot have made": {http.MethodGet, "nodes", 403, "", 0},
		"a server that forbids everything":          {http.MethodGet, "", 403, "list pods", outageTimeout},
		"an outage":                                 {http.MethodGet, "leases", 503, "list leases", outageTimeout},
		"no right to delete":                        {http.MethodDelete, "", 403, "delete pod ns/p", 0},
	} {
		run(t, name, func(t *testing.T) {
			s, start := newStore(t, "pods/p"), time.Now()
			s.refuse(c.method, c.path, c.code)
			_, err := s.sweep(Everything("ns", ownSelector))
			wantError(t, err, c.want)
			wantElapsed(t, start, c.took)
		})
	}
}

func TestSweepNamesAVolumeThatStays(t *testing.T) {
	volume := func(text string) answer { return object(parse[corev1.PersistentVolume](t, text)) }
	for want, reply := range map[string]answer{
		"":                         failure(404, "gone"),
		"tare cannot read it":      failure(403, "no right"),
		"reclaim policy is Retain": volume("spec: {persistentVolumeReclaimPolicy: Retain}"),
		"has deleted it: busy":     volume("{spec: {persistentVolumeReclaimPolicy: Delete}, status: {message: busy}}"),
	} {
		run(t, want, func(t *testing.T) {
			s := newStore(t, "persistentvolumeclaims/c")
			s.override = func(r *http.Request) (answer, bool) {
				if r.Method == http.MethodGet && path.Base(r.URL.Path) == "c" {
					return object(parse[corev1.PersistentVolumeClaim](t, "spec: {volumeName: v}")), true
				}
				return reply, path.Base(r.URL.Path) == "v"
			}
			notes, err := s.sweep(Everything("ns", ownSelector))
			got := strings.Join(notes, "\n")
			if err != nil || strings.HasPrefix(got, "volume v stays") == (want == "") || !strings.Contains(got, want) {
				t.Errorf("got %q, %v", notes, err)
			}
		})
	}
}
