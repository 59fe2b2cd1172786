package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	apiversion "k8s.io/apimachinery/pkg/version"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	nodeclient "k8s.io/client-go/kubernetes/typed/node/v1"
	schedulingclient "k8s.io/client-go/kubernetes/typed/scheduling/v1"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/metadata"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the credential providers that kubectl has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"tare/internal/spell"
	"tare/internal/target"
	"tare/internal/version"
)

const (
	// callTimeout bounds one call to the API server.
	callTimeout = 30 * time.Second
	// pollEvery is the pause between two looks at an object.
	pollEvery = 100 * time.Millisecond
	// retryEvery is the pause after a failure that may pass.
	retryEvery = 500 * time.Millisecond
)

// A client is the way to one cluster.
type client struct {
	config *rest.Config
	// home is the namespace that the kubeconfig's context names, if any.
	home string

	core          coreclient.CoreV1Interface
	apps          appsclient.AppsV1Interface
	authorization authorizationclient.AuthorizationV1Interface
	coordination  coordinationclient.CoordinationV1Interface
	node          nodeclient.NodeV1Interface
	scheduling    schedulingclient.SchedulingV1Interface
	storage       storageclient.StorageV1Interface
	metadata      metadata.Interface
}

// silenceLibrary keeps client-go's log, which repeats the errors that it returns, off the terminal.
var silenceLibrary = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// newClient reads the configuration, and sends nothing.
func newClient(req target.Request) (*client, error) {
	silenceLibrary()
	config, home, err := loadConfig(req)
	if err != nil {
		return nil, err
	}
	config.QPS, config.UserAgent, config.WarningHandler = -1, "tare/"+version.String(), rest.NoWarnings{}
	bounded := rest.CopyConfig(config)
	bounded.Timeout = callTimeout
	shared, err := rest.HTTPClientFor(bounded)
	if err != nil {
		return nil, fmt.Errorf("use the cluster's credentials: %w", err)
	}
	c := &client{config: config, home: home}
	return c, errors.Join(
		typed(bounded, shared, coreclient.NewForConfigAndClient, func(t *coreclient.CoreV1Client) { c.core = t }),
		typed(bounded, shared, appsclient.NewForConfigAndClient, func(t *appsclient.AppsV1Client) { c.apps = t }),
		typed(bounded, shared, authorizationclient.NewForConfigAndClient, func(t *authorizationclient.AuthorizationV1Client) { c.authorization = t }),
		typed(bounded, shared, coordinationclient.NewForConfigAndClient, func(t *coordinationclient.CoordinationV1Client) { c.coordination = t }),
		typed(bounded, shared, nodeclient.NewForConfigAndClient, func(t *nodeclient.NodeV1Client) { c.node = t }),
		typed(bounded, shared, schedulingclient.NewForConfigAndClient, func(t *schedulingclient.SchedulingV1Client) { c.scheduling = t }),
		typed(bounded, shared, storageclient.NewForConfigAndClient, func(t *storageclient.StorageV1Client) { c.storage = t }),
		typed(bounded, shared, metadata.NewForConfigAndClient, func(t metadata.Interface) { c.metadata = t }),
	)
}

func typed[T any](config *rest.Config, shared *http.Client, build func(*rest.Config, *http.Client) (T, error), keep func(T)) error {
	t, err := build(config, shared)
	keep(t)
	return err
}

// loadConfig follows kubectl's rules, but never takes the current context.
func loadConfig(req target.Request) (config *rest.Config, home string, err error) {
	if inClusterKey.Of(req.Options) {
		if config, err = rest.InClusterConfig(); err != nil {
			return nil, "", fmt.Errorf("in-cluster works only in a pod with a service account token: %w", err)
		}
		return config, "", nil
	}
	name := contextKey.Of(req.Options)
	if name == "" {
		return nil, "", errors.New("name a context; the current kubectl context is never a default")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = req.Kubeconfig, nil
	file, err := rules.Load()
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("read kubeconfig: %w", err)
	case len(file.Contexts) == 0:
		return nil, "", fmt.Errorf("find context %q: the kubeconfig has no contexts; set --kubeconfig or KUBECONFIG", name)
	case file.Contexts[name] == nil:
		return nil, "", spell.Unknown("context", name, slices.Sorted(maps.Keys(file.Contexts)))
	}
	if config, err = clientcmd.NewNonInteractiveClientConfig(*file, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig(); err != nil {
		return nil, "", fmt.Errorf("use context %q: %w", name, err)
	}
	return config, file.Contexts[name].Namespace, nil
}

// version is the first call, and so the one that finds a cluster out of reach.
func (c *client) version(ctx context.Context) (string, error) {
	var info apiversion.Info
	body, err := c.core.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if err != nil {
		return "", fmt.Errorf("reach the API server: %w", err)
	}
	return info.GitVersion, nil
}

// passing reports whether the same call may succeed a moment later.
func passing(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return err != nil
	}
	code := status.Status().Code
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError || apierrors.IsConflict(err)
}

// refused reports whether the server understood a call and will not do it.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// persist repeats call while its failure is one that may pass, for a limited time.
func persist[T any](ctx context.Context, mayPass func(error) bool, call func() (T, error)) (T, error) {
	for end := time.Now().Add(callTimeout); ; {
		v, err := call()
		if err == nil || !mayPass(err) || time.Now().After(end) || pause(ctx, retryEvery) != nil {
			return v, err
		}
	}
}

// A creator is the client of one kind of object.
type creator[T metav1.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Get(context.Context, string, metav1.GetOptions) (T, error)
}

// create makes an object and returns it as admitted. A call under way is never
// cancelled, since its object could appear after the clean-up has looked.
func create[T metav1.Object](ctx context.Context, kind creator[T], object T) (T, error) {
	if ctx.Err() != nil {
		return object, context.Cause(ctx)
	}
	again := false
	return persist(ctx, passing, func() (T, error) {
		made, err := kind.Create(context.WithoutCancel(ctx), object, metav1.CreateOptions{})
		if again && apierrors.IsAlreadyExists(err) { // Only the first answer was lost.
			return kind.Get(ctx, object.GetName(), metav1.GetOptions{})
		}
		again = true
		return made, err
	})
}

// pause waits for d, or fails when ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
