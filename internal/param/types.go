package param

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"tare/internal/spell"
	"tare/internal/unit"
)

func shown[T fmt.Stringer](v T) Value { return Text(v.String()) }

func within[T ~int | ~int64](least, most T) func(T) error {
	return func(v T) error {
		if v < least || v > most {
			return fmt.Errorf("want %v to %v", least, most)
		}
		return nil
	}
}

// Int takes a whole number from least to most.
func Int(name, help string, least, most int) Key[int] {
	parse := func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return n, nil
	}
	encode := func(n int) Value { return Literal(strconv.Itoa(n)) }
	return New(name, "integer", help, parse, encode).Check(within(least, most))
}

// Switch takes on or off, and their usual synonyms.
func Switch(name, help string) Key[bool] {
	parse := func(text string) (bool, error) {
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "on", "true", "yes", "1":
			return true, nil
		case "off", "false", "no", "0":
			return false, nil
		}
		return false, errors.New("want on or off")
	}
	return New(name, "switch", help, parse, func(on bool) Value { return Literal(strconv.FormatBool(on)) }).
		Examples("on", "off")
}

// String takes any text that is not empty. It is private unless declared Public.
func String(name, help string) Key[string] {
	parse := func(text string) (string, error) {
		if text == "" {
			return "", errors.New("want a value")
		}
		return text, nil
	}
	return New(name, "text", help, parse, Text).Private(OtherName)
}

// File takes the path of a file or folder that exists on this machine.
func File(name, help string) Key[string] {
	key := String(name, help).Private(FilePath)
	key.decl.Type, key.decl.IsFile = "path", true
	return key
}

// Choice takes one of a few words, in any letter case.
func Choice[T ~string](name, help string, choices ...T) Key[T] {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	parse := func(text string) (T, error) {
		for _, choice := range choices {
			if strings.EqualFold(strings.TrimSpace(text), string(choice)) {
				return choice, nil
			}
		}
		return "", spell.Unknown("value", text, words)
	}
	key := New(name, "choice", help, parse, func(v T) Value { return Text(string(v)) })
	key.decl.Choices = words
	return key
}

// Size takes a number of bytes from least to most.
func Size(name, help string, least, most unit.Size) Key[unit.Size] {
	return New(name, "size", help, unit.ParseSize, shown).Check(within(least, most))
}

// Duration takes a length of time from least to most.
func Duration(name, help string, least, most time.Duration) Key[time.Duration] {
	return New(name, "duration", help, unit.ParseDuration, shown).Check(within(least, most))
}

// BitRate takes bits a second.
func BitRate(name, help string) Key[unit.BitRate] {
	return New(name, "bit rate", help, unit.ParseBitRate, shown)
}

// ByteRate takes bytes a second.
func ByteRate(name, help string) Key[unit.ByteRate] {
	return New(name, "byte rate", help, unit.ParseByteRate, shown)
}

// Rate takes events a second.
func Rate(name, help string) Key[unit.Rate] {
	return New(name, "rate", help, unit.ParseRate, shown)
}

// Fraction takes a part of the whole, such as 70%.
func Fraction(name, help string) Key[float64] {
	// Released scripts read this name of the type from `tare list`.
	return New(name, "share", help, unit.ParseFraction, func(v float64) Value { return Text(unit.Percent(v)) })
}

// Structured takes a list or an object that decodes into T, which only a
// suite file can give. example shows a good one in messages.
func Structured[T any](name, help, example string) Key[T] {
	parse := func(text string) (T, error) {
		var v T
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&v); err != nil {
			return v, fmt.Errorf("want a value such as %s, in a suite file (%w)", example, err)
		}
		return v, nil
	}
	encode := func(v T) Value {
		data, _ := json.Marshal(v) // v came from JSON.
		return Literal(string(data))
	}
	key := New(name, "structure", help, parse, encode)
	key.decl.Structure = reflect.TypeFor[T]()
	return key
}

// Program takes a program on this machine and its arguments, which no shell reads. Its words are public.
func Program(name, help, example string) Key[[]string] {
	key := Structured[[]string](name, help, example).Check(func(words []string) error {
		if len(words) == 0 || words[0] == "" {
			return errors.New("want a program and its arguments, such as " + example)
		}
		return nil
	})
	key.decl.Type, key.decl.IsProgram = "program", true
	return key
}
