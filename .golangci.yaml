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
            - pkg: tare/internal/agent/probe
        suite: # knows no live things
          files: ["**/internal/plan/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/agent/probe
        runner: # does not know which target or workload it runs
          files: ["**/internal/run/schedule/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/agent/probe
            - pkg: tare/internal/tool
            - pkg: tare/internal/report
        experiment: # knows no one target or workload
          files: ["**/internal/run/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/report
        workload: # does not know which target it is on
          files: ["**/internal/workload/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        control: # knows no statistics and no target
          files: ["**/internal/workload/kubeapi/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/analysis/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        target: # does not know its implementations
          files: ["**/internal/target/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/plan
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/analysis/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        lab: # knows no workloads, statistics or other targets
          files: ["**/internal/target/lab/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/analysis/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        kube: # knows no workloads, statistics or other targets
          files: ["**/internal/target/kube/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/analysis/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        ssh: # knows no workloads, statistics or other targets
          files: ["**/internal/target/ssh/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/analysis/stats
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        agent: # knows nothing of Kubernetes or of what drives it
          files: ["**/internal/agent/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/plan
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: k8s.io/
            - pkg: sigs.k8s.io/
        probe: # knows nothing above it
          files: ["**/internal/agent/probe/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/plan
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/agent
            - pkg: k8s.io/
        tool: # knows no targets
          files: ["**/internal/tool/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/plan
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
        foreign: # knows no targets
          files: ["**/internal/importer/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/plan
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/agent
        record: # knows nothing above it
          files: ["**/internal/record/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/plan
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/agent/probe
            - pkg: tare/internal/tool
            - pkg: tare/internal/importer
            - pkg: tare/internal/analysis
            - pkg: tare/internal/report
        stats: # knows nothing of tare
          files: ["**/internal/analysis/stats/**", "!$test"]
          deny:
            - pkg: tare/
        analysis: # knows no live things and no output formats
          files: ["**/internal/analysis/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/agent/probe
            - pkg: tare/internal/report
        report: # knows only the summary
          files: ["**/internal/report/**", "!$test"]
          deny:
            - pkg: tare/internal/cli
            - pkg: tare/internal/plan
            - pkg: tare/internal/run/schedule
            - pkg: tare/internal/workload
            - pkg: tare/internal/workload/kubeapi
            - pkg: tare/internal/target
            - pkg: tare/internal/target/lab
            - pkg: tare/internal/target/kube
            - pkg: tare/internal/target/ssh
            - pkg: tare/internal/agent
            - pkg: tare/internal/agent/probe
            - pkg: tare/internal/record
            - pkg: tare/internal/analysis/stats

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
