package iperf3

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/tool/output"
)

// The patterns are not anchored, because -T and a format for --timestamps may put any text before each line.
var (
	rowPattern = regexp.MustCompile(`\[ *(\d+|SUM)\](?:\[([TR]X-[CS])\])? +[\d.]+- *[\d.]+ +sec +` +
		`([\d.]+) ([KMGT]?)Bytes +([\d.]+) ([KMGT]?)(bits|Bytes)/sec(.*)`)
	datagramsPattern = regexp.MustCompile(`([\d.]+) ms +(-?\d+)/ *(\d+)`)
	portsPattern     = regexp.MustCompile(`local (\S+) port (\d+) connected to (\S+) port (\d+)`)
	targetPattern    = regexp.MustCompile(`Connecting to host (\S+), port (\d+)`)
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
	foreign bool   // its lines are iperf2's
	// sentInIntervals adds up the datagrams that the sender's intervals count.
	sentInIntervals float64
	// firstLine and lastLine say where its opening line and its rows are in the text.
	firstLine, lastLine int
}

// A scanner cuts the lines of one process, or of several in turn, into reports.
type scanner struct {
	open     *textReport
	version  string
	finished *[]*textReport
}

func (s *scanner) scan(line string, number int) {
	switch t := s.open; {
	case line[0] == '"' || line[0] == '{': // JSON can quote a text report
		return
	case strings.HasSuffix(line, "iperf Done."):
		s.finish()
	case strings.HasPrefix(line, "iperf 3.") && !t.quoting:
		s.finish()
		s.version = strings.Fields(line)[1]
	case strings.Contains(line, "Connecting to host "):
		s.finish()
		s.open.started = true
		if m := targetPattern.FindStringSubmatch(line); m != nil {
			s.open.target = output.Endpoint(m[1], m[2])
		}
	case t.quoting:
	case strings.Contains(line, "Accepted connection from "):
		s.finish()
		s.open.started, s.open.server = true, true
	case strings.Contains(line, "Server listening on "):
		s.finish()
	case strings.Contains(line, "[ ID]"):
		if len(t.summary) > 0 {
			s.finish()
		}
	default:
		if t.startsAgain(line) {
			s.finish()
		}
		s.open.read(line)
	}
	if s.open.firstLine == 0 && (s.open.hasBegun() || s.open.failure != "") {
		s.open.firstLine = number + 1
	}
	if strings.Contains(line, "/sec") {
		s.open.lastLine = number + 1
	}
}

func (s *scanner) finish() {
	t := s.open
	// Standard error overtakes buffered output, so word of an interruption
	// can come before the run that it ended.
	if t.interrupted() && !t.started && len(t.summary) == 0 {
		s.open = &textReport{failure: t.failure}
		return
	}
	s.close()
}

func (s *scanner) close() {
	if t := s.open; t.hasBegun() || t.failure != "" {
		t.version = s.version
		*s.finished = append(*s.finished, t)
	}
	s.open = new(textReport)
}

func (t *textReport) hasBegun() bool { return t.started || len(t.summary) > 0 }

// startsAgain finds the next run among summary rows that were picked out, with no other line between them.
func (t *textReport) startsAgain(line string) bool {
	if t.started || len(t.summary) == 0 || t.last != "" {
		return false
	}
	first, m := t.summary[0], rowPattern.FindStringSubmatch(line)
	return m != nil && m[1] == first.id && m[2] == first.role && strings.HasSuffix(line, first.end) &&
		(first.end == "receiver" || t.summary[len(t.summary)-1].end == "receiver")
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
	case strings.Contains(line, " connected with "), strings.HasSuffix(line, "Server Report:"):
		t.foreign = true
	case sentCountPattern.MatchString(line):
		if t.foreign || !datagramsPattern.MatchString(t.last) {
			return // iperf2 has this line too.
		}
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
				t.ports = []int{int(output.Number(m[2])), int(output.Number(m[4]))}
				t.local, t.remote = m[1], m[3]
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
		t.countInterval(line, end)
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
	row.rate = output.IperfRate(m[5], m[6], m[7])
	t.summary = append(t.summary, row)
}

// countInterval takes a UDP sender's interval, whose last word is its only one after the rate.
func (t *textReport) countInterval(line, last string) {
	rate := strings.TrimSpace(strings.TrimSuffix(line, last))
	if n := output.Number(last); n > 0 && strings.HasSuffix(rate, "/sec") && !strings.Contains(line, "[SUM]") {
		t.sentInIntervals += n
	}
}

// measurement takes from the command line, where one was pasted, what a trimmed report no longer shows.
func (t *textReport) measurement(command output.Options) (output.Measurement, error) {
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
		if t.server && t.flows[0].received == 0 || !t.started && command.Has("R") {
			t.direction = output.Reverse
		}
	}
	m, err := t.testResult.measurement()
	m.Counts = nil // the text rounds its totals
	if f := t.flows[0]; m.Origin == "" && f.received > 0 {
		// Without their ports, the two ends of a run are known by the row that both print.
		m.Origin = fmt.Sprint(m.Kind, f.received, f.receivedBytes)
		if f.sent == 0 {
			m.Form = "server"
		}
	}
	if !t.started && command == nil {
		m.AddDoubt("trimmed", "iperf3's opening lines are missing, so the direction is taken to be forward and "+
			"the target is unknown; paste the command line too")
	}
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
	f := flow{senderOnly: true}
	for _, row := range rows {
		datagrams := datagramsPattern.FindStringSubmatch(row.rest)
		t.udp = t.udp || datagrams != nil
		f.senderOnly = f.senderOnly && row.end == "sender"
		if row.end == "receiver" {
			f.received, f.receivedBytes = row.rate, row.bytes
		} else {
			f.sent, f.sentBytes, f.estimated = row.rate, row.bytes, row.end == ""
		}
		if datagrams != nil && row.end != "sender" {
			f.jitter = new(output.Number(datagrams[1]) * output.Milli)
			f.lost, f.packets = output.Number(datagrams[2]), output.Number(datagrams[3])
			f.seen = f.packets
		}
		if datagrams != nil && row.end == "sender" {
			f.sentPackets = output.Number(datagrams[3])
		} else if row.end == "" {
			f.sentPackets = t.sentInIntervals
		}
		if fields := strings.Fields(row.rest); row.end == "sender" && len(fields) == 2 {
			f.retransmits = new(output.Number(fields[0]))
		}
	}
	return f, nil
}
