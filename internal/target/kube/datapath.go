package kube

import (
	"context"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/target/kube/cni"
	"tare/internal/vocab"
)

// attachments define the further networks that pods may ask Multus for.
var attachments = pods.NewResource("k8s.cni.cncf.io", "network-attachment-definitions", "network").Everywhere()

// networkOf describes the interface that a run would measure, and needs no pod.
// The survey may be nil; without its nodes, what a CNI writes on them is unknown.
func (c *client) networkOf(ctx context.Context, b *builder, s *survey) cni.Network {
	return cni.Recognise(c.networkEvidence(ctx, b, s))
}

// checkNetwork answers yes only where the CNI, its backend and the proxy mode are all known.
func (c *client) checkNetwork(ctx context.Context, b *builder, s *survey) target.Finding {
	n := c.networkOf(ctx, b, s)
	found := target.Finding{Name: "network", Status: vocab.Yes, Detail: n.Line()}
	if slices.Contains([]string{n.CNI, n.Backend, n.ProxyMode}, "") {
		found.Status = vocab.Unknown
	}
	return found
}

// recognise adds what a running pod shows of its measured interface.
func (s *subject) recognise(ctx context.Context, live []*endpoint) cni.Network {
	evidence := s.api.networkEvidence(ctx, s.builder, s.survey)
	if i := slices.IndexFunc(live, func(e *endpoint) bool { return !e.podType.onHost() }); i >= 0 {
		pod, at := live[i].pod, live[i].live
		isMeasured := func(ip corev1.PodIP) bool { return ip.IP == at.Addr.String() }
		evidence.Pod, evidence.Interface.Secondary = pod.ObjectMeta, !slices.ContainsFunc(pod.Status.PodIPs, isMeasured)
		if own, err := agent.DescribeRoute.Call(ctx, at.Conn, machine.Route{From: at.Addr, To: at.Addr}); err == nil {
			evidence.Interface.Driver = own.Card.Driver
		}
	}
	return cni.Recognise(evidence)
}

// networkEvidence leaves out what cannot be read.
func (c *client) networkEvidence(ctx context.Context, b *builder, s *survey) cni.Evidence {
	name := interfaceKey.Of(b.Options)
	evidence := cni.Evidence{
		Pod:       b.idlePod("").ObjectMeta,
		Interface: cni.Interface{Name: name, Secondary: name != "" && name != cni.FirstInterface},
		ConfigMap: func(namespace, name string) map[string]string {
			if found, err := c.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
				return found.Data
			}
			return nil
		},
		Attachment: func(namespace, name string) string { return c.attachmentConfig(ctx, namespace, name) },
	}
	sets := []appsv1.DaemonSet{}
	err := pods.Each(ctx, c.DaemonSets().List, metav1.ListOptions{}, func(set *appsv1.DaemonSet) {
		sets = append(sets, *set)
	})
	if err == nil {
		evidence.DaemonSets = sets
	}
	if s == nil {
		return evidence
	}
	if node := s.node(b.pairs[0].client.node); node != nil {
		evidence.Node = *node
	}
	if node := s.node(b.pairs[0].server.node); node != nil {
		evidence.Peer = *node
	}
	return evidence
}

// attachmentConfig returns the CNI configuration in a NetworkAttachmentDefinition, or nothing.
func (c *client) attachmentConfig(ctx context.Context, namespace, name string) string {
	var definition struct{ Spec struct{ Config string } }
	body, err := c.Core.Get().AbsPath("/apis", attachments.Group, attachments.Version).
		Namespace(namespace).Resource(attachments.Resource).Name(name).
		SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err != nil || json.Unmarshal(body, &definition) != nil {
		return ""
	}
	return definition.Spec.Config
}
