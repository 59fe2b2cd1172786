subjects: [{name: plain, kind: host}, {name: other, kind: host}]
rounds: 2
workloads:
  - {kind: command, name: nap, args: [sleep, 0.05]}
  - kind: command
    name: talk
    env: {took: 12.5}
    args: [sh, -c, 'echo "took $took ms"; echo "{\"speed\": 2}"']
    metrics:
      - {name: time, pattern: 'took (\S+)', unit: ms, better: lower}
      - {name: speed, json: .speed, unit: MiB/s, better: higher}
  - {kind: cpu, task: integer}
  - {kind: memory, size: 16MiB}
  - {kind: syscall}
