# What `tare run` measures when it is given nothing else. Subjects and
# workloads given as flags replace the ones here.
title: What pod networking costs on this machine
subjects:
  - {kind: host}     # the baseline: node to node, with no pods
  - {kind: routed}   # a veth pair for each pod, conntrack and a filter chain
  - {kind: vxlan}    # a bridge on each node, and an overlay between them
  - {kind: macvlan}  # pods straight on the node's link
  # The rest are skipped, with the reason, where the machine does not allow them.
  - {kind: ebpf}
  - {name: wireguard, kind: routed, encrypt: wireguard}
  - {name: wireguard-go, kind: routed, encrypt: wireguard-go}
workloads:
  - {kind: tcp-stream}
  - {kind: tcp-rr}
