package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/pods/capacity"
)

// foresightTimeout bounds the dry runs of a survey, which can do without them.
const foresightTimeout = 10 * time.Second

// imposed is what a namespace's admission adds to tare's pods or demands of them, as a dry run has shown it.
type imposed struct {
	nodeSelector labels.Set
	nodeAffinity *corev1.NodeAffinity
	tolerations  []corev1.Toleration
	// leastRequests are the minimums of a LimitRange.
	leastRequests corev1.ResourceList
}

// learn takes in what admission has changed in a pod that bears on its node.
func (m *imposed) learn(sent, admitted *corev1.Pod) {
	m.nodeSelector, m.nodeAffinity, m.tolerations = labels.Set{}, nil, nil
	for key, value := range admitted.Spec.NodeSelector {
		if own, ok := sent.Spec.NodeSelector[key]; !ok || own != value {
			m.nodeSelector[key] = value
		}
	}
	if admitted.Spec.Affinity != nil && !equality.Semantic.DeepEqual(sent.Spec.Affinity, admitted.Spec.Affinity) {
		m.nodeAffinity = admitted.Spec.Affinity.NodeAffinity
	}
	for _, t := range admitted.Spec.Tolerations {
		isSame := func(own corev1.Toleration) bool { return own.MatchToleration(&t) }
		// Every pod gets some with a time limit, which only put off its eviction.
		if t.TolerationSeconds == nil && !slices.ContainsFunc(sent.Spec.Tolerations, isSame) {
			m.tolerations = append(m.tolerations, t)
		}
	}
}

// belowMinimum matches a LimitRange's refusal. Reading it takes no right to read LimitRanges.
var belowMinimum = regexp.MustCompile(`minimum (\S+) usage per (?:Container|Pod) is ([\d.]+\w*)`)

// learnMinimums takes in those that a refusal names, and reports whether any is new.
func (m *imposed) learnMinimums(refusal error) (raised bool) {
	least := corev1.ResourceList{} // Copies of a builder share the old one.
	maps.Copy(least, m.leastRequests)
	for _, match := range belowMinimum.FindAllStringSubmatch(refusal.Error(), -1) {
		name := corev1.ResourceName(match[1])
		if amount, err := resource.ParseQuantity(match[2]); err == nil && amount.Cmp(least[name]) > 0 {
			least[name], raised = amount, true
		}
	}
	m.leastRequests = least
	return raised
}

func (m *imposed) equals(other imposed) bool {
	same := equality.Semantic.DeepEqual
	return same(m.nodeSelector, other.nodeSelector) && same(m.nodeAffinity, other.nodeAffinity) &&
		same(m.tolerations, other.tolerations) && same(m.leastRequests, other.leastRequests)
}

func (m *imposed) narrowsNodes() bool { return len(m.nodeSelector) > 0 || m.nodeAffinity != nil }

// whyNot says why admission keeps tare's pods off a node, worded to follow the node's name.
func (m *imposed) whyNot(node *corev1.Node) string {
	if label := missingLabel(node, m.nodeSelector); label != "" {
		return fmt.Sprintf("lacks the label %s, which admission adds to the pods' node selector", label)
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: m.nodeAffinity}}}
	if !capacity.Selects(pod, node) {
		return "does not match the node affinity that admission gives the pods"
	}
	return ""
}

// standIn returns a copy of the builder whose pods can be tried before anything is made. Where tare
// would make the namespace it has an existing one, whose answers may differ.
func (c *client) standIn(b *builder) *builder {
	standIn := *b
	if b.ownNamespace {
		standIn.namespace, standIn.ownNamespace = cmp.Or(c.contextNamespace, metav1.NamespaceDefault), false
	}
	return &standIn
}

// existingClasses are the PriorityClasses to try, in order, while the run has not made its own.
func (b *builder) existingClasses() []string {
	if own := b.template.Spec.PriorityClassName; own != "" {
		return []string{own}
	}
	return []string{adminClass, ""}
}

// foresee returns what admission is likely to impose. A refusal is left to the set-up, which meets it too.
func (c *client) foresee(ctx context.Context, b *builder) imposed {
	ctx, cancel := context.WithTimeout(ctx, foresightTimeout)
	defer cancel()
	standIn := c.standIn(b)
	_, _ = c.admitAny(ctx, standIn, b.existingClasses()...)
	return standIn.imposed
}
