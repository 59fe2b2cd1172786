package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/lists"
	"tare/internal/pods"
	"tare/internal/pods/capacity"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A rehearsal sends every object of a run as a dry run, and holds what comes back against the nodes.
type rehearsal struct {
	*builder // a stand-in
	api      *client
	survey   *survey
	// elsewhere is set where the run would make a namespace, and the stand-in has another.
	elsewhere bool
	// admitted are the pods so far, and onNode the same by their nodes.
	admitted []*corev1.Pod
	onNode   map[string][]corev1.Pod
}

// rehearse returns the findings of admission. The survey is nil where no nodes could be chosen.
func (c *client) rehearse(ctx context.Context, b *builder, s *survey) []target.Finding {
	r := &rehearsal{
		builder: c.standIn(b), api: c, survey: s, elsewhere: b.ownNamespace, onNode: map[string][]corev1.Pod{},
	}
	var findings []target.Finding
	if b.ownNamespace {
		findings = append(findings, finding("admission of the namespace", "by dry run",
			pods.Try(ctx, c.Namespaces(), b.plainNamespace()),
			"meet the cluster's demands with namespace-labels, or name an existing one with --namespace", true))
	}
	where := "by dry run in namespace " + r.namespace
	trial, err := c.admitAny(ctx, r.builder, b.existingClasses()...)
	if err == nil {
		err = r.tryPods(ctx, false)
	}
	findings = append(findings,
		finding("admission of pods", where, err, "meet the cluster's demands in a pod-template", !r.elsewhere))
	if err != nil {
		return findings
	}
	findings = append(findings, r.tryHostNetwork(ctx, where))
	if r.usesPodNetwork() {
		findings = append(findings, finding("admission of Services", where, r.tryServices(ctx),
			"runs go on without the service path", needsHeadless(trial) && !r.elsewhere))
	}
	if r.storage != nil && r.storage.podType == claimedDisk {
		err := pods.Try(ctx, c.Claims(r.namespace), r.claimOf(r.storage))
		findings = append(findings,
			finding("admission of the claim", where, err, "change storage-class or volume-size", !r.elsewhere))
	}
	findings = append(findings, r.checkPreemption(ctx))
	if !b.MayCreate || !b.Needs.Profile {
		findings = append(findings, r.tryProfilePod(ctx))
	}
	return findings
}

func (r *rehearsal) tryProfilePod(ctx context.Context) target.Finding {
	pod := r.placedPod(&endpoint{name: "profile-client", slot: r.pairs[0].client, podType: profiler})
	_, _, err := r.api.admit(ctx, r.builder, pod)
	if err != nil && (!r.elsewhere || !strings.Contains(err.Error(), "violates PodSecurity")) {
		return finding(target.ProfileFinding, "", err, "it takes root with CAP_PERFMON and CAP_SYSLOG", false)
	}
	return target.Finding{
		Name: target.ProfileFinding, Status: vocab.Unknown, Detail: "only a real pod shows what the kernel allows",
		Remedy: "--start --allow privileged tries one",
	}
}

// tryPods tries those on the host's network, or all the others.
func (r *rehearsal) tryPods(ctx context.Context, onHost bool) error {
	for _, e := range r.endpoints {
		if e.podType.onHost() != onHost || e.podType == profiler || e.slot.noNode != nil {
			continue
		}
		_, pod, err := r.api.admit(ctx, r.builder, r.placedPod(e))
		if err == nil {
			err = r.checkFit(pod, e.slot.node)
		}
		if err != nil {
			return fmt.Errorf("the %s's pod: %w", e.name, pods.WithAdvice(err))
		}
	}
	return r.checkQuotas(ctx)
}

