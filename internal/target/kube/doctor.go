package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A grant is the rights that one purpose takes.
type grant struct {
	purpose   string
	rights    []pods.Right
	essential bool
}

// grants add up to deploy/role.yaml and deploy/cluster.yaml. Each lies wholly in one of them.
var grants = []grant{
	{purpose: "run pods", essential: true, rights: slices.Concat(
		pods.Pods.Rights("create", "get", "list", "delete"), pods.Pods.Sub("exec").Rights("create", "get"),
		pods.Leases.Rights("create", "get", "list", "patch", "delete"))},
	{purpose: "measure the service path", rights: pods.Services.Rights("create", "get", "list", "delete")},
	{purpose: "measure a storage class", rights: pods.Claims.Rights("create", "get", "list", "delete")},
	{purpose: "explain failures", rights: slices.Concat(
		pods.Events.Rights("list"), pods.NetworkPolicies.Rights("list"))},
	{purpose: "foresee a full quota", rights: pods.Quotas.Rights("list")},
	{purpose: "choose and watch nodes", rights: slices.Concat(
		pods.Nodes.Rights("get", "list"), pods.Pods.Everywhere().Rights("list"))},
	{purpose: "describe the cluster", rights: slices.Concat(
		pods.DaemonSets.Rights("list"), pods.StorageClasses.Rights("list"),
		pods.Volumes.Rights("get"), pods.RuntimeClasses.Rights("get"), attachments.Rights("get"))},
	{purpose: "count Services and their free addresses", rights: slices.Concat(
		pods.Services.Everywhere().Rights("list"), pods.ServiceCIDRs.Rights("list"), pods.IPAddresses.Rights("list"))},
}

var (
	namespaceGrant = grant{purpose: "make a namespace", essential: true, rights: pods.Namespaces.OwnerRights()}
	classGrant     = grant{rights: pods.PriorityClasses.OwnerRights()}
)

// doctor asks by access review and dry run, and makes nothing unless it may.
func doctor(ctx context.Context, req target.Request) []target.Finding {
	req.Run = cmp.Or(req.Run, "doctor")
	req.Needs = req.Needs.Plus(usualNeeds(req.Options))
	b, err := newBuilder(req)
	if err != nil {
		return []target.Finding{finding("options", "", err, "see `tare list`", true)}
	}
	c, err := newClient(req)
	if err != nil {
		return []target.Finding{finding("kubeconfig", "", err, "see `kubectl config get-contexts`", true)}
	}
	version, err := c.version(ctx)
	findings := []target.Finding{
		finding("API server", "Kubernetes "+version, err, "check that kubectl reaches the same context", true),
	}
	if err != nil {
		return findings
	}
	if b.ownNamespace {
		findings = append(findings, c.checkGrant(ctx, namespaceGrant, b.namespace))
	}
	for _, g := range grants {
		findings = append(findings, c.checkGrant(ctx, g, b.namespace))
	}
	s, placement := c.checkNodes(ctx, b)
	findings = slices.Concat(findings, placement, c.rehearse(ctx, b, s), c.findMeshes(ctx, b))
	if b.Needs.Crowds {
		room, err := c.checkCrowd(ctx, b)
		findings = append(findings, crowdFinding(room, err))
	}
	if slices.ContainsFunc(findings, func(f target.Finding) bool { return f.Essential && f.Status != vocab.Yes }) {
		return findings
	}
	return append(findings, tryStart(ctx, req)...)
}

// usualNeeds are those of a run that names no workload, and a volume where the options are about one.
func usualNeeds(options param.Values) target.Needs {
	needs := target.Needs{Paths: []vocab.Path{vocab.Host, vocab.Pod}}
	if interfaceKey.Of(options) == "" {
		needs.Paths = append(needs.Paths, vocab.Service)
	}
	if storageClassKey.Of(options) != "" || volumeSizeKey.Of(options) > 0 {
		needs.Capabilities = []target.Capability{target.HasStorage}
	}
	return needs
}

// finding says yes with the detail, or no with the error and the remedy.
func finding(name, detail string, err error, remedy string, essential bool) target.Finding {
	if err != nil {
		return target.Finding{Name: name, Status: vocab.No, Detail: err.Error(), Remedy: remedy, Essential: essential}
	}
	return target.Finding{Name: name, Status: vocab.Yes, Detail: detail, Essential: essential}
}

func (c *client) checkGrant(ctx context.Context, g grant, namespace string) target.Finding {
	name, remedy := "rights to "+g.purpose, "grant the Role in deploy/role.yaml"
	switch {
	case g.purpose == namespaceGrant.purpose:
		remedy = "name an existing one with --namespace"
	case g.rights[0].On.ClusterWide:
		remedy = "grant the ClusterRole in deploy/cluster.yaml"
	}
	missing, err := c.MissingRights(ctx, namespace, g.rights)
	if err != nil {
		return target.Finding{Name: name, Status: vocab.Unknown, Detail: err.Error()}
	}
	var names []string
	for _, r := range missing {
		names = append(names, r.Verb+" "+r.On.RuleName())
	}
	if len(names) > 0 {
		err = fmt.Errorf("you may not %s", strings.Join(names, ", "))
	}
	return finding(name, "", err, remedy, g.essential)
}

// checkNodes returns no survey where it fails.
func (c *client) checkNodes(ctx context.Context, b *builder) (*survey, []target.Finding) {
	s, err := c.survey(ctx, b)
	switch {
	case err != nil:
		const remedy = "change the subject's options, tolerate taints in a pod-template, " +
			"or wait for an autoscaler with node-wait="
		return nil, []target.Finding{finding("placement", "", err, remedy, true)}
	case s.shortage != nil:
		return s, []target.Finding{
			{Name: "placement", Status: vocab.Unknown, Detail: b.shortageNotice(s.shortage)}, c.checkNetwork(ctx, b, s),
		}
	case s.chooser == nil:
		return s, []target.Finding{{
			Name: "placement", Status: vocab.Unknown, Detail: "you may not list nodes, so the scheduler will choose",
		}, c.checkNetwork(ctx, b, s)}
	}
	first := b.pairs[0]
	chosen := fmt.Sprintf("client on %s, server on %s", first.client.node, first.server.node)
	nodes := finding("placement", chosen, first.server.noNode, "add a node, or run with --path same-node", false)
	err = (&agents{explicit: b.Agent}).check(s, b.chosenNodes())
	hasAgent := finding("agent", "tare has one for the nodes' architecture", err, "", true)
	return s, []target.Finding{nodes, c.checkNetwork(ctx, b, s), hasAgent}
}
