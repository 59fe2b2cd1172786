package report

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
)

// screenLines leaves room, in 50, for what a run says on standard error.
const screenLines = 42

const all = math.MaxInt

// A screen is a text report in the making.
type screen struct {
	*view.View
	color  bool
	blocks []*block
}

// A form writes a block at one length.
type form func(terminal)

func nothing(terminal) {}

func (s *screen) add(name string, forms ...form) *block {
	b := newBlock(name, func(out *bytes.Buffer) terminal { return terminal{out: out, color: s.color} }, forms)
	s.blocks = append(s.blocks, b)
	return b
}

// section adds a block that is either whole or absent.
func (s *screen) section(title string, table view.Table) *block {
	return s.add(strings.ToLower(title), func(t terminal) {
		if len(table.Rows) > 0 {
			t.heading(title)
			t.tables(table)
		}
	}, nothing)
}

func (s *screen) String() string {
	t := terminal{out: new(bytes.Buffer), color: s.color}
	for _, b := range s.blocks {
		t.out.WriteString(b.text())
	}
	cut := lists.Map(lists.Filter(s.blocks, (*block).isCut), func(b *block) string { return b.name })
	if len(cut) > 0 {
		t.paragraph("", "--full shows more on: "+lists.FirstFew(lists.Distinct(cut))+".", view.Quiet)
	}
	return t.out.String()
}

// writeText starts with the answer, and leaves out what matters least until the report fits one screen.
func writeText(out *bytes.Buffer, whole *summary.Summary, opts Options) error {
	s := &screen{View: arrange(whole, opts), color: opts.Color}
	answer := s.Answer()
	s.add("", func(t terminal) { t.sentence("", answer.Decision, true) })
	var cuts []*block
	if opts.Brief {
		cuts = s.brief()
	} else {
		cuts = s.usual(answer.Findings)
	}
	if !opts.Full {
		fit(cuts, func() bool { return strings.Count(s.String(), "\n") <= screenLines })
	}
	out.WriteString(s.String())
	return nil
}

func (s *screen) brief() (cuts []*block) {
	s.add("", s.introduce)
	results := s.add("results", s.changes(all), s.changes(24), s.changes(12))
	warnings := s.add("warnings", s.warnings(view.Note.String), s.warnings(view.Note.Gist), s.warningCodes)
	return []*block{warnings, results, warnings, results}
}

// usual adds the blocks in the order of reading, and returns the cuts in the order in which they are made.
func (s *screen) usual(sentences []view.Cell) (cuts []*block) {
	sentences = append(sentences, s.picks()...)
	findings := s.add("findings",
		bullets(sentences, all), bullets(sentences, 8), bullets(sentences, 5), bullets(sentences, 2))
	gate := s.add("the gate", s.gate(all), s.gate(3), nothing)
	title := s.add("the suite", s.title(s.Description), s.title(""))
	rules := s.section("Requirements", s.RequirementTable())
	trends := s.section("Through time", s.TrendTable())
	results := s.add("results", s.results(true), s.results(false), s.changes(all), s.changes(12), s.changes(6),
		s.changes(3))
	curves := s.add("sweeps", s.curves, nothing)
	crowds := s.section("How long the nodes took to follow", s.CrowdTable())
	overheads := s.section("Overheads within each subject", s.OverheadTable())
	shares := s.section("Each layer's own share", s.ShareTable())
	checks := s.section("Checks", s.CheckTable())
	resources := s.section("Resources", s.ResourceTable())
	gaps := s.add("resources", s.resourceGaps, nothing)
	nodes := s.add("nodes", s.nodes(16), s.nodes(6), nothing)
	profiles := s.add("where the CPU goes", s.explanations(8), s.explanations(3), nothing)
	sides := s.add("what differs", func(t terminal) { t.items("What differs between the sides", differences(s.View)) },
		nothing)
	skipped, missing := s.absent("Skipped", s.Skipped), s.absent("Missing", s.Missing)
	warnings := s.add("warnings", s.warnings(view.Note.String), s.warnings(view.Note.Gist), s.warningCodes)
	method := s.add("the method", s.method(s.MethodLine()+s.legend()), s.method(s.BriefMethodLine()))
	return []*block{
		gaps, resources, results, title, method, overheads, gate, crowds, findings, checks, warnings, skipped,
		sides, nodes, profiles, shares, curves, findings, results, missing, results, profiles, nodes, warnings, gate,
		rules, results, trends, findings, results,
	}
}

func bullets(sentences []view.Cell, most int) form {
	return func(t terminal) {
		for i, sentence := range sentences {
			if i < most || sentence.Command != "" {
				t.sentence("  - ", sentence, false)
			}
		}
	}
}

