package summary

import (
	"reflect"

	"tare/internal/param"
)

// Rewritten returns a copy in which every piece of text has passed through f.
// field is the name of the struct field that holds the text, such as "Message";
// it is "Key" for the name of a parameter or option. Fields that are added to
// the summary are covered without a change here.
func (s *Summary) Rewritten(f func(field, text string) string) *Summary {
	out := *s
	rewriter(f).rewrite("", reflect.ValueOf(&out).Elem())
	return &out
}

type rewriter func(field, text string) string

// rewrite changes v in place, having first copied whatever it shares.
func (f rewriter) rewrite(field string, v reflect.Value) {
	if values, ok := reflect.TypeAssert[param.Values](v); ok {
		v.Set(reflect.ValueOf(f.values(field, values)))
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(f(field, v.String()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if member := v.Type().Field(i); member.IsExported() {
				f.rewrite(member.Name, v.Field(i))
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		f.rewrite(field, v.Elem())
	case kind == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			f.rewrite(field, v.Index(i))
		}
	}
}

func (f rewriter) values(field string, values param.Values) param.Values {
	if values == nil {
		return nil
	}
	out := make(param.Values, len(values))
	for _, name := range values.Names() {
		value := values[name]
		if text := f(field, value.String()); text != value.String() {
			value = param.Text(text)
		}
		out[f("Key", name)] = value
	}
	return out
}
