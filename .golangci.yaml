version: "2"

run:
  build-tags: [vm]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [depguard, errorlint, misspell, nilerr, revive, unconvert]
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
    # Packages import one way, as docs/architecture.md draws them. Tests may import what they need.
    depguard:
      rules:
        product:
          files: ["**/cmd/**", "**/internal/**", "!**/internal/testenv/**", "!$test"]
          deny:
            - {pkg: github.com/google/go-containerregistry, desc: only the image builder needs it}
        cli: # does not know how anything is measured
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - pkg: tare/internal/probe
        suite: # knows no live things
          files: ["**/internal/suite/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/runner
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/probe
        runner: # does not know which target or workload it runs
          files: ["**/internal/runner/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/control
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/probe
            - pkg: tare/internal/tool
            - pkg: tare/internal/report
        experiment: # knows no one target or workload
          files: ["**/internal/experiment/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/control
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/report
        workload: # does not know which target it is on
          files: ["**/internal/workload/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/runner
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        control: # knows no statistics and no target
          files: ["**/internal/control/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/runner
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        target: # does not know its implementations
          files: ["**/internal/target/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/suite
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        lab: # knows no workloads, statistics or other targets
          files: ["**/internal/lab/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        kube: # knows no workloads, statistics or other targets
          files: ["**/internal/kube/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/lab
            - pkg: tare/internal/ssh
            - pkg: tare/internal/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        ssh: # knows no workloads, statistics or other targets
          files: ["**/internal/ssh/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        agent: # knows nothing of Kubernetes or of what drives it
          files: ["**/internal/agent/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/suite
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/target
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: k8s.io/
            - pkg: sigs.k8s.io/
        probe: # knows nothing above it
          files: ["**/internal/probe/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/suite
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/target
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/agent
            - pkg: k8s.io/
        tool: # knows no targets
          files: ["**/internal/tool/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/suite
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/target
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
        foreign: # knows no targets
          files: ["**/internal/foreign/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/suite
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/target
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/agent
        record: # knows nothing above it
          files: ["**/internal/record/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/suite
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/target
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/probe
            - pkg: tare/internal/tool
            - pkg: tare/internal/foreign
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        stats: # knows nothing of tare
          files: ["**/internal/stats/**", "!$test"]
          deny:
            - pkg: tare/
        analysis: # knows no live things and no output formats
          files: ["**/internal/analysis/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/runner
            - pkg: tare/internal/control
            - pkg: tare/internal/target
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/probe
            - pkg: tare/internal/report
        report: # knows only the summary
          files: ["**/internal/report/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/suite
            - pkg: tare/internal/runner
            - pkg: tare/internal/workload
            - pkg: tare/internal/control
            - pkg: tare/internal/target
            - pkg: tare/internal/lab
            - pkg: tare/internal/kube
            - pkg: tare/internal/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/probe
            - pkg: tare/internal/record
            - pkg: tare/internal/stats

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