func (s *screen) picks() (sentences []view.Cell) {
	for _, p := range s.Picks {
		if p.Subject != "" {
			sentences = append(sentences,
				view.Cell{Text: fmt.Sprintf("Pick for %s: %s (%s); %s.", p.Purpose, p.Subject, p.Rule, s.Why(p))})
		}
	}
	return sentences
}

// gate lists the reasons, unless the decision has given them all.
func (s *screen) gate(most int) form {
	return func(t terminal) {
		reasons := furtherReasons(s.Gate)
		if len(reasons) > 0 {
			t.heading(gateHeading)
		}
		for _, reason := range reasons[:min(most, len(reasons))] {
			t.paragraph("  - ", reason, view.Bad)
		}
	}
}

func (s *screen) title(description string) form {
	return func(t terminal) {
		t.heading(s.Heading())
		t.paragraph("", description, view.Plain)
		s.introduce(t)
	}
}

func (s *screen) introduce(t terminal) {
	t.paragraph("", s.LabelLine(), view.Plain)
	for _, note := range s.GroupedSubjectNotes() {
		t.paragraph("", note.Label+": "+note.Text, view.Plain)
	}
}

func (s *screen) results(withOthers bool) form {
	return func(t terminal) {
		var main []view.Table
		for _, w := range s.Workloads {
			main = append(main, s.MainTables(w)...)
		}
		t.align(main)
		for _, w := range s.Workloads {
			t.heading(view.Cell{Text: w.Label, Notes: w.Notes}.String())
			t.tables(s.MainTables(w)...)
			if withOthers {
				t.tables(s.OtherTable(w))
			}
		}
	}
}

func (s *screen) changes(most int) form {
	return func(t terminal) {
		if len(s.Results) > 0 {
			t.heading("Primary results")
			t.tables(s.ChangeTable(most))
		}
	}
}

func (s *screen) curves(t terminal) {
	if curves := s.CurveTables(); curves != nil {
		t.heading("Along each sweep")
		t.titled(curves)
	}
}

func (s *screen) resourceGaps(t terminal) {
	if len(s.Resources) > 0 || !s.InLab() { // The lab's are seldom known, and not what it is for.
		t.items("Resources that are not known", s.ResourceGaps())
	}
}

func (s *screen) nodes(mostRows int) form {
	return func(t terminal) {
		if s.NodesMatter() {
			t.heading("Nodes")
			t.titled(s.BriefHeatMaps(mostRows))
			t.tables(s.NodeTable())
			t.paragraph("  ", view.HeatRule, view.Quiet)
		}
	}
}

func (s *screen) explanations(mostRows int) form {
	return func(t terminal) {
		if len(s.Explanations) > 0 {
			t.heading("Where the CPU goes")
			t.titled(s.ExplanationTables(mostRows))
			t.paragraph("  ", view.ExplanationRule, view.Quiet)
		}
	}
}

func differences(v *view.View) []view.Item {
	var items []view.Item
	for _, setting := range v.Differences() {
		for _, value := range setting.Values {
			items = append(items, view.Item{Label: setting.Name + " (" + value.Label + ")", Text: value.Text})
		}
	}
	return items
}

func (s *screen) absent(title string, skips []summary.Skip) *block {
	return s.add("what is "+strings.ToLower(title), func(t terminal) { t.items(title, view.Absent(skips)) },
		func(t terminal) {
			if len(skips) > 0 {
				t.line("")
				t.paragraph("", title+": "+view.AbsentLine(skips), view.Plain)
			}
		})
}

func (s *screen) warnings(words func(view.Note) string) form {
	return func(t terminal) {
		if len(s.Notes) > 0 {
			t.heading("Warnings")
		}
		for _, n := range s.Notes {
			t.paragraph(fmt.Sprintf("  [%d] ", n.Number), words(n), view.Plain)
		}
	}
}

func (s *screen) warningCodes(t terminal) {
	if len(s.Notes) > 0 {
		t.line("")
		t.paragraph("", "Warnings: "+warningCodes(s.View), view.Plain)
	}
}

// warningCodes names each kind of warning once.
func warningCodes(v *view.View) string {
	return strings.Join(lists.Map(lists.GroupBy(v.Notes, func(n view.Note) string { return n.Code }),
		func(same []view.Note) string {
			numbers := lists.Map(same, func(n view.Note) int { return n.Number })
			return same[0].Code + " " + view.Marks(numbers)
		}), ", ")
}

func (s *screen) method(text string) form {
	return func(t terminal) {
		if text != "" {
			t.line("")
			t.paragraph("", text, view.Quiet)
		}
	}
}

func (s *screen) legend() string {
	if len(s.Compared()) > 0 && hasOtherMetrics(s.View) {
		return " " + view.Legend
	}
	return ""
}

func hasOtherMetrics(v *view.View) bool {
	for _, w := range v.Workloads {
		if len(w.Metrics) > len(w.Leading()) {
			return true
		}
	}
	return false
}
