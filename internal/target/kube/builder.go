package kube

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tare/internal/agent/probe"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// The labels of all that tare makes.
const (
	managedByLabel = "app.kubernetes.io/managed-by"
	runLabel       = "tare/run"
	subjectLabel   = "tare/subject" // the subject's place in the plan
	roleLabel      = "tare/role"    // on an agent's pod, and on its Service or claim
	networkLabel   = "tare/network" // on an agent's pod that is an end of a path between pods
	manager        = "tare"
)

func isOwnLabel(key string) bool { return key == managedByLabel || strings.HasPrefix(key, "tare/") }

// smallestClaim is the least that Google's Hyperdisk and Amazon's io1 and io2 provide.
const smallestClaim = 4 * unit.GiB

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

// A builder holds all that follows from a request. Its methods build objects and create none.
type builder struct {
	target.Request
	layout
	template template
	image    string
	// volumeSize is the size of the claim, or the limit on the pod's own disk.
	volumeSize unit.Size
	namespace  string
	// ownNamespace is set where tare makes the namespace.
	ownNamespace bool
	// priorityClass keeps the pods from preempting. It is empty where there is none to be had.
	priorityClass string
	// assignsIDs is set where admission gives pods their user.
	assignsIDs bool
	imposed    imposed
}

func newBuilder(req target.Request) (*builder, error) {
	if err := cmp.Or(checkOptions(req.Options), checkNamespaceLabels(req.Options, req.Namespace)); err != nil {
		return nil, err
	}
	req.Lifetime = cmp.Or(req.Lifetime, time.Hour) + 2*nodeWaitKey.Of(req.Options)
	req.Needs.Crowds = req.Needs.Crowds || servicesKey.Of(req.Options) > 0
	if req.Log == nil {
		req.Log = func(string) {}
	}
	b := &builder{Request: req, layout: newLayout(req), namespace: givenNamespace(req)}
	if b.namespace == "" {
		b.namespace, b.ownNamespace = b.namePrefix(), true
	}
	var err error
	if b.template, err = readTemplate(templateKey.Of(req.Options)); err != nil {
		return nil, err
	}
	if b.storage != nil && b.template.mounts(volumeDir) {
		return nil, fmt.Errorf("the pod-template has a volume at %s, where tare mounts the one to measure", volumeDir)
	}
	b.priorityClass = cmp.Or(b.template.Spec.PriorityClassName, b.namePrefix())
	named := imageKey.Of(req.Options)
	b.image = cmp.Or(req.Needs.Image, named, defaultImage)
	if named != "" && named != b.image {
		return nil, fmt.Errorf("a workload must run in the image %s, and the subject names %s; leave one out",
			b.image, named)
	}
	// A file system takes some of a volume for itself.
	padded := (req.Needs.Volume*5/4/unit.GiB + 1) * unit.GiB
	if b.diskType == claimedDisk {
		padded = max(padded, smallestClaim)
	}
	b.volumeSize = cmp.Or(volumeSizeKey.Of(req.Options), padded)
	if b.volumeSize < req.Needs.Volume {
		return nil, fmt.Errorf("volume-size is %v, and the workloads need %v", b.volumeSize, req.Needs.Volume)
	}
	return b, nil
}

// givenNamespace is the one that the user named, if any.
func givenNamespace(req target.Request) string {
	return cmp.Or(namespaceKey.Of(req.Options), req.Namespace)
}

// namePrefix starts the name of every object.
func (b *builder) namePrefix() string { return fmt.Sprintf("tare-%s-%d", b.Run, b.Index) }

func (b *builder) labels() labels.Set { return owner{b.Run, strconv.Itoa(b.Index)}.labels() }

// An owner is one subject of one run.
type owner struct{ run, subject string }

func (o owner) labels() labels.Set {
	return labels.Set{managedByLabel: manager, runLabel: o.run, subjectLabel: o.subject}
}

// Meta implements cluster.Access.
func (b *builder) Meta(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: b.namePrefix() + "-" + suffix, Namespace: b.namespace, Labels: b.labels()}
}

// Ports implements cluster.Access.
func (b *builder) Ports() probe.PortRange { return target.PortsOf(b.Options) }

