# What a kernel patch or a CPU mitigation costs a cluster. After D2iQ's study of
# DC/OS 1.10 with and without the Meltdown and Spectre patches, with each role
# measured on its counterpart in Kubernetes.
#
#   tare run mitigations                        # in the lab; as root for the disk
#   tare run mitigations --context unpatched --context patched --allow disruptive,cluster-wide
#
# For a patch that needs a reboot, run it before and after, and use `tare compare`.
title: "Speculative Store Bypass Disable, off and on: a lab stand-in for a kernel patch"
description: >
  SSBD is the one mitigation that a process can turn on for itself. The lab has no Kubernetes API,
  so the control plane's workloads need --context.
subjects:
  - {name: ssbd-off, kind: routed, disk: ext4}
  - {name: ssbd-on, kind: routed, disk: ext4, ssbd: on}
workloads:
  # The master: scheduling, serialising and persisting state.
  - {kind: schedule, nodes: 100, tenants: 10}
  - {kind: api, verb: list, resource: pods, objects: 100}
  - {kind: disk, pattern: write, block: 2300B, size: 64MiB, direct: off, async: off, fsync: on}
  # Permission look-ups, and the proxy in front of the API.
  - {kind: authz}
  - {kind: api-proxy}
  # An application alone, and behind balancers at layers 4 and 7.
  - {kind: http, paths: [pod, service, proxy]}
  # A fixed rate cannot fall, so read the latency and the server's CPU.
  - {kind: dns, offered: 500/s}
  - {kind: burst, apps: 20}
  # Where a mitigation's cost comes from.
  - {kind: cpu, task: [integer, store]}
  - {kind: syscall}
  - {kind: context-switch}
budget: 8m

on-clusters:
  title: What a kernel patch costs a cluster
  description: >
    The control plane, cluster services and compute. The proxy path runs where the subjects' image has HAProxy.

profiles:
  # The study's sizes: 1000 agents and 100 frameworks, and bursts of 50 to 500 applications.
  published:
    rounds: 8
    workloads:
      - {kind: schedule, nodes: 1000, tenants: 100}
      - {kind: api, verb: list, resource: pods, objects: 1000, calls: 200}
      - {kind: disk, pattern: write, block: 2300B, size: 64MiB, direct: off, async: off, fsync: on, duration: 10s}
      - {kind: authz, duration: 10s}
      - {kind: api-proxy, duration: 10s}
      - {kind: http, paths: [pod, service, proxy], duration: 10s}
      - {kind: dns, offered: 500/s, duration: 10s}
      - {kind: burst, apps: [50, 100, 250, 500]}
      - {kind: cpu, task: [integer, store], duration: 5s}
      - {kind: syscall, duration: 5s}
      - {kind: context-switch, duration: 5s}
