// Package knb reads the reports of the Kubernetes Network Benchmark, which runs iperf3.
package knb

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/iperf3"
	"tare/internal/tool/output"
	"tare/internal/vocab"
)

// Format reads knb's text, YAML and JSON reports, and its row for spreadsheets.
var Format = output.Format{
	Name:      "knb",
	Recognise: recognise,
	Read:      read,
	Exclusive: true,
}

// A testKey is one of the four that knb runs, all with one iperf3 stream.
type testKey struct {
	path vocab.Path
	kind string
}

// tests is in the order of knb's reports.
var tests = []testKey{
	{vocab.Pod, output.TCPStream}, {vocab.Pod, output.UDPStream}, {vocab.Service, output.TCPStream},
	{vocab.Service, output.UDPStream},
}

var (
	// tokenPattern finds what matters in the text, YAML and JSON reports, which name
	// the same things in the same order. knb's JSON is often not valid.
	tokenPattern = regexp.MustCompile(`(?i)\b(generator|version|idle|pod2pod|pod to pod|pod2svc|pod to service|` +
		`tcp|udp|bandwidth)"? *[:=] *"?([^\s",{}]*)`)
	generatorPattern = regexp.MustCompile(`(?i)generator"? *: *"?knb\b`)
	// rowPattern is the row for spreadsheets: the MTU, then for the idle time and each
	// test its bandwidth, and each end's memory and a formula for its CPU.
	rowPattern = regexp.MustCompile(`^\d*(?:\t[\d.]*(?:\t\d*\t(?:=[\d.+]*)?){2}){5}$`)
)

func recognise(text string) bool {
	return strings.Contains(text, "knb") && generatorPattern.MatchString(text) || strings.Contains(text, "\t=")
}

// A report holds each test's bandwidth in Mbit/s, as printed.
type report struct {
	version, form string
	bandwidth     map[testKey]string
	logs          map[testKey]string // iperf3's own, in an archive
	hasUnknown    bool
}

func newReport(form string) *report {
	return &report{form: form, bandwidth: map[testKey]string{}, logs: map[testKey]string{}}
}

func read(text string, out *output.Results) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		if len(line) < output.MaxLine && strings.Contains(line, "\t=") && rowPattern.MatchString(line) {
			run, cells := newReport("row"), strings.Split(line, "\t")
			for i, test := range tests {
				if cell := cells[6+5*i]; cell != "" {
					run.bandwidth[test] = cell
				}
			}
			run.addTo(out)
		}
	}
	var run *report
	var test testKey
	for line := range strings.Lines(text) {
		for _, token := range tokenPattern.FindAllStringSubmatchIndex(line, output.MaxResults) {
			key, value := strings.ToLower(line[token[2]:token[3]]), line[token[4]:token[5]]
			switch {
			case key == "generator" && value == "knb":
				run.addTo(out)
				run, test = newReport(formOf(line)), testKey{}
			case run == nil:
			case key == "bandwidth" && token[5] == len(line):
				run.bandwidth[test] = "" // the file stops within the number
			default:
				test = run.read(test, key, value)
			}
		}
	}
	run.addTo(out)
}

// read takes one key, and returns the test that the next keys belong to.
func (r *report) read(test testKey, key, value string) testKey {
	switch key {
	case "version":
		if r.version == "" {
			r.version = value
		}
	case "idle":
		return testKey{}
	case "pod2pod", "pod to pod":
		return testKey{path: vocab.Pod}
	case "pod2svc", "pod to service":
		return testKey{path: vocab.Service}
	case "tcp", "udp":
		// A section has TCP and then UDP. Anything after those is under a heading that tare does not know.
		if test.kind == output.UDPStream || test.kind == key+"-stream" {
			test.path, r.hasUnknown = vocab.NoPath, true
		}
		test.kind = key + "-stream"
	case "bandwidth":
		r.bandwidth[test] = value
	}
	return test
}

func (r *report) addTo(out *output.Results) {
	if r == nil {
		return
	}
	before, origin := out.Len(), ""
	for _, test := range tests {
		origin += fmt.Sprint(output.Number(r.bandwidth[test]), " ")
	}
	for _, test := range tests {
		text, ran := r.bandwidth[test]
		if !ran {
			continue
		}
		if !(output.Number(text) > 0) {
			out.Refuse(output.Failure(fmt.Sprintf("%s on the path %s gave no bandwidth", test.kind, test.path)))
			continue
		}
		m := output.NewMeasurement("knb", test.kind)
		m.Version, m.Path = r.version, test.path
		m.Origin, m.Form = fmt.Sprint(origin, test), r.form
		m.SetTextParam("direction", output.Forward)
		if test.kind == output.TCPStream {
			m.SetCountParam("streams", 1)
		}
		m.Set(record.Throughput, output.Number(text)*1e6)
		addLog(&m, r.logs[test])
		out.Add(m)
	}
	if r.hasUnknown {
		out.Refuse(errors.New("a section other than pod to pod and pod to service is not read"))
	}
	if out.Len() == before {
		out.Refuse(errors.New("the report has no results"))
	}
}

// addLog adds what only iperf3's log has.
func addLog(m *output.Measurement, log string) {
	var found output.Results
	iperf3.Format.Read(log, &found)
	if len(found.Measurements) != 1 {
		return
	}
	iperf := found.Measurements[0]
	for _, v := range iperf.Values {
		if v.Name != record.Throughput {
			m.Set(v.Name, v.Number)
		}
	}
	m.Doubts = iperf.Doubts
}

// formOf tells the reports apart by the line that names their generator.
func formOf(line string) string {
	switch {
	case strings.Contains(line, `"generator"`):
		return "JSON"
	case strings.Contains(line, "generator:"):
		return "YAML"
	}
	return "text"
}
