// Package fio builds fio's command line, and reads its job files and reports.
package fio

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/agent/probe/disk"
	"tare/internal/spell"
)

// Args returns the command line for one trial on a file that is laid out already.
func Args(t disk.Trial, more Options) []string {
	l := t.Load
	options := Options{
		// A colon would separate several files.
		"filename": strings.ReplaceAll(t.File.Path, ":", `\:`), "allow_file_create": "0", "fallocate": "none",
		"rw": string(l.Pattern), "bs": fmt.Sprint(l.Block), "size": fmt.Sprint(l.Size),
		"iodepth": fmt.Sprint(l.Depth), "numjobs": fmt.Sprint(l.Jobs), "ioengine": "psync", "direct": "0",
		"time_based": "1", "ramp_time": fmt.Sprint(t.Slice.Warmup.Milliseconds(), "ms"),
		// A runtime of 0 would have no end.
		"runtime": fmt.Sprint(max(t.Slice.Duration.Milliseconds(), 1), "ms"),
		// Left to itself fio visits the same blocks in every trial, which suits a drive's cache.
		"randrepeat": "0",
		// The probe's latency includes the submission too.
		"lat_percentiles": "1", "percentile_list": "50:99:99.9",
		"group_reporting": "1", "thread": "1", "disk_util": "0",
	}
	// Newer versions of libaio's engine make a full fsync of an fdatasync. Such a load has a depth of 1 anyway.
	if l.Async && !l.Fsync {
		options["ioengine"] = "libaio"
	}
	if l.Direct {
		options["direct"] = "1"
	}
	if _, whole := more["fsync"]; l.Fsync && !whole {
		options["fdatasync"] = "1"
	}
	if l.Pattern == disk.RandRW {
		options["rwmixread"] = fmt.Sprint(math.Round(l.Reads * 100))
	}
	if !l.Pattern.Random() && l.Jobs > 1 {
		options["size"], options["offset_increment"] = fmt.Sprint(l.Part()), fmt.Sprint(l.Part())
	}
	maps.Copy(options, more)
	args := []string{"fio", "--output-format=json", "--eta=never", "--name=tare"}
	for _, option := range slices.Sorted(maps.Keys(options)) {
		args = append(args, "--"+option+"="+options[option])
	}
	return args
}

// Options are options of fio by name, beyond those that a disk.Load holds.
type Options map[string]string

// passedOptions lists the options that reach fio as the user wrote them. They shape
// the load. None names a file, a device or a command, or makes data compressible.
var passedOptions = []string{
	"cpus_allowed", "cpus_allowed_policy", "fdatasync", "fsync", "iodepth_batch", "iodepth_batch_complete",
	"iodepth_batch_complete_max", "iodepth_batch_complete_min", "iodepth_batch_submit", "iodepth_low", "ioengine",
	"norandommap", "percentage_random", "random_distribution", "random_generator", "rate", "rate_iops", "rate_process",
	"refill_buffers", "sync", "thinktime", "thinktime_blocks",
}

// ioEngines lists the engines that work on an ordinary file, and whether each is asynchronous.
var ioEngines = map[string]bool{
	"libaio": true, "io_uring": true, "posixaio": true,
	"psync": false, "sync": false, "pvsync": false, "pvsync2": false,
}

// plainValue leaves no room for a path, a variable or arithmetic, which fio may hand to a shell.
var plainValue = regexp.MustCompile(`^[\w.:,-]+$`)

// ParseOptions reads "name=value name=value".
func ParseOptions(text string) (Options, error) {
	options := Options{}
	for word := range strings.FieldsSeq(text) {
		if err := options.set(cutOption(word)); err != nil {
			return nil, err
		}
	}
	if len(options) == 0 {
		return nil, fmt.Errorf("want options such as %q", "rate_iops=500 random_distribution=zipf:1.2")
	}
	return options, nil
}

// cutOption splits name=value. A bare name is a switch that is on.
func cutOption(text string) (name, value string) {
	name, value, found := strings.Cut(text, "=")
	if !found {
		value = "1"
	}
	return strings.TrimSpace(name), strings.TrimSpace(value)
}

func (o Options) set(name, value string) error {
	_, isEngine := ioEngines[value]
	switch {
	case !slices.Contains(passedOptions, name):
		return fmt.Errorf("tare does not take the option %q from a user; "+
			"docs/storage.md lists those that it does", name)
	case name == "ioengine" && !isEngine:
		return spell.Unknown("ioengine", value, slices.Sorted(maps.Keys(ioEngines)))
	case !plainValue.MatchString(value):
		return fmt.Errorf("%s %q: want a plain value, with no path, variable or arithmetic", name, value)
	}
	o[name] = value
	return nil
}

// String gives a form that ParseOptions reads back.
func (o Options) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		words = append(words, name+"="+o[name])
	}
	return strings.Join(words, " ")
}

func (o Options) anyOn(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return o[name] != "" && o[name] != "0" && o[name] != "none"
	})
}

// Paced reports whether the options hold the load below what the disk can take.
func (o Options) Paced() bool { return o.anyOn("rate", "rate_iops", "thinktime") }

// Syncs reports whether the options force writes out of the page cache.
func (o Options) Syncs() bool { return o.anyOn("sync", "fsync", "fdatasync") }
