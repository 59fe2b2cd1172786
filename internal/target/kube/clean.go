package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/target"
)

// sweepTimeout bounds the removal of what a subject has created, with that many objects beside the usual few.
func sweepTimeout(objects int) time.Duration {
	return 3*time.Minute + time.Duration(objects)*200*time.Millisecond
}

// anyRun selects what any run has made, and nothing that merely names tare as its manager.
const anyRun = managedByLabel + "=" + manager + "," + runLabel + "," + subjectLabel

func clean(ctx context.Context, req target.Request) ([]string, error) {
	c, err := newClient(req)
	if err != nil {
		return nil, err
	}
	namespace := givenNamespace(req)
	found, err := c.Find(ctx, pods.Everything(namespace, anyRun))
	if apierrors.IsForbidden(err) && namespace == "" {
		if c.contextNamespace == "" {
			return nil, fmt.Errorf("%w (name a namespace with --namespace)", err)
		}
		namespace = c.contextNamespace
		found, err = c.Find(ctx, pods.Everything(namespace, anyRun))
	}
	if err != nil {
		return nil, err
	}
	left := byOwner(found, namespace)
	if len(left) == 0 {
		return nil, nil
	}
	if req.Log != nil {
		req.Log(fmt.Sprintf("waiting up to %v to see which of the runs with objects here are alive", leaseDuration))
	}
	owners := slices.SortedFunc(maps.Keys(left), func(a, b owner) int {
		return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.subject, b.subject))
	})
	alive, err := c.liveOwners(ctx, owners, namespace)
	if err != nil {
		return nil, fmt.Errorf("tell live runs from dead ones: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, sweepTimeout(len(found)))
	defer cancel()
	lines, failures := make([][]string, len(owners)), make([]error, len(owners))
	var sweeps sync.WaitGroup
	for i, o := range owners {
		if alive[o] {
			lines[i] = []string{fmt.Sprintf("spared run %s, which is alive: %s", o.run, lists.FirstFew(left[o]))}
			continue
		}
		sweeps.Go(func() {
			lines[i], failures[i] = c.Sweep(ctx, pods.Everything(namespace, o.labels().String()))
			if failures[i] == nil {
				removed := fmt.Sprintf("removed what run %s left: %s", o.run, lists.FirstFew(left[o]))
				lines[i] = slices.Insert(lines[i], 0, removed)
			}
		})
	}
	sweeps.Wait()
	return slices.Concat(lines...), errors.Join(failures...)
}

func ownerOf(o pods.Object) owner { return owner{o.Labels[runLabel], o.Labels[subjectLabel]} }

// byOwner groups objects. Within one namespace it leaves out the runs that have
// nothing there, since their leases are out of sight.
func byOwner(objects []pods.Object, namespace string) map[owner][]pods.Object {
	groups := map[owner][]pods.Object{}
	for _, o := range objects {
		groups[ownerOf(o)] = append(groups[ownerOf(o)], o)
	}
	maps.DeleteFunc(groups, func(_ owner, group []pods.Object) bool {
		return namespace != "" && !slices.ContainsFunc(group, func(o pods.Object) bool {
			return o.Namespace == namespace || o.Resource == pods.Namespaces && o.Name == namespace
		})
	})
	return groups
}

// liveOwners watches the leases for leaseDuration, and returns the owners of those that
// changed. It compares no times, as the clocks of two machines may differ.
func (c *client) liveOwners(ctx context.Context, owners []owner, namespace string) (map[owner]bool, error) {
	var first map[owner]string
	var since time.Time
	alive := map[owner]bool{}
	for {
		asked := time.Now()
		query := pods.Query{Resources: []pods.Resource{pods.Leases}, Namespace: namespace, Selector: anyRun}
		leases, err := c.Find(ctx, query)
		if err != nil {
			return nil, err
		}
		versions := map[owner]string{}
		for _, lease := range leases {
			versions[ownerOf(lease)] = lease.ResourceVersion
		}
		if first == nil {
			first, since = versions, time.Now()
		}
		for o, version := range versions {
			alive[o] = version != first[o]
		}
		if asked.Sub(since) > leaseDuration || !slices.ContainsFunc(owners, func(o owner) bool { return !alive[o] }) {
			return alive, nil
		}
		if err := pods.Sleep(ctx, pods.RetryInterval); err != nil {
			return nil, err
		}
	}
}
