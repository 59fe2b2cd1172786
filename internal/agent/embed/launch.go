package embed

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// launcher receives the agent on standard input and becomes it. The file is
// unlinked before its first byte arrives, so nothing stays however the session
// ends. The script needs only a POSIX shell and what busybox has. It holds no
// single quote, backslash or exclamation mark, so that any login shell, csh and
// fish included, hands it on unchanged.
const launcher = `size=$1 sum=$2; shift 2; file=;
for dir in "$TMPDIR" /tmp /var/tmp /dev/shm "$HOME" .; do
 [ -n "$dir" ] && try=$(mktemp "$dir/tare-agent.XXXXXX" 2>/dev/null) || continue;
 if echo : >"$try" && chmod 700 "$try" && "$try" 2>/dev/null; then file=$try; break; fi;
 rm -f "$try";
done;
[ -n "$file" ] || { echo "no folder here lets this user write and run a program: set TMPDIR to one" >&2; exit 1; };
exec 3>"$file" 4<"$file"; rm -f "$file";
head -c "$size" >&3 || { echo "cannot store the agent in $dir" >&2; exit 1; };
exec 3>&-;
got=$(sha256sum <&4) || exit 1;
[ "${got%% *}" = "$sum" ] || { echo "the agent arrived damaged: its checksum is ${got%% *}, not $sum" >&2; exit 1; };
exec /proc/self/fd/4 "$@"`

// Command returns the command that, on the other machine, reads the binary from
// its standard input, verifies its checksum and runs it with args.
func (b Binary) Command(args ...string) []string {
	script := strings.ReplaceAll(launcher, "\n", " ")
	return append([]string{"sh", "-c", script, "tare-agent", fmt.Sprint(len(b.Data)), b.SHA256}, args...)
}

// Send starts writing the binary to the standard input of Command. Write
// nothing else there until the agent has greeted, as agent.Connect does. A
// failed write needs no report: the greeting then fails, with the cause.
func (b Binary) Send(stdin io.Writer) {
	go func() {
		const chunk = 256 << 10 // within what a WebSocket message may hold
		for part := range slices.Chunk(b.Data, chunk) {
			if _, err := stdin.Write(part); err != nil {
				return
			}
		}
	}()
}
