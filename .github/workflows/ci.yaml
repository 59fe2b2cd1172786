name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  all:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The checks need Debian 12 and root. The test clusters also need the machine's
    # cgroups and loop devices, and a folder that is not on overlayfs.
    container:
      image: golang:1.26-bookworm
      options: --init --privileged --cgroupns=host
      volumes:
        - /dev:/dev
        - /lib/modules:/lib/modules:ro
        - /tmp/tare-cluster:/tmp/tare-cluster
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the version comes from the tags
      - name: Prepare the container
        run: |
          git config --global --add safe.directory '*'
          apt-get update
          apt-get install -y --no-install-recommends bzip2 kmod
          modprobe br_netfilter
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        id: tare
        with:
          args: --subject host --subject vxlan --workload tcp-rr --rounds 8
          sudo: true
      - run: grep vxlan "$BRIEF"
        env:
          BRIEF: ${{ steps.tare.outputs.brief }}
