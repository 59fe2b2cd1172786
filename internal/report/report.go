// Package report writes a summary in each output format. It knows nothing of
// run files or statistics: the same summary always gives the same bytes.
package report

import (
	"bytes"
	"fmt"
	"io"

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

// gateHeadings say a gate's outcome in words.
var gateHeadings = map[summary.GateStatus]string{
	summary.Passed: "The gate passed", summary.Undecided: "The gate is undecided", summary.Tripped: "The gate tripped",
}
