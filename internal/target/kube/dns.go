package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

const (
	dnsLabel       = "k8s-app=kube-dns"
	dnsMetricsPort = "9153"
	// dnsTimeout bounds one reading of all servers, which is part of a trial.
	dnsTimeout = 8 * time.Second
)

// ServiceName implements target.ClusterDNS.
func (s *subject) ServiceName(group *target.Group) (string, error) {
	for _, p := range s.paths[vocab.Service] {
		if p.server.service != nil && p.server.live == group.Server() {
			return p.server.service.Name + "." + s.namespace + ".svc", nil
		}
	}
	return "", errors.New("no Service leads to the group's server")
}

// DNSUsage implements target.ClusterDNS with CoreDNS's own metrics. The
// kubelet's statistics are older than a trial is long.
func (s *subject) DNSUsage(ctx context.Context) (map[string]target.DNSUsage, error) {
	ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
	defer cancel()
	usage, err := s.api.dnsUsage(ctx)
	if apierrors.IsForbidden(err) {
		return nil, target.Unsupported("it needs the rights to list pods and to get pods/proxy in %s",
			metav1.NamespaceSystem)
	}
	return usage, err
}

func (c *client) dnsUsage(ctx context.Context) (map[string]target.DNSUsage, error) {
	list, err := c.Pods(metav1.NamespaceSystem).List(ctx,
		metav1.ListOptions{ResourceVersion: "0", LabelSelector: dnsLabel, FieldSelector: "status.phase=Running"})
	if err != nil {
		return nil, fmt.Errorf("list the DNS pods: %w", err)
	}
	if len(list.Items) == 0 {
		return nil, target.Unsupported("no running pod in %s is labelled %s", metav1.NamespaceSystem, dnsLabel)
	}
	usage := map[string]target.DNSUsage{}
	for _, pod := range list.Items {
		if usage[string(pod.UID)], err = c.scrapeDNS(ctx, &pod); err != nil {
			return nil, fmt.Errorf("read the metrics of pod %s: %w", pod.Name, err)
		}
	}
	return usage, nil
}

func (c *client) scrapeDNS(ctx context.Context, pod *corev1.Pod) (target.DNSUsage, error) {
	// Compressing the page would cost the server more of the CPU that is being read.
	page, err := c.Core.Get().Namespace(pod.Namespace).Resource("pods").
		Name(net.JoinHostPort(pod.Name, dnsMetricsPort)).SubResource("proxy").Suffix("metrics").
		SetHeader("Accept", "text/plain").SetHeader("Accept-Encoding", "identity").DoRaw(ctx)
	if err != nil {
		return target.DNSUsage{}, err
	}
	return parseDNSMetrics(string(page))
}

// parseDNSMetrics reads Prometheus's text format. A server that has had no
// query yet has no counter of them.
func parseDNSMetrics(page string) (target.DNSUsage, error) {
	const cpu, queries, build = "process_cpu_seconds_total", "coredns_dns_requests_total", "coredns_build_info"
	sums := map[string]float64{}
	for line := range strings.Lines(page) {
		name := line[:max(strings.IndexAny(line, "{ "), 0)]
		if name != cpu && name != queries && name != build {
			continue
		}
		text, _, _ := strings.Cut(strings.TrimSpace(line[max(len(name), strings.LastIndexByte(line, '}')+1):]), " ")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			return target.DNSUsage{}, fmt.Errorf("%s is %.40q, which is not the value of a counter", name, text)
		}
		sums[name] += value
	}
	if _, ok := sums[cpu]; !ok || sums[build] == 0 {
		return target.DNSUsage{}, target.Unsupported("the metrics are not those of CoreDNS")
	}
	return target.DNSUsage{CPU: unit.Seconds(sums[cpu]).Duration(), Queries: int64(sums[queries])}, nil
}
