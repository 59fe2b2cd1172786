package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/json"
	apiversion "k8s.io/apimachinery/pkg/version"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the credential providers that kubectl has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"tare/internal/pods"
	"tare/internal/spell"
	"tare/internal/target"
	"tare/internal/version"
)

// A client is the connection to one cluster.
type client struct {
	*pods.Client
	config *rest.Config
	// contextNamespace is the namespace that the kubeconfig's context names, if any.
	contextNamespace string
}

// silenceLibrary keeps client-go's log, which repeats the errors that it returns, off the terminal.
var silenceLibrary = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// newClient reads the configuration, and sends nothing.
func newClient(req target.Request) (*client, error) {
	silenceLibrary()
	config, namespace, err := loadConfig(req)
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // A client-side throttle would be measured as the server's latency.
	config.UserAgent, config.WarningHandler = "tare/"+version.String(), rest.NoWarnings{}
	bounded := rest.CopyConfig(config)
	bounded.Timeout = pods.CallTimeout
	shared, err := rest.HTTPClientFor(bounded)
	if err != nil {
		return nil, fmt.Errorf("use the cluster's credentials: %w", err)
	}
	api, err := pods.NewClient(bounded, shared)
	return &client{api, config, namespace}, err
}

// loadConfig follows kubectl's rules, but never takes the current context.
func loadConfig(req target.Request) (config *rest.Config, namespace string, err error) {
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
		return nil, "", fmt.Errorf("find context %q: the kubeconfig has no contexts; set --kubeconfig or KUBECONFIG",
			name)
	case file.Contexts[name] == nil:
		return nil, "", spell.Unknown("context", name, slices.Sorted(maps.Keys(file.Contexts)))
	}
	loader := clientcmd.NewNonInteractiveClientConfig(*file, name, &clientcmd.ConfigOverrides{}, rules)
	config, err = loader.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("use context %q: %w", name, err)
	}
	return config, file.Contexts[name].Namespace, nil
}

// version is the first call, and so the one that finds a cluster out of reach.
func (c *client) version(ctx context.Context) (string, error) {
	var info apiversion.Info
	body, err := c.Core.Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if err != nil {
		return "", fmt.Errorf("reach the API server: %w", err)
	}
	return info.GitVersion, nil
}
