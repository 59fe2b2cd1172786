package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"tare/internal/report/gate"
	"tare/internal/report/view"
	"tare/internal/summary"
)

func writeJSON(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	// The view's own gate calls workloads by their names, and programs know them by their labels.
	answer, outcome := arrange(s, opts).Answer().Decision, gate.Judge(s, opts.FailOn)
	if opts.Brief {
		s = primaryOnly(s)
	}
	whole := *s
	answer.Notes = nil
	whole.Answer, whole.Gate = answer.String(), outcome
	whole.Subjects, whole.Results, whole.Overheads = orEmpty(s.Subjects), orEmpty(s.Results), orEmpty(s.Overheads)
	whole.Checks, whole.Warnings, whole.Skipped = orEmpty(s.Checks), orEmpty(s.Warnings), orEmpty(s.Skipped)
	whole.Picks, whole.Grades, whole.Headroom = orEmpty(s.Picks), orEmpty(s.Grades), orEmpty(s.Headroom)
	whole.Method.Runs = orEmpty(s.Method.Runs)
	return writeIndented(out, whole)
}

func writeIndented[T any](out *bytes.Buffer, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := json.Indent(out, escapeControls(data), "", "  "); err != nil {
		return err
	}
	return out.WriteByte('\n')
}

// escapeControls escapes the characters that act on a terminal, some of which the encoder lets through.
func escapeControls(data []byte) []byte {
	if !bytes.ContainsFunc(data, view.IsControl) {
		return data
	}
	var safe []byte
	for _, r := range string(data) {
		if view.IsControl(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

// orEmpty makes a missing list appear as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
