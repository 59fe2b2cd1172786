package kubeapi

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/target/cluster"
)

// A namer is a subject that only names pods.
type namer struct{ cluster.Access }

func (namer) Pod(suffix string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "tare-run-0-" + suffix}}
}

func TestPodsDifferBeforeTheLastSegmentOfTheirNames(t *testing.T) {
	set := (&client{Access: namer{}}).newSet("policy")
	identities := map[string]bool{}
	for _, item := range []string{"selected", "allowed", "other"} {
		name := set.podApart(item).Name
		identities[name[:strings.LastIndex(name, "-")]] = true
	}
	if len(identities) != 3 {
		t.Errorf("three pods have the identities %v", identities)
	}
}
