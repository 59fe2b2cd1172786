# What an administrator can add to role.yaml. A run works without any of it.
#   kubectl apply --filename deploy/cluster.yaml
#   kubectl create clusterrolebinding tare --clusterrole tare --serviceaccount NAMESPACE:tare

# Keeps the pods of a user who may not make a class from displacing others.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: tare
value: 0
preemptionPolicy: Never
description: Keeps the pods of tare from displacing others.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tare
rules:
  # To choose nodes, show what else runs there, and stop when one is unhealthy.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  # To record the CNI and the proxy mode, and to find a mesh.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [calico-config, cilium-config, kube-proxy, kube-proxy-config]
    verbs: [get]
  - apiGroups: [k8s.cni.cncf.io]
    resources: [network-attachment-definitions]
    verbs: [get]
  # To record the number of Services, and to see whether the service range can hold services=.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ipaddresses]
    verbs: [list]
  # To see whether an autoscaler may add nodes.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
  # To record the storage class, and name a volume that stays.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
