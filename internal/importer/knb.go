package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/record"
	"tare/internal/vocab"
)

// A knbTest is one of the four that knb runs, all with one iperf3 stream.
type knbTest struct {
	path vocab.Path
	kind string
}

// knbTests is in the order of knb's reports.
var knbTests = []knbTest{{vocab.Pod, tcpStream}, {vocab.Pod, udpStream}, {vocab.Service, tcpStream}, {vocab.Service, udpStream}}

var (
	// knbToken finds what matters in the text, YAML and JSON reports, which name
	// the same things in the same order. knb's JSON is often not valid.
	knbToken = regexp.MustCompile(`(?i)\b(generator|version|idle|pod2pod|pod to pod|pod2svc|pod to service|tcp|udp|bandwidth)"? *[:=] *"?([^\s",{}]*)`)
	knbMark  = regexp.MustCompile(`(?i)generator"? *: *"?knb\b`)
	// knbRow is the row for spreadsheets: the MTU, then for the idle time and each
	// test its bandwidth, and each end's memory and a formula for its CPU.
	knbRow = regexp.MustCompile(`^\d*(?:\t[\d.]*(?:\t\d*\t(?:=[\d.+]*)?){2}){5}$`)
)

func recogniseKnb(text string) bool {
	return strings.Contains(text, "knb") && knbMark.MatchString(text) || strings.Contains(text, "\t=")
}

// A knbRun holds each test's bandwidth in Mbit/s, as printed.
type knbRun struct {
	version, form string
	bandwidth     map[knbTest]string
	logs          map[knbTest]string // iperf3's own, in an archive
}

func readKnb(text string, out *findings) {
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \r\n"); len(line) < maxLine && strings.Contains(line, "\t=") && knbRow.MatchString(line) {
			run, cells := knbRun{form: "row", bandwidth: map[knbTest]string{}}, strings.Split(line, "\t")
			for i, test := range knbTests {
				if cell := cells[6+5*i]; cell != "" {
					run.bandwidth[test] = cell
				}
			}
			run.emit(out)
		}
	}
	var run *knbRun
	var test knbTest
	for line := range strings.Lines(text) {
		for _, token := range knbToken.FindAllStringSubmatchIndex(line, maxResults) {
			key, value := strings.ToLower(line[token[2]:token[3]]), line[token[4]:token[5]]
			switch {
			case key == "generator" && value == "knb":
				run.emit(out)
				run, test = &knbRun{form: knbForm(line), bandwidth: map[knbTest]string{}}, knbTest{}
			case run == nil:
			case key == "bandwidth" && token[5] == len(line):
				run.bandwidth[test] = "" // the file stops within the number
			default:
				test = run.read(test, key, value)
			}
		}
	}
	run.emit(out)
}

// read takes one key, and returns the test that the next keys belong to.
func (r *knbRun) read(test knbTest, key, value string) knbTest {
	switch key {
	case "version":
		if r.version == "" {
			r.version = value
		}
	case "idle":
		return knbTest{}
	case "pod2pod", "pod to pod":
		return knbTest{path: vocab.Pod}
	case "pod2svc", "pod to service":
		return knbTest{path: vocab.Service}
	case "tcp", "udp":
		test.kind = key + "-stream"
	case "bandwidth":
		r.bandwidth[test] = value
	}
	return test
}

func (r *knbRun) emit(out *findings) {
	if r == nil {
		return
	}
	before, origin := out.count(), ""
	for _, test := range knbTests {
		origin += fmt.Sprint(number(r.bandwidth[test]), " ")
	}
	for _, test := range knbTests {
		text, ran := r.bandwidth[test]
		if !ran {
			continue
		}
		if !(number(text) > 0) {
			out.refuse(fmt.Errorf("%s on the path %s gave no bandwidth", test.kind, test.path))
			continue
		}
		m := newMeasurement("knb", test.kind)
		m.Version, m.Path = r.version, test.path
		m.origin, m.form = fmt.Sprint(origin, test), r.form
		if m.textParam("direction", forward); test.kind == tcpStream {
			m.countParam("streams", 1)
		}
		m.set(record.Throughput, number(text)*1e6)
		addKnbLog(&m, r.logs[test])
		out.add(m)
	}
	if out.count() == before {
		out.refuse(errors.New("the report has no results"))
	}
}

// addKnbLog adds what only iperf3's log has.
func addKnbLog(m *Measurement, log string) {
	var found findings
	if readIperfText(log, &found); len(found.measurements) != 1 {
		return
	}
	iperf := found.measurements[0]
	for _, v := range iperf.Values {
		if v.Name != record.Throughput {
			m.set(v.Name, v.Number)
		}
	}
	m.Doubts = iperf.Doubts
}

// knbForm tells the reports apart by the line that names their generator.
func knbForm(line string) string {
	switch {
	case strings.Contains(line, `"generator"`):
		return "JSON"
	case strings.Contains(line, "generator:"):
		return "YAML"
	}
	return "text"
}
