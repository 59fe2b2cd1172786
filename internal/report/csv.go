package report

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"tare/internal/report/view"
	"tare/internal/summary"
)

// The first seven columns are those of the table that tare reads.
var csvColumns = []string{
	"subject", "path", "workload", "params", "metric", "unit", "value", "low", "high", "rounds", "better", "primary", "side",
	"against", "change", "change-low", "change-high", "difference", "difference-low", "difference-high", "verdict", "warnings", "note",
}

// A csvRow holds cells by their column's name.
type csvRow map[string]string

// writeCSV gives a row for each result, and one with no value for each thing
// that was skipped or is missing.
func writeCSV(out *bytes.Buffer, s *summary.Summary, _ Options) error {
	v := view.New(s)
	var rows []csvRow
	for _, r := range v.Results {
		rows = append(rows, resultRow(v, r))
	}
	for _, skip := range v.Missing {
		rows = append(rows, absentRow("missing", skip))
	}
	for _, skip := range v.Skipped {
		rows = append(rows, absentRow("skipped", skip))
	}
	columns := csvColumns
	if v.Calibrates() {
		columns = slices.Concat(columns, []string{"ratio", "ratio-low", "ratio-high"})
	}
	records := [][]string{columns}
	for _, row := range rows {
		record := make([]string, len(columns))
		for i, column := range columns {
			record[i] = row[column]
		}
		records = append(records, record)
	}
	return csv.NewWriter(out).WriteAll(records)
}

func resultRow(v *view.View, r summary.Result) csvRow {
	var params, warnings []string
	for _, name := range r.Params.Names() {
		params = append(params, name+"="+r.Params[name].String())
	}
	for _, n := range v.Notes {
		if n.Touches(r) {
			warnings = append(warnings, n.Code+": "+n.Message)
		}
	}
	row := scopeRow(r.Scope())
	row["params"], row["warnings"] = inert(strings.Join(params, " ")), inert(strings.Join(warnings, " | "))
	row["unit"], row["better"] = inert(string(r.Unit)), inert(r.Better)
	row["value"], row["low"], row["high"] = number(&r.Value), number(r.Low), number(r.High)
	row["rounds"], row["primary"] = strconv.Itoa(len(r.Samples)), strconv.FormatBool(r.Primary)
	for column, c := range map[string]*summary.Change{"change": r.Change, "difference": r.Difference} {
		if c != nil {
			row[column], row[column+"-low"], row[column+"-high"] = number(&c.Value), number(c.Low), number(c.High)
		}
	}
	if r.Ratio != nil {
		row["ratio"], row["ratio-low"], row["ratio-high"] = number(&r.Ratio.Value), number(r.Ratio.Low), number(r.Ratio.High)
	}
	if c := r.Comparison(); c != nil {
		row["against"], row["verdict"] = inert(c.Against.String()), inert(string(c.Verdict))
	}
	for _, note := range v.SubjectNotes() {
		if note.Label == r.Subject {
			row["note"] = inert(note.Text)
		}
	}
	return row
}

func absentRow(why string, skip summary.Skip) csvRow {
	row := scopeRow(skip.Scope)
	row["note"] = why + " " + skip.What() + ": " + skip.Reason
	return row
}

func scopeRow(s summary.Scope) csvRow {
	return csvRow{
		"side": inert(s.Side), "subject": inert(s.Subject), "path": inert(s.Path), "workload": inert(s.Workload), "metric": inert(s.Metric),
	}
}

// inert keeps a spreadsheet from reading text as a formula.
func inert(text string) string {
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}

func number(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(*x, 'g', -1, 64)
}
