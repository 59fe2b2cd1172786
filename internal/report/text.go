package report

import (
	"bytes"
	"fmt"

	"tare/internal/report/gate"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// writeText puts the answer last, where a terminal leaves it in sight.
func writeText(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	v := view.New(s)
	t := terminal{out: out, color: opts.Color}
	t.heading(v.Heading())
	t.paragraph("", v.Description, view.Plain)
	for _, note := range v.SubjectNotes() {
		t.paragraph("", note.Label+": "+note.Text, view.Plain)
	}
	textResults(t, v)
	if curves := v.CurveTables(); curves != nil {
		t.heading("Along each sweep")
		textTitled(t, curves)
	}
	for _, section := range []struct {
		title string
		table view.Table
	}{
		{"How long the nodes took to follow", v.CrowdTable()},
		{"Overheads within each subject", v.OverheadTable()},
		{"Each layer's own share", v.ShareTable()},
		{"Checks", v.CheckTable()},
		{"Resources", v.ResourceTable()},
	} {
		if len(section.table.Rows) > 0 {
			t.heading(section.title)
			t.tables(section.table)
		}
	}
	if len(v.Resources) > 0 || !v.InLab() { // The lab's are seldom known, and not what it is for.
		t.items("Resources that are not known", v.ResourceGaps())
	}
	textNodes(t, v)
	textExplanations(t, v)
	t.items("What differs between the sides", differences(v))
	t.items("Skipped", view.Absent(v.Skipped))
	t.items("Missing", view.Absent(v.Missing))
	textWarnings(t, v)
	textAnswer(t, v)
	if outcome := gate.Judge(v.Summary, opts.FailOn); outcome != nil {
		t.heading(gateHeadings[outcome.Status])
		for _, reason := range outcome.Reasons {
			t.paragraph("  - ", reason, view.Bad)
		}
	}
	return nil
}

func textResults(t terminal, v *view.View) {
	var all []view.Table
	for _, w := range v.Workloads {
		all = append(all, v.MainTables(w)...)
	}
	t.align(all)
	for _, w := range v.Workloads {
		t.heading(view.Cell{Text: w.Label, Notes: w.Notes}.String())
		t.tables(append(v.MainTables(w), v.OtherTable(w))...)
	}
}

func textNodes(t terminal, v *view.View) {
	const mostRows = 16
	if !v.NodesMatter() {
		return
	}
	t.heading("Nodes")
	textTitled(t, v.BriefHeatMaps(mostRows))
	t.tables(v.NodeTable())
	t.paragraph("  ", view.HeatRule, view.Quiet)
}

func textExplanations(t terminal, v *view.View) {
	const mostRows = 8
	if len(v.Explanations) > 0 {
		t.heading("Where the CPU goes")
		textTitled(t, v.ExplanationTables(mostRows))
		t.paragraph("  ", view.ExplanationRule, view.Quiet)
	}
}

// textTitled puts each table's first heading above it, which leaves more room for the other columns.
func textTitled(t terminal, tables []view.Table) {
	for _, table := range tables {
		t.paragraph("  ", table.Columns[0].Name, bold)
		table.Columns[0].Name = ""
		t.tables(table)
	}
}

func differences(v *view.View) []view.Item {
	var items []view.Item
	for _, setting := range v.Differences() {
		for _, value := range setting.Values {
			items = append(items, view.Item{Label: setting.Name + " (" + value.Label + ")", Text: value.Text})
		}
	}
	return items
}

func textWarnings(t terminal, v *view.View) {
	if len(v.Notes) > 0 {
		t.heading("Warnings")
	}
	for _, n := range v.Notes {
		t.paragraph(fmt.Sprintf("  [%d] ", n.Number), n.String(), view.Plain)
	}
}

func textAnswer(t terminal, v *view.View) {
	t.heading("Answer")
	for _, alert := range v.Alerts() {
		t.paragraph("  ! ", alert, view.Bad)
	}
	for _, sentence := range v.Answer() {
		t.paragraph("  - ", sentence.String(), sentence.Tone)
	}
	for _, p := range v.Picks {
		if p.Subject != "" {
			pick := fmt.Sprintf("Pick for %s: %s (%s); %s.", p.Purpose, p.Subject, p.Rule, v.Why(p))
			t.paragraph("  - ", pick, view.Plain)
		}
	}
	method := v.MethodLine()
	if len(v.Compared()) > 0 && hasOtherMetrics(v) {
		method += " " + view.Legend
	}
	if method != "" {
		t.out.WriteByte('\n')
		t.paragraph("", method, view.Quiet)
	}
}

func hasOtherMetrics(v *view.View) bool {
	for _, w := range v.Workloads {
		if len(w.Metrics) > len(w.Leading()) {
			return true
		}
	}
	return false
}
