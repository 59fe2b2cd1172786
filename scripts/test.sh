#!/bin/bash
# Runs the tests for "make test". Usage: test.sh REGEXP PACKAGE...
#
# It has three stages, and goes on after a failure so that one run shows every failure:
#   1. the packages' own tests, side by side;
#   2. those of them that call testenv.Speed, one at a time;
#   3. the end-to-end tests, which put their own tests of speed in series.
#
# If RACE is set, the concurrent packages run under the race detector. TESTFLAGS go to "go test". PARALLEL is the number
# of packages, and of a package's tests, that may run at once. Most tests wait for a load, so it may exceed the cores,
# and the third stage runs half as many more.
set -euo pipefail

regexp=$1 parallel=${PARALLEL:-4}
shift
read -ra flags <<<"-vet=off -count=1 -timeout 60m ${TESTFLAGS:-}" # "make lint" vets, so the tests do not.
status=0
postponed=$(mktemp -d)
trap 'rm -rf "$postponed"' EXIT

# is_concurrent FOLDER IMPORTS: a package is concurrent if its code or its tests start a goroutine, or if its code
# imports context or sync, and so runs among goroutines that others start.
is_concurrent() {
	[[ ,$2, =~ ,(context|sync|sync/atomic), ]] || grep -qE '^[[:space:]]*go [[:alpha:]_(]|\.Go\(|AfterFunc\(' "$1"/*.go
}

# go_test plain|race ARGUMENT...: runs go test, and remembers a failure.
go_test() {
	local command=(go test)
	[[ $1 == plain ]] || command=(env CGO_ENABLED=1 "GORACE=atexit_sleep_ms=0 ${GORACE:-}" go test -race)
	"${command[@]}" "${flags[@]}" "${@:2}" || status=1
}

# stage TITLE COMMAND...: runs a command and prints its time.
stage() {
	local start=$SECONDS
	"${@:2}"
	echo "=== $1 took $((SECONDS - start)) s"
}

# side_by_side plain|race PACKAGE...: testenv.Speed lists the tests that it skips in the file of that mode.
side_by_side() {
	TARE_TEST_POSTPONED=$postponed/$1 go_test "$1" -p "$parallel" -parallel "$parallel" -run "$regexp" "${@:2}"
}

one_at_a_time() {
	local list folder names
	for list in "$postponed"/*; do
		while read -r folder; do
			names=$(awk -F '\t' -v folder="$folder" '$1 == folder {print $2}' "$list" | sort -u | paste -sd '|' -)
			go_test "${list##*/}" -parallel 1 -run "^($names)\$" "$folder" </dev/null
		done < <(cut -f 1 "$list" | sort -u)
	done
}

plain=() race=() end_to_end=()
packages=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}},{{join .Imports ","}} {{.Dir}}{{end}}' "$@")
while read -r imports folder; do
	[[ $folder ]] || continue
	if [[ $folder == */test/e2e ]]; then
		end_to_end+=("$folder")
	elif [[ ${RACE:-} ]] && is_concurrent "$folder" "$imports"; then
		race+=("$folder")
	else
		plain+=("$folder")
	fi
done <<<"$packages"

# The simulations make much garbage and keep little.
((${#plain[@]} == 0)) || GOGC=400 stage "the packages' tests" side_by_side plain "${plain[@]}"
((${#race[@]} == 0)) || stage "the packages' tests under the race detector" side_by_side race "${race[@]}"
[[ -z $(ls "$postponed") ]] || stage "the packages' tests of speed" one_at_a_time
((${#end_to_end[@]} == 0)) ||
	stage "the end-to-end tests" go_test plain -parallel $((parallel * 3 / 2)) -run "$regexp" "${end_to_end[@]}"
((status == 0))
