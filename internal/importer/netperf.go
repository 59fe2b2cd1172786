package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
)

var (
	netperfBanner  = regexp.MustCompile(`(?:^|MIGRATED )((?:TCP|UDP|OMNI|SCTP|DCCP)[\w /|]*?) TEST\b`)
	netperfBurst   = regexp.MustCompile(`first burst (\d+)`)
	netperfUnit    = regexp.MustCompile(`^(?:10\^(\d)bits|([KMG]?)Bytes)/s`)
	netperfFailure = regexp.MustCompile(`^(?:netperf: |netserver: |establish[ _]control|resolve_host:|(?:send|recv)_(?:data|omni|response\w*):|shutdown_control:).*`)
	// netperfBackground is a script's echo of a process that runs beside others.
	netperfBackground = regexp.MustCompile(`\bnetperf .*[^&]&$`)
)

// A netperfTest is a banner and the lines up to the next.
type netperfTest struct {
	name  string // from the banner, in upper case
	burst float64
	body  []string
	open  bool // the text ends in a number, with no line end to show that it is whole
	// beside is the number of processes that were started together with it, itself included.
	beside int
}

// netperfFields holds a result under the names of netperf's output selectors,
// whichever form it was printed in.
type netperfFields map[string]string

func (f netperfFields) number(key string) float64 { return number(f[key]) }

func readNetperf(text string, out *findings) {
	tests := splitNetperf(text)
	for len(tests) > 0 {
		n := max(1, tests[0].beside)
		if n > len(tests) {
			out.refuse(fmt.Errorf("%d processes were started at once, but only %d reported", n, len(tests)))
			return
		}
		if n > 1 {
			out.take(sumNetperf(tests[:n]))
		} else if m, err := tests[0].measurement(); !errors.Is(err, errNoNetperf) {
			out.take(m, err)
		}
		tests = tests[n:]
	}
}

// errNoNetperf marks the text before the first banner, when it is nothing of netperf's.
var errNoNetperf = errors.New("not netperf's output")

func splitNetperf(text string) []*netperfTest {
	test, background := new(netperfTest), 0
	tests := []*netperfTest{test}
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n") // -O aligns its header by leading space
		switch {
		case line == "" || len(line) > maxLine:
		case strings.Contains(line, " TEST") && netperfBanner.MatchString(line) && len(tests) <= maxResults:
			test = &netperfTest{name: strings.ToUpper(capture(netperfBanner, line)), beside: background}
			tests, background = append(tests, test), 0
			test.burst = number(cmp.Or(capture(netperfBurst, line), "0"))
		case strings.HasSuffix(line, "&") && netperfBackground.MatchString(line):
			background++
		case strings.Contains(line, "first burst "): // the rest of a wrapped banner
			test.burst = number(cmp.Or(capture(netperfBurst, line), "0"))
		case (strings.HasPrefix(line, "establish") || strings.HasPrefix(line, "resolve_host")) && test.name != "": // it fails before its banner
			test = &netperfTest{body: []string{line}}
			tests = append(tests, test)
		case !strings.HasPrefix(line, "Interim result") && !strings.HasPrefix(line, "NETPERF_"):
			test.body = append(test.body, line)
		}
	}
	last := text[len(text)-1]
	test.open = last == '.' || last >= '0' && last <= '9'
	return tests
}

// failure returns the first of netperf's own complaints.
func (t *netperfTest) failure() error {
	for _, line := range t.body {
		if strings.Contains(line, ":") || strings.HasPrefix(line, "establish") {
			if cause := netperfFailure.FindString(line); cause != "" {
				if strings.Contains(cause, "are you sure there is a netserver") {
					cause = "no netserver listening: " + cause
				}
				return errors.New(excerpt(cause))
			}
		}
	}
	return nil
}

func (t *netperfTest) measurement() (Measurement, error) {
	fields, err := t.fields()
	if err != nil {
		return Measurement{}, cmp.Or(t.failure(), err)
	}
	kind, direction, err := t.identify(fields)
	if err != nil {
		return Measurement{}, err
	}
	m := newMeasurement("netperf", kind)
	if direction != "" {
		m.textParam("direction", direction)
		err = fields.stream(&m, direction)
	} else {
		burst := max(t.burst, number(cmp.Or(fields["BURST_SIZE"], "0")), 0)
		if m.countParam("burst", burst); burst < 1<<20 {
			m.Concurrency = 1 + int(burst)
		}
		err = fields.transactions(&m)
	}
	if t.open && !slices.ContainsFunc(t.body, isClassicHeader) {
		m.doubt("cut-off", "netperf's output ends in a number with no line end, so the last value may have lost digits; check that the file is whole")
	}
	if strings.Contains(strings.Join(t.body, "\n"), "Desired confidence was not achieved") {
		m.doubt("unsteady", "netperf did not reach the confidence that -I asked for, and this is the mean of its iterations; "+
			"run it for longer, or on quieter machines")
	}
	return m, err
}

