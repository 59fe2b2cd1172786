package output

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// maxDepth is the deepest nesting of JSON that is read.
	maxDepth = 64
	// maxItems bounds the documents in a text and the items in a list, each of
	// which takes far more memory than the bytes that spell it.
	maxItems = 100_000
)

var errTooMany = fmt.Errorf("more JSON documents, or items in one list, than the limit of %d", maxItems)

// errCut marks a document that stops before its end.
var errCut = errors.New("the JSON is cut off")

// A Document is one JSON object that was found in a text.
type Document struct {
	// JSON is the object, corrected where tools are known to write it wrongly:
	// nan and inf become null, and control characters in strings spaces.
	JSON []byte
	// Before is the text between the previous document and this one.
	Before string
	Err    error // set where JSON is incomplete
}

// findDocuments finds the objects that start a line, follow another, or are the
// elements of an array that does. Other text may surround them.
func findDocuments(text string) ([]Document, error) {
	var docs []Document
	// An object may start here if only punctuation has come since the line began or the last object ended.
	last, mayStart := 0, true
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '{' && mayStart:
			doc, length, err := scanObject(text[i:])
			if err != nil {
				return nil, err
			}
			doc.Before = text[last:i]
			docs = append(docs, doc)
			if len(docs) > maxItems {
				return nil, errTooMany
			}
			i += length
			last = i
			continue
		case c == '\n' || c == '\r':
			mayStart = true
		case c != ' ' && c != '\t' && c != '[' && c != ',':
			mayStart = false
		}
		i++
	}
	return docs, nil
}

// scanObject copies the object at the start of text, and says how much it took.
func scanObject(text string) (doc Document, length int, err error) {
	var out, nest []byte
	var commas [maxDepth + 1]int // in what is open at each depth
	var previous byte            // the last character that was not white space
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch c {
		case ' ', '\t', '\n', '\r':
			out = append(out, c)
			continue
		case '"':
			var closed bool
			out, i, closed = copyString(out, text, i)
			if !closed {
				return Document{JSON: out, Err: errCut}, i, nil
			}
		case '{', '[':
			if len(nest) > 0 && nest[len(nest)-1] == '{' && previous != ':' {
				return Document{JSON: out, Err: errCut}, i, nil // another document starts
			}
			nest = append(nest, c)
			if len(nest) > maxDepth {
				return doc, 0, fmt.Errorf("JSON nested deeper than the limit of %d levels", maxDepth)
			}
			out, commas[len(nest)] = append(out, c), 0
		case ',':
			out = append(out, c)
			commas[len(nest)]++
			if commas[len(nest)] >= maxItems {
				return doc, 0, errTooMany
			}
		case '}', ']':
			out = append(out, c)
			nest = nest[:len(nest)-1]
			if len(nest) == 0 {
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
	return Document{JSON: out, Err: errCut}, len(text), nil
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
