package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/summary"
	"tare/internal/unit"
)

// ExplanationRule says how to read the tables of explanations.
const ExplanationRule = "Each figure is the CPU time that a mechanism takes for each unit of work, " +
	"less the baseline's, from profiled rounds of their own. ~ marks one that is not established."

// mechanismWords follow "in". A mechanism that has none goes by its name.
var mechanismWords = map[string]string{
	"filter-rules": "filter rules", "nat": "NAT", "balancer": "the load balancer", "tunnel": "the tunnel",
	"bridge": "the bridge", "macvlan": "macvlan or ipvlan", "ebpf": "eBPF", "crypto": "cryptography",
	"bounce-buffers": "bounce buffers", "copy": "copying", "tcp": "TCP", "udp": "UDP", "ip": "the IP layer",
	"driver": "drivers", "scheduler": "the scheduler", "syscall": "system calls", "memory": "memory management",
	"filesystem": "the file system", "block": "the block layer", "user": "user space", "guest": "a virtual machine",
	"segmentation": "segmenting and merging", "queueing": "qdiscs", "other": "no known mechanism",
}

// timeScale is that of an explanation's amounts, without the unit of work.
func timeScale(e summary.Explanation) unit.Scale {
	return scaleOfTime(e.Unit, e.Base+max(e.Total.Value, 0))
}

func scaleOfTime(perWork unit.Unit, amount float64) unit.Scale {
	scale := unit.ScaleFor(perWork, amount)
	scale.Name, _, _ = strings.Cut(scale.Name, "/")
	return scale
}

// Figure prints the size of an amount to about two digits of what matters beside the whole.
func Figure(value float64, scale unit.Scale) string {
	size := math.Abs(value / scale.Factor)
	if size < 0.0005 {
		return "0"
	}
	decimals := 0
	for limit := 9.95; size < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f", decimals, size)
}

// SignedFigure is Figure with its sign.
func SignedFigure(value float64, scale unit.Scale) string { return sign(value, Figure(value, scale)) }

func amountInWords(a summary.Amount, scale unit.Scale) (size, direction, interval string) {
	low, high, _ := a.Bounds()
	direction = "more"
	if a.Value < 0 {
		direction, low, high = "less", high, low
	}
	return Figure(a.Value, scale) + " " + scale.Name, direction,
		"(" + Figure(low, scale) + " to " + Figure(high, scale) + ")"
}

// LargestParts returns the established parts, the largest first.
func LargestParts(e summary.Explanation) []summary.Part {
	parts := lists.Filter(e.Parts, func(p summary.Part) bool { return p.Established })
	slices.SortStableFunc(parts, largestPartFirst)
	return parts
}

func largestPartFirst(a, b summary.Part) int {
	return cmp.Compare(math.Abs(b.Value), math.Abs(a.Value))
}

// explanationOf returns that of a result's own comparison.
func (v *View) explanationOf(r summary.Result) (summary.Explanation, bool) {
	return lists.Find(v.Explanations, func(e summary.Explanation) bool {
		return e.Touches(r) && e.Against == r.Comparison().Against
	})
}

// whySentences follow a subject's own: the causes of its changes, and where the CPU goes in the first few of them.
func (v *View) whySentences(results []summary.Result, most int) []Cell {
	var sentences []Cell
	ordered := slices.Concat(headline(results), slices.SortedStableFunc(slices.Values(results), largestFirst))
	var codes []string
	for _, r := range ordered {
		for _, c := range v.Causes {
			if c.Touches(r) && !slices.Contains(codes, c.Code) {
				codes = append(codes, c.Code)
				sentences = append(sentences,
					Cell{Lead: "Why, in " + v.noun(r) + v.onPath(r) + ":", Text: c.Message + "."})
			}
		}
	}
	var told []string
	for _, r := range ordered {
		e, found := v.explanationOf(r)
		if !found || len(told) == most || slices.Contains(told, r.Workload) {
			continue
		}
		if text := v.explanationSentence(e, r); text != "" {
			told = append(told, r.Workload)
			sentences = append(sentences, Cell{Lead: "Why, in " + v.noun(r) + v.onPath(r) + ":", Text: text})
		}
	}
	return sentences
}

