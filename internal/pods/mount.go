package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Mounts reports whether a container has a volume at that path.
func Mounts(c corev1.Container, path string) bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == path })
}

// Mount gives the first container a volume, unless it has one at that path already.
func Mount(pod *corev1.Pod, name, path string, source corev1.VolumeSource) {
	container := &pod.Spec.Containers[0]
	if !Mounts(*container, path) {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

// MountProgramFolder gives a pod a folder from which an agent can run on any node. An emptyDir on
// disk inherits noexec from the kubelet's folder, and one in memory does not. The agent's launcher
// tries this path after /tmp, so elsewhere it stays empty.
func MountProgramFolder(pod *corev1.Pod) {
	inMemory := &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}
	Mount(pod, "tare-program", "/var/tmp", corev1.VolumeSource{EmptyDir: inMemory})
}
