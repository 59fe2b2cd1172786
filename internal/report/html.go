package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"strings"

	"tare/internal/report/chart"
	"tare/internal/report/view"
	"tare/internal/summary"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

// A page is what page.html is filled from.
type page struct {
	*view.View
	Style template.CSS
	Brief bool
}

func writeHTML(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	v := arrange(s, opts)
	p := page{View: v, Brief: opts.Brief, Style: template.CSS(pageStyle + chart.Style)} //nolint:gosec // Embedded.
	t, err := template.New("page").Funcs(template.FuncMap{
		//nolint:gosec // Charts escape their text.
		"svg":             func(c chart.Chart) template.HTML { return template.HTML(c.Inline()) },
		"changeCharts":    chart.Changes,
		"workloadCharts":  chart.Workload,
		"sweepCharts":     chart.Sweeps,
		"cpuCharts":       func(v *view.View) []chart.Chart { return append(chart.CPU(v), chart.Memory(v)...) },
		"waterfalls":      chart.Waterfalls,
		"explanationRule": func() string { return view.ExplanationRule },
		"gateReasons":     furtherReasons,
		"trendCharts":     chart.Trends,
		"absentLine":      view.AbsentLine,
		"tellsApart":      view.TellsApart,
		"absent":          view.Absent,
		"bands":           summary.Bands,
		"gradeTone":       view.GradeTone,
		"legend":          func() string { return view.Legend },
		"openRule":        func() string { return view.OpenRule },
		"heatRule":        func() string { return view.HeatRule },
		"pickRule":        func() string { return view.PickRule },
		"headroomRule":    func() string { return view.HeadroomRule },
		"spaced":          func(label string) string { return strings.ReplaceAll(label, ",", ", ") },
		"long":            func(text string) bool { return view.Width(text) > 28 },
		"note":            func(number int) view.Note { return v.Notes[number-1] },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	return t.Execute(out, p)
}
