package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/workload"
)

type verb string

const (
	verbCreate verb = "create"
	verbGet    verb = "get"
	verbList   verb = "list"
	verbUpdate verb = "update"
	verbDelete verb = "delete"
	verbScale  verb = "scale"
)

// revisionLabel changes with each update: the server stores no update that changes nothing.
const revisionLabel = "tare/revision"

var (
	verbs       = []verb{verbCreate, verbGet, verbList, verbUpdate, verbDelete, verbScale}
	verbKey     = param.Choice("verb", "the call to time; scale is for deployments", verbs...).Default(verbs...)
	resourceKey = param.Choice("resource", "the kind of object", objectTypeNames()...).Default(objectTypeNames()...)
	objectsKey  = param.Int("objects", "how many objects exist meanwhile, which is the length of a list", 1, 5000).
			Default(10)
)

func apiKind() workload.Kind {
	return workload.Kind{
		Name:    "api",
		Noun:    "API",
		Summary: "latency of Kubernetes API calls, for each kind of object and verb",
		Params:  loadParams(resourceKey, verbKey, objectsKey),
		Describe: func(values param.Values) (workload.Description, error) {
			return apiOf(values).description()
		},
		Start: func(ctx context.Context, site workload.Site, values param.Values) (workload.Instance, error) {
			return apiOf(values).start(ctx, site)
		},
	}
}

// An apiLoad is one verb on one kind of object.
type apiLoad struct {
	objectType
	verb    verb
	load    load
	objects int
}

func apiOf(values param.Values) apiLoad {
	a := apiLoad{objectTypeNamed(resourceKey.Of(values)), verbKey.Of(values), loadOf(values), objectsKey.Of(values)}
	switch a.verb {
	case verbCreate, verbDelete:
		a.load.untimedCalls = true
	case verbUpdate, verbScale:
		a.objects = max(a.objects, a.load.workers) // Writers of one object would wait for each other.
	}
	return a
}

func (a apiLoad) description() (workload.Description, error) {
	if a.verb == verbScale && a.kind != pods.Deployments {
		return workload.Description{}, target.Unsupported("%s cannot be scaled; verb=scale needs resource=deployments",
			a.kind.Resource)
	}
	objective := float64(callObjective)
	if a.verb == verbList {
		objective = listObjective
	}
	p := a.load.description(objective, false)
	p.Timeout += time.Duration(a.objects) * 200 * time.Millisecond
	return p, nil
}

func (a apiLoad) rights() [][]pods.Right {
	rights := [][]pods.Right{a.kind.OwnerRights(), pods.Quotas.Rights("list")}
	switch a.verb {
	case verbGet, verbUpdate:
		rights = append(rights, a.kind.Rights(string(a.verb)))
	case verbScale:
		rights = append(rights, a.kind.Sub("scale").Rights("update"))
	}
	if a.kind == pods.Deployments {
		rights = append(rights, pods.Deployments.Rights("watch"))
	}
	return rights
}

// needed is the room in the quota that a trial takes.
func (a apiLoad) needed() int {
	const spare = 2 // so that the quota is never full
	if a.load.untimedCalls {
		return a.objects + a.load.workers + spare
	}
	return a.objects + spare
}

func (a apiLoad) start(ctx context.Context, site workload.Site) (workload.Instance, error) {
	c, err := connect(ctx, site, a.rights()...)
	if err != nil {
		return nil, err
	}
	demand, err := a.demand(ctx, c.newSet("api"))
	if err != nil {
		return nil, err
	}
	if _, err := c.awaitQuota(ctx, demand, a.needed(), a.kind.Resource, 0); err != nil {
		return nil, err
	}
	return instance{client: c, trial: func(ctx context.Context, slice probe.Slice, out *workload.Outcome) error {
		limited, err := c.awaitQuota(ctx, demand, a.needed(), a.kind.Resource, quotaLag)
		if err != nil {
			return err
		}
		t := &apiTrial{apiLoad: a, objectSet: c.newSet("api")}
		if limited {
			t.allowance = &allowance{client: c, demand: demand, workers: a.load.workers}
		}
		return t.run(ctx, slice, out)
	}}, nil
}

// An apiTrial has objects of its own, so that none exist while other workloads run.
type apiTrial struct {
	apiLoad
	objectSet
	// existing holds the objects that exist throughout, as the server admitted them.
	existing []metav1.Object
	// allowance is nil where no quota limits the objects.
	allowance *allowance
}

