package report

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"tare/internal/lists"
	"tare/internal/report/chart"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// A document is Markdown in the making. Its methods escape what they are given.
type document struct {
	out      *bytes.Buffer
	assetDir string
	err      error
}

// writeMarkdown's tables carry every number, because GitHub shows no embedded image.
func writeMarkdown(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	v, d := arrange(s, opts), &document{out: out, assetDir: opts.AssetDir}
	if opts.Brief {
		writeBriefMarkdown(out, v)
		return nil
	}
	d.heading(1, v.Heading())
	d.answer(v)
	d.section("Requirements", v.RequirementTable(), "")
	d.section("Through time", v.TrendTable(), "")
	d.charts("Charts of the results through time", chart.Trends(v))
	var bands []string
	for _, b := range summary.Bands() {
		bands = append(bands, b.Letter+": "+b.Meaning+".")
	}
	d.section("Grades", v.GradeTable(), strings.Join(bands, " ")+" "+view.OpenRule)
	d.charts("Chart of the changes with their 95% intervals", chart.Changes(v))
	d.workloads(v)
	if curves := v.CurveTables(); curves != nil {
		d.heading(2, "Along each sweep")
		for _, t := range curves {
			d.table(t)
		}
	}
	d.section("How long the nodes took to follow", v.CrowdTable(), "")
	d.section("Overheads within each subject", v.OverheadTable(), "")
	d.section("Each layer's own share", v.ShareTable(), "")
	d.nodes(v)
	d.items("Causes", v.CauseItems())
	d.explanations(v)
	d.section("CPU headroom", v.HeadroomTable(), view.HeadroomRule)
	d.section("What the nodes used", v.ResourceTable(), "")
	d.items("Resources that are not known", v.ResourceGaps())
	d.section("Checks", v.CheckTable(), "")
	if tables := v.SetupTables(); len(tables) > 0 {
		d.heading(2, "Set-up")
		for _, t := range tables {
			d.table(t)
		}
	}
	var warnings []view.Item
	for _, n := range v.Notes {
		warnings = append(warnings, view.Item{
			Label: fmt.Sprintf("[%d] %s", n.Number, n.Code), Text: "(" + n.Where() + ") " + n.Message,
		})
	}
	d.items("Warnings", warnings)
	d.items("Missing", view.Absent(v.Missing))
	d.items("Skipped", view.Absent(v.Skipped))
	d.method(v)
	return d.err
}

// inline returns a sentence as Markdown, with its command as code.
func inline(c view.Cell) string {
	lead, command := c.Lead, c.Command
	c.Lead, c.Command = "", ""
	text := escapeLine(c.String())
	if lead != "" {
		text = "**" + escape(lead) + "** " + text
	}
	if command != "" {
		fence := strings.Repeat("`", strings.Count(command, "`")+1)
		text += " " + fence + " " + command + " " + fence
	}
	return text
}

func (d *document) sentence(c view.Cell) { d.block(inline(c)) }

func (d *document) introduce(v *view.View) {
	d.paragraph(v.LabelLine())
	for _, note := range v.GroupedSubjectNotes() {
		d.paragraph(note.Label + ": " + note.Text + ".")
	}
}

func (d *document) answer(v *view.View) {
	answer := v.Answer()
	d.sentence(answer.Decision)
	for _, n := range v.GeneralNotes() {
		answer.Findings = append(answer.Findings,
			view.Cell{Text: fmt.Sprintf("A warning touches all results: %s [%d]", n.Code, n.Number)})
	}
	d.block(strings.Join(lists.Map(answer.Findings, func(c view.Cell) string { return "- " + inline(c) }), "\n"))
	d.paragraph(v.Description)
	d.introduce(v)
	d.paragraph(v.Caveat())
	if reasons := furtherReasons(v.Gate); len(reasons) > 0 {
		d.heading(2, gateHeading)
		d.list(reasons)
	}
	picks := view.Table{Columns: []view.Column{{Name: "for"}, {Name: "pick"}, {Name: "why"}, {Name: "rule"}}}
	for _, p := range v.Picks {
		picks.Rows = append(picks.Rows, []view.Cell{{Text: p.Purpose}, {Text: v.Choice(p)}, v.Why(p), {Text: p.Rule}})
	}
	d.section("Picks", picks, view.PickRule)
}

func (d *document) workloads(v *view.View) {
	for _, w := range v.Workloads {
		d.heading(2, view.Cell{Text: w.Label, Notes: w.Notes}.String())
		if d.assetDir != "" {
			d.charts("Charts of "+w.Label, chart.Workload(v, w))
		}
		for _, t := range append(v.MainTables(w), v.OtherTable(w)) {
			d.table(t)
		}
	}
	if hasOtherMetrics(v) {
		d.paragraph(view.Legend)
	}
	if sweeps := chart.Sweeps(v); d.assetDir != "" && len(sweeps) > 0 {
		d.heading(2, "Sweeps")
		d.charts("Charts of the sweeps", sweeps)
	}
}

