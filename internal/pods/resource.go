package pods

import (
	"context"
	"fmt"
	"path"
	"slices"

	authzv1 "k8s.io/api/authorization/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/gentype"
)

// A Resource is one type of object in the API.
type Resource struct {
	schema.GroupVersionResource
	// noun names one such object in a message.
	noun        string
	subresource string
	// only is a selector that narrows every Query.
	only string
	// ClusterWide is set for objects that have no namespace, and for those of all namespaces.
	ClusterWide bool
}

// NewResource returns a namespaced resource of version v1.
func NewResource(group, plural, noun string) Resource {
	version := schema.GroupVersion{Group: group, Version: "v1"}
	return Resource{GroupVersionResource: version.WithResource(plural), noun: noun}
}

// The resources that tare creates or reads.
var (
	Pods            = NewResource("", "pods", "pod")
	Services        = NewResource("", "services", "service")
	Claims          = NewResource("", "persistentvolumeclaims", "claim")
	Events          = NewResource("", "events", "event")
	ConfigMaps      = NewResource("", "configmaps", "config map")
	Quotas          = NewResource("", "resourcequotas", "quota")
	Namespaces      = NewResource("", "namespaces", "namespace").Everywhere()
	Nodes           = NewResource("", "nodes", "node").Everywhere()
	Volumes         = NewResource("", "persistentvolumes", "volume").Everywhere()
	Deployments     = NewResource("apps", "deployments", "deployment")
	ReplicaSets     = NewResource("apps", "replicasets", "replica set")
	DaemonSets      = NewResource("apps", "daemonsets", "daemon set").Everywhere()
	Leases          = NewResource("coordination.k8s.io", "leases", "lease")
	NetworkPolicies = NewResource("networking.k8s.io", "networkpolicies", "network policy")
	ServiceCIDRs    = NewResource("networking.k8s.io", "servicecidrs", "service range").Everywhere()
	IPAddresses     = NewResource("networking.k8s.io", "ipaddresses", "address").Everywhere()
	PriorityClasses = NewResource("scheduling.k8s.io", "priorityclasses", "priority class").Everywhere()
	RuntimeClasses  = NewResource("node.k8s.io", "runtimeclasses", "runtime class").Everywhere()
	StorageClasses  = NewResource("storage.k8s.io", "storageclasses", "storage class").Everywhere()
)

// EndpointSlices are those that tare writes itself. A controller's have their Service's labels too,
// but go with it, and most users may not delete them.
var EndpointSlices = func() Resource {
	r := NewResource("discovery.k8s.io", "endpointslices", "endpoint slice")
	r.only = discoveryv1.LabelManagedBy + "=tare"
	return r
}()

// Everywhere returns the resource in the whole cluster.
func (r Resource) Everywhere() Resource {
	r.ClusterWide = true
	return r
}

// Sub returns a subresource, such as pods/exec.
func (r Resource) Sub(name string) Resource {
	r.subresource = name
	return r
}

// String gives the name as `kubectl auth can-i` takes it.
func (r Resource) String() string { return path.Join(r.GroupResource().String(), r.subresource) }

// RuleName gives the name as a rule of a Role has it.
func (r Resource) RuleName() string { return path.Join(r.Resource, r.subresource) }

// scope returns the namespace in which to ask for r.
func (r Resource) scope(namespace string) string {
	if r.ClusterWide {
		return metav1.NamespaceAll
	}
	return namespace
}

// A Right is the permission to use one verb on one resource.
type Right struct {
	Verb string
	On   Resource
}

// Rights returns the right to each verb.
func (r Resource) Rights(verbs ...string) []Right {
	rights := make([]Right, len(verbs))
	for i, verb := range verbs {
		rights[i] = Right{verb, r}
	}
	return rights
}

// OwnerRights returns the rights to create and to sweep objects, and to any more verbs.
func (r Resource) OwnerRights(more ...string) []Right {
	return r.Rights(append([]string{"create", "list", "delete"}, more...)...)
}

// MissingRights asks by access review which of the rights the user lacks, and returns each once.
func (c *Client) MissingRights(ctx context.Context, namespace string, rights []Right) ([]Right, error) {
	reviews := gentype.NewClient("selfsubjectaccessreviews", c.byGroup[authzv1.GroupName], c.Parameters, "",
		func() *authzv1.SelfSubjectAccessReview { return &authzv1.SelfSubjectAccessReview{} },
		gentype.PrefersProtobuf[*authzv1.SelfSubjectAccessReview]())
	missing := make([]Right, len(rights))
	err := InParallel(ctx, len(rights), Parallelism, func(ctx context.Context, i int) error {
		r := rights[i]
		if slices.Index(rights, r) < i {
			return nil
		}
		review := &authzv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authzv1.ResourceAttributes{
			Namespace: r.On.scope(namespace), Verb: r.Verb,
			Group: r.On.Group, Resource: r.On.Resource, Subresource: r.On.subresource,
		}
		review, err := reviews.Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("ask for the right to %s %s: %w", r.Verb, r.On, err)
		}
		if !review.Status.Allowed {
			missing[i] = r
		}
		return nil
	})
	return slices.DeleteFunc(missing, func(r Right) bool { return r == Right{} }), err
}
