package pods

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// PoliciesSelecting names the NetworkPolicies that isolate a pod in one direction, among those that match a selector.
func (c *Client) PoliciesSelecting(ctx context.Context, pod *corev1.Pod, direction networkingv1.PolicyType,
	among string) ([]string, error) {
	policies, err := All[networkingv1.NetworkPolicy](ctx, c.NetworkPolicies(pod.Namespace).List,
		metav1.ListOptions{LabelSelector: among})
	if err != nil {
		return nil, fmt.Errorf("list network policies: %w", err)
	}
	var names []string
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil {
			return nil, fmt.Errorf("read network policy %s: %w", policy.Name, err)
		}
		if slices.Contains(policy.Spec.PolicyTypes, direction) && selector.Matches(labels.Set(pod.Labels)) {
			names = append(names, policy.Name)
		}
	}
	return names, nil
}
