name: tare
description: Measure what a layer of your cluster costs, and put the answer in the job's summary.

inputs:
  args:
    description: What follows "tare run". Quotes work as in a shell, and nothing is expanded. Clusters are loaded without asking.
    default: ""
  fail-on:
    description: What fails the step, as for --fail-on. A missed requirement always does.
    default: ""
  results:
    description: The folder for the run file and its HTML page.
    default: tare-runs
  sudo:
    description: Run as root, which the lab needs on GitHub's own runners.
    default: "false"

outputs:
  run-file:
    description: The path of the run file.
    value: ${{ steps.run.outputs.run-file }}
  brief:
    description: The path of the brief report in Markdown, for a comment on a pull request.
    value: ${{ steps.run.outputs.brief }}
  benchmarks:
    description: The path of the results for github-action-benchmark's customSmallerIsBetter.
    value: ${{ steps.run.outputs.benchmarks }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build tare
      shell: bash
      run: make -C "$GITHUB_ACTION_PATH" build
    - name: Measure
      id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
      env:
        TARE: ${{ github.action_path }}/bin/tare
        TARE_ARGS: ${{ inputs.args }}
        TARE_FAIL_ON: ${{ inputs.fail-on }}
        TARE_RESULTS: ${{ inputs.results }}
        TARE_SUDO: ${{ inputs.sudo }}
