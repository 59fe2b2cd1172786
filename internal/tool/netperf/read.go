package netperf

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

// Format reads the classic tables, and the output of -k, -o and -O.
var Format = output.Format{
	Name: "netperf",
	Recognise: output.Mentions(" TEST ", "THROUGHPUT=", "netperf", "establish_control", "establish control",
		"Microseconds", " secs. "),
	Read:    read,
	Program: &program,
}

// ReadOutput reads what one run of netperf printed.
func ReadOutput(printed string) (output.Measurement, error) { return Format.ReadOne(printed) }

var (
	bannerPattern  = regexp.MustCompile(`(?:^ *|MIGRATED )((?:TCP|UDP|OMNI|SCTP|DCCP)[\w /|]*?) TEST\b`)
	burstPattern   = regexp.MustCompile(`first burst (\d+)`)
	unitPattern    = regexp.MustCompile(`^(?:10\^(\d)bits|([KMG]?)Bytes)/s`)
	failurePattern = regexp.MustCompile(`^(?:netperf: |netserver: |establish[ _]control|resolve_host:|` +
		`(?:send|recv|udp|tcp)_\w+:|shutdown_control:).*`)
	targetPattern = regexp.MustCompile(` to (\S+) \(`)
)

// A testReport is a banner and the lines up to the next.
type testReport struct {
	name     string // from the banner, in upper case
	burst    float64
	body     []string
	maybeCut bool // the text ends in a number, with no line end to show that it is whole
	target   string
	command  *commandLine // nil where none was pasted
}

// selectors holds a result under the names of netperf's output selectors,
// whichever form it was printed in.
type selectors map[string]string

func (f selectors) number(key string) float64 { return output.Number(f[key]) }

func read(text string, out *output.Results) {
	for _, test := range splitTests(text) {
		if args, pasted := out.Arguments(); pasted {
			test.command = parseCommand(args)
		}
		if m, err := test.measurement(); !errors.Is(err, errNotNetperf) {
			out.AddOrRefuse(m, err)
		}
	}
}

// errNotNetperf marks the text before the first banner, when it is nothing of netperf's.
var errNotNetperf = errors.New("not netperf's output")

func splitTests(text string) []*testReport {
	test := new(testReport)
	tests := []*testReport{test}
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n") // -O aligns its header by leading space
		switch {
		case line == "" || len(line) > output.MaxLine:
		case strings.Contains(line, " TEST") && bannerPattern.MatchString(line) && len(tests) <= output.MaxResults:
			test = &testReport{name: strings.ToUpper(output.Capture(bannerPattern, line))}
			tests, test.target = append(tests, test), output.Capture(targetPattern, line)
			test.burst = output.Number(cmp.Or(output.Capture(burstPattern, line), "0"))
		case strings.Contains(line, "first burst "): // the rest of a wrapped banner
			test.burst = output.Number(cmp.Or(output.Capture(burstPattern, line), "0"))
		case (strings.HasPrefix(line, "establish") || strings.HasPrefix(line, "resolve_host")) &&
			test.name != "": // netperf fails so before it prints its banner.
			test = &testReport{body: []string{line}}
			tests = append(tests, test)
		case !strings.HasPrefix(line, "Interim result") && !strings.HasPrefix(line, "NETPERF_"):
			test.body = append(test.body, line)
		}
	}
	last := text[len(text)-1]
	test.maybeCut = last == '.' || last >= '0' && last <= '9'
	return tests
}

// failure returns the first of netperf's own complaints.
func (t *testReport) failure() error {
	for _, line := range t.body {
		if strings.Contains(line, ":") || strings.HasPrefix(line, "establish") {
			if cause := failurePattern.FindString(strings.TrimSpace(line)); cause != "" {
				if strings.Contains(cause, "are you sure there is a netserver") {
					cause = "no netserver listening: " + cause
				}
				return output.Failure(cause)
			}
		}
	}
	return nil
}

func (t *testReport) measurement() (output.Measurement, error) {
	fields, err := t.fields()
	if err != nil {
		return output.Measurement{}, cmp.Or(t.failure(), err)
	}
	kind, direction, err := t.identify(fields)
	if err != nil {
		return output.Measurement{}, err
	}
	m := output.NewMeasurement("netperf", kind)
	m.SetSetup(output.Target, t.target)
	if t.command != nil && fields["THROUGHPUT_UNITS"] == "" {
		fields["THROUGHPUT_UNITS"] = t.command.unit(direction != "")
	}
	if t.name == "" && t.command != nil && fields["DIRECTION"] == "" {
		m.AddDoubt("trimmed", "netperf's banner is missing, so the test is taken from the command line; "+
			"check that the two belong together")
	}
	if direction != "" {
		m.SetTextParam("direction", direction)
		err = fields.stream(&m, direction)
	} else {
		burst := max(t.burst, output.Number(cmp.Or(fields["BURST_SIZE"], "0")), 0)
		m.SetCountParam("burst", burst)
		if burst < 1<<20 {
			m.Concurrency = 1 + int(burst)
		}
		err = fields.transactions(&m)
	}
	if t.maybeCut && !slices.ContainsFunc(t.body, isClassicHeader) {
		m.AddDoubt("cut-off", "netperf's output ends in a number with no line end, "+
			"so the last value may have lost digits; check that the file is whole")
	}
	if strings.Contains(strings.Join(t.body, "\n"), "Desired confidence was not achieved") {
		m.AddDoubt("unsteady", "netperf did not reach the confidence that -I asked for, "+
			"and this is the mean of its iterations; run it for longer, or on quieter machines")
	}
	return m, err
}

