package report

import (
	"bytes"
	"encoding/csv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"tare/internal/lists"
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

// writeCSV gives a row for each result, and one with no value for each requirement,
// for each thing that was skipped or is missing, and for the gate.
func writeCSV(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	v := arrange(s, opts)
	var rows []csvRow
	for _, r := range v.Results {
		if r.Primary || !opts.Brief {
			rows = append(rows, resultRow(v, r))
		}
	}
	for _, r := range v.Requirements {
		row := scopeRow(r.Scope)
		row["note"] = strings.TrimSuffix("requirement "+r.Rule+": "+string(r.Status)+": "+r.Reason, ": ")
		rows = append(rows, row)
	}
	for _, skip := range v.Missing {
		rows = append(rows, absentRow("missing", skip))
	}
	for _, skip := range v.Skipped {
		rows = append(rows, absentRow("skipped", skip))
	}
	if outcome := v.Gate; outcome != nil {
		note := "gate " + string(outcome.Status) + ": " + strings.Join(outcome.Reasons, " | ")
		rows = append(rows, csvRow{"note": strings.TrimSuffix(note, ": ")})
	}
	columns := csvColumns
	if v.HasRatios() {
		columns = slices.Concat(columns, []string{"ratio", "ratio-low", "ratio-high"})
	}
	columns = slices.Concat(columns, []string{"time", "run", "labels"})
	origins := map[string]csvRow{}
	for _, runs := range lists.GroupBy(v.Method.Runs, func(run summary.Run) string { return run.Side }) {
		origins[asText(runs[0].Side)] = originRow(runs)
	}
	records := [][]string{columns}
	for _, row := range rows {
		maps.Copy(row, origins[row["side"]])
		record := make([]string, len(columns))
		for i, column := range columns {
			record[i] = row[column]
		}
		records = append(records, record)
	}
	return csv.NewWriter(out).WriteAll(records)
}

// originRow has the time of the first of a side's runs, all their ids, and the labels that they have alike.
func originRow(runs []summary.Run) csvRow {
	row := csvRow{}
	for _, run := range runs {
		if started := run.Started.UTC().Format(time.RFC3339); !run.Started.IsZero() &&
			(row["time"] == "" || started < row["time"]) {
			row["time"] = started
		}
		row["run"] = strings.TrimSpace(row["run"] + " " + run.ID)
	}
	row["run"], row["labels"] = asText(row["run"]), asText(view.Labelled(summary.SharedLabels(runs)))
	return row
}

func resultRow(v *view.View, r summary.Result) csvRow {
	var params []string
	for _, name := range r.Params.Names() {
		params = append(params, name+"="+r.Params[name].String())
	}
	row := scopeRow(r.Scope())
	row["params"] = asText(strings.Join(params, " "))
	row["warnings"] = asText(strings.Join(v.WarningsOn(r), " | "))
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
