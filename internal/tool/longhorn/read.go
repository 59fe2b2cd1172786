// Package longhorn reads the summary of Longhorn's kbench, which runs fio.
package longhorn

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

// Format reads the summary of one volume, and the comparison of two.
var Format = output.Format{
	Name:      "longhorn-kbench",
	Recognise: output.Mentions("FIO Benchmark ", " (Read/Write)"),
	Read:      read,
}

// A section is one of the three job files. They differ in block size and depth, which the summary does not show.
type section struct {
	test   string
	metric record.MetricName
	factor float64
}

var sections = map[string]section{
	"IOPS (Read/Write)":                 {"iops", record.IOPS, 1},
	"Bandwidth in KiB/sec (Read/Write)": {"bandwidth", record.Bandwidth, output.Kibi},
	"Latency in ns (Read/Write)":        {"latency", record.LatencyMean, output.Nano},
}

const count = `(\d{1,3}(?:,\d{3})+|\d+)`

var (
	titlePattern   = regexp.MustCompile(`^FIO Benchmark (?:Compar\w+ )?Summary$`)
	volumesPattern = regexp.MustCompile(`^For: (\S+) vs (\S+)$`)
	rowPattern     = regexp.MustCompile(`^` + count + ` / ` + count + `(?: vs ` + count + ` / ` + count + ` :.*)?$`)
)

// A summary is what the lines so far say of the rows to come.
type summary struct {
	volumes []string // of a comparison
	mode    string
	size    string
	section section
}

func read(text string, out *output.Results) {
	var s summary
	before, titled := out.Len(), false
	for line := range output.Lines(text) {
		cut := out.EndsMidLine() && strings.HasSuffix(text, line)
		line = strings.Join(strings.Fields(line), " ")
		label, rest, _ := strings.Cut(line, ":")
		switch label, rest = strings.ToLower(label), strings.TrimSpace(rest); {
		case strings.HasPrefix(line, "FIO ") && titlePattern.MatchString(line):
			s, titled = summary{}, true
		case label == "for":
			if m := volumesPattern.FindStringSubmatch(line); m != nil {
				s.volumes = m[1:]
			}
		case label == "size":
			s.size = strings.ToLower(rest)
		case label == "mode":
			s.mode = rest
		case label == "random" || label == "sequential":
			s.addRow(label, rest, cut, out)
		case label != "cpu idleness":
			s.section = sections[line]
		}
	}
	if titled && out.Len() == before {
		out.Refuse(errors.New("the summary has no rows of Random and Sequential under IOPS, Bandwidth or Latency: " +
			"it is cut off, or in a layout that is not read"))
	}
}

// addRow gives a measurement for each figure, since each is of a fio job of its own.
func (s *summary) addRow(order, figures string, cut bool, out *output.Results) {
	if s.section.test == "" {
		return
	}
	match := rowPattern.FindStringSubmatch(figures)
	switch {
	case s.mode != "" && s.mode != "full" && s.mode != "quick":
		out.Refuse(fmt.Errorf("in the mode %s, kbench prints its one job under the label of another; "+
			"import fio's JSON, or use the mode full", output.Excerpt(s.mode)))
		return
	case match == nil || (match[3] != "") != (s.volumes != nil):
		out.Refuse(fmt.Errorf("%s %s is %q, want a read and a write for each volume that the line For: names",
			order, s.section.test, output.Excerpt(figures)))
		return
	}
	for i, figure := range match[1:] {
		if figure == "" {
			break
		}
		m := s.measurement(order, []string{"read", "write"}[i%2], figure)
		if s.volumes != nil {
			m.Subject = output.Excerpt(s.volumes[i/2])
		} else if cut && i == 1 {
			m.AddDoubt("cut-off", "kbench's summary ends in a number with no line end, "+
				"so the last value may have lost digits; check that the file is whole")
		}
		out.Add(m)
	}
}

func (s *summary) measurement(order, direction, figure string) output.Measurement {
	m := output.NewMeasurement("longhorn-kbench", output.Disk)
	pattern := direction
	if order == "random" {
		pattern = "rand" + direction
	}
	m.Name = order
	m.SetTextParam("pattern", pattern)
	m.SetTextParam("test", s.section.test)
	m.SetSetup("size", s.size)
	value := output.Number(strings.ReplaceAll(figure, ",", "")) * s.section.factor
	m.Set(s.section.metric, value)
	m.Set(record.MetricName(direction+"-")+s.section.metric, value)
	return m
}
