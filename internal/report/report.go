// Package report writes a summary in each output format. It knows nothing of
// run files or statistics: the same summary always gives the same bytes.
package report

import (
	"bytes"
	"fmt"
	"io"

	"tare/internal/lists"
	"tare/internal/report/gate"
	"tare/internal/report/view"
	"tare/internal/spell"
	"tare/internal/summary"
)

// Options adjust a report. The zero value suits a file or a pipe.
type Options struct {
	// Color lets the text format use the terminal's colours.
	Color bool
	// FailOn holds the gate's conditions. Reports give its outcome, and the reasons.
	FailOn []gate.Condition
	// AssetDir is where Markdown's charts are written, and how it links to
	// them. If it is empty they are embedded.
	AssetDir string
	// Brief leaves only the answer, the primary changes and the warnings.
	Brief bool
	// Full lets the text format be longer than one screen.
	Full bool
}

var formats = []struct {
	name  string
	write func(*bytes.Buffer, *summary.Summary, Options) error
}{
	{"text", writeText},
	{"json", writeJSON},
	{"csv", writeCSV},
	{"markdown", writeMarkdown},
	{"html", writeHTML},
	{"junit", writeJUnit},
	{"prometheus", writePrometheus},
	{"benchmark-json", writeBenchmarks},
}

// Formats lists the names that Write takes, the default first.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// Write writes a whole report, or nothing if it cannot be made.
func Write(w io.Writer, format string, s *summary.Summary, opts Options) error {
	for _, f := range formats {
		if f.name != format {
			continue
		}
		var out bytes.Buffer
		if err := f.write(&out, s, opts); err != nil {
			return fmt.Errorf("make %s report: %w", format, err)
		}
		if _, err := out.WriteTo(w); err != nil {
			return fmt.Errorf("write %s report: %w", format, err)
		}
		return nil
	}
	return spell.Unknown("format", format, Formats())
}

// Clean makes text from outside safe to print on one line of a terminal.
func Clean(text string) string { return view.Clean(text) }

// Truncate returns as much of the text as fits in so many columns of a terminal.
func Truncate(text string, columns int) string { return view.Head(text, columns) }

// arrange returns the view of a summary, with the gate's outcome.
func arrange(s *summary.Summary, opts Options) *view.View {
	v := view.New(s)
	v.Gate = gate.Judge(v.Summary, opts.FailOn)
	return v
}

// remarks are all that a format with no room for tables must still say, a line each and the decision first.
func remarks(v *view.View) []string {
	answer := v.Answer()
	lines := lists.Map(append([]view.Cell{answer.Decision}, answer.Findings...), view.Cell.String)
	for _, note := range v.GroupedSubjectNotes() {
		lines = append(lines, note.Label+": "+note.Text)
	}
	for _, skip := range view.Absent(v.Skipped) {
		lines = append(lines, "Skipped: "+skip.Label+": "+skip.Text)
	}
	for _, n := range v.Notes {
		lines = append(lines, fmt.Sprintf("[%d] %s", n.Number, n))
	}
	return lines
}

const gateHeading = "The gate's reasons"

// furtherReasons returns the gate's, unless the answer has given them all.
func furtherReasons(g *summary.Gate) []string {
	if g == nil || g.IsOnlyRequirements || g.Status == summary.Tripped && len(g.Reasons) == 1 {
		return nil
	}
	return g.Reasons
}
