// Package spell suggests what a mistyped word was meant to be.
package spell

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that word most resembles, if any comes close.
func Nearest(word string, choices []string) (string, bool) {
	word = strings.ToLower(word)
	best, least := "", min(len(word)/3+2, len(word))
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best, best != ""
}

// Unknown reports that word is none of the choices, with the nearest of them
// or else the whole list. what names the kind of word, such as "key".
func Unknown(what, word string, choices []string) error {
	if near, ok := Nearest(word, choices); ok {
		//nolint:staticcheck // A question needs its mark.
		return fmt.Errorf("unknown %s %q: did you mean %q?", what, word, near)
	}
	if len(choices) == 0 {
		return fmt.Errorf("unknown %s %q: there are none here", what, word)
	}
	return fmt.Errorf("unknown %s %q: want one of %s", what, word, strings.Join(choices, ", "))
}
