// Package mechanism says which part of the kernel a stack is the work of. The innermost frame that marks a
// mechanism decides. The last frame alone would not say who called a lock or an allocation.
package mechanism

import (
	"path"
	"slices"
	"strings"

	"tare/internal/record"
)

// A Name is as in the JSON summary.
type Name string

// Other has the stacks with no marker.
const Other Name = "other"

// A Classifier remembers what it has found of each function. The zero value is ready.
type Classifier struct{ rowsOf map[string][]row }

// Of returns the mechanism of a stack.
func (c *Classifier) Of(stack record.Stack) Name {
	frames := stack.Frames()
	for i, frame := range slices.Backward(frames) {
		for _, r := range c.rows(frame) {
			isNamed := func(caller string) bool { return matches(r.beneath, caller) }
			if r.beneath == "" || slices.ContainsFunc(frames[:i], isNamed) {
				return r.name
			}
		}
	}
	return Other
}

func (c *Classifier) rows(frame string) []row {
	rows, known := c.rowsOf[frame]
	if !known {
		rows = slices.DeleteFunc(slices.Clone(table), func(r row) bool { return !matches(r.markers, frame) })
		if c.rowsOf == nil {
			c.rowsOf = map[string][]row{}
		}
		c.rowsOf[frame] = slices.Clone(rows)
	}
	return rows
}

func matches(patterns, frame string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if matched, _ := path.Match(pattern, frame); matched {
			return true
		}
	}
	return false
}
