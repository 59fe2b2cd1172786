// Package kbench reads the log of K-Bench, which measures a control plane.
package kbench

import (
	"fmt"
	"regexp"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

// Format reads kbench.log.
var Format = output.Format{
	Name:      "k-bench",
	Recognise: output.Mentions(" Results ****", "Starting kbench"),
	Read:      read,
}

var (
	sectionPattern = regexp.MustCompile(`\*+ (\w+) Results \*+`)
	callPattern    = regexp.MustCompile(`^([a-z]+) (\w+) latency$`)
	rowPattern     = regexp.MustCompile(`(?:msg="|^|\] )([A-Za-z][\w ()/-]+): +([^"]*)`)
)

// A report gathers one section of K-Bench's results, such as "Pod Results".
type report struct {
	section string
	start   output.Measurement // of the section's pods
	pods    string             // how many the section made, where it says
	out     *output.Results
}

func read(text string, out *output.Results) {
	r := report{out: out}
	before := out.Len()
	for line := range output.Lines(text) {
		switch {
		case strings.Contains(line, " Results *"):
			r.open(strings.ToLower(output.Capture(sectionPattern, line)))
		case strings.Contains(line, "Benchmark run completed"), strings.Contains(line, "Starting kbench"):
			r.open("")
		case r.section != "" && strings.Count(line, `"`)%2 == 0: // an open quote is a line cut short
			if m := rowPattern.FindStringSubmatch(line); m != nil {
				r.read(m[1], strings.Fields(m[2]))
			}
		}
	}
	r.open("")
	if out.Len() == before {
		out.Refuse(fmt.Errorf("%w: the log has no tables of results", output.ErrUnfinished))
	}
}

// open ends a section and starts the next.
func (r *report) open(section string) {
	if len(r.start.Values) > 0 {
		r.start.SetLoad("pods", r.pods)
		r.out.Add(r.start)
	}
	r.pods = ""
	r.section, r.start = section, output.NewMeasurement("k-bench", output.PodStart)
	r.start.Name = section
	if section != "pod" {
		r.start.SetTextParam("via", section)
	}
}

func (r *report) read(label string, cells []string) {
	if len(cells) == 0 {
		return
	}
	switch first := output.Number(cells[0]); label {
	case "Number of valid pod creation requests": // 0 where a controller made them
		r.countPods(first, cells[0])
	case "Number of created pods":
		r.start.SetCount("pods", first)
		r.countPods(first, cells[0])
	case "Pod creation throughput (pods/minutes)":
		r.start.SetKnown(record.Rate, first/60)
	case "Pod creation average latency": // in seconds, among tables in milliseconds
		r.start.SetKnown("creation-"+record.LatencyMean, first)
	case "Pod startup total latency (client)": // the server's row has whole seconds only
		setLatency(&r.start, cells)
	case "Pod Creation Success Rate":
		if first < 100 {
			r.start.AddDoubt("failed-operations", "some of K-Bench's pods never started, "+
				"and its latencies leave them out; look at the cluster's events")
		}
	default:
		r.readCall(callPattern.FindStringSubmatch(label), cells)
	}
}

func (r *report) countPods(n float64, text string) {
	if n > 0 && r.pods == "" {
		r.pods = text
	}
}

func (r *report) readCall(call, cells []string) {
	if call == nil {
		return
	}
	m := output.NewMeasurement("k-bench", output.API)
	m.Name = r.section
	m.SetLoad("pods", r.pods)
	m.SetTextParam("verb", call[1])
	m.SetTextParam("resource", strings.ToLower(call[2]))
	if !strings.EqualFold(call[2], r.section) {
		m.SetTextParam("via", r.section)
	}
	setLatency(&m, cells)
	if len(m.Values) > 0 {
		r.out.Add(m)
	}
}

// setLatency reads the columns median, min, max and 99%, which are "---" where unknown.
func setLatency(m *output.Measurement, cells []string) {
	if len(cells) == 4 {
		m.SetKnown(record.LatencyP50, output.Number(cells[0])*output.Milli)
		m.SetKnown(record.LatencyP99, output.Number(cells[3])*output.Milli)
	}
}
