package k8snetperf

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/tool/output/sheet"
	"tare/internal/unit"
)

// TerminalFormat reads the tables that k8s-netperf prints as it ends.
var TerminalFormat = output.Format{
	Name: Format.Name, Recognise: output.Mentions("HOST NETWORK", " Results "), Read: readTerminal,
}

var (
	// valuePattern matches a mean, and its unit if it has one.
	valuePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)(?: \((.+)\))?$`)
	rowPattern   = regexp.MustCompile(`(?:Stream|Rr|RR Latency) Results +[|│].* (?:TCP|UDP)_`)
)

// A terminalRow answers to the names of the CSV's columns.
type terminalRow struct{ sheet.DrawnRow }

func (r terminalRow) Cell(column string) string {
	return r.DrawnRow.Cell(cmp.Or(map[string]string{"profile": "scenario", "virt": "virt mode"}[column], column))
}

// readTerminal joins the rows of one test, which has its rate, its latency and its losses in three tables.
func readTerminal(text string, out *output.Results) {
	type series struct {
		test   string
		metric record.MetricName
	}
	var seen int
	var tests []*output.Measurement
	repeats, rows := map[string][]*output.Measurement{}, map[series]int{}
	for drawn, err := range sheet.DrawnRows(text, "scenario", "host network", "message size", "samples") {
		row := terminalRow{drawn}
		seen++
		m, loadErr := describeLoad(row)
		if err = cmp.Or(err, loadErr); err == nil {
			err = setMean(&m, row)
		}
		if err != nil {
			out.Refuse(fmt.Errorf("%s: %w", output.Excerpt(m.Name), err))
		}
		if len(tests)+out.Len() > output.MaxResults {
			out.Fatal = output.ErrTooManyResults
			return
		}
		if err != nil || len(m.Values) == 0 {
			continue
		}
		key := series{fmt.Sprint(m.WorkloadID(), m.Path, m.Setup), m.Values[0].Name}
		if n := rows[key]; n < len(repeats[key.test]) {
			repeats[key.test][n].Values = append(repeats[key.test][n].Values, m.Values[0])
		} else {
			tests, repeats[key.test] = append(tests, &m), append(repeats[key.test], &m)
		}
		rows[key]++
	}
	if sheet.CountRows(text, rowPattern) > seen {
		out.Refuse(sheet.ErrNoTitles)
	}
	for _, m := range tests {
		out.AddOrRefuse(*m, checkRate(m))
	}
}

func setMean(m *output.Measurement, row terminalRow) error {
	p99 := row.Cell("avg 99%tile value")
	cell := cmp.Or(p99, row.Cell("avg value"))
	match := valuePattern.FindStringSubmatch(cell)
	if match == nil {
		return fmt.Errorf("the value %q is not a number as k8s-netperf prints it", output.Excerpt(cell))
	}
	value, isStream := output.Number(match[1]), strings.HasSuffix(m.Kind, "-stream")
	if setLoss(m, row.Cell("type"), value) {
		return nil
	}
	u, err := output.ParseUnit(match[2])
	switch {
	case match[2] == "":
		return errors.New("a value has no unit")
	case err != nil:
		return err
	case p99 != "" && u.Base == unit.Second:
		if !isStream { // A stream's latency is no round trip.
			m.SetKnown(record.LatencyP99, value*u.Factor)
		}
		return nil
	}
	return setRate(m, value, u, match[2])
}
