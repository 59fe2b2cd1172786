package report

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"tare/internal/report/gate"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// The first seven columns are those of the table that tare reads.
var csvColumns = []string{
	"subject", "path", "workload", "params", "metric", "unit", "value",
	"low", "high", "rounds", "better", "primary", "side", "against", "change", "change-low", "change-high",
	"difference", "difference-low", "difference-high", "verdict", "warnings", "note",
}

// A csvRow holds cells by their column's name.
type csvRow map[string]string

// writeCSV gives a row for each result, and one with no value for each thing
// that was skipped or is missing, and for the gate.
func writeCSV(out *bytes.Buffer, s *summary.Summary, opts Options) error {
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
	if outcome := gate.Judge(v.Summary, opts.FailOn); outcome != nil {
		note := "gate " + string(outcome.Status) + ": " + strings.Join(outcome.Reasons, " | ")
		rows = append(rows, csvRow{"note": strings.TrimSuffix(note, ": ")})
	}
	columns := csvColumns
	if v.HasRatios() {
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
	row["params"] = asText(strings.Join(params, " "))
	row["warnings"] = asText(strings.Join(warnings, " | "))
	row["unit"], row["better"] = asText(string(r.Unit)), asText(string(r.Better))
	row["value"], row["low"], row["high"] = number(&r.Value), number(r.Low), number(r.High)
	row["rounds"], row["primary"] = strconv.Itoa(len(r.Samples)), strconv.FormatBool(r.Primary)
	for column, c := range map[string]*summary.Change{"change": r.Change, "difference": r.Difference} {
		if c != nil {
			row[column], row[column+"-low"], row[column+"-high"] = number(&c.Value), number(c.Low), number(c.High)
		}
	}
	if q := r.Ratio; q != nil {
		row["ratio"], row["ratio-low"], row["ratio-high"] = number(&q.Value), number(q.Low), number(q.High)
	}
	if c := r.Comparison(); c != nil {
		row["against"], row["verdict"] = asText(c.Against.String()), asText(string(c.Verdict))
	}
	for _, note := range v.SubjectNotes() {
		if note.Label == r.Subject {
			row["note"] = asText(note.Text)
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
		"side": asText(s.Side), "subject": asText(s.Subject), "path": asText(string(s.Path)),
		"workload": asText(s.Workload), "metric": asText(s.Metric),
	}
}

// asText keeps a spreadsheet from reading text as a formula.
func asText(text string) string {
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
