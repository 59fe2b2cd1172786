package agent

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
)

// Programs disagree on which characters to escape, and how. So a secret is not looked
// for in its escaped forms: the text is unescaped, and what then reads as a secret is masked.

// An escaping is one way to write characters as others.
type escaping struct {
	pattern *regexp.Regexp
	undo    func(string) (string, error)
}

var escapings = []escaping{
	{regexp.MustCompile(`\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]`),
		func(escape string) (character string, err error) {
			err = json.Unmarshal([]byte(`"`+escape+`"`), &character)
			return character, err
		}},
	{regexp.MustCompile(`%[[:xdigit:]]{2}`), url.PathUnescape},
	{regexp.MustCompile(`%[[:xdigit:]]{2}|\+`), url.QueryUnescape},
}

// escapeDepth covers an escaped text within another, such as a URL in JSON in a log.
const escapeDepth = 3

// A reading is a text with some escapes undone.
type reading struct {
	text string
	// origins holds where each byte stood in the first text, and then where that ends.
	origins []int
}

// without returns the reading with one kind of escape undone, and whether it had any.
func (r reading) without(e escaping) (reading, bool) {
	found := e.pattern.FindAllStringIndex(r.text, -1)
	if found == nil {
		return r, false
	}
	var text strings.Builder
	var origins []int
	from := 0
	for _, at := range found {
		plain, _ := e.undo(r.text[at[0]:at[1]]) // The pattern matches only what is valid.
		text.WriteString(r.text[from:at[0]] + plain)
		origins = append(origins, r.origins[from:at[0]]...)
		for range len(plain) {
			origins = append(origins, r.origins[at[0]])
		}
		from = at[1]
	}
	return reading{text.String() + r.text[from:], append(origins, r.origins[from:]...)}, true
}

// mark sets the bytes of the first text that stand for any of the words, within so many more escapings.
func (r reading) mark(masked []bool, words []string, depth int) {
	for _, word := range words {
		for from := 0; word != ""; from += len(word) {
			skipped := strings.Index(r.text[from:], word)
			if skipped < 0 {
				break
			}
			from += skipped
			for i := r.origins[from]; i < r.origins[from+len(word)]; i++ {
				masked[i] = true
			}
		}
	}
	for i := 0; depth > 0 && i < len(escapings); i++ {
		if plainer, changed := r.without(escapings[i]); changed {
			plainer.mark(masked, words, depth-1)
		}
	}
}

// Scrub replaces each secret, whole, line by line and in Base64, however JSON or a URL has escaped it.
func Scrub(text string, secrets []string) string {
	if len(secrets) == 0 {
		return text
	}
	var words []string
	for _, secret := range secrets {
		words = append(words, secret, base64.RawStdEncoding.EncodeToString([]byte(secret)))
		for line := range strings.Lines(secret) {
			words = append(words, strings.TrimSpace(line))
		}
	}
	first, masked := reading{text, make([]int, len(text)+1)}, make([]bool, len(text))
	for i := range first.origins {
		first.origins[i] = i
	}
	first.mark(masked, words, escapeDepth)
	var out strings.Builder
	for i, isMasked := range masked {
		if !isMasked {
			out.WriteByte(text[i])
		} else if i == 0 || !masked[i-1] {
			out.WriteString("[secret]")
		}
	}
	return out.String()
}
