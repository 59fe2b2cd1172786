package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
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

	// policyPatience is how long an enforcer gets to make a rule hold.
	policyPatience = 20 * time.Second
	// controlPatience is how long a way that is allowed gets to answer.
	controlPatience = 10 * time.Second
	policyKnock     = 100 * time.Millisecond
)

func policyCheck() workload.Check {
	return workload.Check{
		Name:    "policy",
		Summary: "are NetworkPolicies enforced, by pod, namespace, port and address block?",
		Reports: []string{policyIngress, policyEgress},
		Needs:   needsAPI(),
		Run:     runPolicy,
	}
}

// A policyTest has one pod that the policies select, and two peers of it.
// Every rule has ports of its own, so that all are tried at once.
type policyTest struct {
	stations
	selected, friend, stranger *station
}

// A way leads between the selected pod and a peer, to a port of whichever is the server.
type way struct {
	peer *station
	port uint16
}

// A rule must shut one way and leave open another, its control, that differs in one respect.
type rule struct {
	by              string
	denied, control way
	// optional rules may shut their control too: Kubernetes leaves open whether
	// an address block covers the addresses of pods.
	optional bool
}

// A grant is one entry of a policy, for either direction.
type grant struct {
	peers []networkingv1.NetworkPolicyPeer
	port  uint16
}

func (p policyTest) rules() ([]rule, []grant) {
	port := func(i uint16) uint16 { return beaconPorts.First + i }
	inNamespace := func(name string) []networkingv1.NetworkPolicyPeer {
		return []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}}}
	}
	friend := []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: p.member("friend")}}}
	block := []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: netip.PrefixFrom(p.friend.addr, p.friend.addr.BitLen()).String()}}}
	rules := []rule{
		{by: "pod", denied: way{p.stranger, port(0)}, control: way{p.friend, port(0)}},
		// Granting one port to this namespace and one to another needs no pod there, and so no rights.
		{by: "namespace", denied: way{p.stranger, port(1)}, control: way{p.stranger, port(2)}},
		{by: "port", denied: way{p.friend, port(3)}, control: way{p.friend, port(4)}},
		{by: "address block", denied: way{p.stranger, port(5)}, control: way{p.friend, port(5)}, optional: true},
	}
	return rules, []grant{
		{friend, port(0)},
		{inNamespace(p.id), port(1)}, {inNamespace(p.namespace), port(2)},
		{nil, port(4)},
		{block, port(5)},
	}
}

func (p policyTest) policy(direction networkingv1.PolicyType, grants []grant) *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{ObjectMeta: p.meta(strings.ToLower(string(direction))), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: p.member("selected")},
		PolicyTypes: []networkingv1.PolicyType{direction},
	}}
	for _, g := range grants {
		ports := []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(int32(g.port)))}}
		if direction == networkingv1.PolicyTypeIngress {
			policy.Spec.Ingress = append(policy.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: g.peers, Ports: ports})
		} else {
			policy.Spec.Egress = append(policy.Spec.Egress, networkingv1.NetworkPolicyEgressRule{To: g.peers, Ports: ports})
		}
	}
	return policy
}

func runPolicy(ctx context.Context, site workload.Site) (answers []record.Check, err error) {
	c, err := connect(ctx, site, stationRights(), pods.NetworkPolicies.OwnerRights())
	if err != nil {
		return nil, err
	}
	defer c.hangUp()
	s, err := c.newGroup("policy").openStations(ctx, "selected", "friend", "stranger")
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
	testing, running := errgroup.WithContext(ctx)
	for i, direction := range directions {
		testing.Go(func() (err error) {
			answers[i].Status, answers[i].Detail, err = p.test(running, direction)
			return err
		})
	}
	if err := testing.Wait(); err != nil {
		return nil, err
	}
	return answers, nil
}

func (p policyTest) ends(direction networkingv1.PolicyType, w way) (from *station, to netip.AddrPort) {
	if direction == networkingv1.PolicyTypeIngress {
		return w.peer, netip.AddrPortFrom(p.selected.addr, w.port)
	}
	return p.selected, netip.AddrPortFrom(w.peer.addr, w.port)
}

func (p policyTest) requireOpen(ctx context.Context, direction networkingv1.PolicyType) error {
	rules, _ := p.rules()
	for _, r := range rules {
		for _, w := range []way{r.denied, r.control} {
			from, to := p.ends(direction, w)
			if _, err := p.awaitOpen(ctx, from, to, policyKnock, controlPatience); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p policyTest) test(ctx context.Context, direction networkingv1.PolicyType) (vocab.Status, string, error) {
	rules, grants := p.rules()
	began := time.Now()
	if _, err := pods.CreateOnce(ctx, p.Networking.NetworkPolicies(p.namespace), p.policy(direction, grants)); err != nil {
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
	others, err := p.PoliciesSelecting(ctx, p.selected.pod, direction, groupLabel+"!="+p.id)
	if err != nil {
		return "", "", err
	}
	status, detail := judge(findings, others)
	return status, detail, nil
}

// try waits for the denied way to shut, and then asks the control. It asks the
// denied way once more after that, since an enforcer may drop everything while
// it loads its rules.
func (p policyTest) try(ctx context.Context, direction networkingv1.PolicyType, r rule, began time.Time) (finding, error) {
	knock := func(w way, k probe.Knocking) (time.Time, error) {
		from, to := p.ends(direction, w)
		k.To, k.Every = to, policyKnock
		at, _, err := p.knock(ctx, from, k)
		return at, err
	}
	f := finding{rule: r}
	shut, err := knock(r.denied, probe.Knocking{UntilShut: true, Timeout: policyPatience})
	if err != nil || shut.IsZero() {
		return f, err
	}
	control, err := knock(r.control, probe.Knocking{Timeout: controlPatience})
	if err != nil {
		return f, err
	}
	leak, err := knock(r.denied, probe.Knocking{Timeout: time.Second})
	f.shut, f.after, f.controlOpen = leak.IsZero(), shut.Sub(began), !control.IsZero()
	return f, err
}

// A finding is what became of one rule.
type finding struct {
	rule
	shut, controlOpen bool
	// after is the time from the create call until the denied way shut.
	after time.Duration
}

func judge(findings []finding, otherPolicies []string) (vocab.Status, string) {
	var held, leaked, overshot, details []string
	var slowest time.Duration
	status := vocab.Yes
	for _, f := range findings {
		switch {
		case !f.shut:
			leaked = append(leaked, f.by)
		case f.controlOpen:
			held, slowest = append(held, f.by), max(slowest, f.after)
		default:
			overshot = append(overshot, f.by)
			if !f.optional {
				status = vocab.Unknown
			}
		}
	}
	if len(leaked) > 0 {
		status = vocab.No
		details = append(details, fmt.Sprintf("rules by %s did not hold within %v", strings.Join(leaked, ", "), policyPatience))
	}
	if len(leaked) > 0 && len(otherPolicies) > 0 {
		status = vocab.Unknown
		details = append(details, "NetworkPolicy "+strings.Join(otherPolicies, ", ")+" also selects the pod and may allow that traffic, so try another namespace")
	}
	if len(held) > 0 {
		details = append(details, fmt.Sprintf("rules by %s held after %.1fs, and their controls connected", strings.Join(held, ", "), slowest.Seconds()))
	}
	if len(overshot) > 0 {
		details = append(details, fmt.Sprintf("rules by %s also blocked the pod that they allow", strings.Join(overshot, ", ")))
	}
	return status, strings.Join(details, "; ")
}
