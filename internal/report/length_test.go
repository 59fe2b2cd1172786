package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"tare/internal/report"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
)

// crowded has one workload on 40 subjects, each with a long warning of its own kind.
func crowded() *summary.Summary {
	var results []summary.Result
	var warnings []summary.Warning
	for i := range 40 {
		r := summarytest.Changed(fmt.Sprint("subject-", i), summary.Worse, -0.02*float64(i+3), -0.9, -0.05)
		results = append(results, r)
		warnings = append(warnings,
			summary.Warning{Code: fmt.Sprint("code-", i%9), Scope: r.Scope(), Message: strings.Repeat("word ", 20+i)})
	}
	s := summarytest.Of(results...)
	s.Warnings = warnings
	return s
}

func TestTextFitsOneScreenAndSaysWhatItLeavesOut(t *testing.T) {
	all := map[string]*summary.Summary{"crowded": crowded()}
	for name, example := range examples {
		all[name] = example()
	}
	for name, s := range all {
		screen, full := render(t, "text", s, report.Options{}), render(t, "text", s, report.Options{Full: true})
		if lines := strings.Count(screen, "\n"); lines > 42 || strings.Contains(screen, "--full") != (screen != full) {
			t.Errorf("%s takes %d lines:\n%s", name, lines, screen)
		}
		for _, w := range s.Warnings {
			if !strings.Contains(screen, w.Code) {
				t.Errorf("%s lacks the warning %s:\n%s", name, w.Code, screen)
			}
		}
	}
}

func TestABriefReportOfOneWorkloadIsUnder2kB(t *testing.T) {
	got := render(t, "markdown", crowded(), report.Options{Brief: true})
	if len(got) >= 2000 || !strings.Contains(got, "| subject-39 |") || !strings.Contains(got, "code-8") {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
}

func TestTheDecisionStartsInTheFirstThreeLines(t *testing.T) {
	for name, example := range examples {
		words := strings.Fields(view.New(example()).Answer().Decision.Text)
		want := strings.Join(words[:min(len(words), 3)], " ")
		for _, format := range []string{"text", "markdown", "json", "prometheus"} {
			for _, brief := range []bool{false, true} {
				lines := strings.SplitN(render(t, format, example(), report.Options{Brief: brief})+"\n\n\n", "\n", 4)
				if !strings.Contains(strings.ReplaceAll(strings.Join(lines[:3], " "), `\u003e`, ">"), want) &&
					!strings.Contains(strings.ReplaceAll(strings.Join(lines[:3], " "), `\`, ""), want) {
					t.Errorf("%s as %s starts with %q, want %q", name, format, lines[:3], want)
				}
			}
		}
	}
}

func TestNoNumberIsHardToRead(t *testing.T) {
	s := summarytest.Of(summarytest.Changed("x", summary.Better, 31.62, 0.5, 14722),
		summarytest.Changed("y", summary.Inconclusive, -0.99, -0.9999, 4e9))
	s.Results[1].Interval, s.Results[2].Interval = summarytest.Between(1, 1e14), summarytest.Between(-1e9, 1e9)
	hard := regexp.MustCompile(`×÷|\d{4}%|\+\d{3,}%|\d{5} [kMG]?bit`)
	for _, format := range []string{"text", "markdown", "html"} {
		got := render(t, format, s, report.Options{})
		if found := hard.FindString(got); found != "" || !strings.Contains(got, "×32.6") {
			t.Errorf("%s has %q, or lacks the factor", format, found)
		}
	}
}
