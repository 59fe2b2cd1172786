package report

import (
	"bytes"
	"encoding/json"
	"fmt"

	"tare/internal/report/view"
	"tare/internal/summary"
)

func writeJSON(out *bytes.Buffer, s *summary.Summary, _ Options) error {
	whole := *s
	whole.Subjects, whole.Results, whole.Overheads = orEmpty(s.Subjects), orEmpty(s.Results), orEmpty(s.Overheads)
	whole.Checks, whole.Warnings, whole.Skipped = orEmpty(s.Checks), orEmpty(s.Warnings), orEmpty(s.Skipped)
	whole.Method.Runs = orEmpty(s.Method.Runs)
	data, err := json.MarshalIndent(whole, "", "  ")
	if err != nil {
		return err
	}
	// The encoder lets through some characters that act on a terminal.
	for _, r := range string(data) + "\n" {
		if r != '\n' && view.Steers(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return nil
}

// orEmpty makes a missing list appear as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
