package rpc

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Protocol is a set of operations. Declare them in package variables.
type Protocol struct{ signatures []string }

func (p *Protocol) add(name string, shapes ...string) {
	p.signatures = append(p.signatures, name+" "+strings.Join(shapes, " "))
}

// Fingerprint changes with any operation's name or types, so two programs
// that would misread each other find out at the greeting.
func (p *Protocol) Fingerprint() string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(p.signatures)), "\n")))
	return fmt.Sprintf("%x", sum[:6])
}

func shapeOf[T any]() string { return shape(reflect.TypeFor[T]()) }

// shape spells out what a type looks like in JSON. Messages are not recursive.
func shape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return t.Kind().String() + " " + shape(t.Elem())
	case reflect.Struct:
		var fields []string
		for f := range t.Fields() {
			if f.IsExported() {
				fields = append(fields, f.Name+" "+f.Tag.Get("json")+" "+shape(f.Type))
			}
		}
		return "{" + strings.Join(fields, ";") + "}"
	default:
		return t.Kind().String()
	}
}
