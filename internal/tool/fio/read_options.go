package fio

import (
	"cmp"
	"regexp"

	"tare/internal/tool/output"
)

// ReportedOptions are a job's options as the user wrote them, with the global ones.
type ReportedOptions map[string]string

// allOptions marks a set in which a missing option has its default. The text
// forms show only a few.
const allOptions = " all"

var sizePattern = regexp.MustCompile(`^(?i)([\d.]+)([kmgtp]?)(?:(ib)|i|b)?$`)

func (o ReportedOptions) complete() bool { return o[allOptions] != "" }

// on reports whether an option is given, and not as 0.
func (o ReportedOptions) on(name string) bool {
	value, given := o[name]
	return given && value != "0" && value != "none"
}

// buffered reports whether I/O is known to go through the page cache.
func (o ReportedOptions) buffered() bool {
	return o["direct"] == "0" || o["buffered"] == "1" || o.complete() && !o.on("direct") && o["buffered"] != "0"
}

func (o ReportedOptions) pattern() string {
	if pattern := cmp.Or(o["rw"], o["readwrite"], "read"); pattern != "readwrite" {
		return pattern
	}
	return "rw"
}

// block gives the one size of all I/O in bytes, or 0 if it varies. Unless
// kb_base is 1000, fio takes 4k and 4Ki as 4096, and 4KiB as 4000.
func (o ReportedOptions) block() float64 {
	m := sizePattern.FindStringSubmatch(cmp.Or(o["bs"], o["blocksize"], "4096"))
	if m == nil || o["bssplit"]+o["bsrange"] != "" {
		return 0
	}
	if (m[3] != "") == (o["kb_base"] == "1000") {
		return output.Number(m[1]) * output.Scale(m[2], output.Kibi)
	}
	return output.Number(m[1]) * output.Scale(m[2], 1000)
}

// MarkPartial says that the options are only some of those that fio was given.
func (o ReportedOptions) MarkPartial() { delete(o, allOptions) }
