package kube

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tare/internal/pods"
	"tare/internal/unit"
	"tare/internal/vocab"
)

const (
	// userID is that of the user "nonroot" in the tools image and in distroless ones.
	userID = 65532

	scratchDir = "/tmp"
	volumeDir  = "/data"
	// agentDisk is the disk that the agent and its scratch files may take beside the volume.
	agentDisk = 512 * unit.MiB
)

// basePod returns a pod that passes the restricted Pod Security level and
// ends by itself. It has no user ids, which some clusters assign.
func (b *builder) basePod(suffix string, selector labels.Set) *corev1.Pod {
	seconds := int64(b.Lifetime/time.Second) + 1
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: b.Meta(suffix),
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name:  pods.ContainerName,
				Image: b.image,
				// A bare sleep as the first process would ignore SIGTERM and reap no orphans.
				Command: []string{"sh", "-c", fmt.Sprintf("trap 'exit 0' TERM; sleep %d & wait", seconds)},
				Env:     []corev1.EnvVar{{Name: "TMPDIR", Value: scratchDir}},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			NodeSelector:                  labels.Set{corev1.LabelOSStable: "linux"},
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         &seconds,
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			PriorityClassName:             b.priorityClass,
		},
	}
	// Autoscalers would otherwise move the pod in mid-run, to give its node back.
	pod.Annotations = map[string]string{
		"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
	}
	if merged, err := b.template.merge(pod); err == nil { // Reading the template has tried the merge.
		pod = merged
	}
	pods.Mount(pod, "tare-scratch", scratchDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, selector)
	if b.priorityClass != "" { // Admission refuses the pod if the class says otherwise.
		pod.Spec.PreemptionPolicy = new(corev1.PreemptNever)
	}
	if class := runtimeClassKey.Of(b.Options); class != "" {
		pod.Spec.RuntimeClassName = &class
	}
	return pod
}

// idlePod returns a pod that holds no agent.
func (b *builder) idlePod(suffix string) *corev1.Pod {
	selector := labels.Merge(nodeSelectorKey.Of(b.Options), nil)
	if zone := zoneKey.Of(b.Options); zone != "" {
		selector[corev1.LabelTopologyZone] = zone
	}
	pod := b.basePod(suffix, selector)
	b.request(pod, corev1.ResourceCPU, resource.MustParse("1m"))
	b.request(pod, corev1.ResourceMemory, quantity(16*unit.MiB))
	return pod
}

// placedPod returns the next pod of an endpoint.
func (b *builder) placedPod(e *endpoint) *corev1.Pod {
	pod := b.unplacedPod(e)
	b.place(pod, e.slot)
	return pod
}

// unplacedPod returns an endpoint's pod before any node is chosen for it.
func (b *builder) unplacedPod(e *endpoint) *corev1.Pod {
	suffix := e.name
	if e.pods > 0 {
		suffix = fmt.Sprintf("%s-again%d", e.name, e.pods)
	}
	pod := b.basePod(suffix, e.slot.selector)
	pod.Labels[roleLabel] = e.name
	pods.MountProgramFolder(pod)
	b.request(pod, corev1.ResourceCPU, resource.MustParse("100m"))
	b.request(pod, corev1.ResourceMemory, quantity(128*unit.MiB))

	container := &pod.Spec.Containers[0]
	switch e.podType {
	case ownDisk:
		disk := &corev1.EmptyDirVolumeSource{SizeLimit: new(quantity(b.volumeSize))}
		pods.Mount(pod, "tare-volume", volumeDir, corev1.VolumeSource{EmptyDir: disk})
		if container.Resources.Limits == nil {
			container.Resources.Limits = corev1.ResourceList{}
		}
		container.Resources.Limits[corev1.ResourceEphemeralStorage] = quantity(b.volumeSize + agentDisk)
		container.Resources.Requests[corev1.ResourceEphemeralStorage] = quantity(b.volumeSize + agentDisk)
	case claimedDisk:
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: b.claimOf(e).Name}
		pods.Mount(pod, "tare-volume", volumeDir, corev1.VolumeSource{PersistentVolumeClaim: claim})
	case capture:
		empower(container.SecurityContext, "NET_RAW")
	case profiler:
		empower(container.SecurityContext, "PERFMON", "SYSLOG")
	case podNetwork:
		pod.Labels[networkLabel] = string(vocab.Pod)
	case hostNetwork:
	}
	if e.podType.onHost() { // A sandbox has a network of its own, and the baseline is the node itself.
		if pod.Spec.RuntimeClassName != nil { // It must get onto the nodes that the class has to itself.
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, b.imposed.tolerations...)
			pod.Spec.NodeSelector = labels.Merge(b.imposed.nodeSelector, pod.Spec.NodeSelector)
		}
		pod.Spec.HostNetwork, pod.Spec.RuntimeClassName = true, nil
	}
	return pod
}

