# An example for the repository of a CNI plugin: fail a pull request that makes
# the network slower. Copy it to .github/workflows, set the repository variable
# TARE_REPOSITORY to OWNER/NAME, and adapt the build step and the configuration.
#
# Both builds are measured in one run, in interleaved rounds, so the runner's
# own drift is not taken for a change.
name: Performance gate

on: pull_request

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v4
        with:
          path: change
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TARE_REPOSITORY }}
          path: tare
      - uses: actions/setup-go@v5
        with:
          go-version-file: change/go.mod
          cache-dependency-path: "*/go.sum"
      - name: Build both sides
        run: |
          go build -C base -o bin/ ./cmd/...
          go build -C change -o bin/ ./cmd/...
      - name: Compare, and fail unless a loss of more than 5% is ruled out
        uses: ./tare
        with:
          sudo: true
          args: >-
            --subject base=cni,config=base/network.conflist,bin=base/bin
            --subject change=cni,config=change/network.conflist,bin=change/bin
            --workload tcp-stream --workload tcp-rr --budget 5m --margin 5%
          fail-on: unproven
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: tare
          path: tare-runs