// checkFit does what the scheduler will, with the pod as admission has changed it.
func (r *rehearsal) checkFit(pod *corev1.Pod, name string) error {
	r.admitted, r.onNode[name] = append(r.admitted, pod), append(r.onNode[name], *pod)
	if r.survey == nil || r.survey.node(name) == nil {
		return nil
	}
	node := r.survey.node(name)
	if reason := whyUnfit(node, pod); reason != "" {
		return fmt.Errorf("as admitted it cannot run on %s, which %s", name, reason)
	}
	if short := capacity.Shortage(node, slices.Concat(r.survey.otherPods[name], r.onNode[name])); short != "" {
		return fmt.Errorf("as admitted it cannot run on %s, which %s", name, tooLittle(short))
	}
	return nil
}

// checkQuotas adds the pods up, since a dry run holds only one of them against a quota.
func (r *rehearsal) checkQuotas(ctx context.Context) error {
	if r.elsewhere {
		return nil
	}
	// The finding on rights says where they may not be read.
	quotas, _ := pods.All[corev1.ResourceQuota](ctx, r.api.Quotas(r.namespace).List, metav1.ListOptions{})
	if excess := capacity.ExcessOf(r.admitted, quotas); excess != "" {
		return errors.New(excess)
	}
	return nil
}

func (r *rehearsal) tryHostNetwork(ctx context.Context, where string) target.Finding {
	const name = "admission of the host network"
	err := r.tryPods(ctx, true)
	remedy := "runs go on without the host path"
	if err != nil && strings.Contains(err.Error(), "violates PodSecurity") {
		if r.elsewhere {
			return target.Finding{
				Name: name, Status: vocab.Unknown,
				Detail: "Pod Security refuses it in namespace " + r.namespace + "; tare will label its own to allow it",
			}
		}
		remedy += "; it takes a namespace labelled " + podSecurityLabel + "=privileged"
	}
	return finding(name, where, err, remedy, false)
}

func (r *rehearsal) tryServices(ctx context.Context) error {
	for _, service := range r.services() {
		if err := pods.Try(ctx, r.api.Services(r.namespace), service); err != nil {
			return err
		}
	}
	return nil
}

func (r *rehearsal) checkPreemption(ctx context.Context) target.Finding {
	f := finding("pods never preempt", "by the PriorityClass "+r.priorityClass, nil, "", false)
	switch {
	case r.api.checkGrant(ctx, classGrant, "").Status == vocab.Yes && r.template.Spec.PriorityClassName == "":
		f.Detail = "each run makes a PriorityClass"
	case r.priorityClass == "":
		f.Status, f.Detail = vocab.No, "you may not make a PriorityClass"
		f.Remedy = "create the one in deploy/cluster.yaml"
	}
	return f
}

// tryStart sets a subject up as a run would, tries each path, and removes it all.
func tryStart(ctx context.Context, req target.Request) []target.Finding {
	const name = "start of the pods"
	if !req.MayCreate {
		return []target.Finding{{
			Name: name, Status: vocab.Unknown,
			Detail: "only real pods show whether the image, the agent and the ports work",
			Remedy: "--start starts them, sends no load, and removes them",
		}}
	}
	s, err := openSubject(ctx, req)
	if err != nil {
		return []target.Finding{finding(name, "", err, "", true)}
	}
	findings := []target.Finding{finding(name, "on "+lists.FirstFew(s.usedNodes()), nil, "", true)}
	for _, path := range s.ownPaths() {
		group, err := s.Group(ctx, path, target.Placement{})
		findings = append(findings, finding(fmt.Sprintf("TCP on the %s path", path), "", err, "", false))
		if err == nil {
			findings = append(findings,
				finding(fmt.Sprintf("UDP on the %s path", path), "", group.ReachByUDP(ctx), "", false))
		}
	}
	for _, e := range lists.Filter(s.endpoints, func(e *endpoint) bool { return e.podType == profiler }) {
		err := e.refused
		if err == nil {
			err = e.live.TryProfile(ctx)
		}
		findings = append(findings, finding(strings.TrimSuffix(target.ProfileFinding+" on "+e.slot.node, " on "),
			"", err, "", false))
	}
	return append(findings, finding("removal of the pods", "", s.Close(ctx), "", true))
}