// request asks for a resource, and no less than a LimitRange demands, unless the template sets it.
// A limit alone sets the request too.
func (b *builder) request(pod *corev1.Pod, name corev1.ResourceName, amount resource.Quantity) {
	resources := &pod.Spec.Containers[0].Resources
	if resources.Requests == nil {
		resources.Requests = corev1.ResourceList{}
	}
	if least := b.imposed.leastRequests[name]; least.Cmp(amount) > 0 {
		amount = least
	}
	if limit, ok := resources.Limits[name]; ok {
		amount = limit
	}
	if _, ok := resources.Requests[name]; !ok {
		resources.Requests[name] = amount
	}
}

// withIDs returns the pod with a user and groups wherever it has none. The
// fsGroup lets it write to a volume.
func withIDs(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	security := pod.Spec.SecurityContext
	for _, id := range []**int64{&security.RunAsUser, &security.RunAsGroup, &security.FSGroup} {
		*id = cmp.Or(*id, new(int64(userID)))
	}
	return pod
}

// place ties a pod to its slot. It uses affinity to the node's own name:
// nodeName would leave a claim that waits for its first consumer unbound, and
// the hostname label need not be the name.
func (b *builder) place(pod *corev1.Pod, s *nodeSlot) {
	switch {
	case s.node != "":
		pods.RequireNode(pod, pods.NodeName(corev1.NodeSelectorOpIn, s.node))
	case s.near != nil && s.near.node != "":
		terms := &pods.Ensure(&pods.Affinity(pod).NodeAffinity).PreferredDuringSchedulingIgnoredDuringExecution
		preference := pods.NodeName(corev1.NodeSelectorOpIn, s.near.node)
		*terms = append(*terms, corev1.PreferredSchedulingTerm{Weight: 100, Preference: preference})
	case s.sharesNode:
		b.placeAmongClients(pod, s)
	case s.apart != nil:
		b.placeApart(pod, s)
	}
}

// placeApart leaves the choice to the scheduler, for a user who may not read nodes, or for nodes that are yet to come.
func (b *builder) placeApart(pod *corev1.Pod, s *nodeSlot) {
	placement := placementKey.Of(b.Options)
	if placement == crossZone {
		pods.RequireNode(pod, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpExists},
		}})
	}
	for _, other := range b.pairs {
		for _, taken := range other.slots() {
			b.avoid(pod, taken)
		}
	}
	peers := b.inSlot(s.apart)
	if len(peers) == 0 || peers[0].pod == nil {
		return
	}
	zone := corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelTopologyZone, LabelSelector: &metav1.LabelSelector{MatchLabels: b.selector(peers[0])},
	}
	affinity := pods.Affinity(pod)
	switch placement {
	case sameZone:
		terms := &pods.Ensure(&affinity.PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, zone)
	case crossZone:
		terms := &pods.Ensure(&affinity.PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, zone)
	default:
		terms := &pods.Ensure(&affinity.PodAffinity).PreferredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: zone})
	}
}

// avoid keeps a pod off the node of a slot, if that has one. It names a pod there where it can, since
// Karpenter adds no node for a pod whose affinity names a node, by matchFields or by hostname.
func (b *builder) avoid(pod *corev1.Pod, taken *nodeSlot) {
	if taken.node == "" {
		return
	}
	there := b.inSlot(taken)
	if len(there) == 0 || there[0].pod == nil {
		pods.RequireNode(pod, pods.NodeName(corev1.NodeSelectorOpNotIn, taken.node))
		return
	}
	terms := &pods.Ensure(&pods.Affinity(pod).PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: b.selector(there[0])},
	})
}

// empower also makes the container root, as an added capability takes effect for no other user.
func empower(security *corev1.SecurityContext, capabilities ...corev1.Capability) {
	security.Capabilities.Add = append(security.Capabilities.Add, capabilities...)
	security.RunAsUser, security.RunAsNonRoot = new(int64(0)), new(false)
}
