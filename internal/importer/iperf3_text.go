package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The patterns are not anchored, because -T and --timestamps put text before each line.
var (
	iperfRow = regexp.MustCompile(`\[ *(\d+|SUM)\](?:\[([TR]X-[CS])\])? +[\d.]+- *[\d.]+ +sec +` +
		`([\d.]+) ([KMGT]?)Bytes +([\d.]+) ([KMGT]?)(bits|Bytes)/sec(.*)`)
	iperfDatagrams = regexp.MustCompile(`([\d.]+) ms +(-?\d+)/ *(\d+)`)
	iperfPorts     = regexp.MustCompile(`local \S+ port (\d+) connected to \S+ port (\d+)`)
	iperfSettings  = regexp.MustCompile(`Starting Test: protocol: \w+, \d+ streams, (\d+) byte blocks`)
	iperfCPU       = regexp.MustCompile(`(?:local|remote)/\w+ ([\d.]+)%`)
	iperfSentCount = regexp.MustCompile(`\] Sent \d+ datagrams`)
	iperfFailure   = regexp.MustCompile(`iperf3: ((?:error|interrupt|parameter error) - .*|the (?:client|server) has .*)`)
)

// An iperfLine is one row of the closing summary.
type iperfLine struct {
	id          string // of the stream, or SUM
	role        string // such as TX-C, with --bidir
	end         string // sender, receiver, or empty for an old UDP summary, which is both
	bytes, rate float64
	rest        string
}

// An iperfText gathers the lines of one test.
type iperfText struct {
	iperfRun
	started bool
	opened  float64 // the streams that connected, in both directions
	failure string
	summary []iperfLine
	last    string // the last row that has no label
	repeats bool   // an interval was printed twice
	old     bool   // the summary's rows have no labels
	quoting bool   // within the server's report, which --get-server-output appends
}

func readIperfText(text string, out *findings) {
	t, version := new(iperfText), ""
	finish := func() {
		// Standard error overtakes buffered output, so word of an interruption
		// can come before the run that it ended.
		if t.interrupted() && !t.started && len(t.summary) == 0 {
			t = &iperfText{failure: t.failure}
			return
		}
		if t.started || t.failure != "" || len(t.summary) > 0 {
			t.version = version
			out.take(t.measurement())
		}
		t = new(iperfText)
	}
	for line := range lines(text) {
		switch {
		case line[0] == '"' || line[0] == '{': // JSON can quote a text report
		case strings.HasSuffix(line, "iperf Done."):
			finish()
		case strings.HasPrefix(line, "iperf 3.") && !t.quoting:
			finish()
			version = strings.Fields(line)[1]
		case strings.Contains(line, "Connecting to host "):
			finish()
			t.started = true
		case t.quoting:
		case strings.Contains(line, "Accepted connection from "):
			finish()
			t.started, t.server = true, true
		case strings.Contains(line, "Server listening on "), strings.Contains(line, "[ ID]") && len(t.summary) > 0:
			finish()
		default:
			t.read(line)
		}
	}
	if finish(); t.failure != "" {
		out.refuse(errors.New(excerpt(t.failure)))
	}
}

func (t *iperfText) interrupted() bool {
	return strings.Contains(t.failure, " terminated") || strings.Contains(t.failure, " unexpectedly closed")
}

func (t *iperfText) read(line string) {
	switch {
	case strings.Contains(line, "/sec"):
		t.readRow(line)
	case strings.Contains(line, "Reverse mode, "):
		t.direction = reverse
	case strings.HasSuffix(line, "Server output:"):
		t.quoting = true
	case iperfSentCount.MatchString(line):
		t.old = true
		t.readRow(t.last)
	case strings.Contains(line, "CPU Utilization: "):
		for _, m := range iperfCPU.FindAllStringSubmatch(line, 2) {
			t.cpu = max(t.cpu, number(m[1]))
		}
	case strings.Contains(line, "Starting Test: "):
		t.size = number(capture(iperfSettings, line))
	case strings.Contains(line, " connected to "):
		if m := iperfPorts.FindStringSubmatch(line); m != nil {
			if t.opened++; t.ports == nil {
				t.ports = []int{int(number(m[1])), int(number(m[2]))}
			}
		}
	case t.failure == "":
		t.failure = strings.TrimPrefix(capture(iperfFailure, line), "error - ")
	}
}