func (t *apiTrial) run(ctx context.Context, slice probe.Slice, out *workload.Outcome) (err error) {
	defer t.sweepAfter(ctx, &err, t.kind)
	t.existing = make([]metav1.Object, t.objects)
	err = pods.InParallel(ctx, t.objects, pods.Parallelism, func(ctx context.Context, i int) (err error) {
		t.existing[i], err = t.create(ctx, t.objectSet, t.build(t.objectSet, strconv.Itoa(i)))
		return err
	})
	if err != nil {
		return fmt.Errorf("create %s: %w", t.kind.Resource, err)
	}
	if err := t.settle(ctx); err != nil {
		return err
	}
	if err := t.warm(ctx, t.load.workers); err != nil {
		return err
	}
	if err := t.load.run(ctx, slice, t.worker, out); err != nil {
		return err
	}
	if t.load.paced() && t.allowance.waited() {
		doubt(out, "quota-wait", "calls waited for the quota controller to count deleted objects, "+
			"which adds to their latency; raise the namespace's quota or lower offered")
	}
	return t.settle(ctx)
}

// settle waits for the controller that these objects have set to work, if any.
func (t *apiTrial) settle(ctx context.Context) error {
	if t.kind != pods.Deployments {
		return nil
	}
	return t.awaitDeploymentController(ctx)
}

func (t *apiTrial) worker(i int) worker {
	own := t.existing[i%len(t.existing)]
	switch t.verb {
	case verbCreate, verbDelete:
		return t.createDeleteWorker(i)
	case verbGet:
		return t.repeatWorker(request{method: http.MethodGet, path: t.path(t.kind) + "/" + own.GetName()})
	case verbList:
		return t.repeatWorker(t.listCall(t.kind))
	case verbUpdate:
		// With no resource version a controller's write to the status causes no conflict.
		own.SetResourceVersion("")
		own.SetManagedFields(nil)
		return t.updateWorker(t.path(t.kind)+"/"+own.GetName(), func(revision int) metav1.Object {
			own.SetLabels(labels.Merge(own.GetLabels(), map[string]string{revisionLabel: strconv.Itoa(revision)}))
			return own
		})
	default:
		return t.updateWorker(t.path(t.kind)+"/"+own.GetName()+"/scale", func(revision int) metav1.Object {
			return &autoscalingv1.Scale{
				ObjectMeta: metav1.ObjectMeta{Name: own.GetName(), Namespace: own.GetNamespace()},
				Spec:       autoscalingv1.ScaleSpec{Replicas: int32(1 + revision%2)},
			}
		})
	}
}

func (set objectSet) listCall(kind pods.Resource) request {
	return request{
		method: http.MethodGet, path: set.path(kind), query: "labelSelector=" + url.QueryEscape(set.selector()),
	}
}

// repeatWorker makes the same call every time.
func (c *client) repeatWorker(r request) worker {
	return worker{call: func(ctx context.Context) error { return c.send(ctx, r, io.Discard) }}
}

// updateWorker replaces one object with a new version each time.
func (c *client) updateWorker(path string, version func(revision int) metav1.Object) worker {
	put, revision := request{method: http.MethodPut, path: path}, 0
	return worker{
		before: func(context.Context) (err error) {
			put.body, err = json.Marshal(version(revision))
			return err
		},
		call:  func(ctx context.Context) error { return c.send(ctx, put, io.Discard) },
		after: func(context.Context) error { revision++; return nil },
	}
}

// createDeleteWorker creates an object and deletes it, and times one of the two. So a
// slice of any length holds no more objects than it has workers.
func (t *apiTrial) createDeleteWorker(i int) worker {
	var post, remove request
	count, prepared := 0, false
	prepare := func(ctx context.Context) (err error) {
		if prepared {
			return nil
		}
		prepared = true
		count++
		object := t.build(t.objectSet, fmt.Sprintf("%d-%d", i, count))
		post = request{method: http.MethodPost, path: t.path(t.kind)}
		remove = request{method: http.MethodDelete, path: post.path + "/" + object.GetName()}
		if post.body, err = json.Marshal(object); err != nil {
			return err
		}
		if err := t.allowance.take(ctx); err != nil || t.verb == verbCreate {
			return err
		}
		return t.sendUntilAccepted(ctx, post, io.Discard)
	}
	if t.verb == verbCreate {
		return worker{
			before: prepare,
			call:   func(ctx context.Context) error { return t.send(ctx, post, io.Discard) },
			after: func(ctx context.Context) error {
				prepared = false
				return t.sendUntilAccepted(ctx, remove, io.Discard)
			},
		}
	}
	return worker{
		before: prepare,
		call:   func(ctx context.Context) error { return t.send(ctx, remove, io.Discard) },
		after:  func(context.Context) error { prepared = false; return nil },
	}
}
