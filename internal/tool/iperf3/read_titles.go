package iperf3

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tare/internal/tool/output"
)

// This file sorts out the processes that wrote to one terminal, each with its -T before every line.

var titlePattern = regexp.MustCompile(`^([^\[]{1,80}?):  +(?:\[|Connecting to |Reverse mode|iperf Done|Server output)`)

func readText(text string, out *output.Results) {
	var reports []*textReport
	scanners, number := map[string]*scanner{}, 0
	var order []*scanner
	var titled *scanner
	for line := range output.Lines(text) {
		title := ""
		if strings.Contains(line, ":  ") {
			title = output.Capture(titlePattern, line)
		}
		if scanners[title] == nil {
			scanners[title] = &scanner{open: new(textReport), finished: &reports}
			order = append(order, scanners[title])
		}
		s := scanners[title]
		if title != "" {
			titled = s
		} else if titled != nil && titled.open.started && strings.HasPrefix(line, "iperf3: ") {
			s = titled // An error has no title, and belongs to the process that spoke last.
		}
		s.scan(line, number)
		if number++; max(len(reports), len(order)) > output.MaxResults {
			out.Fatal = output.ErrTooManyResults
			return
		}
	}
	for _, s := range order {
		if t := s.open; s != scanners[""] && t.started && t.failure == "" && len(t.summary) == 0 {
			t.lastLine = number // It never ended, so it ran beside all that follow.
		}
		s.close()
	}
	slices.SortStableFunc(reports, func(a, b *textReport) int { return cmp.Compare(a.firstLine, b.firstLine) })
	for len(reports) > 0 {
		n := overlapping(reports)
		addOverlapping(reports[:n], out)
		reports = reports[n:]
	}
}

// overlapping counts the reports at the start whose lines are mingled.
func overlapping(reports []*textReport) int {
	n, last := 1, reports[0].lastLine
	for n < len(reports) && reports[n].firstLine < last {
		n, last = n+1, max(last, reports[n].lastLine)
	}
	return n
}

// addOverlapping gives all of the processes or none, as a part would pass for their sum.
func addOverlapping(reports []*textReport, out *output.Results) {
	if len(reports) == 1 {
		out.AddOrRefuse(reports[0].measurement(pastedOptions(out)))
		return
	}
	measurements := make([]output.Measurement, len(reports))
	for i, report := range reports {
		m, err := report.measurement(nil)
		if err != nil {
			out.Refuse(fmt.Errorf("process %d of %d that ran at once: %w", i+1, len(reports), err))
			return
		}
		measurements[i], measurements[i].Beside = m, i > 0
	}
	for _, m := range measurements {
		out.Add(m)
	}
}
