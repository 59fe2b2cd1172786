package capacity

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// A Demand is what one of a thing is made of.
type Demand struct {
	// Pod, if set, is as the server admits it.
	Pod *corev1.Pod
	// Objects names its other objects, such as "services" or "deployments.apps".
	Objects []string
}

// InQuotas returns how many of the thing fit in what is free of all the quotas.
func InQuotas(quotas []corev1.ResourceQuota, demand Demand) Free {
	least := Free{Fits: Unlimited}
	for _, quota := range quotas {
		usage := demand.usage(quota.Spec)
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			hard, used, each := quota.Spec.Hard[name], quota.Status.Used[name], usage[name]
			free := hard.DeepCopy()
			free.Sub(used)
			if n := quotient(each, free); n < least.Fits {
				least = Free{n, fmt.Sprintf("ResourceQuota %s allows %s of %s, %s is in use, and each takes %s",
					quota.Name, &hard, name, &used, &each)}
			}
		}
	}
	return least
}

// ExcessOf says which quota has no room for all the pods together, or says nothing.
func ExcessOf(pods []*corev1.Pod, quotas []corev1.ResourceQuota) string {
	for _, quota := range quotas {
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			var total resource.Quantity
			for _, pod := range pods {
				total.Add(Demand{Pod: pod}.usage(quota.Spec)[name])
			}
			hard, used := quota.Spec.Hard[name], quota.Status.Used[name]
			free := hard.DeepCopy()
			free.Sub(used)
			if quotient(total, free) == 0 {
				return fmt.Sprintf("ResourceQuota %s allows %s of %s, %s is in use, and the %d pods take %s",
					quota.Name, &hard, name, &used, len(pods), &total)
			}
		}
	}
	return ""
}

// usage returns what a quota charges for the thing, under every name that it may use.
func (d Demand) usage(quota corev1.ResourceQuotaSpec) corev1.ResourceList {
	usage := corev1.ResourceList{}
	scopes := scopesOf(quota)
	objects := d.Objects
	if len(scopes) > 0 {
		objects = nil // A quota with a scope counts only what is in it.
	}
	excludesPod := func(s corev1.ScopedResourceSelectorRequirement) bool { return !inScope(d.Pod, s) }
	if d.Pod != nil && !slices.ContainsFunc(scopes, excludesPod) {
		objects = append([]string{"pods"}, objects...)
		for name, amount := range resourcehelper.PodRequests(d.Pod, resourcehelper.PodResourcesOptions{}) {
			usage[name], usage["requests."+name] = amount, amount
		}
		for name, amount := range resourcehelper.PodLimits(d.Pod, resourcehelper.PodResourcesOptions{}) {
			usage["limits."+name] = amount
		}
	}
	for _, name := range objects {
		usage[corev1.ResourceName(name)], usage[corev1.ResourceName("count/"+name)] = one(), one()
	}
	return usage
}

func scopesOf(quota corev1.ResourceQuotaSpec) []corev1.ScopedResourceSelectorRequirement {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, name := range quota.Scopes {
		scopes = append(scopes,
			corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if quota.ScopeSelector != nil {
		scopes = append(scopes, quota.ScopeSelector.MatchExpressions...)
	}
	return scopes
}

func inScope(pod *corev1.Pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return pod.Status.QOSClass == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return pod.Status.QOSClass != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		class := pod.Spec.PriorityClassName
		switch scope.Operator {
		case corev1.ScopeSelectorOpIn:
			return slices.Contains(scope.Values, class)
		case corev1.ScopeSelectorOpNotIn:
			return !slices.Contains(scope.Values, class)
		case corev1.ScopeSelectorOpDoesNotExist:
			return class == ""
		}
		return class != ""
	}
	return false // The other scopes are for claims, and for affinity across namespaces.
}
