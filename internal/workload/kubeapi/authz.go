package kubeapi

import (
	"context"
	"encoding/json"
	"net/http"

	authzv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/pods"
	"tare/internal/workload"
)

var (
	reviewKey = param.Choice("review", "whose access to ask about: self, or a user who has no rights", "self", "other").
			Default("self")

	selfReviews  = pods.NewResource(authzv1.GroupName, "selfsubjectaccessreviews", "review").Everywhere()
	localReviews = pods.NewResource(authzv1.GroupName, "localsubjectaccessreviews", "review")
)

func authzKind() workload.Kind {
	return workload.Kind{
		Name:    "authz",
		Summary: "rate and latency of Kubernetes access reviews",
		Params:  loadParams(reviewKey),
		Describe: func(values param.Values) (workload.Description, error) {
			return loadOf(values).description(0, true), nil
		},
		Start: startAuthz,
	}
}

func startAuthz(ctx context.Context, site workload.Site, values param.Values) (workload.Instance, error) {
	kind := selfReviews
	if reviewKey.Of(values) == "other" {
		kind = localReviews
	}
	c, err := connect(ctx, site, kind.Rights("create"))
	if err != nil {
		return nil, err
	}
	review := request{method: http.MethodPost, path: c.path(kind)}
	question := &authzv1.ResourceAttributes{Namespace: c.namespace, Verb: "get", Resource: "pods"}
	if kind == selfReviews {
		spec := authzv1.SelfSubjectAccessReviewSpec{ResourceAttributes: question}
		review.body, err = json.Marshal(authzv1.SelfSubjectAccessReview{Spec: spec})
	} else {
		// To deny this user the server must go through every binding and authorizer.
		review.body, err = json.Marshal(authzv1.LocalSubjectAccessReview{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace},
			Spec: authzv1.SubjectAccessReviewSpec{
				User: "tare-nobody", Groups: []string{"system:authenticated"}, ResourceAttributes: question,
			},
		})
	}
	if err != nil {
		return nil, err
	}
	newWorker := func(int) worker { return c.repeatWorker(review) }
	return instance{client: c, trial: c.loading(loadOf(values), newWorker)}, nil
}

// loading returns a trial that is nothing but a load.
func (c *client) loading(l load, newWorker func(int) worker) trialFunc {
	return func(ctx context.Context, slice probe.Slice, out *workload.Outcome) error {
		if err := c.warm(ctx, l.workers); err != nil {
			return err
		}
		return l.run(ctx, slice, newWorker, out)
	}
}
