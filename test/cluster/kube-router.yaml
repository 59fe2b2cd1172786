# lib/kube-router.sh fills in the words between @ signs.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-router, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: kube-router}}
  template:
    metadata: {labels: {k8s-app: kube-router}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      volumes:
        - {name: program, hostPath: {path: "@router@"}}
        - {name: credentials, hostPath: {path: "@pki@"}}
        - {name: template, hostPath: {path: /run/kube-router/template.conflist}}
        - {name: cni, hostPath: {path: /run/kube-router/cni}}
      containers:
        - name: kube-router
          image: "@router-image@"
          command: [sh, -ec, 'cp -n /template.conflist $KUBE_ROUTER_CNI_CONF_FILE; exec /kube-router "$@"', sh]
          args:
            - --disable-source-dest-check=false # or it calls AWS
            - --kubeconfig=@pki@/admin.conf
            - --run-router=true
            - --run-firewall=true
            - --run-service-proxy=false
            - --enable-overlay=false
            - --enable-pod-egress=false
            - --enable-ipv6=true
            - --routes-sync-period=30s # its first try may lose a race within the program
            - --bgp-graceful-restart=true # without it, peers exchange no IPv6 routes
            - --service-cluster-ip-range=@services@
            - --service-cluster-ip-range=@services6@
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: KUBE_ROUTER_CNI_CONF_FILE, value: /etc/cni/net.d/10-kuberouter.conflist}
          # It is not privileged, so it can write no sysctl. The worker has those that it wants.
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          volumeMounts:
            - {name: program, mountPath: /kube-router, readOnly: true}
            - {name: credentials, mountPath: "@pki@", readOnly: true}
            - {name: template, mountPath: /template.conflist, readOnly: true}
            - {name: cni, mountPath: /etc/cni/net.d}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: kube-proxy}}
  template:
    metadata: {labels: {k8s-app: kube-proxy}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      volumes:
        - {name: program, hostPath: {path: "@proxy@"}}
        - {name: credentials, hostPath: {path: "@pki@"}}
        - {name: config, configMap: {name: kube-proxy}}
      containers:
        - name: kube-proxy
          image: "@proxy-image@"
          command: [/kube-proxy, --config=/config/config.conf]
          securityContext: {privileged: true}
          volumeMounts:
            - {name: program, mountPath: /kube-proxy, readOnly: true}
            - {name: credentials, mountPath: "@pki@", readOnly: true}
            - {name: config, mountPath: /config}
