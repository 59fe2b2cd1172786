# A whole cluster: API latency, pod start, network and storage. After Edgeless
# Systems' comparison of Constellation v1.3 with AKS and GKE, which used K-Bench.
#
#   tare run cluster                            # in the lab; as root for all of it
#   tare run cluster --context a --context b
title: "Encrypted against plain network and disk: lab stand-ins for two clusters"
description: >
  WireGuard and an encrypted loop disk stand in for an encrypted cluster. The lab has no
  Kubernetes API, so API latency and pod start need --context.
# A tunnel must cut packets to the MTU. With offload off the plain subject does so too.
subjects:
  - {name: plain, kind: routed, offload: off, disk: ext4}
  - {name: encrypted, kind: routed, offload: off, encrypt: wireguard, disk: dm-crypt}
  # For kernels that lack the two above. It says nothing of what they cost.
  - {name: user-space, kind: routed, offload: off, encrypt: wireguard-go, disk: fscrypt}
workloads:
  - {kind: api}  # each verb on pods, services and deployments
  - {kind: pod-start}
  - {kind: tcp-stream, streams: 32, size: 16KiB, direction: both, paths: [pod], duration: 500ms, warmup: 200ms}
  - {kind: tcp-stream, direction: [forward, reverse], paths: [pod, same-node]}
  - {kind: disk, pattern: [randread, randwrite], depth: 16, jobs: 4}
  - {kind: disk, pattern: randrw, reads: 70%, depth: 16, jobs: 4}
budget: 8m

on-clusters:
  title: API latency, pod start, network and storage
  description: >
    The disk is the pod's own unless a subject names a storage-class.

profiles:
  # The study's sizes and durations. Each test runs with its tool, where that is
  # installed, and with the built-in probe. K-Bench makes 3 to 5 calls a verb,
  # which is too few for the p99 that it prints; this makes 200.
  published:
    rounds: 8
    workloads:
      - {kind: api, calls: 200}
      - {kind: pod-start, pods: 10}
      - {kind: tcp-stream, streams: 32, size: 16KiB, direction: both, paths: [pod], duration: 60s, warmup: 1s, engine: [netperf, builtin]}
      - {kind: tcp-stream, direction: [forward, reverse], paths: [pod, same-node], duration: 60s, warmup: 1s, engine: [iperf3, builtin]}
      - {kind: disk, pattern: [randread, randwrite], depth: 16, jobs: 4, duration: 60s, warmup: 10s, engine: [fio, builtin]}
      - {kind: disk, pattern: randrw, reads: 70%, depth: 16, jobs: 4, duration: 60s, warmup: 10s, engine: [fio, builtin]}
