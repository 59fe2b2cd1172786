package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tare/internal/agent/probe"
	"tare/internal/pods"
	"tare/internal/record"
	"tare/internal/vocab"
	"tare/internal/workload"
)

const (
	policyIngress = "policy-ingress"
	policyEgress  = "policy-egress"

	// policyTimeout is how long an enforcer gets to make a rule hold.
	policyTimeout = 20 * time.Second
	// controlTimeout is how long a flow that is allowed gets to answer.
	controlTimeout     = 10 * time.Second
	policyPollInterval = 100 * time.Millisecond
)

func policyCheck() workload.Check {
	return workload.Check{
		Name:    "policy",
		Summary: "are NetworkPolicies enforced, by pod, namespace, port and address block?",
		Reports: []string{policyIngress, policyEgress},
		Fault:   "does not enforce NetworkPolicy",
		Needs:   needsAPI(),
		Takes:   policyTimeout + 5*time.Second, // where policies are ignored; an enforcer ends it sooner
		Run:     runPolicy,
	}
}

// A policyTest has one pod that the policies select, and two peers of it.
// Every rule has ports of its own, so that all are tried at once.
type policyTest struct {
	endpoints
	selected, allowed, other *endpoint
}

// A flow leads between the selected pod and a peer, to a port of whichever is the server.
type flow struct {
	peer *endpoint
	port uint16
}

// A rule must block one flow and allow another, its control, that differs in one respect.
type rule struct {
	by              string
	denied, control flow
	// optional rules may block their control too: Kubernetes leaves open whether
	// an address block covers the addresses of pods.
	optional bool
}

// A grant is one entry of a policy, for either direction.
type grant struct {
	peers []networkingv1.NetworkPolicyPeer
	port  uint16
}

func (p policyTest) rules() ([]rule, []grant) {
	port := func(i uint16) uint16 { return p.beaconPorts().First + i }
	inNamespace := func(name string) []networkingv1.NetworkPolicyPeer {
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
		return []networkingv1.NetworkPolicyPeer{{NamespaceSelector: selector}}
	}
	allowedPod := &metav1.LabelSelector{MatchLabels: p.itemLabels("allowed")}
	allowed := []networkingv1.NetworkPolicyPeer{{PodSelector: allowedPod}}
	cidr := netip.PrefixFrom(p.allowed.addr, p.allowed.addr.BitLen())
	block := []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: cidr.String()}}}
	rules := []rule{
		{by: "pod", denied: flow{p.other, port(0)}, control: flow{p.allowed, port(0)}},
		// Granting one port to this namespace and one to another needs no pod there, and so no rights.
		{by: "namespace", denied: flow{p.other, port(1)}, control: flow{p.other, port(2)}},
		{by: "port", denied: flow{p.allowed, port(3)}, control: flow{p.allowed, port(4)}},
		{by: "address block", denied: flow{p.other, port(5)}, control: flow{p.allowed, port(5)}, optional: true},
	}
	return rules, []grant{
		{allowed, port(0)},
		{inNamespace(p.id), port(1)}, {inNamespace(p.namespace), port(2)},
		{nil, port(4)},
		{block, port(5)},
	}
}

func (p policyTest) policy(direction networkingv1.PolicyType, grants []grant) *networkingv1.NetworkPolicy {
	spec := networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: p.itemLabels("selected")},
		PolicyTypes: []networkingv1.PolicyType{direction},
	}
	for _, g := range grants {
		ports := []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(int32(g.port)))}}
		if direction == networkingv1.PolicyTypeIngress {
			spec.Ingress = append(spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: g.peers, Ports: ports})
		} else {
			spec.Egress = append(spec.Egress, networkingv1.NetworkPolicyEgressRule{To: g.peers, Ports: ports})
		}
	}
	return &networkingv1.NetworkPolicy{ObjectMeta: p.meta(strings.ToLower(string(direction))), Spec: spec}
}

func runPolicy(ctx context.Context, site workload.Site) (answers []record.Check, err error) {
	c, err := connect(ctx, site, endpointRights(), pods.NetworkPolicies.OwnerRights())
	if err != nil {
		return nil, err
	}
	defer c.closeConnections()
	s, err := c.newSet("policy").openEndpointsAt(ctx, c.Address, "selected", "allowed", "other")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close(context.WithoutCancel(ctx))) }()
	defer s.sweepAfter(ctx, &err, pods.NetworkPolicies)

	p := policyTest{s, s.all[0], s.all[1], s.all[2]}
	directions := []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}
	// Both directions are seen open before either policy exists.
	for _, direction := range directions {
		if err := p.requireOpen(ctx, direction); err != nil {
			return nil, fmt.Errorf("before any policy of tare's: %w", err)
		}
	}
	answers = []record.Check{{Check: policyIngress}, {Check: policyEgress}}
	tests, running := errgroup.WithContext(ctx)
	for i, direction := range directions {
		tests.Go(func() (err error) {
			answers[i].Status, answers[i].Detail, err = p.test(running, direction)
			return err
		})
	}
	if err := tests.Wait(); err != nil {
		return nil, err
	}
	return answers, nil
}

