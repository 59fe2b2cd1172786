package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"tare/internal/lists"
	"tare/internal/target"
)

// previewTimeout is how long a preview waits for a cluster before it does without.
const previewTimeout = 15 * time.Second

func preview(ctx context.Context, req target.Request) (target.Preview, error) {
	b, err := newBuilder(req)
	if err != nil {
		return target.Preview{}, err
	}
	c, err := newClient(req)
	if err != nil {
		return target.Preview{}, err
	}
	var p target.Preview
	bounded, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	if version, err := c.version(bounded); err != nil {
		p.Notice = append(b.notice(nil), "the nodes are not yet known: cannot "+err.Error())
	} else {
		s, err := c.survey(ctx, b)
		if err != nil {
			return p, err
		}
		p.Notice = append([]string{"Kubernetes " + version, c.networkOf(ctx, b, s).Line()}, b.notice(s)...)
		for _, mesh := range c.findMeshes(ctx, b) {
			p.Notice = append(p.Notice, meshNotice(mesh))
		}
		room, err := c.checkCrowd(ctx, b)
		if err != nil {
			return p, err
		}
		p.Notice, p.Groups = append(p.Notice, room...), b.groups
	}
	p.SetUp = b.setUpTime() + time.Duration(servicesKey.Of(b.Options))*serviceWriteTime
	p.Manifests, err = b.manifests()
	return p, err
}

// setUpTime is about what it takes to start and remove the pods on nodes that have the image. On a tour it is
// that of one group.
func (b *builder) setUpTime() time.Duration {
	const (
		start     = 3 * time.Second // from creating a pod until it runs, and from deleting it until it has gone
		eachAgent = 750 * time.Millisecond
		claim     = 5 * time.Second
		namespace = 6 * time.Second // Its controller waits 5 s before it deletes one.
	)
	agents, total := len(b.endpoints), start
	switch {
	case len(b.groups) > 0:
		agents = len(b.inSlot(b.pairs[0].client)) * len(b.groups[0])
	case b.ownNamespace:
		total += namespace
	}
	if b.storage != nil && b.storage.podType == claimedDisk {
		total += claim
	}
	return total + time.Duration(agents)*eachAgent
}

// notice says what would be made, and where. The survey may be nil.
func (b *builder) notice(s *survey) []string {
	lines := []string{"works in the existing namespace " + b.namespace}
	if b.ownNamespace {
		lines[0] = "makes the namespace " + b.namespace
		if b.namespaceObject().Labels[podSecurityLabel] == "privileged" {
			lines[0] += ", in which Pod Security allows the host network"
		}
	}
	if b.tours() {
		lines = append(lines, b.tourNotice()...)
	}
	for _, slot := range b.slots() {
		if line := b.slotNotice(slot, s); !slices.Contains(lines, line) && !slot.sharesNode {
			lines = append(lines, line)
		}
	}
	lines = append(lines, b.clientsNotice(s)...)
	if b.ownNamespace && b.imposed.narrowsNodes() {
		lines = append(lines,
			"that follows what admission does in an existing namespace; the new one may get other nodes")
	}
	if s != nil && s.shortage != nil {
		lines = append(lines, b.shortageNotice(s.shortage))
	} else if s != nil && len(b.endpoints) > 0 && s.chooser == nil {
		lines = append(lines, "you may not read nodes, so tare cannot stop when one turns NotReady or reports pressure")
	}
	if s != nil && b.crossesZones(s) {
		lines = append(lines, "the nodes are in different zones, and clouds charge for such traffic")
	}
	if len(b.paths) > 0 {
		load := "workloads send at full speed; max-load= caps them"
		if limit, ok := target.MaxLoad.Lookup(b.Options); ok {
			load = "network load is capped at " + limit.String() +
				", and a workload that cannot keep to that does not run"
		}
		lines = append(lines, fmt.Sprintf("listens on ports %d to %d; %s", b.Ports().First, b.Ports().Last, load))
	}
	if b.storage != nil {
		lines = append(lines, b.volumeNotice(s))
	}
	return slices.Concat(lines, b.nodePortNotice(), b.crowdNotice())
}

