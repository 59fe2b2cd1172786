package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/text"
	"tare/internal/vocab"
)

// glanceTimeout is how long a preview waits for a cluster before it does without.
const glanceTimeout = 15 * time.Second

func preview(ctx context.Context, req target.Request) (target.Preview, error) {
	b, err := newBlueprint(req)
	if err != nil {
		return target.Preview{}, err
	}
	c, err := newClient(req)
	if err != nil {
		return target.Preview{}, err
	}
	var p target.Preview
	glance, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	if version, err := c.version(glance); err != nil {
		p.Notice = append(b.notice(nil), "the nodes are not yet known: cannot "+err.Error())
	} else {
		s, err := c.look(ctx, b)
		if err != nil {
			return p, err
		}
		p.Notice = append([]string{"Kubernetes " + version}, b.notice(s)...)
	}
	p.Manifests, err = b.manifests()
	return p, err
}

// notice says what would be made, and where. The survey may be nil.
func (b *blueprint) notice(s *survey) []string {
	lines := []string{"works in the existing namespace " + b.namespace}
	if b.ownNamespace {
		if lines[0] = "makes the namespace " + b.namespace; b.usesHostNetwork() {
			lines[0] += ", in which Pod Security allows the host network"
		}
	}
	for _, seat := range b.seats() {
		if line := b.seatNotice(seat, s); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if s != nil && len(b.members) > 0 && s.chooser == nil {
		lines = append(lines, "you may not read nodes, so tare cannot stop when one turns NotReady or reports pressure")
	}
	if s != nil {
		client, server := s.node(b.couples[0].client.node), s.node(b.couples[0].server.node)
		if client != nil && server != nil && crossZone.holds(client, server) {
			lines = append(lines, "the nodes are in different zones, and clouds charge for such traffic")
		}
	}
	if len(b.links) > 0 {
		load := "workloads send at full speed; max-load= caps them"
		if limit, ok := target.MaxLoad.Lookup(b.Options); ok {
			load = "the load is capped at " + limit.String() +
				": a workload that cannot keep to that is skipped, and one that exceeds it is given up"
		}
		lines = append(lines, fmt.Sprintf("listens on ports %d to %d; %s", target.Ports.First, target.Ports.Last, load))
	}
	if b.storage != nil {
		lines = append(lines, b.volumeNotice(s))
	}
	return lines
}

func (b *blueprint) seatNotice(seat *seat, s *survey) string {
	var names []string
	for _, m := range b.on(seat) {
		switch m.duty {
		case capture:
			names = append(names, m.name+" (root, reads the node's packets)")
		default:
			names = append(names, m.name)
		}
	}
	list := "pods " + strings.Join(names, ", ")
	switch {
	case seat.vacant != nil:
		return fmt.Sprintf("no %s: %v", list, seat.vacant)
	case seat.node == "" && seat.near != nil && seat.near.node != "":
		return fmt.Sprintf("%s on %s if the class has a volume there", list, b.nodeNotice(seat.near.node, s))
	case seat.node == "":
		return list + " on a node that is yet to be chosen"
	}
	return list + " on " + b.nodeNotice(seat.node, s)
}

func (b *blueprint) nodeNotice(name string, s *survey) string {
	if s == nil || s.node(name) == nil {
		return "node " + name
	}
	node := s.node(name)
	facts := slices.DeleteFunc([]string{node.Labels[corev1.LabelInstanceTypeStable], zoneOf(node), node.Status.Capacity.Cpu().String() + " CPUs"},
		func(fact string) bool { return fact == "" })
	tenants, known := s.tenants[name]
	others := "you may not see what else runs there"
	switch namespaces := map[string]bool{}; {
	case known && len(tenants) == 0:
		others = "no other pods"
	case known:
		for _, pod := range tenants {
			namespaces[pod.Namespace] = true
		}
		others = fmt.Sprintf("other pods: %d, in %s", len(tenants), pods.FirstFew(slices.Sorted(maps.Keys(namespaces))))
	}
	return fmt.Sprintf("node %s (%s; %s)", name, strings.Join(facts, ", "), others)
}

func (b *blueprint) volumeNotice(s *survey) string {
	if b.storage.duty == ownDisk {
		return fmt.Sprintf("writes up to %v to the node's own disk, within an ephemeral-storage limit of %v", b.Needs.Volume, b.volumeSize+agentRoom)
	}
	line := fmt.Sprintf("claims a volume of %v in class %s", b.volumeSize, storageClassKey.Of(b.Options))
	if s != nil && s.class != nil && s.class.ReclaimPolicy != nil && *s.class.ReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
		line += ", which retains volumes: it will stay after the run"
	}
	return line
}

// manifests returns the objects as they would be sent to a cluster that assigns no user ids.
func (b *blueprint) manifests() (string, error) {
	var objects []runtime.Object
	if b.ownNamespace {
		objects = append(objects, b.namespaceObject())
	}
	objects = append(objects, b.lease())
	if b.priorityClass == b.stem() {
		objects = append(objects, b.priorityClassObject())
	}
	for _, m := range b.members {
		if m.duty == claimedDisk {
			objects = append(objects, b.claim())
		}
		if m.seat.vacant == nil {
			objects = append(objects, withIDs(b.agentPod(m)))
		}
	}
	for _, l := range b.links[vocab.Service] {
		if l.server.seat.vacant == nil {
			objects = append(objects, b.service(l.server, familyKey.Of(b.Options)))
		}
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