// identify names the workload, and the direction if it is a stream.
func (t *netperfTest) identify(f netperfFields) (kind, direction string, err error) {
	protocol, test, _ := strings.Cut(t.name, " ")
	if protocol == "OMNI" || protocol == "" {
		test = strings.ToUpper(cmp.Or(f["DIRECTION"], test))
		if protocol == "OMNI" {
			protocol = "TCP" // unless -T said otherwise, which only PROTOCOL shows
		}
		protocol = cmp.Or(f["PROTOCOL"], protocol)
	}
	switch protocol + " " + test {
	case "TCP STREAM", "TCP SENDFILE", "TCP SEND":
		kind, direction = tcpStream, forward
	case "TCP MAERTS", "TCP RECEIVE", "TCP RECV":
		kind, direction = tcpStream, reverse
	case "UDP STREAM", "UDP UNIDIRECTIONAL SEND", "UDP SEND":
		kind, direction = udpStream, forward
	case "TCP REQUEST/RESPONSE", "TCP SEND|RECV":
		kind = tcpRR
	case "UDP REQUEST/RESPONSE", "UDP SEND|RECV":
		kind = udpRR
	case "TCP CONNECT/REQUEST/RESPONSE":
		kind = tcpCRR
	default:
		if t.name == "" {
			return "", "", errors.New("there is no banner, so the test is unknown; run netperf without -P 0")
		}
		return "", "", fmt.Errorf("the test %s %s is not one that tare reads", excerpt(protocol), excerpt(test))
	}
	return kind, direction, nil
}

// bitsPerUnit gives the size of THROUGHPUT's unit, if it is one of data.
func (f netperfFields) bitsPerUnit() (float64, bool) {
	m := netperfUnit.FindStringSubmatch(f["THROUGHPUT_UNITS"])
	switch {
	case m == nil:
		return 0, false
	case m[1] != "":
		return number("1e" + m[1]), true
	}
	return 8 * scale(m[2], kibi), true
}

var errNetperfUnit = errors.New("the throughput has no known unit; add THROUGHPUT_UNITS to the output selectors")

// stream leaves the latencies out: they time calls to send, not round trips.
func (f netperfFields) stream(m *Measurement, direction string) error {
	bits, known := f.bitsPerUnit()
	if !known {
		return errNetperfUnit
	}
	sender, receiver := "LOCAL_", "REMOTE_"
	if direction == reverse {
		sender, receiver = receiver, sender
	}
	m.set(record.Throughput, number(cmp.Or(f["THROUGHPUT"], f[receiver+"RECV_THROUGHPUT"]))*bits)
	m.setKnown(SentThroughput, f.number(sender+"SEND_THROUGHPUT")*bits)
	m.sizeParam("size", f.number(sender+"SEND_SIZE"))
	if m.Kind == tcpStream {
		m.countParam("streams", 1)
		if n := f.number(sender + "TRANSPORT_RETRANS"); n >= 0 {
			m.set(record.Retransmits, n)
		}
		return nil
	}
	if sent, received := f.number(sender+"SEND_CALLS"), f.number(receiver+"RECV_CALLS"); sent > 0 && received >= 0 {
		m.set(record.Loss, max(0, 1-received/sent))
		m.count("sent-packets", sent)
		m.count("packets", received)
	}
	return nil
}

func (f netperfFields) transactions(m *Measurement) error {
	request, response := f.number("REQUEST_SIZE"), f.number("RESPONSE_SIZE")
	if m.sizeParam("size", request); response != request {
		m.sizeParam("reply", response)
	}
	switch bits, isData := f.bitsPerUnit(); {
	case f["TRANSACTION_RATE"] != "":
		m.set(record.Rate, f.number("TRANSACTION_RATE"))
	case isData && request+response > 0: // -f gives both directions' data in place of the rate
		m.set(record.Rate, f.number("THROUGHPUT")*bits/(8*(request+response)))
	case f["THROUGHPUT_UNITS"] == "Trans/s":
		m.set(record.Rate, f.number("THROUGHPUT"))
	case f["THROUGHPUT"] != "" && f["MEAN_LATENCY"]+f["P50_LATENCY"]+f["P99_LATENCY"] == "":
		return errNetperfUnit
	case f["THROUGHPUT"] != "":
		m.doubt("rate-withheld", "%v", errNetperfUnit)
	}
	m.setKnown(record.LatencyMean, number(cmp.Or(f["MEAN_LATENCY"], f["RT_LATENCY"]))*micro)
	m.setKnown(record.LatencyP50, f.number("P50_LATENCY")*micro)
	m.setKnown(record.LatencyP99, f.number("P99_LATENCY")*micro)
	return nil
}

// sumNetperf makes one sample of processes that ran at once. Latencies do not add up and are left out.
func sumNetperf(tests []*netperfTest) (Measurement, error) {
	var total Measurement
	sums, counts := map[record.MetricName]float64{}, map[record.Counter]float64{}
	for i, test := range tests {
		m, err := test.measurement()
		if err != nil {
			return m, fmt.Errorf("process %d of %d that ran at once: %w", i+1, len(tests), err)
		}
		if i == 0 {
			total = m
		} else if m.workloadID() != total.workloadID() {
			return m, errors.New("different tests ran at once, so their results can neither be added nor taken apart")
		}
		for _, v := range m.Values {
			sums[v.Name] += v.Number
		}
		for name, n := range m.Counts {
			counts[name] += float64(n)
		}
	}
	total.Values = nil
	for _, name := range []record.MetricName{record.Throughput, SentThroughput, record.Rate} {
		total.setKnown(name, sums[name])
	}
	for name, n := range counts {
		total.count(name, n)
	}
	if counts["sent-packets"] > 0 {
		total.set(record.Loss, max(0, 1-counts["packets"]/counts["sent-packets"]))
	}
	if total.Concurrency *= len(tests); total.Concurrency > 0 {
		total.countParam("connections", float64(len(tests)))
	} else {
		total.countParam("streams", float64(len(tests)))
	}
	return total, nil
}
