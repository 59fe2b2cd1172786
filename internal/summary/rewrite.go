package summary

import (
	"reflect"

	"tare/internal/param"
)

// A TextKind says what a piece of text in a summary can hold. A field declares
// its kind in the tag `text`. One that declares none is Prose, and so is redacted.
type TextKind string

// The kinds of text.
const (
	// Prose may hold the user's names anywhere among other words.
	Prose TextKind = ""
	// Term is a word or a version of tare's own, and never private.
	Term TextKind = "term"
	// Name is, as a whole, the name of a subject, a side or a node.
	Name TextKind = "name"
	// Label is, as a whole, that of a workload. Its parameters may be private.
	Label TextKind = "label"
	// NameOrTerm is either, as an argument of a command is.
	NameOrTerm TextKind = "name-or-term"
)

// Rewritten returns a copy in which every piece of text has passed through f.
// Fields that are added to the summary are covered without a change here.
func (s *Summary) Rewritten(f func(kind TextKind, text string) string) *Summary {
	out := *s
	rewriter(f).rewrite(Prose, reflect.ValueOf(&out).Elem())
	return &out
}

type rewriter func(kind TextKind, text string) string

// rewrite changes v in place, having first copied whatever v points to.
func (f rewriter) rewrite(kind TextKind, v reflect.Value) {
	if values, ok := reflect.TypeAssert[param.Values](v); ok {
		v.Set(reflect.ValueOf(f.values(values)))
		return
	}
	if labels, ok := reflect.TypeAssert[Labels](v); ok && labels != nil {
		own := Labels{}
		for key, value := range labels {
			own[f(Term, key)] = f(Prose, value)
		}
		v.Set(reflect.ValueOf(own))
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(f(kind, v.String()))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				f.rewrite(TextKind(field.Tag.Get("text")), v.Field(i))
			}
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		f.rewrite(kind, v.Elem())
	case v.Kind() == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			f.rewrite(kind, v.Index(i))
		}
	}
}

func (f rewriter) values(values param.Values) param.Values {
	if values == nil {
		return nil
	}
	out := make(param.Values, len(values))
	for _, name := range values.Names() {
		value := values[name]
		if text := f(Prose, value.String()); text != value.String() {
			value = param.Text(text)
		}
		out[f(Term, name)] = value
	}
	return out
}
