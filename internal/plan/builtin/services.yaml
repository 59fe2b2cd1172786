# What callers meet through a Service: a rollout, a full link, and many other Services.
#
#   tare run services                           # in the lab, which has no rollouts
#   tare run services --context prod --allow disruptive,cluster-wide
title: "Life behind a Service: lab stand-ins for kube-proxy's iptables and nftables modes"
description: >
  The balancer chain tries one rule for each Service in turn, and nftables looks the address up.
  A rollout needs a cluster.
subjects:
  - {kind: routed, link: 400Mbit, balancer: [chain, nftables], services: [0, 5000]}
paths: [service]
workloads:
  - {kind: tcp-crr}
  - {kind: tcp-rr, background: tcp-stream}
  - {kind: rollout}
budget: 9m

on-clusters:
  title: Life behind a Service
  description: >
    New connections, requests beside a full link, and a rollout, with the cluster's own Services
    and with 500 more.
  every-subject: {services: [0, 500]}
