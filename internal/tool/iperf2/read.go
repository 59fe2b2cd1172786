// Package iperf2 reads the text reports of iperf 2, which is another program than iperf3.
package iperf2

import (
	"regexp"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

// Format reads the report of a client or a server, with or without -e.
var Format = output.Format{
	Name: "iperf2",
	Recognise: output.Mentions("Client connecting to ", " connected with ", "bits/sec", "Bytes/sec",
		"connect failed: "),
	Read:    read,
	Program: &output.Program{Names: []string{"iperf", "iperf2"}, Describe: describeCommand},
}

var (
	clientPattern     = regexp.MustCompile(`^Client connecting to (\S+), (TCP|UDP) port (\d+)`)
	serverPattern     = regexp.MustCompile(`^Server listening on (TCP|UDP) port \d+`)
	connectionPattern = regexp.MustCompile(`^\[ *(\*?)(\d+)\] local ([^\s%]+)\S* port (\d+) ` +
		`connected with ([^\s%]+)\S* port (\d+)`)
	rowPattern = regexp.MustCompile(`^\[ *(\*?)(\d+|SUM)(?:-(\d+))?\] +([\d.]+)- *([\d.]+) sec +[\d.]+ [KMGT]?Bytes +` +
		`([\d.]+) ([KMGT]?)(bits|Bytes)/sec(?: +([\d.]+) ms +(\d+)/ *(\d+) +\()?`)
	// ownTimePattern has the decimals that iperf3 never prints.
	ownTimePattern = regexp.MustCompile(`\.(?:\d|\d{4})$`)
	notePattern    = regexp.MustCompile(`^\[ *(\d+)\] (?:Sent (\d+) datagrams|Server Report:)`)
	pacePattern    = regexp.MustCompile(`^Sending (\d+) byte datagrams(?:, IPG target: ([\d.]+) us)?`)
	failurePattern = regexp.MustCompile(`^(?:tcp |udp )?(?:connect|read|write\d?|bind) failed: .*`)
)

var (
	longOptions = map[string]string{
		"client": "c", "port": "p", "len": "l", "bandwidth": "b", "parallel": "P", "reverse": "R", "udp": "u",
		"window": "w", "mss": "M", "tcp-congestion": "Z", "dualtest": "d", "tradeoff": "r",
	}
	loadSettings = []output.Setting{
		{Option: "l", Trait: "size", Default: "default"}, {Option: "b", Trait: "offered", Default: "default"},
		{Option: "R", Trait: "direction", Default: "off"},
	}
	setupSettings = []output.Setting{
		{Option: "w", Trait: "window", Default: "default"}, {Option: "M", Trait: "mss", Default: "default"},
		{Option: "Z", Trait: "congestion", Default: "default"}, {Option: "c", Trait: output.Target},
	}
)

func parseOptions(args []string) output.Options {
	options, _ := output.ParseOptions(args, "bcfilnoptwxyBFHLMPSTZ", longOptions)
	return options
}

func describeCommand(args []string) (record.Traits, bool) {
	o := parseOptions(args)
	if !o.Has("c") {
		return record.Traits{}, false
	}
	return output.TraitsOf(o, loadSettings, setupSettings), true
}

// A scanner cuts lines into tests. A client's begins with its banner, and a server's with its first connection.
type scanner struct {
	open *test
	// failure is an error that came while no test was under way. Standard error overtakes the banner.
	failure string
	out     *output.Results
}

func read(text string, out *output.Results) {
	s := scanner{open: newTest(), out: out}
	for line := range output.Lines(text) {
		if s.scan(line); out.Fatal != nil {
			return
		}
	}
	s.finish()
	if s.failure != "" && !strings.HasPrefix(s.failure, "read") && !strings.HasPrefix(s.failure, "write") {
		out.Refuse(output.Failure(s.failure))
	}
}

func (s *scanner) finish() {
	t := s.open
	if t.end == client || len(t.streams) > 0 || t.sum != nil {
		var command output.Options
		if args, pasted := s.out.Arguments(); pasted {
			command = parseOptions(args)
		}
		s.out.AddOrRefuse(t.measurement(command))
	}
	s.open = newTest()
}

func (s *scanner) scan(line string) {
	switch t := s.open; {
	case line[0] == '[':
		s.scanStream(line)
	case strings.HasPrefix(line, "Client connecting to "):
		s.openClient(clientPattern.FindStringSubmatch(line))
	case strings.HasPrefix(line, "Server listening on ") && serverPattern.MatchString(line):
		s.finish()
		s.open.end, s.open.udp = server, strings.Contains(line, " UDP ")
	case strings.Contains(line, "Connecting to host "), strings.Contains(line, "Accepted connection from "):
		s.finish() // iperf3's lines follow.
	case strings.HasPrefix(line, "Sending "):
		if m := pacePattern.FindStringSubmatch(line); m != nil {
			t.size, t.gap = output.Number(m[1]), output.Number(m[2])*output.Micro
		}
	case !strings.Contains(line, " failed: ") || !failurePattern.MatchString(line):
	case t.end == client && (!t.hasRows || t.udp || !strings.Contains(line, "connect failed")):
		t.failure = line
	default:
		s.failure = line
	}
}

func (s *scanner) openClient(m []string) {
	if m == nil {
		return
	}
	// With -d the server turns client while its first connection is under way.
	twoWay := s.open.end == server && len(s.open.streams) > 0 && !s.open.hasRows
	if twoWay {
		s.open = newTest()
	}
	s.finish()
	t := s.open
	t.end, t.udp, t.port, t.target = client, m[2] == "UDP", m[3], output.Endpoint(m[1], m[3])
	t.twoWay, t.failure, s.failure = twoWay, s.failure, ""
}

func (s *scanner) scanStream(line string) {
	t := s.open
	if strings.HasPrefix(line, "[ ID] Interval       Transfer") {
		if t.end == unknownEnd && t.hasRows && t.reporting == "" {
			s.finish()
		}
		s.open.titled = true
	} else if strings.Contains(line, " connected with ") {
		s.connect(connectionPattern.FindStringSubmatch(line), line)
	} else if m := notePattern.FindStringSubmatch(line); m != nil && t.streams[m[1]] != nil {
		if m[2] == "" {
			t.reporting = m[1]
		} else {
			t.udp, t.streams[m[1]].sent = true, output.Number(m[2])
		}
	} else if strings.Contains(line, "/sec") && !isIperf3Row(line) {
		m := rowPattern.FindStringSubmatch(line)
		if m != nil && (t.end != unknownEnd || t.titled || len(t.streams) > 0 || ownTimePattern.MatchString(m[5])) {
			t.addRow(m)
		}
	}
}

func isIperf3Row(line string) bool {
	return strings.Contains(line, "  sec ") || strings.HasSuffix(line, "sender") || strings.HasSuffix(line, "receiver")
}

func (s *scanner) connect(m []string, line string) {
	if m == nil {
		return
	}
	if old := s.open; old.hasRows && old.end != client {
		s.finish()
		s.open.end, s.open.udp = old.end, old.udp
	}
	t := s.open
	t.reverse = t.reverse || strings.Contains(line, "(reverse)")
	t.twoWay = t.twoWay || m[1] != "" || strings.Contains(line, "(full-duplex)") || t.end == client && m[6] != t.port
	if len(t.streams) == 0 {
		t.local, t.remote = m[3], m[5]
	}
	t.ports = append(t.ports, output.Number(m[4]), output.Number(m[6]))
	t.stream(m[2])
}