func (t *iperfText) readRow(line string) {
	end := line[strings.LastIndexAny(line, " \t")+1:]
	if end != "sender" && end != "receiver" {
		t.omits = t.omits || end == "(omitted)"
		again := line == t.last
		t.repeats = t.repeats || again && !t.old
		if t.last, end = line, ""; !t.old || !again && !strings.Contains(line, "[SUM]") {
			return
		}
	}
	m := iperfRow.FindStringSubmatch(line)
	if m == nil {
		return
	}
	row := iperfLine{id: m[1], role: m[2], end: end, rest: m[8], bytes: number(m[3]) * scale(m[4], kibi)}
	if row.rate = number(m[5]) * scale(m[6], 1000); m[7] == "Bytes" {
		row.rate = number(m[5]) * scale(m[6], kibi) * 8
	}
	t.summary = append(t.summary, row)
}

func (t *iperfText) measurement() (Measurement, error) {
	switch {
	case t.failure != "":
		return Measurement{}, errors.New(excerpt(t.failure))
	case t.server && t.repeats: // its summary then counts the interval's bytes and not its time
		return Measurement{}, fmt.Errorf("%w: the server printed an interval twice, as it does when the client is stopped", errUnfinished)
	case len(t.summary) == 0:
		return Measurement{}, fmt.Errorf("%w: there are no summary lines", errUnfinished)
	}
	directions := make([][]iperfLine, 1, 2)
	for _, row := range t.summary {
		if row.role != "" {
			t.direction, directions = both, directions[:2]
		}
		i := 0
		if row.role == "RX-C" || row.role == "TX-S" {
			i = 1
		}
		directions[i] = append(directions[i], row)
	}
	for _, rows := range directions {
		flow, err := t.flow(rows, float64(len(directions)))
		if err != nil {
			return Measurement{}, err
		}
		t.flows = append(t.flows, flow)
	}
	if t.direction == "" {
		if t.direction = forward; t.server && t.flows[0].received == 0 {
			t.direction = reverse
		}
	}
	m, err := t.iperfRun.measurement()
	m.Counts = nil // the text rounds its totals
	return m, err
}

// flow reads one direction from its [SUM] rows, or from its only stream.
func (t *iperfText) flow(rows []iperfLine, directions float64) (iperfFlow, error) {
	byID := map[string][]iperfLine{}
	for _, row := range rows {
		for _, other := range byID[row.id] {
			if other.end == row.end {
				return iperfFlow{}, errors.New("the summaries of several runs are mixed; give each process a file of its own")
			}
		}
		byID[row.id] = append(byID[row.id], row)
	}
	t.streams = float64(len(byID))
	if sum, ok := byID["SUM"]; ok {
		rows = sum
		t.streams = max(t.streams-1, t.opened/directions)
	} else if len(byID) != 1 || t.opened > directions {
		return iperfFlow{}, fmt.Errorf("%w: there is no [SUM] line for its streams", errUnfinished)
	}
	var f iperfFlow
	for _, row := range rows {
		datagrams := iperfDatagrams.FindStringSubmatch(row.rest)
		t.udp = t.udp || datagrams != nil
		if row.end == "receiver" {
			f.received, f.receivedBytes = row.rate, row.bytes
		} else {
			f.sent, f.sentBytes, f.estimated = row.rate, row.bytes, row.end == ""
		}
		if datagrams != nil && row.end != "sender" {
			f.jitter, f.lost, f.packets = new(number(datagrams[1])*milli), number(datagrams[2]), number(datagrams[3])
		}
		if fields := strings.Fields(row.rest); row.end == "sender" && len(fields) == 2 {
			f.retransmits = new(number(fields[0]))
		}
	}
	return f, nil
}
