subjects: [{name: prod, kind: kubernetes, context: a}]
rounds: 2
workloads:
  - {kind: api, resource: pods, verb: [get, create], duration: 100ms}
  - {kind: authz, duration: 100ms}
  - {kind: pod-start, pods: 1}
