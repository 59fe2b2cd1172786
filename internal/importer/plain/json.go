package plain

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// MaxDepth is the deepest nesting of JSON that is read.
	MaxDepth = 64
	// MaxItems bounds the documents in a text and the items in a list, each of
	// which takes far more memory than the bytes that spell it.
	MaxItems = 100_000
)

var errTooMany = fmt.Errorf("more JSON documents, or items in one list, than the limit of %d", MaxItems)

// ErrCut marks a document that stops before its end.
var ErrCut = errors.New("the JSON is cut off")

// A Document is one JSON object that was found in a text.
type Document struct {
	// JSON is the object, mended where tools are known to write it wrongly:
	// nan and inf become null, and control characters in strings spaces.
	JSON []byte
	// Before is the text between the previous document and this one.
	Before string
	Err    error // set where JSON is incomplete
}

// Documents finds the objects that start a line, follow another, or are the
// elements of an array that does. Other text may surround them.
func Documents(text string) ([]Document, error) {
	var docs []Document
	last, open := 0, true // open: only punctuation since the line or the last object ended
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '{' && open:
			doc, length, err := scanObject(text[i:])
			if err != nil {
				return nil, err
			}
			doc.Before = text[last:i]
			if docs = append(docs, doc); len(docs) > MaxItems {
				return nil, errTooMany
			}
			i += length
			last = i
			continue
		case c == '\n' || c == '\r':
			open = true
		case c != ' ' && c != '\t' && c != '[' && c != ',':
			open = false
		}
		i++
	}
	return docs, nil
}

// scanObject copies the object at the start of text, and says how much it took.
func scanObject(text string) (doc Document, length int, err error) {
	var out, nest []byte
	var commas [MaxDepth + 1]int // in what is open at each depth
	var previous byte            // the last character that was not white space
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch c {
		case ' ', '\t', '\n', '\r':
			out = append(out, c)
			continue
		case '"':
			var closed bool
			if out, i, closed = copyString(out, text, i); !closed {
				return Document{JSON: out, Err: ErrCut}, i, nil
			}
		case '{', '[':
			if len(nest) > 0 && nest[len(nest)-1] == '{' && previous != ':' {
				return Document{JSON: out, Err: ErrCut}, i, nil // another document starts
			}
			if nest = append(nest, c); len(nest) > MaxDepth {
				return doc, 0, fmt.Errorf("JSON nested deeper than the limit of %d levels", MaxDepth)
			}
			out, commas[len(nest)] = append(out, c), 0
		case ',':
			out = append(out, c)
			if commas[len(nest)]++; commas[len(nest)] >= MaxItems {
				return doc, 0, errTooMany
			}
		case '}', ']':
			out = append(out, c)
			if nest = nest[:len(nest)-1]; len(nest) == 0 {
				return Document{JSON: out}, i + 1, nil
			}
		default:
			if n := notANumber(text[i:]); n > 0 {
				out, i = append(out, "null"...), i+n-1
			} else {
				out = append(out, c)
			}
		}
		previous = c
	}
	return Document{JSON: out, Err: ErrCut}, len(text), nil
}

// copyString appends the string that opens at text[i], and returns where it stops.
func copyString(out []byte, text string, i int) (_ []byte, end int, closed bool) {
	out = append(out, '"')
	for i++; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == '"':
			return append(out, c), i, true
		case c == '\\' && i+1 < len(text):
			i++
			out = append(out, c, text[i])
		default:
			out = append(out, max(c, ' '))
		}
	}
	return out, i, false
}

// notANumber gives the length of the nan or inf that text starts with, or 0.
func notANumber(text string) int {
	rest := strings.TrimPrefix(text, "-")
	for _, word := range []string{"nan", "infinity", "inf"} {
		if len(rest) >= len(word) && rest[0] > '9' && strings.EqualFold(rest[:len(word)], word) {
			return len(text) - len(rest) + len(word)
		}
	}
	return 0
}
