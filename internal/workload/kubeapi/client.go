package kubeapi

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"tare/internal/agent/probe"
	"tare/internal/pods"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/cluster"
	"tare/internal/workload"
)

// A client is one workload's own connection to a subject's API server. Timed
// calls use send. The typed clients, which retry in silence, do the rest.
type client struct {
	cluster.Access
	*pods.Client
	namespace string
	token     probe.Token

	http      *http.Client
	transport *countingTransport
	base      *url.URL

	// watchReopened is set when a timed watch had to be opened again during a trial.
	watchReopened atomic.Bool
}

// connect makes a client, and fails unless the user has all the rights.
func connect(ctx context.Context, site workload.Site, rights ...[]pods.Right) (*client, error) {
	access, ok := site.Subject.(cluster.Access)
	if !ok {
		return nil, target.Unsupported("it has no %s", target.HasKubernetes)
	}
	c, err := newClient(access)
	if err != nil {
		return nil, fmt.Errorf("make API client: %w", err)
	}
	c.token = site.Token
	if err := c.require(ctx, slices.Concat(rights...)); err != nil {
		c.closeConnections()
		return nil, err
	}
	return c, nil
}

func newClient(access cluster.Access) (*client, error) {
	config := access.Config()
	config.Timeout = 0 // It would cut watches. Contexts bound every call.
	config.WarningHandler = rest.NoWarnings{}
	if config.Dial == nil {
		// client-go shares connections between equal configurations, but not with a dialer of their own.
		config.Dial = (&net.Dialer{Timeout: 30 * time.Second}).DialContext
	}
	inner, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	c := &client{Access: access, namespace: access.Meta("").Namespace, transport: &countingTransport{inner: inner}}
	c.http = &http.Client{Transport: c.transport}
	if c.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	c.Client, err = pods.NewClient(config, c.http)
	return c, err
}

// require names every right that the user lacks, before anything is created.
func (c *client) require(ctx context.Context, rights []pods.Right) error {
	missing, err := c.MissingRights(ctx, c.namespace, rights)
	if err != nil || len(missing) == 0 {
		return err
	}
	var names []string
	for _, r := range missing {
		where := "namespace " + c.namespace
		if r.On.ClusterWide {
			where = "the whole cluster"
		}
		names = append(names, fmt.Sprintf("%s %s in %s", r.Verb, r.On, where))
	}
	return target.Unsupported("this user lacks the right to %s", strings.Join(names, ", "))
}

// closeConnections closes the connections. The next call opens a new one.
func (c *client) closeConnections() { utilnet.CloseIdleConnectionsFor(c.transport.inner) }

// A countingTransport lies below client-go's retries, and so sees every 429.
type countingTransport struct {
	inner     http.RoundTripper
	throttled atomic.Int64
}

func (t *countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.inner.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		t.throttled.Add(1)
	}
	return response, err
}

// A trialFunc measures one trial into an outcome.
type trialFunc func(context.Context, probe.Slice, *workload.Outcome) error

// An instance is any of this package's workloads, ready in one cell.
type instance struct {
	*client
	trial trialFunc
	// release, if set, removes what lasts from trial to trial.
	release func(context.Context) error
}

// Trial runs on a new connection, so that rounds spread over a cluster's API
// servers, and adds the metrics that describe the connection.
func (in instance) Trial(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
	in.closeConnections()
	in.transport.throttled.Store(0)
	in.watchReopened.Store(false)

	var out workload.Outcome
	bare, err := in.timeRoundTrip(ctx)
	if err == nil {
		err = in.trial(ctx, slice, &out)
	}
	if err != nil {
		return workload.Outcome{}, err
	}
	if bare > 0 {
		out.Set(record.RoundTrip, bare.Seconds())
	}
	refusals := in.transport.throttled.Load()
	out.Set(throttled, float64(refusals))
	if refusals > 0 {
		doubt(&out, "throttled", "the API server refused calls with status 429, so this also measures its flow "+
			"control; lower the load, or see which FlowSchema this user falls under")
	}
	if in.watchReopened.Load() {
		doubt(&out, "watch-broken", "a watch broke and was opened again, so some times are late; "+
			"the API server may be overloaded, or a balancer may cut long requests")
	}
	return out, nil
}

// Close implements workload.Instance.
func (in instance) Close(ctx context.Context) error {
	defer in.closeConnections()
	if in.release == nil {
		return nil
	}
	return in.release(ctx)
}

func doubt(out *workload.Outcome, code, message string) {
	out.Doubts = append(out.Doubts, record.Doubt{Code: code, Message: message})
}
