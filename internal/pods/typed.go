package pods

import (
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// Pods gives a namespace's pods.
func (c *Client) Pods(namespace string) *Typed[*corev1.Pod, *corev1.PodList] {
	return typed[corev1.Pod, corev1.PodList](c, Pods, namespace)
}

// Services gives a namespace's Services.
func (c *Client) Services(namespace string) *Typed[*corev1.Service, *corev1.ServiceList] {
	return typed[corev1.Service, corev1.ServiceList](c, Services, namespace)
}

// Claims gives a namespace's claims of volumes.
func (c *Client) Claims(namespace string) *Typed[*corev1.PersistentVolumeClaim, *corev1.PersistentVolumeClaimList] {
	return typed[corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimList](c, Claims, namespace)
}

// Events gives a namespace's events.
func (c *Client) Events(namespace string) *Typed[*corev1.Event, *corev1.EventList] {
	return typed[corev1.Event, corev1.EventList](c, Events, namespace)
}

// Quotas gives a namespace's quotas.
func (c *Client) Quotas(namespace string) *Typed[*corev1.ResourceQuota, *corev1.ResourceQuotaList] {
	return typed[corev1.ResourceQuota, corev1.ResourceQuotaList](c, Quotas, namespace)
}

// ConfigMaps gives a namespace's ConfigMaps.
func (c *Client) ConfigMaps(namespace string) *Typed[*corev1.ConfigMap, *corev1.ConfigMapList] {
	return typed[corev1.ConfigMap, corev1.ConfigMapList](c, ConfigMaps, namespace)
}

// Deployments gives a namespace's Deployments.
func (c *Client) Deployments(namespace string) *Typed[*appsv1.Deployment, *appsv1.DeploymentList] {
	return typed[appsv1.Deployment, appsv1.DeploymentList](c, Deployments, namespace)
}

// Leases gives a namespace's leases.
func (c *Client) Leases(namespace string) *Typed[*coordinationv1.Lease, *coordinationv1.LeaseList] {
	return typed[coordinationv1.Lease, coordinationv1.LeaseList](c, Leases, namespace)
}

// EndpointSlices gives a namespace's EndpointSlices.
func (c *Client) EndpointSlices(namespace string) *Typed[*discoveryv1.EndpointSlice, *discoveryv1.EndpointSliceList] {
	return typed[discoveryv1.EndpointSlice, discoveryv1.EndpointSliceList](c, EndpointSlices, namespace)
}

// NetworkPolicies gives a namespace's NetworkPolicies.
func (c *Client) NetworkPolicies(
	namespace string,
) *Typed[*networkingv1.NetworkPolicy, *networkingv1.NetworkPolicyList] {
	return typed[networkingv1.NetworkPolicy, networkingv1.NetworkPolicyList](c, NetworkPolicies, namespace)
}

// Namespaces gives the cluster's namespaces.
func (c *Client) Namespaces() *Typed[*corev1.Namespace, *corev1.NamespaceList] {
	return typed[corev1.Namespace, corev1.NamespaceList](c, Namespaces, "")
}

// Nodes gives the cluster's nodes.
func (c *Client) Nodes() *Typed[*corev1.Node, *corev1.NodeList] {
	return typed[corev1.Node, corev1.NodeList](c, Nodes, "")
}

// Volumes gives the cluster's persistent volumes.
func (c *Client) Volumes() *Typed[*corev1.PersistentVolume, *corev1.PersistentVolumeList] {
	return typed[corev1.PersistentVolume, corev1.PersistentVolumeList](c, Volumes, "")
}

// DaemonSets gives the cluster's DaemonSets, in all its namespaces.
func (c *Client) DaemonSets() *Typed[*appsv1.DaemonSet, *appsv1.DaemonSetList] {
	return typed[appsv1.DaemonSet, appsv1.DaemonSetList](c, DaemonSets, "")
}

// ServiceCIDRs gives the cluster's ranges for Services.
func (c *Client) ServiceCIDRs() *Typed[*networkingv1.ServiceCIDR, *networkingv1.ServiceCIDRList] {
	return typed[networkingv1.ServiceCIDR, networkingv1.ServiceCIDRList](c, ServiceCIDRs, "")
}

// IPAddresses gives the cluster's addresses that Services hold.
func (c *Client) IPAddresses() *Typed[*networkingv1.IPAddress, *networkingv1.IPAddressList] {
	return typed[networkingv1.IPAddress, networkingv1.IPAddressList](c, IPAddresses, "")
}

// PriorityClasses gives the cluster's priority classes.
func (c *Client) PriorityClasses() *Typed[*schedulingv1.PriorityClass, *schedulingv1.PriorityClassList] {
	return typed[schedulingv1.PriorityClass, schedulingv1.PriorityClassList](c, PriorityClasses, "")
}

// RuntimeClasses gives the cluster's runtime classes.
func (c *Client) RuntimeClasses() *Typed[*nodev1.RuntimeClass, *nodev1.RuntimeClassList] {
	return typed[nodev1.RuntimeClass, nodev1.RuntimeClassList](c, RuntimeClasses, "")
}

// StorageClasses gives the cluster's storage classes.
func (c *Client) StorageClasses() *Typed[*storagev1.StorageClass, *storagev1.StorageClassList] {
	return typed[storagev1.StorageClass, storagev1.StorageClassList](c, StorageClasses, "")
}
