package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tare/internal/record"
	"tare/internal/spell"
	"tare/internal/text"
	"tare/internal/tool/output"
	"tare/internal/tool/output/sheet"
	"tare/internal/vocab"
)

// The columns of tare's own CSV table.
var (
	tableColumns  = []string{"subject", "workload", "metric", "unit", "value"}
	optionColumns = []string{"path", "params", "round", "better", "primary", "side"}
)

// missingValues are the ways in which people say that there is no number.
// The escaped bytes are the two dashes as Excel saves them on Windows.
var missingValues = []string{"", "-", "–", "—", `\x96`, `\x97`, "n/a", "na", "#n/a", "nan", "null", "none"}

// maxTableErrors is how many mistakes are reported at once.
const maxTableErrors = 5

var tableFormat = output.Format{
	Name: "csv", Read: readTable, Exclusive: true, Header: tableHeader,
	Recognise: func(text string) bool { return tableHeader(text) != "" },
}

func tableHeader(text string) string {
	const enough = 3 // to tell a table with a mistake from something else
	if header, found := sheet.Find(text, tableColumns...); found >= enough {
		return header.Text
	}
	return ""
}

// A table gathers rows into samples: one for each round, or for each repeat of a row.
type table struct {
	notation sheet.Notation
	others   []string // the columns that mean nothing to tare
	samples  []output.Measurement
	subjects map[string]string // each name's first spelling, by its lower case
	metrics  map[seriesKey]output.Value
	series   map[seriesKey][]sheet.Row
	index    map[seriesKey]int // into samples
	// firstRound is 0 where the table counts as a script's loop does, and else 1.
	firstRound int
}

// A seriesKey names a set of rows. Each map leaves empty the fields that it ignores.
type seriesKey struct {
	workload      string
	cell          record.Cell
	metric        record.MetricName
	round, repeat int
}

// readTable refuses the whole table for a mistake in any row: it was typed by
// someone who can correct it. Only a row that says it has no value is skipped.
func readTable(text string, out *output.Results) {
	header, found := sheet.Find(text, tableColumns...)
	rows, err := tableRows(&header)
	if found < len(tableColumns)-1 {
		err = noMeasurementError{err} // Without two of its columns, it may be a table of something else.
	}
	if err != nil {
		out.Fatal = err
		return
	}
	t := newTable(&header, rows)
	var mistakes []error
	for _, row := range rows {
		if slices.Contains(missingValues, strings.ToLower(row.Cell("value"))) {
			out.Refuse(fmt.Errorf("line %d has no value", row.Line))
		} else if err := t.add(row); err != nil && len(mistakes) <= maxTableErrors {
			mistakes = append(mistakes, fmt.Errorf("line %d: %w", row.Line, err))
		}
	}
	if len(mistakes) > 0 {
		out.Fatal = summarise(mistakes)
		return
	}
	if err := t.baselineFirst(rows[0]); err != nil {
		out.Fatal = err
		return
	}
	for _, m := range t.samples {
		for i, v := range m.Values {
			m.Values[i].Metric = t.metrics[seriesKey{workload: m.WorkloadID(), metric: v.Name}].Metric
		}
		out.Add(m)
	}
}

// baselineFirst keeps the first row's subject in first place, though that row may have no value.
func (t *table) baselineFirst(first sheet.Row) error {
	i := slices.IndexFunc(t.samples, func(m output.Measurement) bool {
		return strings.EqualFold(m.Subject, tableSubject(first))
	})
	if i < 0 {
		return fmt.Errorf("line %d: the first subject, %q, is the baseline but has no value; "+
			"fill it in or remove its rows", first.Line, output.Excerpt(first.Cell("subject")))
	}
	baseline := t.samples[i]
	t.samples = slices.Insert(slices.Delete(t.samples, i, i+1), 0, baseline)
	return nil
}

// isRemark recognises a heading, a note or a total, none of which is a measurement.
func isRemark(row sheet.Row) bool {
	if row.Cell("value") == "" && (row.Filled() == 1 || row.Cell("metric")+row.Cell("unit") == "") {
		return true
	}
	return row.Cell("workload")+row.Cell("metric") == "" && sheet.IsTotal(row.Cell("subject"))
}

func tableRows(header *sheet.Header) ([]sheet.Row, error) {
	for _, name := range tableColumns {
		if !slices.Contains(header.Names, name) {
			return nil, fmt.Errorf("line %d: the table has no column %q; it needs %s, and may have %s",
				header.Line, name, strings.Join(tableColumns, ", "), strings.Join(optionColumns, ", "))
		}
	}
	rows, err := header.Rows()
	rows = slices.DeleteFunc(rows, isRemark)
	if err == nil && len(rows) == 0 {
		err = sheet.ErrNoRows
	}
	return rows, err
}

func newTable(header *sheet.Header, rows []sheet.Row) *table {
	t := &table{
		subjects: map[string]string{}, metrics: map[seriesKey]output.Value{}, series: map[seriesKey][]sheet.Row{},
		index: map[seriesKey]int{}, firstRound: 1,
	}
	numbers := make([]string, len(rows))
	for i, row := range rows {
		numbers[i] = valueText(row)
		if round, err := tableRound(row.Cell("round")); err == nil && round == 0 {
			t.firstRound = 0
		}
	}
	t.notation = header.Notation(numbers)
	for _, name := range header.Names {
		if name != "" && !slices.Contains(tableColumns, name) && !slices.Contains(optionColumns, name) {
			t.others = append(t.others, name)
		}
	}
	return t
}

