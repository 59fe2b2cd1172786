package fio

import (
	"cmp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

var program = output.Program{Names: []string{"fio"}, Describe: describeCommand, ManyResults: true}

var (
	aliases      = map[string]string{"readwrite": "rw", "blocksize": "bs"}
	loadSettings = []output.Setting{
		{Option: "rw", Trait: "pattern", Default: "read"}, {Option: "bs", Trait: "block", Default: "4k"},
		{Option: "iodepth", Trait: "depth", Default: "1"}, {Option: "numjobs", Trait: "jobs", Default: "1"},
		{Option: "rate_iops", Trait: "offered", Default: "none"},
	}
	setupSettings = []output.Setting{
		{Option: "direct", Trait: "direct", Default: "0"}, {Option: "ioengine", Trait: "ioengine", Default: "psync"},
		{Option: "size", Trait: "size"}, {Option: "sync", Trait: "sync", Default: "0"},
		{Option: "fsync", Trait: "fsync", Default: "0"}, {Option: "fdatasync", Trait: "fdatasync", Default: "0"},
	}
)

// describeCommand knows the options of one job that the command itself defines, and nothing of a job file's.
func describeCommand(args []string) (record.Traits, bool) {
	args, jobs := slices.Clone(args), 0
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") {
			args[i] = "-" + arg // fio takes long options with one dash too.
		}
		if name, _, _ := strings.Cut(args[i], "="); name == "--name" {
			jobs++
		}
	}
	o, _ := output.ParseOptions(args, "", aliases)
	if jobs != 1 {
		return record.Traits{}, len(args) > 0 && !o.Has("version") && !o.Has("server")
	}
	traits := output.TraitsOf(o, loadSettings, setupSettings)
	traits.Setup[output.Target] = cmp.Or(o["directory"], o["filename"])
	return traits, true
}

func statesBlock(args []string) bool {
	traits, _ := describeCommand(args)
	return traits.Load["block"] != "" && !strings.Contains(traits.Load["block"], "$")
}
