package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"tare/internal/target"
	"tare/internal/testenv"
)

// admitting returns the client of a server whose admission changes a pod, or refuses it with a reason.
func admitting(t *testing.T, admit func(*corev1.Pod) (refusal string)) *client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var pod corev1.Pod
		if err := json.NewDecoder(r.Body).Decode(&pod); err != nil || r.URL.Query().Get("dryRun") != metav1.DryRunAll {
			t.Errorf("want the dry run of a pod, got %v: %v", r.URL, err)
		}
		w.Header().Set("Content-Type", "application/json")
		if refusal := admit(&pod); refusal != "" {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Forbidden", "code": 403, "message": %q}`, refusal)
		} else if err := json.NewEncoder(w).Encode(&pod); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return &client{core: coreclient.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})}
}

func TestUserIDsAreSetOnlyWhereTheClusterDoesNot(t *testing.T) {
	for name, c := range map[string]struct {
		admit   func(*corev1.Pod) string
		wantIDs bool
	}{
		"a plain cluster": {func(*corev1.Pod) string { return "" }, true},
		"a policy that demands them": {func(pod *corev1.Pod) string {
			if pod.Spec.SecurityContext.RunAsUser == nil {
				return "runAsUser is required"
			}
			return ""
		}, true},
		"OpenShift": {func(pod *corev1.Pod) string {
			if pod.Spec.SecurityContext.RunAsUser != nil {
				return "must be in the ranges: [1000650000, 1000659999]"
			}
			pod.Spec.Containers[0].SecurityContext.RunAsUser = new(int64(1000650000))
			return ""
		}, false},
	} {
		b := draw(t, target.Needs{})
		pod, err := admitting(t, c.admit).admit(t.Context(), b, b.idlePod("x"))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if security := pod.Spec.SecurityContext; (security.RunAsUser != nil) != c.wantIDs || (security.FSGroup != nil) != c.wantIDs {
			t.Errorf("%s: got %v", name, security)
		}
	}
}

func TestANewNamespaceGetsTimeForItsServiceAccount(t *testing.T) {
	calls := 0
	c := admitting(t, func(*corev1.Pod) string {
		if calls++; calls < 3 {
			return `error looking up service account x/default: serviceaccount "default" not found`
		}
		return ""
	})
	if _, err := c.admitAny(t.Context(), draw(t, target.Needs{}), ""); err != nil {
		t.Error(err)
	}
}

func TestTheStandingClassServesWhereOthersAreRefused(t *testing.T) {
	c := admitting(t, func(pod *corev1.Pod) string {
		if pod.Spec.PriorityClassName != standingClass {
			return "that class is not allowed"
		}
		return ""
	})
	pod, err := c.admitAny(t.Context(), draw(t, target.Needs{}), "own", standingClass, "")
	if err != nil || *pod.Spec.PreemptionPolicy != corev1.PreemptNever {
		t.Errorf("got %v, %v", pod, err)
	}
}

func TestDoctorAsksForWhatTheManifestsGrant(t *testing.T) {
	for file, clusterWide := range map[string]bool{"role.yaml": false, "cluster.yaml": true} {
		data, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(t), "deploy", file))
		if err != nil {
			t.Fatal(err)
		}
		var role rbacv1.ClusterRole
		if err := yaml.Unmarshal([]byte(strings.Split(string(data), "\n---\n")[1]), &role); err != nil {
			t.Fatal(err)
		}
		var granted, asked []string
		for _, rule := range role.Rules {
			if len(rule.ResourceNames) == 0 {
				granted = append(granted, fmt.Sprint(right{strings.Join(rule.APIGroups, " "), strings.Join(rule.Resources, " "), strings.Join(rule.Verbs, " ")}))
			}
		}
		for _, g := range grants {
			for _, r := range g.rights {
				if g.clusterWide == clusterWide {
					asked = append(asked, fmt.Sprint(r))
				}
			}
		}
		slices.Sort(granted)
		if slices.Sort(asked); !slices.Equal(granted, asked) {
			t.Errorf("%s grants %v, and the doctor asks for %v", file, granted, asked)
		}
	}
}
