package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// HeatRule explains the heat maps.
const HeatRule = "Each figure is a node's change against the subject's median node in that role. " +
	"One with no word beside it is not established, and may be noise. " +
	"A node is called slow only if it was so again when measured alone beside typical ones."

// loss returns by what fraction a node is worse than the typical one.
func (v *View) loss(n summary.Node) float64 {
	if v.result(n.Scope).Better == vocab.Higher {
		return -n.Change.Value
	}
	return n.Change.Value
}

func (v *View) slowestFirst(a, b summary.Node) int { return cmp.Compare(v.loss(b), v.loss(a)) }

func subjectOf(n summary.Node) summary.Place { return n.Place().WithoutPath() }

func nodeOf(n summary.Node) string { return n.Node }

func asChange(n summary.Node) summary.Change {
	return summary.Change{Value: n.Change.Value, Interval: n.Change.Interval, Verdict: n.Change.Verdict}
}

// nodeSentences name each slow node by its largest loss. Where every node had its turn and none is slow, they say so.
func (v *View) nodeSentences() []Cell {
	const most = 5
	var sentences []Cell
	for _, own := range lists.GroupBy(v.Nodes, subjectOf) {
		slices.SortStableFunc(own, v.slowestFirst)
		of := ""
		if len(v.Subjects) > 1 {
			of = " of " + subjectName(subjectOf(own[0]))
		}
		slow := lists.GroupBy(lists.Filter(own, func(n summary.Node) bool { return n.Slow }), nodeOf)
		for _, node := range slow[:min(most, len(slow))] {
			text := v.slowness(node[0])
			if len(node) > 1 {
				text += " It is slow in " + count(len(node)-1, "more result") + "."
			}
			sentences = append(sentences,
				Cell{Lead: node[0].Node + of, Text: text, Tone: Bad, Notes: v.NotesOnValue(v.result(node[0].Scope))})
		}
		switch nodes := len(lists.GroupBy(own, nodeOf)); {
		case len(slow) > most:
			sentences = append(sentences, Cell{Text: count(len(slow)-most, "more node") + of + " are slow.", Tone: Bad})
		case len(slow) == 0 && slices.ContainsFunc(v.Method.Runs, hadEveryNode):
			change := asChange(own[0])
			value, interval := Change(summary.Result{Change: &change}, unit.Scale{})
			worst := join(" ", own[0].Node+"'s", asRole(own[0]))
			sentences = append(sentences, Cell{
				Text: fmt.Sprintf("None of the %d nodes%s was shown to be slow. The worst figure is %s: %s in %s (%s).",
					nodes, of, worst, value, v.noun(v.result(own[0].Scope)), interval),
				Notes: v.NotesOnValue(v.result(own[0].Scope)),
			})
		}
	}
	return sentences
}

func hadEveryNode(run summary.Run) bool { return run.Stop == vocab.StopEveryNode }

// slowness follows a node's name: "sends 30% slower (27 to 33%) than the other 11".
func (v *View) slowness(n summary.Node) string {
	r, change := v.result(n.Scope), asChange(n)
	others := fmt.Sprintf("the other %d", n.Others)
	if n.Others == 1 {
		others = "the other " + string(n.Role)
	}
	if r.Wording.Sender != "" && r.Unit == unit.BitsPerSecond {
		verb := "receives"
		if n.Role == r.Wording.Sender {
			verb = "sends"
		}
		return fmt.Sprintf("%s than %s, in %s.",
			join(" ", verb, percent(change.Value)+"% slower", magnitudes(change)), others, v.noun(r))
	}
	r.Change = &change
	return join(" ", asRole(n), "has", v.clause(r), than(r), others) + "."
}

// roleOf is empty for a load that has no peer.
func roleOf(n summary.Node) string {
	if n.Path == vocab.NoPath {
		return ""
	}
	return string(n.Role)
}

func asRole(n summary.Node) string {
	if roleOf(n) == "" {
		return ""
	}
	return "as a " + roleOf(n)
}

func nodeVerdict(n summary.Node) Cell {
	if n.Slow {
		return Cell{Text: "slow", Tone: Bad}
	}
	return Cell{Text: string(n.Change.Verdict), Tone: ToneOf(n.Change.Verdict)}
}

func isEstablished(n summary.Node) bool {
	return n.Change.Verdict == summary.Worse || n.Change.Verdict == summary.Better
}

// standsOut reports whether a node differs from the typical one, or a second look did not clear it.
func (v *View) standsOut(n summary.Node) bool {
	return isEstablished(n) || n.Rechecked && v.loss(n) > 2*v.Method.Margin
}

