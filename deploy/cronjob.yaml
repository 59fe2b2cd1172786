# Measures this cluster each night, keeps the runs on a volume, and says from which night on a result has been worse.
# It needs only the rights of role.yaml. Set the image to where you have pushed that of "make dist", then:
#   kubectl apply --namespace NAME --filename deploy/role.yaml --filename deploy/cronjob.yaml
#   kubectl logs --namespace NAME --selector app=tare-nightly --container history --tail -1
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tare-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tare-nightly
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600 # A night that was missed is not made up for by day.
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels: {app: tare-nightly}
        spec:
          serviceAccountName: tare
          restartPolicy: Never
          terminationGracePeriodSeconds: 200 # tare removes its pods before it ends.
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          initContainers:
            - &tare
              name: measure
              image: localhost/tare:dev
              args: [run, --subject, "here=kubernetes,in-cluster=on", --namespace, $(NAMESPACE), --yes, --budget, 5m]
              workingDir: /runs
              env:
                - name: NAMESPACE
                  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
              volumeMounts:
                - {name: runs, mountPath: /runs}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          containers:
            - <<: *tare
              name: history
              args: [compare, /runs]
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: tare-runs}
