# macvlan against routed and eBPF pod networks, to a pod and to a service. After
# Spiderpool's comparison with Calico and Cilium on two bare-metal nodes.
#
#   tare run underlay                           # in the lab; as root for the eBPF subjects
#   tare run underlay --context calico --context cilium --context spiderpool
title: "macvlan against routed and eBPF networks: lab stand-ins for Spiderpool, Calico and Cilium"
description: >
  Each subject is the kernel mechanism that a product uses, without the product. The sockmap
  shortcut is compared with macvlan within one node.
subjects:
  - {kind: host}
  - {kind: routed, paths: [pod, service]}   # as Calico with iptables and no tunnel
  - {kind: ebpf, paths: [pod, service]}     # as Cilium with no tunnel
  - {kind: macvlan}                         # as Spiderpool, with services as kube-proxy makes them
  - {name: macvlan-cross-subnet, kind: macvlan, subnet: cross, paths: [pod]}
  - {name: macvlan-ebpf, kind: macvlan, balancer: ebpf, paths: [service]}
  - {name: macvlan-sockmap, kind: macvlan, shortcut: sockmap, paths: [same-node]}
workloads:
  - {kind: tcp-rr, size: 100B, paths: [pod, service, same-node]}
  - {kind: tcp-stream, streams: [1, 2, 4], paths: [pod, service]}
  - {kind: redis, op: [get, set], size: 1000B, paths: [pod, service]}
budget: 8m

on-clusters:
  title: Pod and service networks against the host's
  description: >
    Redis runs where the subjects' image has it.
  workloads:
    - {kind: tcp-rr, size: 100B, paths: [host, pod, service, same-node]}
    - {kind: tcp-stream, streams: [1, 2, 4], paths: [host, pod, service]}
    - {kind: redis, op: [get, set], size: 1000B, paths: [host, pod, service]}

profiles:
  # The study's sizes and durations. Each test runs with its tool, where that is
  # installed, and with the built-in probe.
  published:
    rounds: 8
    workloads:
      - {kind: tcp-rr, engine: sockperf, size: 14B, duration: 30s, paths: [pod, service, same-node]}
      - {kind: tcp-rr, engine: [netperf, builtin], size: 100B, duration: 10s, paths: [pod, service, same-node]}
      - {kind: tcp-stream, engine: [iperf3, builtin], streams: [1, 2, 4], duration: 10s, paths: [pod, service]}
      - {kind: redis, op: [get, set], size: 1000B, duration: 2s, paths: [pod, service]}