// NodeTable lists the nodes that stand out, the slowest first.
func (v *View) NodeTable() Table {
	const most = 30
	t := Table{Columns: []Column{
		{Name: "node"}, {Name: "as"}, {Name: "result"}, numeric("value"), numeric("typical"),
		numeric("change"), numeric("95% interval"), {Name: "verdict"},
	}}
	nodes := lists.Filter(v.Nodes, v.standsOut)
	nodes = lists.Filter(nodes, func(n summary.Node) bool { // A pair has one row, which is its client's.
		return n.Role == vocab.Client || !slices.ContainsFunc(nodes, func(other summary.Node) bool {
			return other.Scope == n.Scope && other.Node == n.Partner && other.Partner == n.Node
		})
	})
	slices.SortStableFunc(nodes, v.slowestFirst)
	for _, n := range nodes[:min(most, len(nodes))] {
		scale, change := unit.ScaleFor(v.result(n.Scope).Unit, n.Value, n.Typical), asChange(n)
		row := cells(n.Node, roleOf(n), n.Scope.String(), scale.Format(n.Value), scale.Format(n.Typical))
		if n.Partner != "" {
			row[0].Text, row[1].Text = n.Node+" with "+n.Partner, "pair"
		}
		row = append(row, changeCells(summary.Result{Change: &change}, scale)[:2]...)
		t.Rows = append(t.Rows, append(row, nodeVerdict(n)))
	}
	return withRest(t.trimmed(), len(nodes)-most)
}

// withRest ends a table with a count of the rows that it leaves out, if any.
func withRest(t Table, rest int) Table {
	if rest > 0 {
		row := make([]Cell, len(t.Columns))
		row[0] = Cell{Text: fmt.Sprintf("%d more", rest), Tone: Quiet}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func withoutPath(n summary.Node) summary.Scope {
	n.Path = vocab.NoPath
	return n.Scope
}

// HeatMaps returns a table for each subject and metric, with a row for each node and a column for each path and role.
// If most is not 0, a table has only so many rows, for the nodes with the worst figures.
func (v *View) HeatMaps(most int) []Table {
	return lists.Map(lists.GroupBy(v.Nodes, withoutPath), func(own []summary.Node) Table {
		return v.heatMap(own, most)
	})
}

// BriefHeatMaps returns those in which a node stands out, or else the one with the worst figure.
func (v *View) BriefHeatMaps(most int) []Table {
	shown := lists.Filter(v.Nodes, v.standsOut)
	if len(shown) == 0 && len(v.Nodes) > 0 {
		shown = append(shown, slices.MinFunc(v.Nodes, v.slowestFirst))
	}
	return lists.Map(lists.Distinct(lists.Map(shown, withoutPath)), func(scope summary.Scope) Table {
		return v.heatMap(lists.Filter(v.Nodes, func(n summary.Node) bool { return withoutPath(n) == scope }), most)
	})
}

func (v *View) heatMap(own []summary.Node, most int) Table {
	columnOf := func(n summary.Node) string { return cmp.Or(join(" ", string(n.Path), roleOf(n)), "change") }
	columns := lists.Distinct(lists.Map(own, columnOf))
	t := Table{Columns: append([]Column{{Name: withoutPath(own[0]).String()}}, lists.Map(columns, numeric)...)}
	rows, rest := lists.GroupBy(own, nodeOf), 0
	slices.SortFunc(rows, func(a, b []summary.Node) int { return summary.CompareNodeNames(a[0].Node, b[0].Node) })
	if most > 0 && len(rows) > most {
		slices.SortStableFunc(own, v.slowestFirst)
		rows, rest = lists.GroupBy(own, nodeOf)[:most], len(rows)-most
	}
	for _, node := range rows {
		row := append(cells(node[0].Node), make([]Cell, len(columns))...)
		for _, n := range node {
			row[1+slices.Index(columns, columnOf(n))] = v.heatCell(n)
		}
		t.Rows = append(t.Rows, row)
	}
	return withRest(t, rest)
}

func (v *View) heatCell(n summary.Node) Cell {
	cell := Cell{Text: Signed(n.Change.Value)}
	if isEstablished(n) {
		cell.Detail = nodeVerdict(n).Text
		if n.Partner != "" {
			cell.Detail = "as a pair"
		}
	}
	bands := summary.Bands()
	if i := slices.IndexFunc(bands, func(b summary.Band) bool { return math.Max(v.loss(n), 0) <= b.MaxLoss }); i > 0 {
		cell.Tone = GradeTone(bands[i].Letter)
	}
	return cell
}

// NodesMatter reports whether a brief report should show the nodes: where
// some differ, or a subject has more of them than tare takes of its own accord.
func (v *View) NodesMatter() bool {
	return slices.ContainsFunc(v.Nodes, func(n summary.Node) bool { return n.Others > 2 || v.standsOut(n) }) ||
		len(v.Nodes) > 0 && slices.ContainsFunc(v.Method.Runs, hadEveryNode)
}

func onOnePair(r summary.Result) bool { return r.Comparison() != nil && r.Comparison().Pairs == 1 }

// whereMeasured narrows a sentence on changes that hold only for the nodes that were measured.
func whereMeasured(results []summary.Result) string {
	if slices.ContainsFunc(results, onOnePair) {
		return " on these nodes"
	}
	return ""
}
