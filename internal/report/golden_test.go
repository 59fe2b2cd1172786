package report_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/analysis"
	"tare/internal/report"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

var examples = map[string]func() *summary.Summary{
	"lab": advised(summarytest.Lab), "large": advised(summarytest.Large), "sides": advised(summarytest.Sides),
	"single": advised(summarytest.Single), "failed": advised(summarytest.Failed),
	"explained": advised(summarytest.Explained),
	"tour":      advised(summarytest.Tour),
	"nights":    summarytest.Nights, "required": summarytest.Required,
	"empty": func() *summary.Summary { return &summary.Summary{} },
}

func advised(example func() *summary.Summary) func() *summary.Summary {
	return func() *summary.Summary {
		s := example()
		analysis.Advise(s)
		return s
	}
}

func render(t *testing.T, format string, s *summary.Summary, opts report.Options) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, format, s, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReportsMatchTheirFiles(t *testing.T) {
	for _, file := range []string{
		"lab.text", "sides.text", "single.text", "failed.text", "large.text", "tour.text", "explained.text",
		"sides.csv", "sides.junit", "large.text.screen", "lab.markdown.brief", "sides.benchmark-json",
		"nights.text.screen",
	} {
		t.Run(file, func(t *testing.T) {
			example, format, _ := strings.Cut(file, ".")
			format, length, _ := strings.Cut(format, ".")
			options := report.Options{Full: length == "", Brief: length == "brief"}
			got, path := render(t, format, examples[example](), options), filepath.Join("testdata", file)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if got != string(want) {
				t.Errorf("differs from %s; run with -update and review. Got:\n%s", path, got)
			}
		})
	}
}
