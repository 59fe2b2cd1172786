// Package pods creates, awaits, diagnoses and sweeps pods, and the objects that
// go with them. Its callers decide what the pods hold and what is measured.
package pods

import (
	"errors"
	"net/http"

	apps "k8s.io/client-go/kubernetes/typed/apps/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	discovery "k8s.io/client-go/kubernetes/typed/discovery/v1"
	networking "k8s.io/client-go/kubernetes/typed/networking/v1"
	node "k8s.io/client-go/kubernetes/typed/node/v1"
	scheduling "k8s.io/client-go/kubernetes/typed/scheduling/v1"
	storage "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// ContainerName is the name of tare's own container in every pod.
const ContainerName = "tare"

// A Client has the API groups that tare uses. The whole clientset would link all the others too.
type Client struct {
	Core          core.CoreV1Interface
	Apps          apps.AppsV1Interface
	Coordination  coordination.CoordinationV1Interface
	Discovery     discovery.DiscoveryV1Interface
	Networking    networking.NetworkingV1Interface
	Node          node.NodeV1Interface
	Scheduling    scheduling.SchedulingV1Interface
	Storage       storage.StorageV1Interface
	authorization authorization.AuthorizationV1Interface
	metadata      metadata.Interface
}

// NewClient returns a client that sends all its calls through shared.
func NewClient(config *rest.Config, shared *http.Client) (*Client, error) {
	var c Client
	var errs [10]error
	c.Core, errs[0] = core.NewForConfigAndClient(config, shared)
	c.Apps, errs[1] = apps.NewForConfigAndClient(config, shared)
	c.Coordination, errs[2] = coordination.NewForConfigAndClient(config, shared)
	c.Networking, errs[3] = networking.NewForConfigAndClient(config, shared)
	c.Node, errs[4] = node.NewForConfigAndClient(config, shared)
	c.Scheduling, errs[5] = scheduling.NewForConfigAndClient(config, shared)
	c.Storage, errs[6] = storage.NewForConfigAndClient(config, shared)
	c.authorization, errs[7] = authorization.NewForConfigAndClient(config, shared)
	c.metadata, errs[8] = metadata.NewForConfigAndClient(config, shared)
	c.Discovery, errs[9] = discovery.NewForConfigAndClient(config, shared)
	return &c, errors.Join(errs[:]...)
}
