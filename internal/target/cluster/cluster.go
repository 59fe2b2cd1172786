// Package cluster is the capability of a subject that has a Kubernetes API.
// It stands apart from package target so that only its users import client-go.
package cluster

import (
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"tare/internal/agent"
	"tare/internal/agent/probe"
)

// Access is implemented by subjects that offer target.HasKubernetes.
type Access interface {
	// Config returns a copy of the client configuration, with no client-side throttle.
	Config() *rest.Config
	// Meta returns the metadata for a new object: a name that is unique to
	// this run and subject and ends in suffix, the namespace, and the labels by
	// which Close and `tare clean` find it. Pods, services, deployments, claims,
	// network policies, namespaces and nodes that carry it are removed with
	// the subject.
	Meta(suffix string) metav1.ObjectMeta
	// Pod returns a pod, not yet created, that only sleeps. It has the
	// subject's image, template, runtime class and node selector, passes the
	// restricted Pod Security level, never preempts and has a deadline.
	Pod(suffix string) *corev1.Pod
	// Ports are the only ones that agents may listen on. There are at least target.FewestPorts.
	Ports() probe.PortRange
	// Agent starts an agent in a running pod that was made from Pod. The
	// caller closes it, and deletes the pod.
	Agent(ctx context.Context, pod *corev1.Pod) (*agent.Client, error)
	// Address returns the address of such a pod on the interface and in the family that the subject measures.
	Address(ctx context.Context, pod *corev1.Pod, in *agent.Client) (netip.Addr, error)
}
