subjects: [{name: prod, kind: kubernetes, context: a, storage-class: local, volume-size: 1GiB}]
rounds: 2
workloads:
  - {kind: tcp-stream, duration: 200ms, warmup: 50ms}
  - {kind: tcp-rr, duration: 200ms, warmup: 50ms}
  - {kind: disk, size: 16MiB, duration: 200ms, warmup: 20ms}
