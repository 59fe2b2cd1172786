package iperf3

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/tool/output"
)

// The patterns are not anchored, because -T and --timestamps put text before each line.
var (
	rowPattern = regexp.MustCompile(`\[ *(\d+|SUM)\](?:\[([TR]X-[CS])\])? +[\d.]+- *[\d.]+ +sec +` +
		`([\d.]+) ([KMGT]?)Bytes +([\d.]+) ([KMGT]?)(bits|Bytes)/sec(.*)`)
	datagramsPattern = regexp.MustCompile(`([\d.]+) ms +(-?\d+)/ *(\d+)`)
	portsPattern     = regexp.MustCompile(`local \S+ port (\d+) connected to \S+ port (\d+)`)
	settingsPattern  = regexp.MustCompile(`Starting Test: protocol: \w+, \d+ streams, (\d+) byte blocks`)
	cpuPattern       = regexp.MustCompile(`(?:local|remote)/\w+ ([\d.]+)%`)
	sentCountPattern = regexp.MustCompile(`\] Sent \d+ datagrams`)
	failurePattern   = regexp.MustCompile(`iperf3: ((?:error|interrupt|parameter error) - .*|` +
		`the (?:client|server) has .*)`)
)

// A summaryRow is one row of the closing summary.
type summaryRow struct {
	id          string // of the stream, or SUM
	role        string // such as TX-C, with --bidir
	end         string // sender, receiver, or empty for an old UDP summary, which is both
	bytes, rate float64
	rest        string
}

// A textReport gathers the lines of one test.
type textReport struct {
	testResult
	started bool
	opened  float64 // the streams that connected, in both directions
	failure string
	summary []summaryRow
	last    string // the last row that has no label
	repeats bool   // an interval was printed twice
	old     bool   // the summary's rows have no labels
	quoting bool   // within the server's report, which --get-server-output appends
}

func readText(text string, out *output.Results) {
	t, version := new(textReport), ""
	finish := func() {
		// Standard error overtakes buffered output, so word of an interruption
		// can come before the run that it ended.
		if t.interrupted() && !t.started && len(t.summary) == 0 {
			t = &textReport{failure: t.failure}
			return
		}
		if t.started || t.failure != "" || len(t.summary) > 0 {
			t.version = version
			out.AddOrRefuse(t.measurement())
		}
		t = new(textReport)
	}
	for line := range output.Lines(text) {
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
	finish()
	if t.failure != "" {
		out.Refuse(output.Failure(t.failure))
	}
}

func (t *textReport) interrupted() bool {
	return strings.Contains(t.failure, " terminated") || strings.Contains(t.failure, " unexpectedly closed")
}

func (t *textReport) read(line string) {
	switch {
	case strings.Contains(line, "/sec"):
		t.readRow(line)
	case strings.Contains(line, "Reverse mode, "):
		t.direction = output.Reverse
	case strings.HasSuffix(line, "Server output:"):
		t.quoting = true
	case sentCountPattern.MatchString(line):
		t.old = true
		t.readRow(t.last)
	case strings.Contains(line, "CPU Utilization: "):
		for _, m := range cpuPattern.FindAllStringSubmatch(line, 2) {
			t.cpu = max(t.cpu, output.Number(m[1]))
		}
	case strings.Contains(line, "Starting Test: "):
		t.size = output.Number(output.Capture(settingsPattern, line))
	case strings.Contains(line, " connected to "):
		if m := portsPattern.FindStringSubmatch(line); m != nil {
			t.opened++
			if t.ports == nil {
				t.ports = []int{int(output.Number(m[1])), int(output.Number(m[2]))}
			}
		}
	case t.failure == "":
		t.failure = strings.TrimPrefix(output.Capture(failurePattern, line), "error - ")
	}
}

func (t *textReport) readRow(line string) {
	end := line[strings.LastIndexAny(line, " \t")+1:]
	if end != "sender" && end != "receiver" {
		t.omits = t.omits || end == "(omitted)"
		again := line == t.last
		t.repeats = t.repeats || again && !t.old
		t.last, end = line, ""
		if !t.old || !again && !strings.Contains(line, "[SUM]") {
			return
		}
	}
	m := rowPattern.FindStringSubmatch(line)
	if m == nil {
		return
	}
	row := summaryRow{
		id: m[1], role: m[2], end: end, rest: m[8], bytes: output.Number(m[3]) * output.Scale(m[4], output.Kibi),
	}
	row.rate = output.Number(m[5]) * output.Scale(m[6], 1000)
	if m[7] == "Bytes" {
		row.rate = output.Number(m[5]) * output.Scale(m[6], output.Kibi) * 8
	}
	t.summary = append(t.summary, row)
}

func (t *textReport) measurement() (output.Measurement, error) {
	switch {
	case t.failure != "":
		return output.Measurement{}, output.Failure(t.failure)
	case t.server && t.repeats: // its summary then counts the interval's bytes and not its time
		return output.Measurement{}, output.Failure(
			"the run did not finish: the server printed an interval twice, as it does when the client is stopped")
	case len(t.summary) == 0:
		return output.Measurement{}, fmt.Errorf("%w: there are no summary lines", output.ErrKilled)
	}
	directions := make([][]summaryRow, 1, 2)
	for _, row := range t.summary {
		if row.role != "" {
			t.direction, directions = output.Both, directions[:2]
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
			return output.Measurement{}, err
		}
		t.flows = append(t.flows, flow)
	}
	if t.direction == "" {
		t.direction = output.Forward
		if t.server && t.flows[0].received == 0 {
			t.direction = output.Reverse
		}
	}
	m, err := t.testResult.measurement()
	m.Counts = nil // the text rounds its totals
	return m, err
}

// flow reads one direction from its [SUM] rows, or from its only stream.
func (t *textReport) flow(rows []summaryRow, directions float64) (flow, error) {
	byID := map[string][]summaryRow{}
	for _, row := range rows {
		for _, other := range byID[row.id] {
			if other.end == row.end {
				return flow{}, errors.New("the summaries of several runs are mixed; " +
					"give each process a file of its own")
			}
		}
		byID[row.id] = append(byID[row.id], row)
	}
	t.streams = float64(len(byID))
	if sum, ok := byID["SUM"]; ok {
		rows = sum
		t.streams = max(t.streams-1, t.opened/directions)
	} else if len(byID) != 1 || t.opened > directions {
		return flow{}, fmt.Errorf("%w: there is no [SUM] line for its streams", output.ErrUnfinished)
	}
	var f flow
	for _, row := range rows {
		datagrams := datagramsPattern.FindStringSubmatch(row.rest)
		t.udp = t.udp || datagrams != nil
		if row.end == "receiver" {
			f.received, f.receivedBytes = row.rate, row.bytes
		} else {
			f.sent, f.sentBytes, f.estimated = row.rate, row.bytes, row.end == ""
		}
		if datagrams != nil && row.end != "sender" {
			f.jitter = new(output.Number(datagrams[1]) * output.Milli)
			f.lost, f.packets = output.Number(datagrams[2]), output.Number(datagrams[3])
		}
		if fields := strings.Fields(row.rest); row.end == "sender" && len(fields) == 2 {
			f.retransmits = new(output.Number(fields[0]))
		}
	}
	return f, nil
}