func (b *builder) tourNotice() []string {
	lines := []string{"loads every eligible node in turn, starting with these:"}
	if nodes := slices.Concat(b.groups...); nodes != nil {
		lines[0] = fmt.Sprintf("loads %d nodes in turn (%s), with pods on at most %d at a time, starting with these:",
			len(nodes), lists.FirstFew(nodes), min(len(nodes), target.LargestGroup))
	}
	for _, absent := range b.ineligible {
		lines = slices.Insert(lines, len(lines)-1,
			fmt.Sprintf("leaves out %s: %s", lists.FirstFew(absent.Nodes), absent.Reason))
	}
	return lines
}

func (b *builder) slotNotice(slot *nodeSlot, s *survey) string {
	var names []string
	for _, e := range b.inSlot(slot) {
		names = append(names, e.name+map[podType]string{
			capture: " (root, reads the node's packets)", profiler: " (root, samples the node's kernel)",
		}[e.podType])
	}
	list := "pods " + strings.Join(names, ", ")
	switch {
	case slot.noNode != nil:
		return fmt.Sprintf("no %s: %v", list, slot.noNode)
	case slot.node == "" && slot.near != nil && slot.near.node != "":
		return fmt.Sprintf("%s on %s if the class has a volume there", list, b.nodeNotice(slot.near.node, s))
	case slot.node == "":
		return list + " on a node that is yet to be chosen"
	}
	return list + " on " + b.nodeNotice(slot.node, s)
}

func (b *builder) nodeNotice(name string, s *survey) string {
	if s == nil || s.node(name) == nil {
		return "node " + name
	}
	node := s.node(name)
	facts := []string{node.Labels[corev1.LabelInstanceTypeStable], zoneOf(node)}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	facts = append(facts, node.Status.Capacity.Cpu().String()+" CPUs")
	otherPods, known := s.otherPods[name]
	others := "you may not see what else runs there"
	switch {
	case known && len(otherPods) == 0:
		others = "no other pods"
	case known:
		namespaces := map[string]bool{}
		for _, pod := range otherPods {
			namespaces[pod.Namespace] = true
		}
		others = fmt.Sprintf("other pods: %d, in %s",
			len(otherPods), lists.FirstFew(slices.Sorted(maps.Keys(namespaces))))
	}
	return fmt.Sprintf("node %s (%s; %s)", name, strings.Join(facts, ", "), others)
}

func (b *builder) volumeNotice(s *survey) string {
	if b.storage.podType == ownDisk {
		return fmt.Sprintf("writes up to %v to the node's own disk, within an ephemeral-storage limit of %v",
			b.Needs.Volume, b.volumeSize+agentDisk)
	}
	line := fmt.Sprintf("claims a volume of %v in class %s", b.volumeSize, storageClassKey.Of(b.Options))
	if s != nil && s.class != nil && s.class.ReclaimPolicy != nil &&
		*s.class.ReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
		line += ", which retains volumes: it will stay after the run"
	}
	return line
}

// manifests returns the objects as they would be sent to a cluster that assigns no user ids.
func (b *builder) manifests() (string, error) {
	var objects []runtime.Object
	if b.ownNamespace {
		objects = append(objects, b.namespaceObject())
	}
	objects = append(objects, b.lease())
	if b.priorityClass == b.namePrefix() {
		objects = append(objects, b.priorityClassObject())
	}
	for _, e := range b.endpoints {
		if e.podType == claimedDisk {
			objects = append(objects, b.claimOf(e))
		}
		if e.slot.noNode == nil {
			objects = append(objects, withIDs(b.placedPod(e)))
		}
	}
	for _, service := range b.services() {
		objects = append(objects, service)
	}
	if servicesKey.Of(b.Options) > 0 { // The first stands for them all.
		first := b.idleService(0, cmp.Or(familyKey.Of(b.Options), ipv4))
		objects = append(objects, first.slices[0], first.service)
	}
	var text strings.Builder
	for _, o := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
		if err != nil {
			return "", err
		}
		delete(fields, "status")
		data, err := yaml.Marshal(fields)
		if err != nil {
			return "", err
		}
		text.WriteString("---\n" + string(data))
	}
	return text.String(), nil
}