func (d *document) explanations(v *view.View) {
	const mostRows = 12
	if len(v.Explanations) == 0 {
		return
	}
	d.heading(2, "Where the CPU goes")
	if d.assetDir != "" {
		d.charts("Charts of the CPU time by mechanism", chart.Waterfalls(v))
	}
	for _, t := range v.ExplanationTables(mostRows) {
		d.table(t)
	}
	d.paragraph(view.ExplanationRule)
}

func (d *document) nodes(v *view.View) {
	const mostRows = 32
	if len(v.Nodes) == 0 {
		return
	}
	d.heading(2, "Nodes")
	for _, t := range append(v.HeatMaps(mostRows), v.NodeTable()) {
		d.table(t)
	}
	d.paragraph(view.HeatRule)
}

func (d *document) method(v *view.View) {
	d.items("Method", v.Rules())
	d.paragraph(v.MethodLine())
	for _, source := range v.Sources() {
		d.paragraph(source.Label)
		if source.Text != "" {
			// One line that starts with "tare" cannot close the fence.
			d.block("```sh\n" + source.Text + "\n```")
		}
	}
}

// block adds Markdown as it is.
func (d *document) block(markdown string) {
	if markdown == "" {
		return
	}
	if d.out.Len() > 0 {
		d.out.WriteByte('\n')
	}
	d.out.WriteString(markdown + "\n")
}

func (d *document) heading(level int, text string) {
	d.block(strings.Repeat("#", level) + " " + escape(text))
}

func (d *document) paragraph(text string) { d.block(escapeLine(text)) }

func (d *document) list(texts []string) {
	var lines []string
	for _, text := range texts {
		lines = append(lines, "- "+escapeLine(text))
	}
	d.block(strings.Join(lines, "\n"))
}

func (d *document) items(title string, items []view.Item) {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- **"+escape(item.Label)+":** "+escape(item.Text))
	}
	if len(lines) > 0 {
		d.heading(2, title)
		d.block(strings.Join(lines, "\n"))
	}
}

func (d *document) section(title string, t view.Table, explanation string) {
	if len(t.Rows) > 0 {
		d.heading(2, title)
		d.table(t)
		d.paragraph(explanation)
	}
}

func (d *document) table(t view.Table) {
	if len(t.Rows) == 0 {
		return
	}
	head, rule := "|", "|"
	for _, column := range t.Columns {
		head += " " + escape(column.Name+" "+column.Detail) + " |"
		if column.Numeric {
			rule += " --: |"
		} else {
			rule += " --- |"
		}
	}
	lines := []string{head, rule}
	for _, row := range t.Rows {
		line := "|"
		for _, cell := range row {
			line += " " + escape(cell.String()) + " |"
		}
		lines = append(lines, line)
	}
	d.block(strings.Join(lines, "\n"))
}

// charts adds one image. A file's name comes from its content, so reports that
// share a folder never show each other's charts.
func (d *document) charts(description string, charts []chart.Chart) {
	if len(charts) == 0 {
		return
	}
	svg := chart.Sheet(charts)
	target := "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)
	if d.assetDir != "" {
		sum := sha256.Sum256(svg)
		path := filepath.Join(d.assetDir, fmt.Sprintf("tare-%x.svg", sum[:6]))
		if d.err == nil {
			//nolint:gosec // Charts are for publishing.
			d.err = errors.Join(os.MkdirAll(d.assetDir, 0o777), os.WriteFile(path, svg, 0o666))
		}
		target = (&url.URL{Path: filepath.ToSlash(path)}).String()
	}
	d.block("![" + escape(description) + "](" + target + ")")
}

var (
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#!$]")
	// GitHub makes links, mentions and emoji of these even when they are escaped.
	linking     = regexp.MustCompile(`(?i)(@|#|www|:)([\w./+-])`)
	blockMarker = regexp.MustCompile(`^(\d*)([-+=]|[.)](?: |$))`)
)

// escape keeps text as text within a line.
func escape(text string) string {
	const wordJoiner = "&#8288;"
	text = markup.ReplaceAllString(strings.TrimSpace(text), `\$0`)
	return linking.ReplaceAllStringFunc(text, func(match string) string {
		if last := match[len(match)-1]; match[0] == ':' && last >= '0' && last <= '9' {
			return match // a time or a port
		}
		return match[:len(match)-1] + wordJoiner + match[len(match)-1:]
	})
}

// escapeLine also keeps text from starting a list or a rule.
func escapeLine(text string) string { return blockMarker.ReplaceAllString(escape(text), `$1\$2`) }
