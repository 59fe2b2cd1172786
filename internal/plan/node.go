// Package plan turns a YAML file and flags into one validated plan. It
// reports every mistake at once, each with its position, and touches nothing live.
package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A node is a piece of a suite, from YAML or from a flag: a scalar, a list or
// an object.
type node struct {
	at     string // such as "suite.yaml:14:11" or "--subject vxlan"
	shape  shape
	text   string
	items  []*node
	fields []field
	// dir is the folder that file names are relative to.
	dir string
	// spellings holds an object's keys as they were written, which matters where they are the user's own names.
	spellings map[string]string
	// implied marks what came from a built-in suite and not from the user.
	implied bool
	// isSaved marks the name of a file that a run file has brought with it.
	isSaved bool
}

type shape int

const (
	scalar shape = iota
	list
	object
)

type field struct {
	key   string // in lower case
	at    string
	value *node
}

// get returns an object's value for key, or nil.
func (n *node) get(key string) *node {
	if n != nil {
		for _, f := range n.fields {
			if f.key == key {
				return f.value
			}
		}
	}
	return nil
}

// set adds or replaces a field.
func (n *node) set(f field) {
	n.fields = append(slices.DeleteFunc(slices.Clone(n.fields), func(old field) bool { return old.key == f.key }), f)
}

// each returns a list's items. Anything else stands for a list of itself.
func (n *node) each() []*node {
	switch {
	case n == nil:
		return nil
	case n.shape == list:
		return n.items
	}
	return []*node{n}
}

// asJSON writes the node for decoding into t, so that an unquoted 1 can be the
// string that t wants.
func (n *node) asJSON(t reflect.Type) string {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var parts []string
	switch n.shape {
	case list:
		for _, item := range n.items {
			parts = append(parts, item.asJSON(memberType(t, "")))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case object:
		for _, f := range n.fields {
			key := f.key
			if t == nil || t.Kind() == reflect.Map {
				key = cmp.Or(n.spellings[key], key)
			}
			parts = append(parts, quote(key)+":"+f.value.asJSON(memberType(t, f.key)))
		}
		return "{" + strings.Join(parts, ",") + "}"
	default:
		if t != nil && t.Kind() != reflect.String && json.Valid([]byte(n.text)) {
			return n.text
		}
		return quote(n.text)
	}
}

func quote(text string) string {
	data, _ := json.Marshal(text) // A string always encodes.
	return string(data)
}

// memberType returns the type of t's elements or of its field key, or nil.
func memberType(t reflect.Type, key string) reflect.Type {
	switch {
	case t == nil:
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return t.Elem()
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if name == key || name == "" && strings.EqualFold(f.Name, key) {
				return f.Type
			}
		}
	}
	return nil
}

// mistakes collects what is wrong with the input, each thing once.
type mistakes []error

func (m *mistakes) add(at string, err error) {
	if at != "" {
		err = fmt.Errorf("%s: %w", at, err)
	}
	if !slices.ContainsFunc(*m, func(old error) bool { return old.Error() == err.Error() }) {
		*m = append(*m, err)
	}
}

func (m *mistakes) addf(at, format string, args ...any) { m.add(at, fmt.Errorf(format, args...)) }

func (m *mistakes) err() error { return errors.Join(*m...) }
