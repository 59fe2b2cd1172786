subjects:
  - {name: plain, kind: host, disk: ext4, rated-iops: 1000000}
  - {name: encrypted, kind: host, disk: fscrypt}
rounds: 2
workloads:
  - {kind: disk, size: 16MiB, duration: 200ms, warmup: 20ms, engine: [builtin, fio]}
  - {kind: disk, size: 16MiB, duration: 200ms, warmup: 20ms, pattern: write, block: 2300B, direct: off, async: off, fsync: on}
