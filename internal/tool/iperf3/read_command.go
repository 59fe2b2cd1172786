package iperf3

import (
	"tare/internal/record"
	"tare/internal/tool/output"
)

var program = output.Program{Names: []string{"iperf3", "iperf"}, Describe: describeCommand}

var (
	longOptions = map[string]string{
		"client": "c", "port": "p", "length": "l", "bitrate": "b", "bandwidth": "b", "parallel": "P", "reverse": "R",
		"window": "w", "congestion": "C", "set-mss": "M", "zerocopy": "Z", "no-delay": "N",
	}
	loadSettings = []output.Setting{
		{Option: "l", Trait: "size", Default: "default"}, {Option: "b", Trait: "offered", Default: "default"},
		{Option: "P", Trait: "streams", Default: "1"}, {Option: "R", Trait: "direction", Default: "off"},
	}
	setupSettings = []output.Setting{
		{Option: "w", Trait: "window", Default: "default"}, {Option: "C", Trait: "congestion", Default: "default"},
		{Option: "M", Trait: "mss", Default: "default"}, {Option: "Z", Trait: "zerocopy", Default: "off"},
		{Option: "N", Trait: "no-delay", Default: "off"}, {Option: "fq-rate", Trait: "fq-rate", Default: "none"},
	}
)

func parseOptions(args []string) output.Options {
	options, _ := output.ParseOptions(args, "pfiFABcbtnklPwCMSLOTIX", longOptions)
	return options
}

func describeCommand(args []string) (record.Traits, bool) {
	o := parseOptions(args)
	if !o.Has("c") {
		return record.Traits{}, false
	}
	traits := output.TraitsOf(o, loadSettings, setupSettings)
	traits.Setup[output.Target] = output.Endpoint(o["c"], o["p"])
	return traits, true
}

// pastedOptions are those of the next run's command line, or nil.
func pastedOptions(out *output.Results) output.Options {
	if args, pasted := out.Arguments(); pasted {
		return parseOptions(args)
	}
	return nil
}
