package kubeapi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authzv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tare/internal/target"
)

// A resource is one kind of object in the API.
type resource struct {
	schema.GroupVersionResource
	subresource string
	// clusterWide is set for objects that have no namespace, and for those of all namespaces.
	clusterWide bool
}

func resourceOf(group, name string) resource {
	return resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: name}}
}

var (
	pods            = resourceOf("", "pods")
	services        = resourceOf("", "services")
	events          = resourceOf("", "events")
	quotas          = resourceOf("", "resourcequotas")
	nodes           = resourceOf("", "nodes").everywhere()
	deployments     = resourceOf("apps", "deployments")
	replicaSets     = resourceOf("apps", "replicasets")
	daemonSets      = resourceOf("apps", "daemonsets")
	networkPolicies = resourceOf("networking.k8s.io", "networkpolicies")
)

func (r resource) everywhere() resource {
	r.clusterWide = true
	return r
}

func (r resource) sub(name string) resource {
	r.subresource = name
	return r
}

// String gives the name as `kubectl auth can-i` takes it.
func (r resource) String() string {
	return strings.TrimSuffix(r.GroupResource().String()+"/"+r.subresource, "/")
}

// namespaceOf returns the namespace in which to ask for r.
func (c *client) namespaceOf(r resource) string {
	if r.clusterWide {
		return ""
	}
	return c.Namespace()
}

// path returns where the objects of r are served.
func (c *client) path(r resource) string {
	path := "/apis/" + r.Group + "/" + r.Version
	if r.Group == "" {
		path = "/api/" + r.Version
	}
	if !r.clusterWide {
		path += "/namespaces/" + c.Namespace()
	}
	return path + "/" + r.Resource
}

// A right is the permission to use one verb on one resource.
type right struct {
	verb string
	resource
}

func (r resource) rights(verbs ...string) []right {
	rights := make([]right, len(verbs))
	for i, verb := range verbs {
		rights[i] = right{verb, r}
	}
	return rights
}

// owned returns the rights to make and to sweep objects, and any more.
func (r resource) owned(more ...string) []right {
	return r.rights(append([]string{"create", "list", "delete"}, more...)...)
}

// require names every right that the user lacks, before anything is made.
func (c *client) require(ctx context.Context, groups ...[]right) error {
	rights := slices.Concat(groups...)
	missing := make([]string, len(rights))
	err := inParallel(ctx, len(rights), setUpWidth, func(ctx context.Context, i int) error {
		r := rights[i]
		if slices.Index(rights, r) < i {
			return nil
		}
		review, err := c.authz.SelfSubjectAccessReviews().Create(ctx, &authzv1.SelfSubjectAccessReview{
			Spec: authzv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authzv1.ResourceAttributes{
				Namespace: c.namespaceOf(r.resource), Verb: r.verb, Group: r.Group, Resource: r.Resource, Subresource: r.subresource,
			}},
		}, metav1.CreateOptions{})
		switch {
		case err != nil:
			return fmt.Errorf("ask for the right to %s %s: %w", r.verb, r.resource, err)
		case review.Status.Allowed:
		case r.clusterWide:
			missing[i] = fmt.Sprintf("%s %s in the whole cluster", r.verb, r.resource)
		default:
			missing[i] = fmt.Sprintf("%s %s in namespace %s", r.verb, r.resource, c.Namespace())
		}
		return nil
	})
	missing = slices.DeleteFunc(missing, func(s string) bool { return s == "" })
	if err == nil && len(missing) > 0 {
		return target.Unsupported("this user lacks the right to %s", strings.Join(missing, ", "))
	}
	return err
}
