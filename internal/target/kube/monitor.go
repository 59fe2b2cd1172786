package kube

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tare/internal/pods"
	"tare/internal/target"
)

const (
	// heartbeatInterval is how often a run renews its lease and looks at its nodes.
	heartbeatInterval = 2 * time.Second
	// leaseDuration is how long a lease must stay unchanged for its run to count as dead.
	leaseDuration = 15 * time.Second
)

// A monitor shows the cluster that the run is alive, and notices when the run must stop.
type monitor struct {
	api   *client
	lease *coordinationv1.Lease
	// stop ends the monitor and waits for it.
	stop func()

	// nodes are those whose conditions it checks.
	nodes atomic.Pointer[[]string]
	// The cause of aborted is the first reason to stop that was seen, even if that has passed.
	aborted context.Context
	abort   context.CancelCauseFunc
}

func startMonitor(ctx context.Context, api *client, lease *coordinationv1.Lease) *monitor {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	m := &monitor{api: api, lease: lease, stop: func() { cancel(); running.Wait() }}
	m.aborted, m.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	m.follow(nil)
	for _, task := range []func(context.Context){m.renew, m.checkNodes} {
		running.Go(func() {
			for pods.Sleep(ctx, heartbeatInterval) == nil {
				// A call on a dead connection must not outlast the lease.
				bounded, cancel := context.WithTimeout(ctx, leaseDuration/3)
				task(bounded)
				cancel()
			}
		})
	}
	return m
}

// renew aborts the run if the lease has gone, and leaves any other failure to the next heartbeat.
func (m *monitor) renew(ctx context.Context) {
	if apierrors.IsNotFound(m.api.renew(ctx, m.lease)) {
		m.abort(target.Abort("someone removed the run's objects from namespace %s", m.lease.Namespace))
	}
}

func (c *client) renew(ctx context.Context, lease *coordinationv1.Lease) error {
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
	leases := c.Leases(lease.Namespace)
	_, err := leases.Patch(ctx, lease.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// follow sets the nodes to look at.
func (m *monitor) follow(nodes []string) { m.nodes.Store(&nodes) }

// checkNodes reads the nodes' conditions. A node that cannot be read does not abort the run.
func (m *monitor) checkNodes(ctx context.Context) {
	for _, name := range *m.nodes.Load() {
		if node, err := m.api.Nodes().Get(ctx, name, metav1.GetOptions{}); err == nil && nodeFault(node) != "" {
			m.abort(target.Abort("node %s %s, so tare stops loading it", name, nodeFault(node)))
		}
	}
}
