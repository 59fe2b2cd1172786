package report

import (
	"bytes"
	"fmt"

	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// briefBytes is what a brief report in Markdown may take for each workload.
const briefBytes = 1990

// writeBriefMarkdown suits a comment on a pull request.
func writeBriefMarkdown(out *bytes.Buffer, v *view.View) {
	var blocks []*block
	add := func(forms ...func(*document)) *block {
		b := newBlock("", func(out *bytes.Buffer) *document { return &document{out: out} }, forms)
		blocks = append(blocks, b)
		return b
	}
	changes := func(most int) func(*document) { return func(d *document) { d.table(v.ChangeTable(most)) } }
	warnings := func(words func(view.Note) string) func(*document) {
		return func(d *document) {
			d.list(lists.Map(v.Notes, func(n view.Note) string { return fmt.Sprintf("[%d] %s", n.Number, words(n)) }))
		}
	}
	codes := func(d *document) { d.paragraph("Warnings: " + warningCodes(v)) }
	if len(v.Notes) == 0 {
		codes = func(*document) {}
	}
	add(func(d *document) { d.sentence(v.Answer().Decision) })
	results := add(changes(all), changes(12), changes(6), changes(3))
	doubts := add(warnings(view.Note.String), warnings(view.Note.Gist), codes)
	add(func(d *document) { d.introduce(v) })
	whole := func() []byte {
		d := &document{out: new(bytes.Buffer)}
		for _, b := range blocks {
			d.block(string(bytes.TrimSuffix([]byte(b.text()), []byte("\n"))))
		}
		return d.out.Bytes()
	}
	fit([]*block{doubts, results, doubts, results, results},
		func() bool { return len(whole()) <= briefBytes*max(len(v.Workloads), 1) })
	out.Write(whole())
}

// primaryOnly leaves of a summary what --brief shows in the formats for programs.
func primaryOnly(s *summary.Summary) *summary.Summary {
	return &summary.Summary{
		Format: s.Format, Title: s.Title, Labels: s.Labels, Baseline: s.Baseline, Sides: s.Sides, Subjects: s.Subjects,
		Results: lists.Filter(s.Results, func(r summary.Result) bool { return r.Primary }),
		Checks:  s.Checks, Requirements: s.Requirements, Warnings: s.Warnings, Skipped: s.Skipped, Missing: s.Missing,
		Method: s.Method, Gate: s.Gate,
	}
}
