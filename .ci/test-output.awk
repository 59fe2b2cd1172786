# Shortens the output of "go test -v": what a test logs is printed only if it fails or never ends, and then at once.
# Each test's time is added to the file that "times" names, and each failed test to the file that "failures" names.

function top(name) { sub(/\/.*/, "", name); return name }

# A crash or a timeout leaves tests that never ended.
function print_unfinished(    name) {
	for (name in logged) printf "%s", logged[name]
	split("", logged)
	current = ""
}

{ sub(/\r$/, "") }

/^=== (RUN|CONT|NAME|PAUSE) / { current = top($3); next }

/^--- (PASS|FAIL|SKIP): / {
	print int(substr($4, 2)), $3 >>times
	if ($2 == "FAIL:") {
		printf "%s", logged[$3]
		print >>failures
	} else if ($2 == "SKIP:" && logged[$3] ~ /postponed/) {
		delete logged[$3]
		next
	} else if ($2 == "SKIP:") {
		printf "%s", logged[$3]
	}
	if ($2 != "PASS:") print
	delete logged[$3]
	current = ""
	next
}

/^ +--- PASS: / || /^PASS$/ { next }

/^(ok|FAIL)([ \t]|$)/ { print_unfinished() }

current != "" { logged[current] = logged[current] $0 "\n"; next }

{ print }

END { print_unfinished() }
