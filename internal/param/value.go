// Package param declares the options of subjects and the parameters of
// workloads. One typed Key serves parsing, defaults, help, the suite schema
// and reading the value back, so that none of them can drift.
package param

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A Value is one setting in canonical form, so equal settings compare equal.
type Value struct {
	text    string
	literal bool // text is JSON: a number, a truth value or a structure
}

// Text makes a value that JSON shows as a string.
func Text(text string) Value { return Value{text: text} }

// Literal makes a value from a JSON number, truth value or structure.
func Literal(text string) Value { return Value{text: text, literal: true} }

// String gives the value as a user would type it.
func (v Value) String() string { return v.text }

// MarshalJSON writes the value as a suite file would hold it.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.literal {
		return []byte(v.text), nil
	}
	return json.Marshal(v.text)
}

// UnmarshalJSON reverses MarshalJSON.
func (v *Value) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		v.literal = false
		return json.Unmarshal(data, &v.text)
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	*v = Literal(compact.String())
	return err
}

// Values holds settings by name. Read them through a Key.
type Values map[string]Value

// Names lists the settings in alphabetical order.
func (vs Values) Names() []string { return slices.Sorted(maps.Keys(vs)) }

// String gives "key=value,key=value" in alphabetical order.
func (vs Values) String() string {
	pairs := make([]string, 0, len(vs))
	for _, name := range vs.Names() {
		pairs = append(pairs, name+"="+vs[name].text)
	}
	return strings.Join(pairs, ",")
}
