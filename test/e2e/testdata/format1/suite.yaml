title: A suite of format 1
description: It uses every key at the top of a suite.
subjects:
  - {kind: host, rated-link: 100Gbit}
  - {name: jumbo, kind: vxlan, mtu: 9000}
baseline: host
paths: [pod, service]
workloads:
  - {kind: tcp-stream, streams: [1, 4], paths: [pod]}
  - {kind: tcp-rr, size: 100B, duration: 300ms, warmup: 50ms}
checks: [mtu]
expect:
  jumbo: {mtu: yes}
budget: 10m
rounds: 4
precision: 3%
margin: 5%
seed: 1
on-clusters:
  title: On clusters
profiles:
  long: {rounds: 20}