// plainNamespace leaves Pod Security to the cluster and the user.
func (b *builder) plainNamespace() *corev1.Namespace {
	return &corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{
			Name: b.namespace, Labels: labels.Merge(namespaceLabelsKey.Of(b.Options), b.labels()),
		},
	}
}

// namespaceObject admits host-network pods only where some are needed, and the user has named no level.
func (b *builder) namespaceObject() *corev1.Namespace {
	namespace := b.plainNamespace()
	if b.usesHostNetwork() {
		namespace.Labels[podSecurityLabel] = cmp.Or(namespace.Labels[podSecurityLabel], "privileged")
	}
	return namespace
}

// priorityClassObject exists because a pod cannot turn preemption off by
// itself: admission refuses a policy that differs from its class's.
func (b *builder) priorityClassObject() *schedulingv1.PriorityClass {
	return &schedulingv1.PriorityClass{
		TypeMeta:         metav1.TypeMeta{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"},
		ObjectMeta:       metav1.ObjectMeta{Name: b.namePrefix(), Labels: b.labels()},
		PreemptionPolicy: new(corev1.PreemptNever),
		Description:      "Keeps the pods of one run of tare from displacing others.",
	}
}

// lease is renewed for as long as the run lives.
func (b *builder) lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: b.Meta("alive"),
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(b.Run), LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
		},
	}
}

// service forwards all the ports to one server.
func (b *builder) service(server *endpoint, f family) *corev1.Service {
	service := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: b.metaOf(server, server.name),
		Spec: corev1.ServiceSpec{
			Selector: b.selector(server), Ports: b.servicePorts(corev1.ProtocolTCP, corev1.ProtocolUDP),
		},
	}
	service.Spec.IPFamilies = f.inSpec()
	return service
}

// inSpec returns nil for the pods' first family.
func (f family) inSpec() []corev1.IPFamily {
	return map[family][]corev1.IPFamily{ipv4: {corev1.IPv4Protocol}, ipv6: {corev1.IPv6Protocol}}[f]
}

// services returns those that the pairs start with.
func (b *builder) services() []*corev1.Service {
	var services []*corev1.Service
	if headless := b.headlessService(); headless != nil {
		services = append(services, headless)
	}
	for _, p := range b.paths[vocab.Service] {
		if p.server.slot.noNode == nil {
			services = append(services, b.service(p.server, familyKey.Of(b.Options)))
		}
	}
	for _, p := range b.paths[vocab.NodePort] {
		if p.server.slot.noNode == nil {
			services = append(services, b.nodePortService(p.server, familyKey.Of(b.Options)))
		}
	}
	return services
}

func (b *builder) servicePorts(protocols ...corev1.Protocol) []corev1.ServicePort {
	return portsOfService(b.Ports(), protocols...)
}

func portsOfService(forwarded probe.PortRange, protocols ...corev1.Protocol) (ports []corev1.ServicePort) {
	for _, protocol := range protocols {
		for port := int32(forwarded.First); port <= int32(forwarded.Last); port++ {
			// Meshes read the protocol from the name's start, and then leave the bytes alone.
			name := fmt.Sprintf("%s-%d", strings.ToLower(string(protocol)), port)
			ports = append(ports,
				corev1.ServicePort{Name: name, Protocol: protocol, Port: port, TargetPort: intstr.FromInt32(port)})
		}
	}
	return ports
}

// selector matches the pod of one endpoint.
func (b *builder) selector(e *endpoint) labels.Set {
	return labels.Merge(b.labels(), labels.Set{roleLabel: e.name})
}

// metaOf is for an object that goes when its endpoint does.
func (b *builder) metaOf(e *endpoint, suffix string) metav1.ObjectMeta {
	meta := b.Meta(suffix)
	meta.Labels = b.selector(e)
	return meta
}

func (b *builder) claimOf(e *endpoint) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
		ObjectMeta: b.metaOf(e, "volume"+cmp.Or(e.slot.near, e.slot).suffix),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: new(storageClassKey.Of(b.Options)),
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: quantity(b.volumeSize)},
			},
		},
	}
}

func quantity(size unit.Size) resource.Quantity {
	return *resource.NewQuantity(int64(size), resource.BinarySI)
}
