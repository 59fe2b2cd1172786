package importer

import (
	"fmt"
	"regexp"
	"strings"

	"tare/internal/record"
)

var (
	kbenchSection = regexp.MustCompile(`\*+ (\w+) Results \*+`)
	kbenchCall    = regexp.MustCompile(`^([a-z]+) (\w+) latency$`)
	kbenchRow     = regexp.MustCompile(`(?:msg="|^|\] )([A-Za-z][\w ()/-]+): +([^"]*)`)
)

// A kbenchReport gathers one section of K-Bench's results, such as "Pod Results".
type kbenchReport struct {
	section string
	start   Measurement // of the section's pods
	out     *findings
}

func readKBench(text string, out *findings) {
	r := kbenchReport{out: out}
	before := out.count()
	for line := range lines(text) {
		switch {
		case strings.Contains(line, " Results *"):
			r.open(strings.ToLower(capture(kbenchSection, line)))
		case strings.Contains(line, "Benchmark run completed"), strings.Contains(line, "Starting kbench"):
			r.open("")
		case r.section != "" && strings.Count(line, `"`)%2 == 0: // an open quote is a line cut short
			if m := kbenchRow.FindStringSubmatch(line); m != nil {
				r.read(m[1], strings.Fields(m[2]))
			}
		}
	}
	r.open("")
	if out.count() == before {
		out.refuse(fmt.Errorf("%w: the log has no tables of results", errUnfinished))
	}
}

// open ends a section and starts the next.
func (r *kbenchReport) open(section string) {
	if len(r.start.Values) > 0 {
		r.out.add(r.start)
	}
	r.section, r.start = section, newMeasurement("k-bench", podStart)
	if r.start.Name = section; section != "pod" {
		r.start.textParam("via", section)
	}
}

func (r *kbenchReport) read(label string, cells []string) {
	if len(cells) == 0 {
		return
	}
	switch first := number(cells[0]); label {
	case "Number of created pods":
		r.start.count("pods", first)
	case "Pod creation throughput (pods/minutes)":
		r.start.setKnown(record.Rate, first/60)
	case "Pod creation average latency": // in seconds, among tables in milliseconds
		r.start.setKnown("creation-"+record.LatencyMean, first)
	case "Pod startup total latency (client)": // the server's row has whole seconds only
		setKBenchLatency(&r.start, cells)
	case "Pod Creation Success Rate":
		if first < 100 {
			r.start.doubt("failed-operations", "some of K-Bench's pods never started, and its latencies leave them out; look at the cluster's events")
		}
	default:
		r.readCall(kbenchCall.FindStringSubmatch(label), cells)
	}
}

func (r *kbenchReport) readCall(call, cells []string) {
	if call == nil {
		return
	}
	m := newMeasurement("k-bench", api)
	m.Name = r.section
	m.textParam("verb", call[1])
	m.textParam("resource", strings.ToLower(call[2]))
	if !strings.EqualFold(call[2], r.section) {
		m.textParam("via", r.section)
	}
	if setKBenchLatency(&m, cells); len(m.Values) > 0 {
		r.out.add(m)
	}
}

// setKBenchLatency reads the columns median, min, max and 99%, which are "---" where unknown.
func setKBenchLatency(m *Measurement, cells []string) {
	if len(cells) == 4 {
		m.setKnown(record.LatencyP50, number(cells[0])*milli)
		m.setKnown(record.LatencyP99, number(cells[3])*milli)
	}
}
