package report_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"tare/internal/analysis"
	"tare/internal/report"
	"tare/internal/report/gate"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
	"tare/internal/vocab"
)

const hostile = `=cmd|' /C calc'!A0 </text></svg></style><script>document.title="owned"</script>` +
	`<img src="pixel.png"> ` + "]]> &amp; [x](y) ![x](y) **b** `c` | https://example.invalid www.example.invalid " +
	"@team \x1b[2J\x1b]0;x\a\u009b31m\u202e\x00\r\n# h"

// poisoned puts hostile text in every field that comes from outside.
func poisoned(s *summary.Summary) *summary.Summary {
	s.Title, s.Description, s.Labels = "t", "- d", summary.Labels{"key": "value"}
	// Reports act on these words, and would leave whole parts out if they changed.
	keywords := strings.Fields(
		"higher lower same better worse inconclusive bit/s 1/s s s/B s/op yes no precision failed")
	return s.Rewritten(func(kind summary.TextKind, text string) string {
		if text == "" || kind == summary.Term && slices.Contains(keywords, text) {
			return text
		}
		return hostile + text
	})
}

func TestNoFormatLetsThroughControlCharacters(t *testing.T) {
	t.Parallel()
	for _, format := range report.Formats() {
		for name, example := range examples {
			out := render(t, format, poisoned(example()), report.Options{FailOn: []gate.Condition{gate.Worse}})
			if i := strings.IndexAny(out, "\x1b\a\u009b\u202e\x00\r"); i >= 0 {
				t.Errorf("%s as %s holds %q", name, format, out[i:i+1])
			}
		}
	}
}

// elements returns the names of a page's elements, and its text.
func elements(t *testing.T, page string) (map[string]int, string) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	names, text := map[string]int{}, new(strings.Builder)
	for n := range root.Descendants() {
		if n.Type == html.ElementNode {
			names[n.Data]++
		} else {
			text.WriteString(n.Data)
		}
	}
	return names, strings.ReplaceAll(text.String(), "\u2060", "")
}

