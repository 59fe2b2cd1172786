subjects: [host, vxlan]
rounds: 2
workloads:
  - {kind: tcp-stream, direction: [forward, both], paths: [pod, service]}
  - {kind: udp-stream, offered: 10Mbit}
  - {kind: tcp-rr}
  - {kind: udp-rr}
  - {kind: tcp-crr}
  - {kind: http, offered: 200/s, duration: 200ms, paths: [pod, proxy]}
  - {kind: dns, duration: 200ms}
  - {kind: redis, op: get, duration: 100ms}
  - {kind: http-download, size: 2MiB, duration: 50ms}
