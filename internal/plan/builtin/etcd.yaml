# Is this disk fit for etcd? Its FAQ wants the p99 of a sync of the write-ahead log
# below 10 ms. The writes are those of the usual test with fio: 2300 bytes, each synced.
#
#   tare run etcd                                       # the disk under /var/tmp
#   tare run etcd --subject host,dir=/var/lib/etcd
#   tare run etcd --subject kubernetes,context=prod,storage-class=fast
title: Is this disk fit for etcd?
description: >
  etcd syncs its log for each write, and wants 99% of the syncs to end within 10 ms.
  The disk is measured as it is now, with whatever else loads it.
subjects:
  - {name: /var/tmp, kind: host, dir: /var/tmp}
workloads:
  - &wal {name: wal, kind: disk, pattern: write, block: 2300B, size: 64MiB, direct: off, async: off, fsync: on,
          primary: sync-latency-p99}
require: ["wal:sync-latency-p99<10ms"]
budget: 3m

on-clusters:
  description: >
    etcd syncs its log for each write, and wants 99% of the syncs to end within 10 ms.
    The disk is the pod's own unless a subject names a storage-class.

profiles:
  # A database beside its log: pages of 8 KiB, read and written at random, and a table scan.
  database:
    title: Is this disk fit for a database?
    budget: 5m
    workloads:
      - *wal
      - {name: pages, kind: disk, pattern: randrw, reads: 70%, block: 8KiB, depth: 16}
      - {name: scan, kind: disk, pattern: read, block: 1MiB, depth: 4}