func (p policyTest) addresses(direction networkingv1.PolicyType, f flow) (from *endpoint, to netip.AddrPort) {
	if direction == networkingv1.PolicyTypeIngress {
		return f.peer, netip.AddrPortFrom(p.selected.addr, f.port)
	}
	return p.selected, netip.AddrPortFrom(f.peer.addr, f.port)
}

func (p policyTest) requireOpen(ctx context.Context, direction networkingv1.PolicyType) error {
	rules, _ := p.rules()
	for _, r := range rules {
		for _, f := range []flow{r.denied, r.control} {
			from, to := p.addresses(direction, f)
			if _, err := p.awaitOpen(ctx, from, to, policyPollInterval, controlTimeout); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p policyTest) test(ctx context.Context, direction networkingv1.PolicyType) (vocab.Status, string, error) {
	rules, grants := p.rules()
	began := time.Now()
	_, err := pods.CreateOnce(ctx, p.NetworkPolicies(p.namespace), p.policy(direction, grants))
	if err != nil {
		return "", "", fmt.Errorf("create network policy: %w", err)
	}
	findings := make([]finding, len(rules))
	trying, running := errgroup.WithContext(ctx)
	for i, r := range rules {
		trying.Go(func() (err error) {
			findings[i], err = p.try(running, direction, r, began)
			return err
		})
	}
	if err := trying.Wait(); err != nil {
		return "", "", err
	}
	// Policies add up, so those of others may allow what tare's blocks.
	others, err := p.PoliciesSelecting(ctx, p.selected.pod, direction, setLabel+"!="+p.id)
	if err != nil {
		return "", "", err
	}
	status, detail := judge(findings, others)
	if p.selected.onSecondNetwork() {
		detail = "on the measured interface, which is not that of the pods' first network, " + detail
	}
	return status, detail, nil
}

// try waits for the denied flow to be blocked, and then tries the control. It tries the
// denied flow once more after that, since an enforcer may drop everything while
// it loads its rules.
func (p policyTest) try(ctx context.Context, direction networkingv1.PolicyType, r rule,
	began time.Time) (finding, error) {
	poll := func(f flow, k probe.Poll) (time.Time, error) {
		from, to := p.addresses(direction, f)
		k.To, k.Every = to, policyPollInterval
		at, _, err := p.poll(ctx, from, k)
		return at, err
	}
	f := finding{rule: r}
	blocked, err := poll(r.denied, probe.Poll{UntilBlocked: true, Timeout: policyTimeout})
	if err != nil || blocked.IsZero() {
		return f, err
	}
	control, err := poll(r.control, probe.Poll{Timeout: controlTimeout})
	if err != nil {
		return f, err
	}
	leak, err := poll(r.denied, probe.Poll{Timeout: time.Second})
	f.blocked, f.after, f.controlOpen = leak.IsZero(), blocked.Sub(began), !control.IsZero()
	return f, err
}

// A finding is what became of one rule.
type finding struct {
	rule
	blocked, controlOpen bool
	// after is the time from the create call until the denied flow was blocked.
	after time.Duration
}

func judge(findings []finding, otherPolicies []string) (vocab.Status, string) {
	var held, leaked, overblocked, details []string
	var slowest time.Duration
	status := vocab.Yes
	for _, f := range findings {
		switch {
		case !f.blocked:
			leaked = append(leaked, f.by)
		case f.controlOpen:
			held, slowest = append(held, f.by), max(slowest, f.after)
		default:
			overblocked = append(overblocked, f.by)
			if !f.optional {
				status = vocab.Unknown
			}
		}
	}
	if len(leaked) > 0 {
		status = vocab.No
		details = append(details, fmt.Sprintf("rules by %s did not hold within %v",
			strings.Join(leaked, ", "), policyTimeout))
	}
	if len(leaked) > 0 && len(otherPolicies) > 0 {
		status = vocab.Unknown
		details = append(details, "NetworkPolicy "+strings.Join(otherPolicies, ", ")+
			" also selects the pod and may allow that traffic, so try another namespace")
	}
	if len(held) > 0 {
		details = append(details, fmt.Sprintf("rules by %s held after %.1fs, and their controls connected",
			strings.Join(held, ", "), slowest.Seconds()))
	}
	if len(overblocked) > 0 {
		details = append(details, fmt.Sprintf("rules by %s also blocked the pod that they allow",
			strings.Join(overblocked, ", ")))
	}
	return status, strings.Join(details, "; ")
}
