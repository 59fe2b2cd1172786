package pods

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Affinity returns a pod's affinity, which it adds if the pod has none.
func Affinity(pod *corev1.Pod) *corev1.Affinity { return Ensure(&pod.Spec.Affinity) }

// Ensure returns an optional field of a spec, which it first fills with the zero value if it is nil.
func Ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

// NodeName returns a term about the node's own name, which its hostname label need not equal.
func NodeName(operator corev1.NodeSelectorOperator, name string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: operator, Values: []string{name}},
	}}
}

// RequireNode adds a condition to each alternative of a pod's required node affinity.
func RequireNode(pod *corev1.Pod, condition corev1.NodeSelectorTerm) {
	nodes := Ensure(&Affinity(pod).NodeAffinity)
	required := Ensure(&nodes.RequiredDuringSchedulingIgnoredDuringExecution)
	if len(required.NodeSelectorTerms) == 0 {
		required.NodeSelectorTerms = []corev1.NodeSelectorTerm{{}}
	}
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchFields = append(term.MatchFields, condition.MatchFields...)
		term.MatchExpressions = append(term.MatchExpressions, condition.MatchExpressions...)
	}
}
