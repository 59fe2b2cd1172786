package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/vocab"
)

// This file puts the measured traffic where a service mesh encrypts it.

// A mesh is one without sidecars, which carries the traffic only of what a label enrols.
type mesh struct {
	name, daemonSet string
	label, value    string
	// byPod is set where a pod's own label overrules its namespace's.
	byPod bool
}

var meshes = []mesh{
	{
		name: "Istio's ambient mesh", daemonSet: "ztunnel", label: "istio.io/dataplane-mode", value: "ambient",
		byPod: true,
	},
	{name: "Cilium's ztunnel", daemonSet: "ztunnel-cilium", label: "io.cilium/mtls-enabled", value: "true"},
}

// findMeshes says of each mesh that the cluster runs whether tare's pods are in it. It finds
// none where the user may not list DaemonSets.
func (c *client) findMeshes(ctx context.Context, b *builder) []target.Finding {
	if !b.usesPodNetwork() {
		return nil
	}
	sets, _ := c.Find(ctx, pods.Query{Resources: []pods.Resource{pods.DaemonSets}})
	var findings []target.Finding
	for _, m := range meshes {
		if !slices.ContainsFunc(sets, func(set pods.Object) bool { return set.Name == m.daemonSet }) {
			continue
		}
		namespace, err := b.namespaceObject(), error(nil)
		if !b.ownNamespace {
			namespace, err = c.Namespaces().Get(ctx, b.namespace, metav1.GetOptions{})
		}
		findings = append(findings, m.enrolment(b, namespace, err))
	}
	return findings
}

func (m mesh) enrolment(b *builder, namespace *corev1.Namespace, unread error) target.Finding {
	label := m.label + "=" + m.value
	f := target.Finding{Name: "in " + m.name, Remedy: "to measure it, give namespace-labels=" + label}
	if !b.ownNamespace {
		f.Remedy = "to measure it, use a namespace that is labelled " + label
	}
	value, byPod := b.template.Labels[m.label]
	switch {
	case byPod && m.byPod:
		f.Remedy = "to measure it, label the pod-template " + label
	case unread != nil:
		f.Status, f.Detail = vocab.Unknown, "the namespace's labels cannot be read, so the traffic may bypass it"
		return f
	default:
		value = namespace.Labels[m.label]
	}
	if value != m.value {
		f.Status, f.Detail = vocab.No, "tare's pods are not enrolled, so the results leave out what it costs"
		return f
	}
	f.Status, f.Detail, f.Remedy = vocab.Yes, "tare's pods are enrolled; it carries only their TCP", ""
	return f
}

func meshNotice(f target.Finding) string {
	line := fmt.Sprintf("the cluster runs %s: %s; %s", strings.TrimPrefix(f.Name, "in "), f.Detail, f.Remedy)
	return strings.TrimSuffix(line, "; ")
}

// usesPodNetwork reports whether any path joins pods by their own addresses, or by a Service.
func (b *builder) usesPodNetwork() bool {
	return interfaceKey.Of(b.Options) == "" &&
		slices.ContainsFunc(b.ownPaths(), func(p vocab.Path) bool { return p != vocab.Host })
}

// headlessService covers the pods' own addresses, or is nil where no path ends at one. Istio's sidecars
// pass traffic to any other pod address on in the clear, and under STRICT the server's then refuses it.
func (b *builder) headlessService() *corev1.Service {
	if !b.usesPodNetwork() || len(b.paths[vocab.Pod])+len(b.paths[vocab.SameNode]) == 0 {
		return nil
	}
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: b.Meta("pods"),
		Spec: corev1.ServiceSpec{
			Selector:       labels.Merge(b.labels(), labels.Set{networkLabel: string(vocab.Pod)}),
			ClusterIP:      corev1.ClusterIPNone,
			IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack),
			Ports:          b.servicePorts(corev1.ProtocolTCP),
			// The mesh then hears of an address while its pod is still starting, and so before any traffic.
			PublishNotReadyAddresses: true,
		},
	}
}

// needsHeadless reports whether a pod, as it was admitted, would be measured outside its mesh without one.
func needsHeadless(pod *corev1.Pod) bool {
	return slices.Contains(sidecars(pod), "istio-proxy")
}

// coverPodAddresses does without the headless Service where that is refused and makes no difference.
func (s *subject) coverPodAddresses(ctx context.Context, admitted *corev1.Pod) error {
	service := s.headlessService()
	if service == nil {
		return nil
	}
	_, err := pods.Create(ctx, s.api.Services(s.namespace), service)
	if err == nil || pods.IsRefusal(err) && !needsHeadless(admitted) {
		return nil
	}
	return fmt.Errorf("create the headless Service without which a mesh leaves the pods' traffic in the clear: %w",
		pods.WithAdvice(err))
}
