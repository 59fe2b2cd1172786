subjects: [{name: prod, kind: kubernetes, context: a, max-load: 20Mbit}]
rounds: 2
paths: [pod]
checks: [mtu, encryption]
expect:
  prod: {mtu: yes}
workloads:
  - {kind: tcp-stream, duration: 300ms, warmup: 50ms}
  - {kind: udp-stream, duration: 300ms, warmup: 50ms, offered: 10Mbit}
