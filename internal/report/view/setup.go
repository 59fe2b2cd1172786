package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// An Item is a labelled line of prose.
type Item struct {
	Label string
	Text  string
}

// SubjectNotes returns what must be said with each subject: a cluster's network, and its note.
func (v *View) SubjectNotes() []Item {
	var items []Item
	for _, s := range v.Subjects {
		if slices.ContainsFunc(v.Skipped, func(skip summary.Skip) bool {
			return isWholeSubject(skip) && skip.Place() == s.Place()
		}) {
			continue
		}
		if s.Network != "" {
			items = append(items, Item{s.Place().String(), s.Network})
		}
		if s.Note != "" {
			items = append(items, Item{s.Name, strings.TrimSuffix(s.Note, ".")})
		}
	}
	return lists.Distinct(items)
}

func isWholeSubject(skip summary.Skip) bool {
	return skip.Subject != "" && skip.Scope == summary.Scope{Side: skip.Side, Subject: skip.Subject} &&
		skip.Check == "" && skip.Nodes == "" && !skip.Profile
}

// GroupedSubjectNotes says each of those once.
func (v *View) GroupedSubjectNotes() []Item {
	return lists.Map(lists.GroupBy(v.SubjectNotes(), func(i Item) string { return i.Text }), func(same []Item) Item {
		return Item{someOf(lists.Map(same, func(i Item) string { return i.Label })), same[0].Text}
	})
}

// Absent lists skipped or missing things, with one item for each cause. JSON and CSV name them all.
func Absent(skips []summary.Skip) []Item {
	var items []Item
	pattern := patternAmong(lists.Map(skips, func(s summary.Skip) summary.Scope { return s.Scope }))
	for _, same := range lists.GroupBy(skips, func(s summary.Skip) string { return pattern(s.Reason) }) {
		names, reason := absentNames(same, someOf), same[0].Reason
		if len(names) > mostListed {
			names = []string{names[0], fmt.Sprintf("%d more", len(same)-1)}
		}
		if slices.ContainsFunc(same, func(s summary.Skip) bool { return s.Reason != reason }) {
			reason += " (for the first, and alike for the rest)"
		}
		items = append(items, Item{strings.Join(names, "; "), reason})
	}
	return items
}

// AbsentLine names briefly what was skipped, or is missing.
func AbsentLine(skips []summary.Skip) string {
	return few(absentNames(skips, func(places []string) string { return count(len(places), "set-up") }))
}

// absentNames names a workload or check once where several places lack it, and
// a sweep by its kind and size.
func absentNames(skips []summary.Skip, where func(places []string) string) []string {
	const several = 3
	anywhere := func(s summary.Skip) summary.Skip {
		if s.Subject != "" && (s.Workload+s.Label+s.Check != "" || s.Profile) {
			s.Side, s.Subject, s.Path = "", "", ""
		}
		return s
	}
	places := func(same []summary.Skip) (names []string) {
		for _, s := range same {
			names = append(names, s.Place().String())
		}
		return lists.Distinct(names)
	}
	var names []string
	for _, sweep := range lists.GroupBy(lists.GroupBy(skips, anywhere), func(same []summary.Skip) string {
		kind := anywhere(same[0])
		kind.Label = ""
		return fmt.Sprint(kind.What(), kind.Reason, places(same))
	}) {
		at := places(sweep[0])
		on := " on " + where(at)
		switch {
		case slices.Contains(at, "") || len(at)*len(sweep) < 2:
			for _, s := range slices.Concat(sweep...) {
				names = append(names, s.What())
			}
		case len(sweep) >= several:
			names = append(names, fmt.Sprintf("%s (%d variants)%s", sweep[0][0].Workload, len(sweep), on))
		default:
			for _, same := range sweep {
				names = append(names, anywhere(same[0]).What()+on)
			}
		}
	}
	return lists.Distinct(names)
}

// CheckTable lists the answers of the checks.
func (v *View) CheckTable() Table {
	t := Table{Columns: []Column{{Name: "subject"}, {Name: "check"}, {Name: "answer"}, {Name: "detail"}}}
	for _, same := range lists.GroupBy(v.Checks, func(c summary.Check) string { return c.Check }) {
		for _, c := range same {
			row := cells(c.Place().String(), c.Check, string(c.Status), c.Detail)
			switch {
			case c.Expect != "" && c.Expect != c.Status:
				row[2] = Cell{Text: fmt.Sprintf("%s, expected %s", c.Status, c.Expect), Tone: Bad}
			case c.Status == vocab.Yes:
				row[2].Tone = Good
			case c.Status == vocab.Unknown:
				row[2].Tone = Open
			}
			t.Rows = append(t.Rows, row)
		}
	}
	return t.trimmed()
}