// valueText gives a row's number without a repeat of its unit, as in 5%.
func valueText(row sheet.Row) string {
	if u := row.Cell("unit"); u != "" && (u[0] < '0' || u[0] > '9') {
		return strings.TrimSpace(strings.TrimSuffix(row.Cell("value"), u))
	}
	return row.Cell("value")
}

func (t *table) add(row sheet.Row) error {
	m, err := t.identify(row)
	if err != nil {
		return err
	}
	v, err := tableValue(row, t.notation)
	if err != nil {
		return err
	}
	key := seriesKey{workload: m.WorkloadID(), metric: v.Name}
	if first, known := t.metrics[key]; known {
		if first.Unit != v.Unit || first.Better != v.Better {
			return fmt.Errorf("%s is in %s, %s better, but earlier rows have it in %s, %s better",
				v.Name, v.Unit, v.Better, first.Unit, first.Better)
		}
		v.CanBeZero = v.CanBeZero || first.CanBeZero
	}
	t.metrics[key] = v

	key.cell, key.round = m.Cell, m.Round
	earlier := t.series[key]
	if len(earlier) > 0 && m.Round > 0 {
		return fmt.Errorf("round %d of this subject, path, workload and metric is already on line %d",
			m.Round-1+t.firstRound, earlier[0].Line)
	}
	t.series[key] = append(earlier, row)

	key.metric, key.repeat = "", len(earlier)
	i, known := t.index[key]
	if !known {
		i = len(t.samples)
		t.index[key], t.samples = i, append(t.samples, m)
	}
	sample := &t.samples[i]
	if text.HasEscapes(m.Subject + m.WorkloadID() + string(v.Name)) {
		sample.AddDoubt("not-utf8", "a name has bytes that are not UTF-8; they are shown as \\xNN, and the name "+
			"matches no other spelling of it; save the table as UTF-8")
	}
	if sample.Values = append(sample.Values, v); len(sample.Values) > maxMetrics {
		return fmt.Errorf("more metrics in one workload than the limit of %d", maxMetrics)
	}
	for _, name := range t.others {
		if len(earlier) > 0 && earlier[0].Cell(name) != row.Cell(name) {
			sample.AddDoubt("ignored-column", "rows that differ in the column %q were taken as repeats of one "+
				"measurement; if it describes the load, move it to params as key=value", output.Excerpt(name))
		}
	}
	return nil
}

// identify reads the columns that say what was measured, and where.
func (t *table) identify(row sheet.Row) (output.Measurement, error) {
	for _, name := range []string{"subject", "workload", "metric"} {
		if row.Cell(name) == "" {
			return output.Measurement{}, fmt.Errorf("the %s is empty; give it on every row", name)
		}
	}
	kind, inline, _ := strings.Cut(row.Cell("workload"), ",")
	m := output.Measurement{Kind: strings.ToLower(strings.TrimSpace(kind))}
	if known := hyphenated(kind); output.IsKnownKind(known) {
		m.Kind = known
	}
	var err error
	if m.Params, err = tableParams(inline + " " + row.Cell("params")); err != nil {
		return m, err
	}
	_, m.Paced = m.Params["offered"]
	parallel := slices.ContainsFunc([]string{"connections", "clients", "streams", "burst"}, func(name string) bool {
		return cmp.Or(m.Params[name].String(), "1") != "1"
	})
	if slices.Contains([]string{output.TCPRR, output.UDPRR, output.TCPCRR}, m.Kind) && !m.Paced && !parallel {
		m.Concurrency = 1
	}
	folded := strings.ToLower(tableSubject(row))
	t.subjects[folded] = cmp.Or(t.subjects[folded], tableSubject(row))
	m.Subject, m.Path = t.subjects[folded], vocab.Path(hyphenated(row.Cell("path")))
	if m.Path != vocab.NoPath && !slices.Contains(vocab.Paths(), m.Path) {
		var paths []string
		for _, path := range vocab.Paths() {
			paths = append(paths, string(path))
		}
		return m, spell.Unknown("path", output.Excerpt(row.Cell("path")), paths)
	}
	if row.Cell("round") != "" {
		m.Round, err = tableRound(row.Cell("round"))
		m.Round += 1 - t.firstRound
	}
	return m, err
}

// tableSubject keeps apart the sides of a comparison that tare saved as CSV.
func tableSubject(row sheet.Row) string {
	if side := row.Cell("side"); side != "" && side != row.Cell("subject") {
		return side + " " + row.Cell("subject")
	}
	return row.Cell("subject")
}

func tableRound(text string) (int, error) {
	whole, fraction, _ := strings.Cut(strings.ReplaceAll(text, ",", "."), ".")
	round, err := strconv.Atoi(whole)
	if err != nil || round < 0 || round > output.MaxResults || strings.Trim(fraction, "0") != "" || len(fraction) == 3 {
		return 0, fmt.Errorf("round %q: want a whole number that counts from 0 or 1, or nothing", output.Excerpt(text))
	}
	return round, nil
}

// hyphenated spells a name as tare does: "Same node" and "TCP_RR" become same-node and tcp-rr.
func hyphenated(name string) string {
	return strings.NewReplacer(" ", "-", "_", "-", "–", "-", "‑", "-").Replace(strings.ToLower(strings.TrimSpace(name)))
}
