// Package pods creates, awaits, diagnoses and sweeps pods, and the objects that
// go with them. Its callers decide what the pods hold and what is measured.
package pods

import (
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	authzv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// ContainerName is the name of tare's own container in every pod.
const ContainerName = "tare"

// groups are the API groups that tare uses. Each of client-go's generated clients would link all the others too,
// which would make the program over a quarter larger.
var groups = runtime.NewSchemeBuilder(
	corev1.AddToScheme, appsv1.AddToScheme, authzv1.AddToScheme, coordinationv1.AddToScheme, discoveryv1.AddToScheme,
	networkingv1.AddToScheme, nodev1.AddToScheme, schedulingv1.AddToScheme, storagev1.AddToScheme,
)

// A Client makes typed calls to one cluster.
type Client struct {
	// Core sends any other request. Its relative paths are in the core group.
	Core rest.Interface
	// Parameters encodes the options of a request.
	Parameters runtime.ParameterCodec

	byGroup  map[string]rest.Interface
	metadata metadata.Interface
}

// NewClient returns a client that sends all its calls through shared.
func NewClient(config *rest.Config, shared *http.Client) (*Client, error) {
	scheme := runtime.NewScheme()
	if err := groups.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c := &Client{Parameters: runtime.NewParameterCodec(scheme), byGroup: map[string]rest.Interface{}}
	codecs := serializer.NewCodecFactory(scheme).WithoutConversion()
	var err error
	for _, version := range scheme.PrioritizedVersionsAllGroups() {
		own := *config
		own.GroupVersion, own.APIPath, own.NegotiatedSerializer = &version, "/apis", codecs
		if version.Group == corev1.GroupName {
			own.APIPath = "/api"
		}
		if c.byGroup[version.Group], err = rest.RESTClientForConfigAndClient(&own, shared); err != nil {
			return nil, err
		}
	}
	c.Core = c.byGroup[corev1.GroupName]
	c.metadata, err = metadata.NewForConfigAndClient(config, shared)
	return c, err
}

type apiObject interface {
	runtime.Object
	metav1.Object
}

// Typed is the client of one resource, of which client-go's generated clients are made too.
type Typed[Object apiObject, List runtime.Object] = gentype.ClientWithList[Object, List]

func typed[T, L any, Object interface {
	*T
	apiObject
}, List interface {
	*L
	runtime.Object
}](c *Client, r Resource, namespace string) *Typed[Object, List] {
	return gentype.NewClientWithList(r.Resource, c.byGroup[r.Group], c.Parameters, namespace,
		func() Object { return new(T) }, func() List { return new(L) }, gentype.PrefersProtobuf[Object]())
}