func (v *View) explanationSentence(e summary.Explanation, r summary.Result) string {
	const mostParts = 4
	scale, parts := timeScale(e), LargestParts(e)
	name, where := subjectName(r.Place), ""
	if e.OnOwnNodes {
		where = " on the profiled nodes"
	}
	size, direction, interval := amountInWords(e.Total, scale)
	text := fmt.Sprintf("%s spends %s %s CPU on each %s%s %s", name, size, direction, e.Work, where, interval)
	low, high, bounded := e.Total.Bounds()
	hasChanged := r.Comparison().Verdict == summary.Better || r.Comparison().Verdict == summary.Worse
	differs := e.Total.Established || bounded && low*high > 0 && (hasChanged || len(parts) > 0)
	switch {
	case differs && len(parts) == 0:
		text += ", but " + count(e.Rounds, "profiled round") + " did not show where"
	case differs:
	case len(parts) > 0:
		text = fmt.Sprintf("%s's whole CPU for each %s%s is not shown to differ, but parts of it do, in %s",
			name, e.Work, where, scale.Name)
	case e.Waiting != nil:
		text = fmt.Sprintf("%s's CPU for each %s%s is not shown to differ", name, e.Work, where)
	case hasChanged:
		return fmt.Sprintf("%s did not show where %s's CPU differs.", count(e.Rounds, "profiled round"), name)
	default:
		return ""
	}
	var items []string
	for _, p := range parts[:min(mostParts, len(parts))] {
		figure := Figure(p.Value, scale)
		if _, own, _ := amountInWords(p.Amount, scale); own != direction || !differs {
			figure += " " + own
		}
		items = append(items, figure+" in "+cmp.Or(mechanismWords[p.Mechanism], p.Mechanism))
	}
	if len(parts) > mostParts {
		items = append(items, count(len(parts)-mostParts, "smaller part"))
	}
	text = join(": ", text, list(items)) + "."
	if e.Waiting != nil {
		scale := scaleOfTime(e.Unit, e.Waiting.Value)
		size, direction, interval := amountInWords(*e.Waiting, scale)
		text += fmt.Sprintf(" The rest of the change is waiting: %s %s for each %s %s.",
			size, direction, e.Work, interval)
	}
	return text
}

// ExplanationTables returns one for each workload and baseline, with a column for each place. The mechanisms
// beyond the largest few share a row.
func (v *View) ExplanationTables(mostRows int) []Table {
	type key struct {
		label   string
		against summary.Place
	}
	groups := lists.GroupBy(v.Explanations, func(e summary.Explanation) key { return key{e.Label, e.Against} })
	return lists.Map(groups, func(all []summary.Explanation) Table { return v.explanationTable(all, mostRows) })
}

func (v *View) explanationTable(all []summary.Explanation, mostRows int) Table {
	first := all[0]
	scale := first.Scale(first.Base)
	t := Table{Columns: []Column{{
		Name: fmt.Sprintf("%s, in %s beyond %s's %s", first.Label, scale.Name,
			v.Name(first.Against), Figure(first.Base, scale)),
	}}}
	// Each column's largest part is shown even if it is not established, and comes before any column's second.
	var shown []string
	for _, e := range all {
		if len(e.Parts) > 0 {
			shown = append(shown, slices.MinFunc(e.Parts, largestPartFirst).Mechanism)
		}
	}
	for rank := range mostRows {
		for _, e := range all {
			if parts := LargestParts(e); rank < len(parts) {
				shown = append(shown, parts[rank].Mechanism)
			}
		}
	}
	shown = lists.Distinct(shown)
	shown = shown[:min(len(shown), mostRows)]
	t.Rows = lists.Map(append(slices.Clone(shown), "the rest", "all"), func(name string) []Cell { return cells(name) })
	for _, e := range all {
		t.Columns = append(t.Columns, numeric(v.Name(e.Place())))
		rest := e.Total.Value
		for i, name := range shown {
			p, _ := lists.Find(e.Parts, func(p summary.Part) bool { return p.Mechanism == name })
			t.Rows[i], rest = append(t.Rows[i], amountCell(p.Amount, scale)), rest-p.Value
		}
		t.Rows[len(shown)] = append(t.Rows[len(shown)], Cell{Text: SignedFigure(rest, scale), Tone: Quiet})
		t.Rows[len(shown)+1] = append(t.Rows[len(shown)+1], amountCell(e.Total, scale))
	}
	return t
}

func amountCell(a summary.Amount, scale unit.Scale) Cell {
	low, high, _ := a.Bounds()
	if !a.Established {
		return Cell{Text: SignedFigure(a.Value, scale), Detail: "~", Tone: Quiet}
	}
	return Cell{Text: SignedFigure(a.Value, scale), Detail: "±" + Figure((high-low)/2, scale)}
}

// CauseItems lists every cause, with the results that share one together.
func (v *View) CauseItems() []Item {
	same := lists.GroupBy(v.Causes, func(c summary.Cause) string { return c.Message })
	return lists.Map(same, func(causes []summary.Cause) Item {
		scopes := lists.Map(causes, func(c summary.Cause) string { return c.Scope.String() })
		return Item{Label: causes[0].Code + " (" + strings.Join(scopes, "; ") + ")", Text: causes[0].Message}
	})
}
