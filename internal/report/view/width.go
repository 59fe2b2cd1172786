package view

import (
	"unicode"

	"golang.org/x/text/width"
)

// Width returns how many columns of a terminal the text fills. Charts and pages measure text by it too.
func Width(text string) int {
	n := 0
	for _, r := range text {
		n += runeWidth(r)
	}
	return n
}

func runeWidth(r rune) int {
	if r < unicode.MaxLatin1 {
		return 1
	}
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

// Head returns the longest start of the text that fits in so many columns.
func Head(text string, columns int) string {
	for i, r := range text {
		columns -= runeWidth(r)
		if columns < 0 {
			return text[:i]
		}
	}
	return text
}

// Tail returns the longest end of the text that fits in so many columns.
func Tail(text string, columns int) string {
	excess := Width(text) - columns
	for i, r := range text {
		if excess <= 0 && runeWidth(r) > 0 {
			return text[i:]
		}
		excess -= runeWidth(r)
	}
	return ""
}
