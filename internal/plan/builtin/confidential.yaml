# What an encrypted cluster costs against a plain one: its network, its disks
# and its CPUs. After Edgeless Systems' comparison of Constellation v2.6 with
# AKS and GKE, which used knb and Kubestr.
#
#   tare run confidential                       # in the lab; as root for all of it
#   tare run confidential --context plain --context confidential --allow disruptive
title: "Encrypted against plain network and disk: lab stand-ins for a confidential cluster"
description: >
  WireGuard and an encrypted loop disk stand in for a confidential cluster's network and volumes.
  The lab has no memory encryption, so the compute results should be the same.
# A tunnel must cut packets to the MTU. With offload off the plain subject does so too.
subjects:
  - {name: plain, kind: routed, offload: off, disk: ext4}
  - {name: encrypted, kind: routed, offload: off, encrypt: wireguard, disk: dm-crypt}
  # For kernels that lack the two above. It says nothing of what they cost.
  - {name: user-space, kind: routed, offload: off, encrypt: wireguard-go, disk: fscrypt}
paths: [pod, service]
checks: [encryption]
workloads:
  - {kind: tcp-stream}
  - {kind: udp-stream}  # unthrottled
  - {kind: disk, pattern: [randread, randwrite], block: 4KiB, depth: 128}  # IOPS
  - {kind: disk, pattern: [randread, randwrite], block: 1MiB, depth: 128, duration: 2s}  # bandwidth
  # The study quotes SPEC CPU and CoreMark from others. The kind `command` runs your own.
  - {kind: cpu, task: [integer, float]}
  - {kind: memory}
budget: 8m

on-clusters:
  title: A confidential cluster against a plain one
  description: >
    Network, disk and compute. The disk is the pod's own unless a subject names a storage-class.

profiles:
  # The study's sizes and durations. Each test runs with its tool, where that is
  # installed, and with the built-in probe. On clusters give each subject
  # storage-class= and volume-size=400GiB.
  published:
    rounds: 8
    workloads:
      - {kind: tcp-stream, duration: 10s, warmup: 1s, engine: [iperf3, builtin]}
      - {kind: udp-stream, duration: 10s, warmup: 1s, engine: [iperf3, builtin]}
      - kind: disk
        pattern: [randread, randwrite]
        block: [4KiB, 1MiB]
        depth: 128
        size: 10GiB
        duration: 60s
        warmup: 10s
        engine: [fio, builtin]
      - {kind: cpu, task: [integer, float], duration: 10s}
      - {kind: memory, duration: 10s}