// ResourceTable lists what each node used, idle and under each load.
func (v *View) ResourceTable() Table {
	t := Table{Columns: []Column{
		{Name: "subject"}, {Name: "load"}, {Name: "node"},
		numeric("cores"), numeric("of"), numeric("steal"), numeric("memory"),
		numeric("CNI cores"), numeric("CNI memory"),
	}}
	var sizes, cniSizes []float64
	for _, r := range v.Resources {
		sizes, cniSizes = append(sizes, float64(r.Memory)), append(cniSizes, float64(r.CNIMemory))
	}
	shown := v.BriefResources()
	for _, r := range shown {
		capacity := ""
		if r.Capacity > 0 {
			capacity = strconv.Itoa(r.Capacity)
		}
		if r.Added {
			r.Node = "together, above idle"
		}
		t.Rows = append(t.Rows, cells(
			v.Name(r.Place()), cmp.Or(r.Label, r.Workload, "idle"), r.Node,
			cores(r.Cores), capacity, cores(r.Steal), memory(r.Memory, sizes),
			cores(r.CNICores), memory(r.CNIMemory, cniSizes)))
	}
	return withRest(t.trimmed(), len(v.Resources)-len(shown))
}

// BriefResources has each subject's and load's first few nodes. JSON has them all.
func (v *View) BriefResources() []summary.Resource {
	const most = 8
	var shown []summary.Resource
	for _, same := range lists.GroupBy(v.Resources, func(r summary.Resource) summary.Scope { return r.Scope }) {
		shown = append(shown, same[:min(len(same), most)]...)
	}
	return shown
}

// ResourceGaps lists why the ResourceTable lacks rows or figures, those with one reason together.
func (v *View) ResourceGaps() []Item {
	var items []Item
	for _, same := range lists.GroupBy(v.MissingResources, func(g summary.ResourceGap) [2]string {
		return [2]string{string(g.Of), g.Reason}
	}) {
		var subjects, loads []string
		for _, gap := range same {
			subjects = append(subjects, summary.Place{Side: gap.Side, Subject: gap.Subject}.String())
			loads = append(loads, cmp.Or(gap.Label, gap.Workload, "idle"))
		}
		label := fmt.Sprintf("%s of %s (%s)", same[0].Of, few(lists.Distinct(subjects)), few(lists.Distinct(loads)))
		items = append(items, Item{label, same[0].Reason})
	}
	return items
}

func cores(n *float64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(*n, 'f', 2, 64)
}

func memory(size unit.Size, among []float64) string {
	if size == 0 {
		return ""
	}
	return unit.ScaleFor(unit.Byte, among...).Format(float64(size))
}

// A Setting is one property of the set-up: each value that it has, labelled
// with the subjects that have it.
type Setting struct {
	Name    string
	Values  []Item
	Differs bool
}

// Facts returns each subject's kind and options, and then the environment.
func (v *View) Facts() []summary.Fact {
	kinds, options := summary.Fact{Name: "kind"}, summary.Fact{Name: "options"}
	for _, s := range v.Subjects {
		kinds.Values = append(kinds.Values, s.Kind)
		options.Values = append(options.Values, strings.ReplaceAll(s.Options.String(), ",", ", "))
	}
	kinds.Differs, options.Differs = len(lists.Distinct(kinds.Values)) > 1, len(lists.Distinct(options.Values)) > 1
	return lists.Filter(append([]summary.Fact{kinds, options}, v.Environment...), func(f summary.Fact) bool {
		return len(f.Values) == len(v.Subjects) && strings.Join(f.Values, "") != ""
	})
}

// Setting gathers the subjects that share each value of a fact.
func (v *View) Setting(f summary.Fact) Setting {
	setting := Setting{Name: f.Name, Differs: f.Differs}
	for _, value := range lists.Distinct(f.Values) {
		var holders []summary.Subject
		for i, s := range v.Subjects {
			if i < len(f.Values) && f.Values[i] == value {
				holders = append(holders, s)
			}
		}
		if value != "" {
			setting.Values = append(setting.Values, Item{v.holders(holders), value})
		}
	}
	return setting
}