// identify names the workload, and the direction if it is a stream.
func (t *testReport) identify(f selectors) (kind, direction string, err error) {
	name := t.name
	if name == "" && t.command != nil && f["DIRECTION"] == "" {
		name = t.command.banner()
	}
	protocol, test, _ := strings.Cut(name, " ")
	if protocol == "OMNI" || protocol == "" {
		if test == "" && f["THROUGHPUT_UNITS"] == "Trans/s" && protocol != "" {
			test = "SEND|RECV"
		}
		test = strings.ToUpper(cmp.Or(f["DIRECTION"], test))
		if protocol == "OMNI" {
			protocol = "TCP" // unless -T said otherwise, which the banner does not show
		}
		if t.command != nil {
			protocol = strings.ToUpper(cmp.Or(t.command.test["T"], protocol))
		}
		protocol = cmp.Or(f["PROTOCOL"], protocol)
	}
	switch protocol + " " + test {
	case "TCP STREAM", "TCP SENDFILE", "TCP SEND":
		kind, direction = output.TCPStream, output.Forward
	case "TCP MAERTS", "TCP RECEIVE", "TCP RECV":
		kind, direction = output.TCPStream, output.Reverse
	case "UDP STREAM", "UDP UNIDIRECTIONAL SEND", "UDP SEND":
		kind, direction = output.UDPStream, output.Forward
	case "TCP REQUEST/RESPONSE", "TCP SEND|RECV":
		kind = output.TCPRR
	case "UDP REQUEST/RESPONSE", "UDP SEND|RECV":
		kind = output.UDPRR
	case "TCP CONNECT/REQUEST/RESPONSE":
		kind = output.TCPCRR
	default:
		if name == "" {
			return "", "", errors.New("there is no banner, so the test is unknown; " +
				"paste it or the command line too, and run netperf without -P 0")
		}
		if test == "" {
			return "", "", errors.New("the banner does not name the test; add DIRECTION to the output selectors")
		}
		return "", "", fmt.Errorf("the test %s %s is not one that tare reads", output.Excerpt(protocol),
			output.Excerpt(test))
	}
	return kind, direction, nil
}

// bitsPerUnit gives the size of THROUGHPUT's unit, if it is one of data.
func (f selectors) bitsPerUnit() (float64, bool) {
	m := unitPattern.FindStringSubmatch(f["THROUGHPUT_UNITS"])
	switch {
	case m == nil:
		return 0, false
	case m[1] != "":
		return output.Number("1e" + m[1]), true
	}
	return 8 * output.Scale(m[2], output.Kibi), true
}

var errNoUnit = errors.New("the throughput has no known unit; add THROUGHPUT_UNITS to the output selectors")

// stream leaves the latencies out: they time calls to send, not round trips.
func (f selectors) stream(m *output.Measurement, direction string) error {
	bits, known := f.bitsPerUnit()
	if !known {
		return errNoUnit
	}
	sender, receiver := "LOCAL_", "REMOTE_"
	if direction == output.Reverse {
		sender, receiver = receiver, sender
	}
	m.Set(record.Throughput, output.Number(cmp.Or(f["THROUGHPUT"], f[receiver+"RECV_THROUGHPUT"]))*bits)
	m.SetKnown(output.SentThroughput, f.number(sender+"SEND_THROUGHPUT")*bits)
	m.SetSizeParam("size", f.number(sender+"SEND_SIZE"))
	if m.Kind == output.TCPStream {
		m.SetCountParam("streams", 1)
		if n := f.number(sender + "TRANSPORT_RETRANS"); n >= 0 {
			m.Set(record.Retransmits, n)
		}
		return nil
	}
	if sent, received := f.number(sender+"SEND_CALLS"), f.number(receiver+"RECV_CALLS"); sent > 0 && received >= 0 {
		m.Set(record.Loss, max(0, 1-received/sent))
		m.SetCount("sent-packets", sent)
		m.SetCount("packets", received)
	}
	return nil
}

func (f selectors) transactions(m *output.Measurement) error {
	request, response := f.number("REQUEST_SIZE"), f.number("RESPONSE_SIZE")
	m.SetSizeParam("size", request)
	if response != request {
		m.SetSizeParam("reply", response)
	}
	switch bits, isData := f.bitsPerUnit(); {
	case f["TRANSACTION_RATE"] != "":
		m.Set(record.Rate, f.number("TRANSACTION_RATE"))
	case isData && request+response > 0: // -f gives both directions' data in place of the rate
		m.Set(record.Rate, f.number("THROUGHPUT")*bits/(8*(request+response)))
	case f["THROUGHPUT_UNITS"] == "Trans/s":
		m.Set(record.Rate, f.number("THROUGHPUT"))
	case f["THROUGHPUT"] != "" && f["MEAN_LATENCY"]+f["P50_LATENCY"]+f["P99_LATENCY"] == "":
		return errNoUnit
	case f["THROUGHPUT"] != "":
		m.AddDoubt("rate-withheld", "%v", errNoUnit)
	}
	m.SetKnown(record.LatencyMean, output.Number(cmp.Or(f["MEAN_LATENCY"], f["RT_LATENCY"]))*output.Micro)
	m.SetKnown(record.LatencyP50, f.number("P50_LATENCY")*output.Micro)
	m.SetKnown(record.LatencyP99, f.number("P99_LATENCY")*output.Micro)
	return nil
}
