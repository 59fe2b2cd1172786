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

// A specimen is a kind of object for api to work on. Its objects are inert:
// they start no container, take no address and give no autoscaler a reason to act.
type specimen struct {
	kind  pods.Resource
	build func(g group, member string) metav1.Object
	blank func() metav1.Object
}

var specimens = []specimen{
	{pods.Pods, func(g group, m string) metav1.Object { return inertPod(g, m) }, func() metav1.Object { return &corev1.Pod{} }},
	{pods.Services, func(g group, m string) metav1.Object { return inertService(g, m) }, func() metav1.Object { return &corev1.Service{} }},
	{pods.Deployments, func(g group, m string) metav1.Object { return inertDeployment(g, m) }, func() metav1.Object { return &appsv1.Deployment{} }},
}

func specimenNames() []string {
	names := make([]string, len(specimens))
	for i, s := range specimens {
		names[i] = s.kind.Resource
	}
	return names
}

// specimenNamed takes one of specimenNames.
func specimenNamed(name string) specimen { return specimens[slices.Index(specimenNames(), name)] }

// inertPod is never scheduled. Servers before 1.27 drop the gate, so it also
// asks for a scheduler that does not exist.
func inertPod(g group, member string) *corev1.Pod {
	pod := g.pod(member)
	pod.Spec.NodeName = ""
	pod.Spec.SchedulerName = "tare-never"
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "tare-never"}}
	return pod
}

// inertService is headless and selects nothing, so no node rewrites its rules.
func inertService(g group, member string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: g.meta(member),
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}

// inertDeployment is paused from the start, so it gets no replica set however it is scaled.
func inertDeployment(g group, member string) *appsv1.Deployment {
	deployment := g.deployment(inertPod(g, member), 0)
	deployment.Spec.Paused = true
	return deployment
}

// create returns the object as the server admitted it.
func (s specimen) create(ctx context.Context, g group, object metav1.Object) (metav1.Object, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	var reply bytes.Buffer
	if err := g.insist(ctx, request{method: http.MethodPost, path: g.path(s.kind), body: body}, &reply); err != nil {
		return nil, err
	}
	admitted := s.blank()
	return admitted, json.Unmarshal(reply.Bytes(), admitted)
}

// demand returns what one object takes from a quota.
func (s specimen) demand(ctx context.Context, g group) (capacity.Demand, error) {
	if s.kind != pods.Pods {
		return capacity.Demand{Objects: []string{s.kind.String()}}, nil
	}
	pod, err := g.admit(ctx, inertPod(g, "0"))
	return capacity.Demand{Pod: pod}, err
}

// awaitDeploymentController returns when the controller has worked off its
// queue: it takes work in order, so it gets to a new deployment last.
func (g group) awaitDeploymentController(ctx context.Context) error {
	api := g.Apps.Deployments(g.namespace)
	last := inertDeployment(g, "last-"+rand.String(4))
	err := pods.Watch[*appsv1.Deployment]{
		Open: api.Watch, Selector: g.selector(),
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
