# The least rights for network, disk and compute workloads in one existing namespace:
#   kubectl apply --namespace NAME --filename deploy/role.yaml
# To run as yourself, add your user or group to the subjects of the RoleBinding.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tare
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tare
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  # The agent travels over exec. A WebSocket opens with get, and SPDY with create.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # A lease tells "tare clean" that a run is alive.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get, list, patch, delete]
  # Only for the service path, and to put the pod path in a mesh.
  - apiGroups: [""]
    resources: [services]
    verbs: [create, get, list, delete]
  # Only for storage-class=.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, list, delete]
  # Only to say why a pod does not start, or cannot connect.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  # Only for "tare doctor" to see whether all the pods fit in a quota.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tare
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tare
subjects:
  - kind: ServiceAccount
    name: tare
