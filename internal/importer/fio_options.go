package importer

import (
	"cmp"
	"regexp"
	"strings"
)

// fioOptions are a job's options as the user wrote them, with the global ones.
type fioOptions map[string]string

// allOptions marks a set in which a missing option has its default. The text
// forms show only a few.
const allOptions = " all"

var fioSize = regexp.MustCompile(`^(?i)([\d.]+)([kmgtp]?)(?:(ib)|i|b)?$`)

func (o fioOptions) complete() bool { return o[allOptions] != "" }

// on reports whether an option is given, and not as 0.
func (o fioOptions) on(name string) bool {
	value, given := o[name]
	return given && value != "0" && value != "none"
}

// buffered reports whether I/O is known to go through the page cache.
func (o fioOptions) buffered() bool {
	return o["direct"] == "0" || o["buffered"] == "1" || o.complete() && !o.on("direct") && o["buffered"] != "0"
}

func (o fioOptions) pattern() string {
	if pattern := cmp.Or(o["rw"], o["readwrite"], "read"); pattern != "readwrite" {
		return pattern
	}
	return "rw"
}

// block gives the one size of all I/O in bytes, or 0 if it varies. Unless
// kb_base is 1000, fio takes 4k and 4Ki as 4096, and 4KiB as 4000.
func (o fioOptions) block() float64 {
	m := fioSize.FindStringSubmatch(cmp.Or(o["bs"], o["blocksize"], "4096"))
	if m == nil || o["bssplit"]+o["bsrange"] != "" {
		return 0
	}
	if (m[3] != "") == (o["kb_base"] == "1000") {
		return number(m[1]) * scale(m[2], kibi)
	}
	return number(m[1]) * scale(m[2], 1000)
}

// parseFioOptions reads "key=value key=value".
func parseFioOptions(text string) fioOptions {
	options := fioOptions{}
	for field := range strings.FieldsSeq(text) {
		if key, value, _ := strings.Cut(field, "="); value != "" {
			options[key] = value
		}
	}
	return options
}
