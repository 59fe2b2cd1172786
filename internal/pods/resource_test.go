package pods

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	authzv1 "k8s.io/api/authorization/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func TestMissingRightsAreNamedOnceAndInOrder(t *testing.T) {
	client := serving(t, func(r *http.Request) answer {
		var review authzv1.SelfSubjectAccessReview
		wantError(t, json.NewDecoder(r.Body).Decode(&review), "")
		asked := review.Spec.ResourceAttributes
		review.Status.Allowed = asked.Namespace == "ns" && asked.Subresource == "" && asked.Group == ""
		return object(&review)
	})
	missing, err := client.MissingRights(t.Context(), "ns", slices.Concat(Pods.OwnerRights(),
		Pods.Sub("exec").Rights("create", "create"), Nodes.Rights("list"), Deployments.Rights("watch")))
	if got := fmt.Sprint(missing); err != nil || got != "[{create pods/exec} {list nodes} {watch deployments.apps}]" {
		t.Errorf("got %s, %v", got, err)
	}

	client = serving(t, func(*http.Request) answer { return failure(500, "down") })
	_, err = client.MissingRights(t.Context(), "ns", Pods.Rights("get"))
	wantError(t, err, "ask for the right to get pods: down")
}

func TestPoliciesSelectingMatchLabelsAndDirection(t *testing.T) {
	client := serving(t, func(*http.Request) answer {
		return object(parse[networkingv1.NetworkPolicyList](t, `items: [
			{metadata: {name: all}, spec: {policyTypes: [Ingress]}},
			{metadata: {name: egress}, spec: {policyTypes: [Egress]}},
			{metadata: {name: db}, spec: {policyTypes: [Ingress], podSelector: {matchLabels: {app: db}}}}]`))
	})
	names, err := client.PoliciesSelecting(t.Context(), testPod(), networkingv1.PolicyTypeIngress, "")
	if err != nil || !slices.Equal(names, []string{"all"}) {
		t.Errorf("got %v, %v", names, err)
	}
}
