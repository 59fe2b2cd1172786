package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/text"
	"tare/internal/unit"
)

// A template is the user's part of every pod. The zero one changes nothing.
type template struct {
	corev1.Pod
}

// readTemplate reads a whole Pod, or just its metadata and spec. No path gives the zero template.
func readTemplate(path string) (template, error) {
	var t template
	if path == "" {
		return t, nil
	}
	content, err := text.ReadFile(path, unit.MiB)
	if err == nil {
		t, err = parseTemplate([]byte(content))
	}
	if err != nil {
		return t, fmt.Errorf("pod-template %s: %w", path, err)
	}
	return t, nil
}

func parseTemplate(data []byte) (template, error) {
	var t template
	if err := yaml.UnmarshalStrict(data, &t.Pod); err != nil {
		return t, fmt.Errorf("want the metadata and spec of a pod: %w", err)
	}
	for i := range t.Spec.Containers {
		if c := &t.Spec.Containers[i]; c.Name == "" {
			c.Name = pods.ContainerName
		}
	}
	return t, t.check()
}

// plainValue is a number, a quantity or a switch. Any other value that a container is given could be a secret.
var plainValue = regexp.MustCompile(`(?i)^(\d{0,6}(\.\d+)?([a-z]{1,3})?|true|false|sleep|infinity)$`)

// templateToSave drops the comments. A Secret that the template only refers to does not keep it from being saved.
func templateToSave(path string) (string, error) {
	t, err := readTemplate(path)
	if err != nil {
		return "", err
	}
	for _, c := range slices.Concat(t.Spec.InitContainers, t.Spec.Containers) {
		given := slices.Concat(c.Command, c.Args, lists.Map(c.Env, func(e corev1.EnvVar) string { return e.Value }))
		if slices.ContainsFunc(given, func(value string) bool { return !plainValue.MatchString(value) }) ||
			slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool {
				return e.Value != "" && param.IsSecretName(e.Name)
			}) ||
			c.Lifecycle != nil || c.LivenessProbe != nil || c.ReadinessProbe != nil || c.StartupProbe != nil {
			return "", fmt.Errorf("the variables, commands or probes of its container %s may hold a secret", c.Name)
		}
	}
	texts := []map[string]string{t.Annotations, t.Labels}
	for _, v := range t.Spec.Volumes {
		if v.CSI != nil {
			texts = append(texts, v.CSI.VolumeAttributes)
		}
		if v.FlexVolume != nil {
			texts = append(texts, v.FlexVolume.Options)
		}
	}
	free, freeErr := yaml.Marshal(texts)
	whole, err := yaml.Marshal(t.Pod)
	return string(whole), cmp.Or(freeErr, err, param.CheckNoSecretIn(string(free)))
}

// check refuses what tare would have to overrule.
func (t template) check() error {
	var mistakes []error
	refuse := func(set bool, format string, args ...any) {
		if set {
			mistakes = append(mistakes, fmt.Errorf(format, args...))
		}
	}
	refuse(t.Kind != "" && t.Kind != "Pod", "it is a %s; want a Pod", t.Kind)
	refuse(t.Spec.NodeName != "", "nodeName bypasses the scheduler; use the options client-node and server-node")
	refuse(t.Spec.HostNetwork, "hostNetwork would put the pod path on the host's network; use the path host")
	refuse(t.Spec.AutomountServiceAccountToken != nil && *t.Spec.AutomountServiceAccountToken,
		"tare's pods mount no token; leave automountServiceAccountToken out")
	for key := range t.Labels {
		refuse(isOwnLabel(key), "the label %s is tare's own", key)
	}
	for _, v := range t.Spec.Volumes {
		refuse(strings.HasPrefix(v.Name, "tare-"), "the volume name %s is tare's own", v.Name)
	}
	for _, c := range t.Spec.Containers {
		own := c.Name == pods.ContainerName
		refuse(!own && c.Image == "", "container %q has no image; to change tare's container, name it %q",
			c.Name, pods.ContainerName)
		refuse(own && c.Image != "", "set the image of tare's container with the option image")
		refuse(own && len(c.Command)+len(c.Args) > 0, "the command of tare's container cannot be changed")
	}
	if mistakes == nil {
		_, err := t.merge(&corev1.Pod{})
		return err
	}
	return errors.Join(mistakes...)
}

// mounts reports whether it gives tare's container a volume at that path.
func (t template) mounts(path string) bool {
	return slices.ContainsFunc(t.Spec.Containers, func(c corev1.Container) bool {
		return isTareContainer(c) && pods.Mounts(c, path)
	})
}

// merge lays the template over a pod as kubectl patch would, and keeps tare's container first.
func (t template) merge(pod *corev1.Pod) (*corev1.Pod, error) {
	over := corev1.Pod{Spec: t.Spec}
	over.Labels, over.Annotations = t.Labels, t.Annotations
	if over.Spec.Containers == nil {
		over.Spec.Containers = []corev1.Container{} // A null would delete the pod's own.
	}
	base, baseErr := json.Marshal(pod)
	patch, patchErr := json.Marshal(&over)
	merged, err := strategicpatch.StrategicMergePatch(base, patch, corev1.Pod{})
	if err := cmp.Or(baseErr, patchErr, err); err != nil {
		return nil, err
	}
	result := new(corev1.Pod)
	if err := json.Unmarshal(merged, result); err != nil {
		return nil, err
	}
	containers := result.Spec.Containers
	if i := slices.IndexFunc(containers, isTareContainer); i > 0 {
		containers[0], containers[i] = containers[i], containers[0]
	}
	return result, nil
}

func isTareContainer(c corev1.Container) bool { return c.Name == pods.ContainerName }
