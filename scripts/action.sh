#!/bin/bash
# Does the work of action.yml, whose inputs it takes from the environment. It ends with tare's own exit code.
set -euo pipefail

tare=("$TARE")
[[ ${TARE_SUDO:-false} != true ]] || tare=(sudo "--preserve-env=KUBECONFIG" "$TARE")
gate=()
[[ -z ${TARE_FAIL_ON:-} ]] || gate=(--fail-on "$TARE_FAIL_ON")

# xargs reads quotes as a shell does, and expands nothing.
work=$(mktemp -d)
xargs -r printf '%s\0' <<<"${TARE_ARGS:-}" >"$work/args"
mapfile -d '' args <"$work/args"

mkdir -p -- "$TARE_RESULTS"
run=$TARE_RESULTS/tare-$(date -u +%Y%m%dT%H%M%SZ).jsonl
status=0
"${tare[@]}" run --yes --out "$run" --label "commit=$GITHUB_SHA" "${gate[@]}" "${args[@]}" || status=$?
[[ -e $run ]] || exit $status

# report FILE FLAG...: a gate that trips again is no new failure.
report() { "$TARE" report "${gate[@]}" "${@:2}" -- "$run" >"$1" 2>"$work/errors" || (($? == 3)) || { cat "$work/errors" >&2; exit 1; }; }
report "$work/brief.md" --brief --format markdown
report "$work/benchmarks.json" --format benchmark-json
cat "$work/brief.md" >>"$GITHUB_STEP_SUMMARY"
printf '%s\n' "run-file=$run" "brief=$work/brief.md" "benchmarks=$work/benchmarks.json" >>"$GITHUB_OUTPUT"
exit $status