func asGitHubWould(t *testing.T, markdown string) string {
	t.Helper()
	var page strings.Builder
	renderer := goldmark.New(
		goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
	if err := renderer.Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestHostileNamesStayTextInMarkdown(t *testing.T) {
	t.Parallel()
	for name, example := range examples {
		harmless := example()
		harmless.Title, harmless.Description = "t", "d"
		want, _ := elements(t, asGitHubWould(t, render(t, "markdown", harmless, report.Options{})))
		got, text := elements(t, asGitHubWould(t, render(t, "markdown", poisoned(example()), report.Options{})))
		for _, element := range []string{"a", "script", "img", "em", "code", "h1", "del"} {
			if got[element] != want[element] {
				t.Errorf("%s has %d <%s>, and %d with harmless names", name, got[element], element, want[element])
			}
		}
		if shown, _, _ := strings.Cut(hostile, "\x1b"); !strings.Contains(text, shown) {
			t.Errorf("%s does not show the name as it is", name)
		}
	}
}

func TestMarkdownTablesKeepTheirColumns(t *testing.T) {
	s := examples["lab"]().Rewritten(func(_ summary.TextKind, text string) string {
		return strings.Replace(text, "vxlan", `a|b\|c\`, 1)
	})
	page := asGitHubWould(t, render(t, "markdown", s, report.Options{}))
	if !strings.Contains(page, "<td>a|b\\|c\\</td>\n<td style=\"text-align:right\">8.28 Gbit/s</td>") {
		t.Errorf("the name is not one cell beside its value:\n%s", page)
	}
}

func wellFormed(t *testing.T, name, document string) {
	t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(document))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if e, ok := token.(xml.StartElement); ok && (e.Name.Local == "script" || e.Name.Local == "img") {
			t.Fatalf("%s holds <%s>", name, e.Name.Local)
		}
	}
}

func TestMarkdownLinksToItsChartFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	markdown := render(t, "markdown", poisoned(examples["lab"]()), report.Options{AssetDir: "my (new) charts"})
	image := regexp.MustCompile(`<img src="my%20%28new%29%20charts/([^"]+)"`)
	links := image.FindAllStringSubmatch(asGitHubWould(t, markdown), -1)
	if len(links) != 3 || strings.Contains(markdown, "base64") {
		t.Fatalf("got %d links, want one for the changes and one for each workload, and nothing embedded", len(links))
	}
	for _, link := range links {
		svg, err := os.ReadFile(filepath.Join("my (new) charts", link[1]))
		if err != nil {
			t.Fatal(err)
		}
		wellFormed(t, link[1], string(svg))
	}
}

func TestAReportThatCannotBeMadeWritesNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for format, want := range map[string]string{"markdown": "not a directory", "htm": `did you mean "html"`} {
		var out strings.Builder
		err := report.Write(&out, format, examples["lab"](), report.Options{AssetDir: file})
		if err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%s: wrote %d bytes with error %v, want none and %q", format, out.Len(), err, want)
		}
	}
}

func TestJUnitFailsWhereTheGateTrips(t *testing.T) {
	t.Parallel()
	for name, example := range examples {
		for _, failOn := range [][]gate.Condition{{gate.Worse}, {gate.Inconclusive}, {gate.Unproven}} {
			s := poisoned(example())
			out := render(t, "junit", s, report.Options{FailOn: failOn})
			wellFormed(t, name, out)
			var file struct {
				Failures int        `xml:"failures,attr"`
				Failed   []struct{} `xml:"testsuite>testcase>failure"`
			}
			if err := xml.Unmarshal([]byte(out), &file); err != nil {
				t.Fatal(err)
			}
			// The reasons of the whole run share one test case.
			want := 0
			if outcome := gate.Judge(s, failOn); outcome.Status == summary.Tripped {
				whole := slices.DeleteFunc(gate.Whole(s, failOn), func(f gate.Finding) bool {
					return f.Status != summary.Tripped
				})
				want = len(outcome.Reasons) - max(len(whole)-1, 0)
			}
			if file.Failures != want || len(file.Failed) != want {
				t.Errorf("%s on %v: counts %d failures and holds %d, want %d",
					name, failOn, file.Failures, len(file.Failed), want)
			}
		}
	}
}

func TestEveryFormatGivesTheGatesOutcome(t *testing.T) {
	words := regexp.MustCompile(`(?:gate (?:is )?|"status": ")(passed|undecided|tripped)`)
	for want, edit := range map[summary.GateStatus]func(*summary.Summary){
		summary.Passed:    func(*summary.Summary) {},
		summary.Undecided: func(s *summary.Summary) { s.Method.Runs[0].Stop = vocab.StopKilled },
		summary.Tripped:   func(s *summary.Summary) { s.Method.Runs[0].Stop = vocab.StopFailed },
	} {
		s := examples["lab"]()
		for _, r := range s.Results {
			if c := r.Comparison(); c != nil {
				c.Verdict, c.LossRuledOut = summary.Same, true
			}
		}
		edit(s)
		for _, format := range report.Formats() {
			out := render(t, format, s, report.Options{FailOn: []gate.Condition{gate.Worse}})
			found := words.FindAllStringSubmatch(out, -1)
			if len(found) == 0 || slices.ContainsFunc(found, func(m []string) bool { return m[1] != string(want) }) {
				t.Errorf("%s says %q, want %s", format, found, want)
			}
		}
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	table := render(t, "csv", poisoned(examples["lab"]()), report.Options{})
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil || len(rows) != 1+35+1 {
		t.Fatalf("got %d rows, %v; want a header, each result and the skip", len(rows), err)
	}
	for _, row := range rows {
		for _, cell := range row {
			_, err := strconv.ParseFloat(cell, 64)
			if err != nil && cell != "" && strings.ContainsAny(cell[:1], "=+-@\t") {
				t.Fatalf("a spreadsheet would evaluate %q", cell)
			}
		}
	}
}

func TestJSONReadsBackAsTheSummary(t *testing.T) {
	s := poisoned(examples["lab"]())
	s.Overheads = []summary.Result{}
	var got summary.Summary
	if err := json.Unmarshal([]byte(render(t, "json", s, report.Options{})), &got); err != nil {
		t.Fatal(err)
	}
	// These serve only the wording of reports.
	for i := range s.Results {
		s.Results[i].Wording, s.Results[i].IsCPUCost, s.Results[i].Loads = summary.Wording{}, false, ""
	}
	for i := range s.Picks {
		s.Picks[i].Evidence = nil
	}
	if s.Answer = got.Answer; !reflect.DeepEqual(&got, s) {
		t.Error("the summary changed on its way through JSON")
	}
	if out := render(t, "json", &summary.Summary{}, report.Options{}); strings.Contains(out, "null") {
		t.Errorf("an empty list is null:\n%s", out)
	}
}

func TestEveryFormatShowsWarningsSkipsAndNotes(t *testing.T) {
	for _, format := range report.Formats() {
		out := render(t, format, examples["lab"](), report.Options{})
		for _, want := range []string{"drift", "later rounds were 9% slower", "needs root", "user-space WireGuard"} {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}

func TestReportsRepeatAndLeaveTheSummaryAlone(t *testing.T) {
	t.Parallel()
	s := poisoned(examples["large"]())
	for _, format := range report.Formats() {
		if first := render(t, format, s, report.Options{}); first != render(t, format, s, report.Options{}) {
			t.Errorf("%s differs from one time to the next", format)
		}
	}
	if !reflect.DeepEqual(s, poisoned(examples["large"]())) {
		t.Error("the summary was changed")
	}
}

func TestColourOnlyAddsToTheText(t *testing.T) {
	coloured := render(t, "text", examples["lab"](), report.Options{Color: true})
	plain := render(t, "text", examples["lab"](), report.Options{})
	if coloured == plain || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != plain {
		t.Errorf("without its colours the text is not the plain one:\n%s", coloured)
	}
}

// Any names, values and gaps must give a report that fits and holds only numbers that exist.
func TestOddSummaries(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(rt *rapid.T) {
		s := examples[rapid.SampledFrom([]string{"lab", "sides", "single"}).Draw(rt, "example")]()
		tail := rapid.StringMatching(`[a-m ,-]{0,130}`).Draw(rt, "tail")
		// One name, or all the prose, grows long.
		long := rapid.SampledFrom([]string{"routed", "vxlan", "rate", "tcp-rr", ""}).Draw(rt, "long")
		s = s.Rewritten(func(kind summary.TextKind, text string) string {
			if text != "" && (text == long || long == "" && kind == summary.Prose) {
				return text + tail
			}
			return text
		})
		var kept []summary.Result
		for _, r := range s.Results {
			switch rapid.IntRange(0, 9).Draw(rt, "damage") {
			case 0:
				continue
			case 1:
				r.Value, r.Samples, r.Interval = 0, []float64{0, 0, 0}, summarytest.Between(0, 0)
				if r.Change != nil {
					r.Change.Value, r.Change.Interval = -1, summarytest.Between(-1, -1)
				}
			case 2:
				r.Change, r.Difference = nil, r.Change
			case 3:
				r.Samples, r.Interval = nil, summarytest.Between(-r.Value, 1e6*r.Value)
			}
			kept = append(kept, r)
		}
		s.Results = kept
		analysis.Advise(s)
		for _, format := range report.Formats() {
			out := regexp.MustCompile(`base64,\S+`).ReplaceAllString(render(t, format, s, report.Options{}), "")
			if strings.Contains(out, "NaN") || strings.Contains(out, "Inf") {
				rt.Fatalf("%s holds what is not a number", format)
			}
			for line := range strings.SplitSeq(out, "\n") {
				if format == "text" && view.Width(line) > 100 {
					rt.Fatalf("a line is wider than 100 columns:\n%s", line)
				}
			}
		}
	})
}
