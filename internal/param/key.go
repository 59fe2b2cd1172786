package param

import (
	"fmt"
	"reflect"
	"slices"
)

// A Decl describes one key without its Go type.
type Decl struct {
	Name string
	Help string
	// Type names what the key takes, such as "size" or "integer".
	Type    string
	Choices []string
	// Words are what it takes beside values of its Type.
	Words []string
	// Examples are values with which a workload gives other metrics than with the default.
	Examples []string
	// Defaults holds no value, one, or the several of a sweep.
	Defaults []Value
	// Beside names a key that, where it is given, replaces the Defaults with DefaultsBeside.
	Beside         string
	DefaultsBeside []Value
	// Implied is what leaving the key out comes to, where it has no default and so stays out of the values.
	Implied  Value
	Required bool
	// Private and About are as in Meaning.
	Private Identity
	About   Aspect
	// IsFile marks a path on this machine, which a suite gives relative to itself.
	IsFile bool
	// Save, if set, returns what a run file keeps of such a file. Its error says why it must keep nothing.
	Save func(path string) (string, error)
	// IsProgram marks the words of a program on this machine. A suite gives its path relative to itself.
	IsProgram bool
	// Structure is the Go type of a list or object, whose text is JSON. A
	// list under such a key is its value and no sweep.
	Structure reflect.Type
	// Parse checks what a user typed and makes it canonical.
	Parse func(text string) (Value, error)
}

// DefaultsAmong returns the defaults that hold among these values.
func (d Decl) DefaultsAmong(values Values) []Value {
	if _, given := values[d.Beside]; given {
		return d.DefaultsBeside
	}
	return d.Defaults
}

// MayNameAnything reports whether the key takes free text, which can name a program, a machine, a file or a secret.
func (d Decl) MayNameAnything() bool {
	return d.Private != "" || d.Structure != nil || d.Type == "text"
}

// Declared is any Key.
type Declared interface{ Decl() Decl }

// List collects the keys of one kind.
func List(keys ...Declared) []Decl {
	decls := make([]Decl, len(keys))
	for i, key := range keys {
		decls[i] = key.Decl()
	}
	return decls
}

// Find returns the declaration of that name.
func Find(decls []Decl, name string) (Decl, bool) {
	i := slices.IndexFunc(decls, func(d Decl) bool { return d.Name == name })
	if i < 0 {
		return Decl{}, false
	}
	return decls[i], true
}

// A Key names a setting of type T. Its methods return changed copies.
type Key[T any] struct {
	decl   Decl
	parse  func(string) (T, error)
	encode func(T) Value
	// isConfidential keeps a refused value out of the error.
	isConfidential bool
}

// New makes a key of a type of its own. parse must read what encode writes.
func New[T any](name, typeName, help string, parse func(string) (T, error), encode func(T) Value) Key[T] {
	return Key[T]{decl: Decl{Name: name, Type: typeName, Help: help}, parse: parse, encode: encode}
}

// Name returns the key as users write it.
func (k Key[T]) Name() string { return k.decl.Name }

// Decl implements Declared.
func (k Key[T]) Decl() Decl {
	decl := k.decl
	decl.Parse = func(text string) (Value, error) {
		v, err := k.parse(text)
		if err != nil && k.isConfidential {
			return Value{}, fmt.Errorf("%s: %w", k.decl.Name, err)
		}
		if err != nil {
			return Value{}, fmt.Errorf("%s %q: %w", k.decl.Name, text, err)
		}
		return k.encode(v), nil
	}
	return decl
}

// Default sets the value for a key that is left out. Several make a sweep.
func (k Key[T]) Default(values ...T) Key[T] {
	k.decl.Defaults = nil
	for _, v := range values {
		k.decl.Defaults = append(k.decl.Defaults, k.encode(v))
	}
	return k
}

// DefaultBeside sets the default for where another key is given. With no value there is then none.
func (k Key[T]) DefaultBeside(other Declared, values ...T) Key[T] {
	k.decl.Beside, k.decl.DefaultsBeside = other.Decl().Name, k.Default(values...).decl.Defaults
	return k
}

// Confidential keeps a value that is refused out of the message, as it may hold a secret.
func (k Key[T]) Confidential() Key[T] {
	k.isConfidential = true
	return k
}

// Saved declares how a run file keeps the file that the key names.
func (k Key[T]) Saved(save func(path string) (string, error)) Key[T] {
	k.decl.Save = save
	return k
}

// Examples declares them.
func (k Key[T]) Examples(texts ...string) Key[T] {
	k.decl.Examples = texts
	return k
}

// Implies declares the Implied value.
func (k Key[T]) Implies(v T) Key[T] {
	k.decl.Implied = k.encode(v)
	return k
}

// OrWords declares the Words that its parser takes.
func (k Key[T]) OrWords(words ...string) Key[T] {
	k.decl.Words = words
	return k
}

// Required makes leaving the key out an error.
func (k Key[T]) Required() Key[T] {
	k.decl.Required = true
	return k
}

// Check adds a rule that each value must pass.
func (k Key[T]) Check(rule func(T) error) Key[T] {
	parse := k.parse
	k.parse = func(text string) (T, error) {
		v, err := parse(text)
		if err == nil {
			err = rule(v)
		}
		return v, err
	}
	return k
}

// Lookup returns the key's value, and whether it has a valid one.
func (k Key[T]) Lookup(values Values) (T, bool) {
	if value, ok := values[k.decl.Name]; ok {
		if v, err := k.parse(value.text); err == nil {
			return v, true
		}
	}
	var zero T
	return zero, false
}

// Of returns the key's value, or T's zero where it has none. Values in a plan
// have been checked and have their defaults filled in.
func (k Key[T]) Of(values Values) T {
	v, _ := k.Lookup(values)
	return v
}

// Set stores v under the key.
func (k Key[T]) Set(values Values, v T) { values[k.decl.Name] = k.encode(v) }
