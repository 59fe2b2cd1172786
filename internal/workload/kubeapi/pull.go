package kubeapi

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/pods"
)

// pulledMessage matches the kubelet's account of a pull, from its own clock.
// Newer kubelets add the time with the wait in their queue.
var pulledMessage = regexp.MustCompile(`^Successfully pulled image ".*" in (\S+)(?: \((\S+) including waiting\))?`)

// parsePull returns the time in the message of a Pulled event, which is 0 for
// an image that the node had.
func parsePull(message string) (d time.Duration, ok bool) {
	m := pulledMessage.FindStringSubmatch(message)
	if m == nil {
		return 0, strings.Contains(message, "already present on machine")
	}
	d, err := time.ParseDuration(cmp.Or(m[2], m[1]))
	if err != nil || d < 0 {
		return 0, false
	}
	return d, true
}

func (c *client) podEvents(ctx context.Context, fields string) ([]corev1.Event, error) {
	events, err := pods.All[corev1.Event](ctx, c.Events(c.namespace).List,
		metav1.ListOptions{FieldSelector: fields})
	if err != nil {
		return nil, fmt.Errorf("list events: %w", err)
	}
	return events, nil
}

// pullTime returns how long a started pod waited for images. Events can get
// lost, so without one it is known only for a pod that need not pull.
func (c *client) pullTime(ctx context.Context, pod *corev1.Pod) (total time.Duration, known bool, err error) {
	pulled, err := c.podEvents(ctx, "reason=Pulled,involvedObject.uid="+string(pod.UID))
	if err != nil {
		return 0, false, err
	}
	if len(pulled) == 0 {
		alwaysPulls := func(c corev1.Container) bool { return c.ImagePullPolicy == corev1.PullAlways }
		return 0, !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), alwaysPulls), nil
	}
	for _, event := range pulled {
		d, ok := parsePull(event.Message)
		if !ok {
			return 0, false, nil
		}
		total += d
	}
	return total, true, nil
}

// pulledAny reports whether a node had to pull an image for one of the set's pods.
func (set objectSet) pulledAny(ctx context.Context) (bool, error) {
	pulling, err := set.podEvents(ctx, "reason=Pulling")
	isOfSet := func(e corev1.Event) bool { return strings.Contains(e.InvolvedObject.Name, set.id) }
	return slices.ContainsFunc(pulling, isOfSet), err
}