// holders names some subjects, and a side by its own name if they are all of it.
func (v *View) holders(subjects []summary.Subject) string {
	if len(subjects) == len(v.Subjects) {
		return ""
	}
	var names []string
	for _, s := range subjects {
		side := func(o summary.Subject) bool { return o.Side == s.Side }
		if s.Side != "" && len(lists.Filter(subjects, side)) == len(lists.Filter(v.Subjects, side)) {
			names = append(names, s.Side)
		} else {
			names = append(names, s.Place().String())
		}
	}
	return strings.Join(lists.Distinct(names), ", ")
}

// Differences returns the facts in which the sides of a comparison differ.
func (v *View) Differences() []Setting {
	var settings []Setting
	for _, f := range v.Environment {
		if f.Differs && len(v.Sides) > 0 && len(f.Values) == len(v.Subjects) && v.differsBetweenSides(f) {
			settings = append(settings, v.Setting(f))
		}
	}
	return settings
}

// differsBetweenSides is false where the subjects differ in the same way on every side.
func (v *View) differsBetweenSides(f summary.Fact) bool {
	matched := false
	for i, s := range v.Subjects {
		first := slices.IndexFunc(v.Subjects, func(o summary.Subject) bool { return o.Name == s.Name })
		if f.Values[first] != f.Values[i] {
			return true
		}
		matched = matched || first != i
	}
	return !matched
}

// TellsApart reports whether one of the SetupTables holds what differs. The others are trivia.
func TellsApart(t Table) bool { return t.Columns[0].Name == differs }

const differs = "differs"

// SetupTables returns the facts in which the subjects differ, those that they
// share, and those of which that cannot be told. It leaves out a table with no rows.
func (v *View) SetupTables() []Table {
	var differing, unknown []summary.Fact
	shared := Table{Columns: []Column{{Name: "the same for all"}, {Name: "value"}}}
	for _, f := range v.Facts() {
		known := lists.Filter(f.Values, func(value string) bool { return value != "" && !isPartlyUnknown(value) })
		switch {
		case slices.ContainsFunc(f.Values, isPartlyUnknown) && len(lists.Distinct(known)) <= 1:
			unknown = append(unknown, f)
		case len(lists.Distinct(f.Values)) > 1:
			differing = append(differing, f)
		default:
			shared.Rows = append(shared.Rows, cells(f.Name, f.Values[0]))
		}
	}
	tables := []Table{v.factTable(differs, differing), shared, v.factTable("unknown for some or all", unknown)}
	return lists.Filter(tables, func(t Table) bool { return len(t.Rows) > 0 })
}

// isPartlyUnknown also holds of a value that joins those of several nodes or runs.
func isPartlyUnknown(value string) bool {
	return slices.Contains(strings.Split(value, ", "), summary.UnknownFact)
}

// factTable sets a few subjects side by side, with ≠ where one departs from the first. Many are gathered by value.
func (v *View) factTable(heading string, facts []summary.Fact) Table {
	const sideBySide = 6
	t := Table{Columns: []Column{{Name: heading}}}
	if len(v.Subjects) <= sideBySide {
		for _, s := range v.Subjects {
			t.Columns = append(t.Columns, Column{Name: s.Place().String()})
		}
		t.Rows = lists.Map(facts, factRow)
		return t
	}
	t.Columns = append(t.Columns, Column{Name: "value"}, Column{Name: "subjects"})
	for _, f := range facts {
		name := f.Name
		for _, value := range v.Setting(f).Values {
			t.Rows, name = append(t.Rows, cells(name, value.Text, value.Label)), ""
		}
	}
	return t
}

// Departs is the tone of a value that is not the first subject's.
const Departs Tone = "departs"

func factRow(f summary.Fact) []Cell {
	row := cells(f.Name)
	known := lists.Filter(f.Values, func(value string) bool { return value != "" && value != summary.UnknownFact })
	for _, value := range f.Values {
		cell := Cell{Text: value}
		if f.Differs && slices.Index(known, value) > 0 {
			cell = Cell{Text: "≠ " + value, Tone: Departs}
		}
		row = append(row, cell)
	}
	return row
}
