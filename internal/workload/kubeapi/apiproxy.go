package kubeapi

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/workload"
)

func apiProxyKind() workload.Kind {
	return workload.Kind{
		Name:    "api-proxy",
		Summary: "rate and latency of HTTP requests to a pod through the API server's proxy",
		Params:  loadParams(),
		Describe: func(values param.Values) (workload.Description, error) {
			return loadOf(values).description(0, true), nil
		},
		Start: startAPIProxy,
	}
}

func startAPIProxy(ctx context.Context, site workload.Site, values param.Values) (workload.Instance, error) {
	c, err := connect(ctx, site, endpointRights(), pods.Pods.Sub("proxy").Rights("get"))
	if err != nil {
		return nil, err
	}
	s, err := c.newSet("proxy").openEndpoints(ctx, "server")
	if err != nil {
		return nil, err
	}
	get := request{
		method: http.MethodGet,
		path:   fmt.Sprintf("%s/%s:%d/proxy/", c.path(pods.Pods), s.all[0].pod.Name, c.beaconPorts().First),
		header: http.Header{probe.BeaconHeader: {c.token.BeaconValue()}},
	}
	newWorker := func(int) worker {
		var reply bytes.Buffer
		return worker{call: func(ctx context.Context) error {
			reply.Reset()
			err := c.send(ctx, get, &reply)
			if err == nil && reply.String() != probe.BeaconReply {
				err = fmt.Errorf("the answer %.80q is not the pod's", &reply)
			}
			return err
		}}
	}
	return instance{client: c, trial: c.loading(loadOf(values), newWorker), release: s.close}, nil
}
