package netperf

import (
	"cmp"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

var program = output.Program{Names: []string{"netperf"}, Describe: describeCommand}

// A commandLine has the options before "--", and the test's own after it.
type commandLine struct{ global, test output.Options }

var setupSettings = []output.Setting{
	{Option: "s", Trait: "local-buffer", Default: "default"}, {Option: "S", Trait: "remote-buffer", Default: "default"},
	{Option: "D", Trait: "no-delay", Default: "off"}, {Option: "K", Trait: "congestion", Default: "default"},
}

func parseCommand(args []string) *commandLine {
	global, rest := output.ParseOptions(args, "aAbBDfFHiIlLnOoPpstTvWwyYZ", nil)
	test, _ := output.ParseOptions(rest, "bdeHikKlLmMoOpPqrRsStTuwW", nil)
	return &commandLine{global, test}
}

func describeCommand(args []string) (record.Traits, bool) {
	c := parseCommand(args)
	// Each of these options is one value for both ends, or two with a comma between them.
	request, reply, both := strings.Cut(strings.ReplaceAll(cmp.Or(c.test["r"], "1"), ":", ","), ",")
	if !both {
		reply = request
	}
	sizes := output.Options{"r": request, "reply": reply, "m": strings.ReplaceAll(c.test["m"], ",", "/")}
	load := sizes.Traits(output.Setting{Option: "m", Trait: "size", Default: "default"})
	if c.test.Has("r") || strings.HasSuffix(c.banner(), "RESPONSE") {
		load = sizes.Traits(output.Setting{Option: "r", Trait: "size", Default: "1"},
			output.Setting{Option: "reply", Trait: "reply", Default: "1"})
	}
	if !strings.Contains(c.banner(), "$") { // The output names the test that a loop chose.
		load["test"] = c.banner()
	}
	traits := record.Traits{Load: load, Setup: c.test.Traits(setupSettings...)}
	traits.Setup[output.Target], _, _ = strings.Cut(c.global["H"], ",")
	return traits, len(c.global) > 0 && !c.global.Has("V") && !c.global.Has("h")
}

// banner gives the test's name as its banner would.
func (c *commandLine) banner() string {
	return strings.NewReplacer("_CRR", " CONNECT/REQUEST/RESPONSE", "_RR", " REQUEST/RESPONSE", "_", " ").
		Replace(strings.ToUpper(cmp.Or(c.global["t"], "TCP_STREAM")))
}

// unit gives that of THROUGHPUT, as netperf would print it, or "" if it is not known.
func (c *commandLine) unit(isStream bool) string {
	format := cmp.Or(c.global["f"], "x")
	if isStream {
		format = cmp.Or(c.global["f"], "m")
	}
	return map[string]string{
		"x": "Trans/s", "k": "10^3bits/s", "m": "10^6bits/s", "g": "10^9bits/s",
		"K": "KBytes/s", "M": "MBytes/s", "G": "GBytes/s",
	}[format]
}
