// Package text is the one place where the bytes of a user's file become text.
// A file is UTF-8 unless a byte order mark says that it is UTF-16, and nothing
// is guessed. Line ends and syntax are left to the caller.
package text

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tare/internal/unit"
)

// NewReader gives r as UTF-8, without its byte order mark. A byte that is not
// UTF-8 stays as it is, so two names that differ only in such bytes stay apart.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFile reads a whole file as NewReader does. It refuses one whose text is
// longer than limit. Every error names the file.
func ReadFile(path string, limit unit.Size) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(NewReader(file), int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > int(limit) {
		return "", fmt.Errorf("%s is larger than the limit of %v; check that it is the right file", path, limit)
	}
	return string(data), nil
}

// Escape spells out each byte that is not UTF-8, as in Z\xfcrich, so that the
// text can be shown and saved.
func Escape(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var escaped strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\x%02x`, s[0])
		} else {
			escaped.WriteRune(r)
		}
		s = s[size:]
	}
	return escaped.String()
}

var escapeQuoter = strings.NewReplacer(`\\`, `\\`, `\x`, `\\x`)

// QuoteEscapes makes JSON valid again after Escape, as JSON has no \x.
func QuoteEscapes(json string) string { return escapeQuoter.Replace(json) }

var escapedByte = regexp.MustCompile(`\\x[89a-f][0-9a-f]`)

// HasEscapes reports whether s has a byte that Escape spelt out.
func HasEscapes(s string) bool { return strings.Contains(s, `\x`) && escapedByte.MatchString(s) }
