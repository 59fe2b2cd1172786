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
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"tare/internal/pods"
	"tare/internal/target"
	"tare/internal/testenv"
)

func clientOf(t *testing.T, server *httptest.Server) *client {
	t.Helper()
	config := &rest.Config{Host: server.URL, QPS: -1}
	config.ContentType = "application/json"
	return &client{Client: must(pods.NewClient(config, server.Client()))(t), config: config}
}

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
			fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Forbidden",
				"code": 403, "message": %q}`, refusal)
		} else if err := json.NewEncoder(w).Encode(&pod); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return clientOf(t, server)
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
		b := mustBuilder(t, target.Needs{})
		pod, _, err := admitting(t, c.admit).admit(t.Context(), b, b.idlePod("x"))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		security := pod.Spec.SecurityContext
		if (security.RunAsUser != nil) != c.wantIDs || (security.FSGroup != nil) != c.wantIDs {
			t.Errorf("%s: got %v", name, security)
		}
	}
}

func TestANewNamespaceGetsTimeForItsServiceAccount(t *testing.T) {
	calls := 0
	c := admitting(t, func(*corev1.Pod) string {
		calls++
		if calls < 3 {
			return `error looking up service account x/default: serviceaccount "default" not found`
		}
		return ""
	})
	if _, err := c.admitAny(t.Context(), mustBuilder(t, target.Needs{}), ""); err != nil {
		t.Error(err)
	}
}

func TestTheAdminsClassServesWhereOthersAreRefused(t *testing.T) {
	c := admitting(t, func(pod *corev1.Pod) string {
		if pod.Spec.PriorityClassName != adminClass {
			return "that class is not allowed"
		}
		return ""
	})
	pod, err := c.admitAny(t.Context(), mustBuilder(t, target.Needs{}), "own", adminClass, "")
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
				for _, verb := range rule.Verbs {
					granted = append(granted, fmt.Sprint(verb, rule.APIGroups, rule.Resources))
				}
			}
		}
		for _, g := range grants {
			for _, r := range g.rights {
				if r.On.ClusterWide == clusterWide {
					asked = append(asked, fmt.Sprint(r.Verb, []string{r.On.Group}, []string{r.On.RuleName()}))
				}
			}
		}
		slices.Sort(granted)
		slices.Sort(asked)
		if !slices.Equal(granted, asked) {
			t.Errorf("%s grants %v, and the doctor asks for %v", file, granted, asked)
		}
	}
}
