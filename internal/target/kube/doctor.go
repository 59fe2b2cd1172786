package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/target"
	"tare/internal/vocab"
)

// A right is some verbs on one resource.
type right struct{ group, resource, verbs string }

// A grant is the rights that one thing takes.
type grant struct {
	purpose                string
	rights                 []right
	clusterWide, essential bool
}

// grants within a namespace add up to deploy/role.yaml.
var grants = []grant{
	{purpose: "run pods", essential: true, rights: []right{
		{"", "pods", "create get list delete"}, {"", "pods/exec", "create get"}, {"coordination.k8s.io", "leases", "create get list patch delete"},
	}},
	{purpose: "measure the service path", rights: []right{{"", "services", "create get list delete"}}},
	{purpose: "measure a storage class", rights: []right{{"", "persistentvolumeclaims", "create get list delete"}}},
	{purpose: "explain failures", rights: []right{{"", "events", "list"}, {"networking.k8s.io", "networkpolicies", "list"}}},
	{purpose: "choose and watch nodes", clusterWide: true, rights: []right{{"", "nodes", "get list"}, {"", "pods", "list"}}},
	{purpose: "describe the cluster", clusterWide: true, rights: []right{
		{"apps", "daemonsets", "list"}, {"storage.k8s.io", "storageclasses", "list"}, {"", "persistentvolumes", "get"}, {"node.k8s.io", "runtimeclasses", "get"},
	}},
}

var (
	namespaceGrant = grant{purpose: "make a namespace", clusterWide: true, essential: true, rights: []right{{"", "namespaces", "create list delete"}}}
	classGrant     = grant{clusterWide: true, rights: []right{{"scheduling.k8s.io", "priorityclasses", "create list delete"}}}
)

// doctor makes nothing: it asks by access review and dry run.
func doctor(ctx context.Context, req target.Request) []target.Finding {
	req.Run = cmp.Or(req.Run, "doctor")
	req.Needs = req.Needs.Plus(target.Needs{Paths: []vocab.Path{vocab.Host, vocab.Pod}})
	b, err := newBlueprint(req)
	if err != nil {
		return []target.Finding{finding("options", "", err, "see `tare list`", true)}
	}
	c, err := newClient(req)
	if err != nil {
		return []target.Finding{finding("kubeconfig", "", err, "see `kubectl config get-contexts`", true)}
	}
	version, err := c.version(ctx)
	findings := []target.Finding{finding("API server", "Kubernetes "+version, err, "check that kubectl reaches the same context", true)}
	if err != nil {
		return findings
	}
	if b.ownNamespace {
		findings = append(findings, c.checkGrant(ctx, namespaceGrant, b.namespace))
	}
	for _, g := range grants {
		findings = append(findings, c.checkGrant(ctx, g, b.namespace))
	}
	findings = append(findings, c.checkNodes(ctx, b)...)
	return append(findings, c.checkAdmission(ctx, b)...)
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
		namespace, remedy = "", "name an existing one with --namespace"
	case g.clusterWide:
		namespace, remedy = "", "grant the ClusterRole in deploy/cluster.yaml"
	}
	var missing []string
	for _, r := range g.rights {
		resource, subresource, _ := strings.Cut(r.resource, "/")
		for verb := range strings.FieldsSeq(r.verbs) {
			review, err := c.authorization.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: namespace, Verb: verb, Group: r.group, Resource: resource, Subresource: subresource,
				}},
			}, metav1.CreateOptions{})
			if err != nil {
				return target.Finding{Name: name, Status: vocab.Unknown, Detail: err.Error()}
			}
			if !review.Status.Allowed {
				missing = append(missing, verb+" "+r.resource)
			}
		}
	}
	if len(missing) > 0 {
		return finding(name, "", fmt.Errorf("you may not %s", strings.Join(missing, ", ")), remedy, g.essential)
	}
	return finding(name, "", nil, "", g.essential)
}

func (c *client) checkNodes(ctx context.Context, b *blueprint) []target.Finding {
	s, err := c.look(ctx, b)
	switch {
	case err != nil:
		return []target.Finding{finding("placement", "", err, "change the subject's options, or tolerate taints in a pod-template", true)}
	case s.chooser == nil:
		return []target.Finding{{Name: "placement", Status: vocab.Unknown, Detail: "you may not list nodes, so the scheduler will choose"}}
	}
	first := b.couples[0]
	nodes := finding("placement", fmt.Sprintf("client on %s, server on %s", first.client.node, first.server.node), first.server.vacant, "add a node, or run with --path same-node", false)
	binaries := agents{explicit: b.Agent}
	return []target.Finding{nodes, finding("agent", "a static one fits the nodes", binaries.check(s), "", true)}
}

// checkAdmission asks in a stand-in for a namespace that does not exist yet, whose answer need not hold for that one.
func (c *client) checkAdmission(ctx context.Context, b *blueprint) []target.Finding {
	own := b.ownNamespace
	if own {
		b.namespace, b.ownNamespace = cmp.Or(c.home, metav1.NamespaceDefault), false
	}
	classes := []string{standingClass, ""}
	if b.template.Spec.PriorityClassName != "" {
		classes = []string{b.priorityClass}
	}
	where := "by dry run in namespace " + b.namespace
	_, err := c.admitAny(ctx, b, classes...)
	pods := finding("admission of pods", where, err, "meet the cluster's demands in a pod-template", !own)
	if err != nil {
		return []target.Finding{pods}
	}

	_, err = c.admit(ctx, b, b.agentPod(b.links[vocab.Host][0].client))
	host := finding("admission of the host network", where, err,
		"runs go on without the host path; it takes a namespace labelled "+podSecurityLabel+"=privileged", false)
	if own && err != nil && strings.Contains(err.Error(), "violates PodSecurity") {
		host = target.Finding{Name: host.Name, Status: vocab.Unknown, Detail: "Pod Security refuses it in namespace " + b.namespace + "; tare will label its own to allow it"}
	}

	preemption := target.Finding{Name: "pods never preempt", Status: vocab.Yes, Detail: "by the PriorityClass " + b.priorityClass}
	switch {
	case c.checkGrant(ctx, classGrant, "").Status == vocab.Yes && b.template.Spec.PriorityClassName == "":
		preemption.Detail = "each run makes a PriorityClass"
	case b.priorityClass == "":
		preemption.Status, preemption.Detail, preemption.Remedy = vocab.No, "you may not make a PriorityClass", "create the one in deploy/cluster.yaml"
	}
	return []target.Finding{pods, host, preemption}
}
