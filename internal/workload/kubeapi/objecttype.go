package kubeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"tare/internal/pods"
	"tare/internal/pods/capacity"
)

// An objectType is a kind of object for api to work on. Its objects are inert:
// they start no container, take no address and give no autoscaler a reason to act.
type objectType struct {
	kind  pods.Resource
	build func(set objectSet, item string) metav1.Object
	blank func() metav1.Object
}

var objectTypes = []objectType{
	typeOf(pods.Pods, inertPod), typeOf(pods.Services, inertService), typeOf(pods.Deployments, inertDeployment),
}

func typeOf[T any, Pointer interface {
	*T
	metav1.Object
}](kind pods.Resource, build func(objectSet, string) Pointer) objectType {
	return objectType{
		kind:  kind,
		build: func(set objectSet, item string) metav1.Object { return build(set, item) },
		blank: func() metav1.Object { return Pointer(new(T)) },
	}
}

func objectTypeNames() []string {
	names := make([]string, len(objectTypes))
	for i, s := range objectTypes {
		names[i] = s.kind.Resource
	}
	return names
}

// objectTypeNamed takes one of objectTypeNames.
func objectTypeNamed(name string) objectType {
	return objectTypes[slices.Index(objectTypeNames(), name)]
}

// inertPod is never scheduled. Servers before 1.27 drop the gate, so it also
// asks for a scheduler that does not exist.
func inertPod(set objectSet, item string) *corev1.Pod {
	pod := set.pod(item)
	pod.Spec.NodeName = ""
	pod.Spec.SchedulerName = "tare-never"
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "tare-never"}}
	return pod
}

// inertService is headless and selects nothing, so no node rewrites its rules.
func inertService(set objectSet, item string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: set.meta(item),
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}

// inertDeployment is paused from the start, so it gets no replica set however it is scaled.
func inertDeployment(set objectSet, item string) *appsv1.Deployment {
	deployment := set.deployment(inertPod(set, item), 0)
	deployment.Spec.Paused = true
	return deployment
}

// create returns the object as the server admitted it.
func (s objectType) create(ctx context.Context, set objectSet, object metav1.Object) (metav1.Object, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	var reply bytes.Buffer
	post := request{method: http.MethodPost, path: set.path(s.kind), body: body}
	if err := set.sendUntilAccepted(ctx, post, &reply); err != nil {
		return nil, err
	}
	admitted := s.blank()
	return admitted, json.Unmarshal(reply.Bytes(), admitted)
}

// demand returns what one object takes from a quota.
func (s objectType) demand(ctx context.Context, set objectSet) (capacity.Demand, error) {
	if s.kind != pods.Pods {
		return capacity.Demand{Objects: []string{s.kind.String()}}, nil
	}
	pod, err := set.admit(ctx, inertPod(set, "0"))
	return capacity.Demand{Pod: pod}, err
}

// awaitDeploymentController returns when the controller has worked off its
// queue: it takes work in order, so it gets to a new deployment last.
func (set objectSet) awaitDeploymentController(ctx context.Context) error {
	api := set.Deployments(set.namespace)
	last := inertDeployment(set, "last-"+rand.String(4))
	err := pods.Watch[*appsv1.Deployment]{
		Open: api.Watch, Selector: set.selector(),
		OnChange: func(d *appsv1.Deployment, _ time.Time) (bool, error) {
			return d.Name == last.Name && d.Status.ObservedGeneration >= d.Generation, nil
		},
	}.During(ctx, func(ctx context.Context) error {
		_, err := pods.CreateOnce(ctx, api, last)
		return err
	})
	if err != nil {
		return fmt.Errorf("wait for the deployment controller: %w", err)
	}
	return api.Delete(ctx, last.Name, metav1.DeleteOptions{})
}
