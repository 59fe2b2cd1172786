package capacity

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func podOn(node, requests string) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{
		{Resources: corev1.ResourceRequirements{Requests: amounts(requests), Limits: amounts("memory=1Gi")}},
	}}}
}

func TestCounter(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*corev1.Node, *corev1.Pod)
		fits   int
		why    string
	}{
		"cpu": {func(*corev1.Node, *corev1.Pod) {}, 3, "1 limited by free cpu at 300m a pod"},
		"slots": {
			func(n *corev1.Node, _ *corev1.Pod) { n.Status.Allocatable = amounts("cpu=9 pods=3") }, 2, "free pods",
		},
		"overfull": {
			func(n *corev1.Node, _ *corev1.Pod) { n.Status.Allocatable = amounts("cpu=500m pods=9") }, 0, "free cpu",
		},
		"cordoned":  {func(n *corev1.Node, _ *corev1.Pod) { n.Spec.Unschedulable = true }, 0, "1 cordoned"},
		"not ready": {func(n *corev1.Node, _ *corev1.Pod) { n.Status.Conditions = nil }, 0, "not ready"},
		"selector": {
			func(_ *corev1.Node, p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"a": "b"} }, 0,
			"1 not selected",
		},
		"tainted": {func(n *corev1.Node, _ *corev1.Pod) {
			n.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		}, 0, "1 tainted"},
		"tolerated": {func(n *corev1.Node, p *corev1.Pod) {
			n.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
			p.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
		}, 3, "free cpu"},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{
			Allocatable: amounts("cpu=2 pods=110"),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
		node.Name = "worker"
		pod := podOn("", "cpu=300m")
		c.change(node, pod)
		counter := NewCounter(pod)
		counter.AddNode(node)
		counter.AddPod(podOn("worker", "cpu=1"))
		counter.AddPod(podOn("elsewhere", "cpu=1"))
		if got := counter.Free(); got.Fits != c.fits || !strings.Contains(got.Why, c.why) {
			t.Errorf("%s: got %+v, want %d and %q", name, got, c.fits, c.why)
		}
	}
}

func TestShortage(t *testing.T) {
	for _, c := range []struct {
		allocatable string
		want        corev1.ResourceName
	}{{"cpu=200m pods=2", ""}, {"cpu=199m pods=2", "cpu"}, {"cpu=1 pods=1", "pods"}, {"cpu=1", "pods"}} {
		node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: amounts(c.allocatable)}}
		if got := Shortage(node, []corev1.Pod{*podOn("", "cpu=100m"), *podOn("", "cpu=100m")}); got != c.want {
			t.Errorf("%s: got %q, want %q", c.allocatable, got, c.want)
		}
	}
}

func TestInQuotas(t *testing.T) {
	demand := Demand{Pod: podOn("", "cpu=100m"), Objects: []string{"deployments.apps"}}
	for _, c := range []struct {
		hard, used string
		scopes     []corev1.ResourceQuotaScope
		fits       int
	}{
		{"services=1", "", nil, Unlimited},
		{"pods=10", "pods=4", nil, 6},
		{"pods=10", "pods=11", nil, 0},
		{"pods=10 requests.cpu=1", "requests.cpu=750m", nil, 2},
		{"cpu=1", "", nil, 10},
		{"limits.memory=4Gi", "limits.memory=1Gi", nil, 3},
		{"limits.memory=1Ei", "", nil, 1 << 30},
		{"count/deployments.apps=7", "", nil, 7},
		{"pods=1", "", []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeTerminating}, Unlimited},
		{"pods=1", "", []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeNotTerminating}, 1},
	} {
		quota := corev1.ResourceQuota{
			Spec:   corev1.ResourceQuotaSpec{Hard: amounts(c.hard), Scopes: c.scopes},
			Status: corev1.ResourceQuotaStatus{Used: amounts(c.used)},
		}
		if got := InQuotas([]corev1.ResourceQuota{quota}, demand); got.Fits != c.fits {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
