package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Environment implements target.Subject. What the user may not read stays empty.
func (s *subject) Environment(ctx context.Context) (record.Environment, error) {
	live := slices.DeleteFunc(slices.Clone(s.endpoints), func(e *endpoint) bool { return e.refused != nil })
	if err := s.ensure(ctx, live...); err != nil {
		return record.Environment{}, err
	}
	network := s.recognise(ctx, live)
	env := record.Environment{Subject: s.Name, Cluster: &record.Cluster{
		Context: contextKey.Of(s.Options), Namespace: s.namespace, Version: s.version,
		Datapath: network.Datapath, Image: shortName(s.image),
	}}
	if class := s.idlePod("").Spec.RuntimeClassName; class != nil {
		env.Cluster.RuntimeClass = *class
	}
	if len(live) > 0 {
		s.describePod(ctx, live[0].pod, env.Cluster)
	}
	s.describeServices(ctx, env.Cluster)
	var err error
	if env.Nodes, err = s.describeNodes(ctx, live); err != nil {
		return env, err
	}
	if env.Network, err = s.describeNetwork(ctx); err != nil {
		return env, err
	}
	if env.Network != nil {
		env.Network.Encryption, env.Network.HostEncryption = network.Encryption, network.HostEncryption
		env.Network.Secondary = network.Secondary
	}
	if s.storage != nil {
		env.Storage, err = s.describeStorage(ctx)
	}
	return env, err
}

// Address implements cluster.Access.
func (s *subject) Address(ctx context.Context, pod *corev1.Pod, in *agent.Client) (netip.Addr, error) {
	return s.address(ctx, &endpoint{pod: pod, podType: podNetwork}, in)
}

// describePod reads a pod as it was admitted, which may differ from what was asked.
func (s *subject) describePod(ctx context.Context, pod *corev1.Pod, c *record.Cluster) {
	c.Sidecars, c.CPULimit = sidecars(pod), "none"
	if pod.Spec.Resources != nil && !pod.Spec.Resources.Limits.Cpu().IsZero() {
		c.CPULimit = pod.Spec.Resources.Limits.Cpu().String()
	}
	if i := slices.IndexFunc(pod.Spec.Containers, isTareContainer); i >= 0 {
		own := pod.Spec.Containers[i]
		c.Image = shortName(own.Image)
		if !own.Resources.Limits.Cpu().IsZero() {
			c.CPULimit = own.Resources.Limits.Cpu().String()
		}
	}
	if pod.Spec.RuntimeClassName != nil {
		c.RuntimeClass = *pod.Spec.RuntimeClassName
	}
	if conf, err := s.api.output(ctx, pod, "cat /etc/resolv.conf"); err == nil {
		c.DNS = resolver(conf)
	}
}

// resolver returns the cluster's domain and ndots from a pod's resolv.conf, or nothing.
func resolver(conf string) string {
	domain, ndots := "", "ndots:1"
	for line := range strings.Lines(conf) {
		fields := strings.Fields(line)
		for _, word := range fields {
			if rest, ok := strings.CutPrefix(word, "svc."); ok && fields[0] == "search" && domain == "" {
				domain = rest
			}
			if strings.HasPrefix(word, "ndots:") && fields[0] == "options" {
				ndots = word
			}
		}
	}
	if domain == "" {
		return ""
	}
	return domain + ", " + ndots
}

// describeNetwork describes the pods' path across nodes, or else the nearest path that was opened.
func (s *subject) describeNetwork(ctx context.Context) (*record.Network, error) {
	var network *record.Network
	for _, path := range []vocab.Path{vocab.Pod, vocab.Service, vocab.NodePort, vocab.SameNode, vocab.Host} {
		if len(s.paths[path]) == 0 || network != nil && path != vocab.Host {
			continue
		}
		client, server := s.paths[path][0].client.live, s.paths[path][0].server.live
		if client == nil || server == nil {
			continue
		}
		route, err := agent.DescribeRoute.Call(ctx, client.Conn, machine.Route{From: client.Addr, To: server.Addr})
		if err != nil {
			return nil, fmt.Errorf("describe the %s path: %w", path, err)
		}
		network = cmp.Or(network, &route)
		if path == vocab.Host {
			network.NodeMTU, network.Card = route.MTU, route.Card
		} else {
			network.Card = record.Card{} // A pod does not see its node's.
		}
	}
	return network, nil
}

func (s *subject) describeStorage(ctx context.Context) (*record.Storage, error) {
	storage, err := agent.DescribeVolume.Call(ctx, s.storage.live.Conn, volumeDir)
	if err != nil {
		return nil, fmt.Errorf("describe the volume: %w", err)
	}
	storage.Size = s.volumeSize
	if s.storage.podType != claimedDisk {
		return &storage, nil
	}
	storage.Class, storage.ClaimToMounted = storageClassKey.Of(s.Options), unit.SecondsOf(s.claimToMounted)
	claims := s.api.Claims(s.namespace)
	claim, err := claims.Get(ctx, s.claimOf(s.storage).Name, metav1.GetOptions{})
	if err == nil {
		storage.Size = cmp.Or(unit.Size(claim.Status.Capacity.Storage().Value()), storage.Size)
	}
	if class := s.survey.class; class != nil {
		storage.Provisioner, storage.Parameters = class.Provisioner, parameters(class)
		storage.Encryption = cmp.Or(storage.Encryption, classEncryption(class))
	}
	return &storage, nil
}

// parameters withholds the values that may be credentials.
func parameters(class *storagev1.StorageClass) []string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(class.Parameters)) {
		value := class.Parameters[key]
		for _, word := range []string{"pass", "secret", "token", "key", "credential"} {
			if strings.Contains(strings.ToLower(key), word) || strings.Contains(value, "@") {
				value = "(withheld)"
			}
		}
		list = append(list, key+"="+value)
	}
	return list
}

// classEncryption names the parameter by which a class asks its driver to encrypt.
func classEncryption(class *storagev1.StorageClass) string {
	for _, key := range slices.Sorted(maps.Keys(class.Parameters)) {
		switch value := class.Parameters[key]; strings.ToLower(key) {
		case "encrypted", "secure":
			if value == "true" {
				return "by the driver (" + key + ")"
			}
		case "disk-encryption-kms-key", "diskencryptionsetid":
			return "by the driver (" + key + ")"
		}
	}
	return ""
}
