version: "2"

run:
  build-tags: [vm]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [depguard, errorlint, lll, misspell, nilerr, revive, unconvert]
  exclusions:
    presets: [std-error-handling] # an unchecked Close, Print or Remove
  settings:
    staticcheck:
      # QF1008 would drop the name of the embedded field whose String method is meant.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnMethods, disableChecksOnConstants]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
    lll: {line-length: 120, tab-width: 4}
    # Each part may import only what its list allows, as docs/architecture.md draws it. A name that ends
    # in $ is that one package, and any other is a prefix. Tests may import what they need.
    depguard:
      rules:
        cli: # joins the parts, and knows no probe or tool
          files: ["**/internal/cli/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/agent$, tare/internal/agent/server,
            tare/internal/analysis$, tare/internal/analysis/pprof, tare/internal/importer, tare/internal/lists,
            tare/internal/param,
            tare/internal/plan, tare/internal/record, tare/internal/report, tare/internal/run$,
            tare/internal/run/schedule, tare/internal/spell, tare/internal/summary$, tare/internal/target,
            tare/internal/text, tare/internal/unit, tare/internal/version, tare/internal/vocab, tare/internal/workload]
        plan: # knows only the contracts
          files: ["**/internal/plan/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/lists, tare/internal/param, tare/internal/record,
            tare/internal/run/schedule, tare/internal/spell, tare/internal/target$, tare/internal/text,
            tare/internal/unit, tare/internal/vocab, tare/internal/workload$]
        run: # knows only the contracts
          files: ["**/internal/run/**", "!$test"]
          allow: [$gostd, tare/internal/agent$, tare/internal/agent/machine, tare/internal/agent/probe$,
            tare/internal/agent/profile, tare/internal/agent/rpc, tare/internal/analysis$, tare/internal/lists,
            tare/internal/local, tare/internal/param, tare/internal/plan, tare/internal/record,
            tare/internal/run/schedule,
            tare/internal/target$, tare/internal/unit, tare/internal/vocab, tare/internal/workload$]
        schedule: # does not know what a trial does
          files: ["**/internal/run/schedule/**", "!$test"]
          allow: [$gostd, tare/internal/lists, tare/internal/vocab]
        contracts: # know nothing that implements them
          files: ["**/internal/target/*.go", "**/internal/workload/*.go", "!$test"]
          allow: [$gostd, tare/internal/agent$, tare/internal/agent/probe$, tare/internal/agent/profile,
            tare/internal/agent/rpc, tare/internal/param, tare/internal/record, tare/internal/target$,
            tare/internal/unit, tare/internal/vocab]
        lab: # knows no workload or other target
          files: ["**/internal/target/lab/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, golang.zx2c4.com/, tare/internal/agent$, tare/internal/agent/embed,
            tare/internal/agent/machine, tare/internal/agent/rpc, tare/internal/agent/scratch, tare/internal/param,
            tare/internal/record, tare/internal/spell, tare/internal/target$, tare/internal/target/lab,
            tare/internal/text, tare/internal/unit, tare/internal/version, tare/internal/lists, tare/internal/vocab]
        remote: # knows no workload or other target
          files: ["**/internal/target/*/**", "!**/internal/target/lab/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, k8s.io/, sigs.k8s.io/, tare/internal/agent$,
            tare/internal/agent/embed, tare/internal/agent/machine, tare/internal/agent/probe$, tare/internal/agent/rpc,
            tare/internal/lists, tare/internal/local, tare/internal/param, tare/internal/pods, tare/internal/record,
            tare/internal/spell, tare/internal/target$, tare/internal/target/cluster, tare/internal/target/kube/,
            tare/internal/text, tare/internal/unit, tare/internal/version, tare/internal/vocab]
        workloads: # do not know which target they are on
          files: ["**/internal/workload/*/**", "!**/internal/workload/kubeapi/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/agent$, tare/internal/agent/machine,
            tare/internal/agent/probe, tare/internal/agent/rpc, tare/internal/lists, tare/internal/local,
            tare/internal/param, tare/internal/record, tare/internal/spell, tare/internal/target$, tare/internal/text,
            tare/internal/tool, tare/internal/unit, tare/internal/vocab, tare/internal/workload$,
            tare/internal/workload/background, tare/internal/workload/requests, tare/internal/workload/toolrun]
        kubeapi: # reaches a cluster through the contract and the pod toolkit
          files: ["**/internal/workload/kubeapi/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, k8s.io/, sigs.k8s.io/, tare/internal/agent$,
            tare/internal/agent/probe$, tare/internal/agent/probe/outage, tare/internal/lists, tare/internal/param,
            tare/internal/pods, tare/internal/record, tare/internal/target$, tare/internal/target/cluster,
            tare/internal/unit, tare/internal/vocab, tare/internal/workload$, tare/internal/workload/requests]
        pods: # knows only Kubernetes
          files: ["**/internal/pods/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, k8s.io/, sigs.k8s.io/, tare/internal/lists, tare/internal/pods/]
        agent: # runs on the far machine, and knows nothing of what drives it
          files: ["**/internal/agent/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/agent, tare/internal/record, tare/internal/spell,
            tare/internal/unit, tare/internal/version, tare/internal/vocab]
        tool: # starts nothing; a fio job file describes a disk load
          files: ["**/internal/tool/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/agent/probe/disk, tare/internal/lists,
            tare/internal/param, tare/internal/record, tare/internal/spell, tare/internal/text, tare/internal/tool,
            tare/internal/unit, tare/internal/vocab]
        importer: # needs nothing live
          files: ["**/internal/importer/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/lists, tare/internal/param, tare/internal/record,
            tare/internal/spell, tare/internal/text, tare/internal/tool, tare/internal/unit, tare/internal/vocab]
        formats: # know only the vocabulary
          files: ["**/internal/record/**", "**/internal/summary/**", "!**/summarytest/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/histogram, tare/internal/lists, tare/internal/param,
            tare/internal/spell, tare/internal/summary, tare/internal/text, tare/internal/unit, tare/internal/vocab]
        analysis: # knows nothing live, and no output format
          files: ["**/internal/analysis/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, gonum.org/, tare/internal/analysis/, tare/internal/histogram,
            tare/internal/lists, tare/internal/param, tare/internal/record, tare/internal/spell,
            tare/internal/summary, tare/internal/unit, tare/internal/vocab]
        report: # knows only the summary
          files: ["**/internal/report/**", "!$test"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/lists, tare/internal/param, tare/internal/report/,
            tare/internal/spell, tare/internal/summary, tare/internal/unit, tare/internal/vocab]
        stats: # knows nothing of tare
          files: ["**/internal/analysis/stats/**", "!$test"]
          allow: [$gostd, gonum.org/]
        vocabulary: # and any new folder, until it has a list of its own
          files: ["**/internal/**", "!$test",
            "!**/internal/{agent,analysis,cli,importer,plan,pods,record,report,run,summary,target,testenv,tool,workload}/**"]
          allow: [$gostd, github.com/, golang.org/, tare/internal/spell, tare/internal/unit]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
