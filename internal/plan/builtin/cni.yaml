# Choosing a CNI: speed, Services, resource use, MTU, encryption and policy. After
# Alexis Ducastel's benchmark of April 2019, on bare metal at 10 Gbit/s and MTU 9000.
#
#   tare run cni                                # in the lab; as root for eBPF and encryption
#   tare run cni --context calico --context cilium --allow disruptive,privileged
title: "Choosing a CNI: lab stand-ins for the mechanisms that CNIs use"
description: >
  Each subject is a kernel mechanism without the product around it, on a wire of MTU 9000 that
  carries frames one by one. vxlan-1500 is a CNI that assumes an MTU of 1500. Policy needs a cluster.
subjects:
  - &wire {kind: host, mtu: 9000, offload: off}
  - {<<: *wire, kind: routed}   # as Calico
  - {<<: *wire, kind: bridge}   # as kube-router, which adds br_netfilter (filter: 0)
  - {<<: *wire, kind: vxlan}    # as Flannel, Canal and Weave Net, which add that too
  - {<<: *wire, kind: ebpf}     # as Cilium
  - {<<: *wire, name: vxlan-1500, kind: vxlan, pod-mtu: 1450}
  - {<<: *wire, name: ipsec, kind: vxlan, encrypt: ipsec}  # as Cilium and Weave Net when they encrypt
  - {<<: *wire, name: wireguard-go, kind: routed, encrypt: wireguard-go}
checks: [mtu, encryption, policy]
workloads:
  - {kind: tcp-stream}
  - {kind: udp-stream}  # unthrottled
  - {kind: http-download}
  - {kind: ftp}
  - {kind: scp}
  # The study has no requests and no Service, and so cannot tell two proxies apart.
  - {kind: tcp-rr, paths: [pod, service]}
  - {kind: tcp-crr, paths: [pod, service]}
budget: 8m

on-clusters:
  title: Choosing a CNI
  description: >
    Each cluster's host network stands for bare metal, and for a node with no CNI. HTTP, FTP and
    SCP run where the subjects' image has their programs.
  paths: [host, pod]
  workloads:
    - {kind: tcp-stream}
    - {kind: udp-stream}
    - {kind: http-download}
    - {kind: ftp}
    - {kind: scp}
    - {kind: tcp-rr, paths: [host, pod, service]}
    - {kind: tcp-crr, paths: [host, pod, service]}

profiles:
  # Runs as long as the study's, and with its tools where they are installed.
  published:
    rounds: 8
    workloads:
      - {kind: tcp-stream, duration: 10s, warmup: 1s, engine: [iperf3, builtin]}
      - {kind: udp-stream, duration: 10s, warmup: 1s, engine: [iperf3, builtin]}
      - {kind: http-download, size: 1GiB}
      - {kind: ftp, size: 1GiB}
      - {kind: scp, size: 1GiB}
