package view

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tare/internal/lists"
	"tare/internal/summary"
)

// A Note is a footnote: one warning, with every scope that it or one alike was raised for.
type Note struct {
	Number  int // from 1
	Code    string
	Message string
	// Alike holds what was seen in each of the other scopes, where that differs from the first.
	Alike  []Item
	scopes []summary.Scope
}

func mergeWarnings(warnings []summary.Warning) []Note {
	var notes []Note
	pattern := patternAmong(lists.Map(warnings, func(w summary.Warning) summary.Scope { return w.Scope }))
	wording := func(w summary.Warning) [2]string { return [2]string{w.Code, pattern(w.Message)} }
	for i, alike := range lists.GroupBy(warnings, wording) {
		note := Note{Number: i + 1, Code: alike[0].Code, Message: alike[0].Message}
		note.scopes = lists.Map(alike, func(w summary.Warning) summary.Scope { return w.Scope })
		if slices.ContainsFunc(alike, func(w summary.Warning) bool { return w.Message != note.Message }) {
			note.Message = "for the first, " + note.Message
			note.Alike = lists.Map(alike[1:], func(w summary.Warning) Item {
				return Item{w.Scope.String(), seen(w.Message)}
			})
		}
		notes = append(notes, note)
	}
	return notes
}

var figure = regexp.MustCompile(`[-+]?\b\d[\d.,]*(%| ?[nµm]?s\b| [kMG]?bit/s)?`)

// patternAmong returns what takes the figures out of a message, and the names that any of the scopes has.
func patternAmong(scopes []summary.Scope) func(message string) string {
	isName := map[string]bool{}
	for _, s := range scopes {
		isName[s.Side], isName[s.Subject], isName[s.Label], isName[s.Metric] = true, true, true, true
	}
	return func(message string) string {
		words := strings.Fields(message)
		for i, word := range words {
			if isName[strings.TrimSuffix(strings.Trim(word, ",;:"), "'s")] {
				words[i] = "#"
			}
		}
		return figure.ReplaceAllString(strings.Join(words, " "), "#")
	}
}

// WarningsOn returns each warning that touches a result, in its own words.
func (v *View) WarningsOn(r summary.Result) []string {
	touching := lists.Filter(v.Warnings, func(w summary.Warning) bool { return w.Touches(r) })
	return lists.Distinct(lists.Map(touching, func(w summary.Warning) string { return w.Code + ": " + w.Message }))
}

// Gist is the note with only what was seen, and not its cause or remedy.
func (n Note) Gist() string {
	n.Message = seen(n.Message)
	return n.String()
}

func seen(message string) string {
	what, _, _ := strings.Cut(message, "; ")
	return what
}

// Where names what the note touches.
func (n Note) Where() string {
	if n.general() {
		return "all results"
	}
	var names []string
	for _, scope := range n.scopes {
		names = append(names, scope.String())
	}
	return few(lists.Distinct(names))
}

// String gives the note without its number.
func (n Note) String() string { return fmt.Sprintf("%s (%s): %s", n.Code, n.Where(), n.Message) }

// few names the first of many things, and counts the rest.
func few(names []string) string {
	const most = 3
	if len(names) > most {
		names = append(names[:most-1], fmt.Sprintf("%d more", len(names)-most+1))
	}
	return strings.Join(names, "; ")
}

func (n Note) general() bool { return slices.Contains(n.scopes, summary.Scope{}) }

// Touches reports whether the note casts doubt on a result.
func (n Note) Touches(r summary.Result) bool {
	return slices.ContainsFunc(n.scopes, func(s summary.Scope) bool { return s.Touches(r) })
}

// notesWhere returns the numbers of the notes that pass a test.
func (v *View) notesWhere(keep func(Note) bool) []int {
	var numbers []int
	for _, n := range v.Notes {
		if keep(n) {
			numbers = append(numbers, n.Number)
		}
	}
	return numbers
}

func (v *View) sharedNotes(results []summary.Result) []int {
	return v.notesWhere(func(n Note) bool {
		return !slices.ContainsFunc(results, func(r summary.Result) bool { return !n.Touches(r) })
	})
}

// NotesOn returns the notes on some results and on their baselines, since a
// change is as doubtful as either of its results. Notes on the whole run are left out.
func (v *View) NotesOn(results ...summary.Result) []int {
	results = slices.Clone(results)
	for _, r := range results {
		if base, ok := v.Against(r); ok {
			results = append(results, base)
		}
	}
	return v.notesWhere(func(n Note) bool { return !n.general() && slices.ContainsFunc(results, n.Touches) })
}

// NotesOnValue returns the notes on a result alone, less those on the whole run.
func (v *View) NotesOnValue(r summary.Result) []int {
	return v.notesWhere(func(n Note) bool { return !n.general() && n.Touches(r) })
}

// GeneralNotes returns the notes on the whole run.
func (v *View) GeneralNotes() []Note { return lists.Filter(v.Notes, Note.general) }

// ownNotes returns the notes on a result, less those already shown nearby.
func (v *View) ownNotes(r summary.Result, shown []int) []int {
	return v.notesWhere(func(n Note) bool { return n.Touches(r) && !slices.Contains(shown, n.Number) })
}

// Marks prints footnote numbers as "[1,3]", and nothing for none.
func Marks(notes []int) string {
	if len(notes) == 0 {
		return ""
	}
	numbers := make([]string, len(notes))
	for i, n := range notes {
		numbers[i] = strconv.Itoa(n)
	}
	return "[" + strings.Join(numbers, ",") + "]"
}
