package plan

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// This file names what copying and editors leave in a suite, and the parser only stumbles over.

// oddSpaces look like a space or like nothing. YAML takes them for letters.
const oddSpaces = "\u00a0\u202f\u2007\u200b"

var (
	// oddSyntax finds such a space where YAML needs a plain one: in the indentation, and after a dash or a key.
	oddSyntax = regexp.MustCompile(`^[ -]*(?:[\w.-]+:)?[` + oddSpaces + `]`)
	blockText = regexp.MustCompile(`[:-] +[|>][+\d-]* *(?:#.*)?$`)
)

// findSlip gives the first such thing with its place, or no message. A tab is
// allowed in many places, so it is blamed only where the document cannot be parsed.
func findSlip(document string, unparsed bool) (line, column int, message string) {
	textIndent := -1 // of the key whose block of text is being passed over
	for text := range strings.Lines(document) {
		line++
		text = strings.TrimSuffix(text, "\n")
		rest := strings.TrimLeft(text, " ")
		indent := len(text) - len(rest)
		if textIndent >= 0 && (indent > textIndent || rest == "") {
			continue
		}
		textIndent = -1
		switch odd := oddSyntax.FindString(text); {
		case strings.HasPrefix(rest, "```"):
			return line, indent + 1, "a Markdown fence; keep only the lines between the two fences"
		case unparsed && strings.HasPrefix(rest, "\t"):
			return line, indent + 1, "a tab in the indentation, which YAML forbids; indent with spaces"
		case strings.HasSuffix(odd, "\u200b"):
			return line, utf8.RuneCountInString(odd), "a zero-width space, as from a web page; delete it"
		case odd != "":
			return line, utf8.RuneCountInString(odd), "a no-break space, as from a web page, " +
				"which YAML takes for a letter; replace each with a plain space"
		case blockText.MatchString(text):
			textIndent = indent
		}
	}
	return 0, 0, ""
}
