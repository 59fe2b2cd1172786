package report_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/report"
	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/browser"
)

var screens = map[string]browser.Screen{
	"desktop": {Width: 1280, Height: 800},
	"dark":    {Width: 1280, Height: 800, Dark: true},
	"phone":   {Width: 360, Height: 740},
	"paper":   {Width: 688, Height: 1000, Print: true, Dark: true},
}

// flaws lists what would make the page hard to read.
const flaws = `(() => {
	const flaws = [], root = document.documentElement;
	if (root.scrollWidth > root.clientWidth) flaws.push("the page is " + root.scrollWidth + " wide");
	for (const chart of document.querySelectorAll("svg")) {
		const frame = chart.getBoundingClientRect(), boxes = [];
		if (frame.width / chart.viewBox.baseVal.width < 0.8) flaws.push("a chart is too small to read");
		for (const text of chart.querySelectorAll("text")) {
			const b = text.getBoundingClientRect();
			if (b.left < frame.left - 2 || b.right > frame.right + 2 || b.bottom > frame.bottom + 2)
				flaws.push("cut off: " + text.textContent);
			if (boxes.some(o => b.left < o.right - 1 && o.left < b.right - 1 &&
				b.top < o.bottom - 3 && o.top < b.bottom - 3))
				flaws.push("overlaps: " + text.textContent);
			boxes.push(b);
		}
	}
	for (const link of document.links)
		if (!document.getElementById(link.hash.slice(1))) flaws.push("leads nowhere: " + link.hash);
	return [...new Set(flaws)];
})()`

// worstContrast is the least ratio of luminance between any text and its background, as WCAG defines it.
const worstContrast = `(() => {
	const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3).map(c => c / 255)
		.map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = e => getComputedStyle(e).backgroundColor.startsWith("rgba") ?
		behind(e.parentElement) : getComputedStyle(e).backgroundColor;
	return Math.min(...[...document.querySelectorAll("body *")]
		.filter(e => !e.children.length && e.textContent).map(e => {
		const ratio = luminance(getComputedStyle(e).color) / luminance(behind(e));
		return Math.max(ratio, 1 / ratio);
	}));
})()`

func evaluate[T any](t *testing.T, tab *browser.Tab, expression string) T {
	t.Helper()
	value, err := browser.Evaluate[T](tab, expression)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func show(t *testing.T, tab *browser.Tab, s *summary.Summary, screen browser.Screen) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(render(t, "html", s, report.Options{})), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := tab.Show(file, screen); err != nil {
		t.Fatal(err)
	}
	requests := slices.DeleteFunc(tab.Requests(), func(url string) bool { return strings.HasPrefix(url, "data:") })
	if len(requests) != 1 || !strings.HasSuffix(requests[0], "/report.html") {
		t.Errorf("the browser asked for %q, want the page alone", requests)
	}
}

func TestThePageInChromium(t *testing.T) {
	testenv.Program(t, browser.Program)
	tab, err := browser.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer tab.Close()

	for name, screen := range screens {
		t.Run("readable on "+name, func(t *testing.T) {
			for _, example := range []string{"large", "lab", "sides", "failed"} {
				show(t, tab, examples[example](), screen)
				if found := evaluate[[]string](t, tab, flaws); len(found) > 0 {
					t.Errorf("%s: %q", example, found)
				}
				if contrast := evaluate[float64](t, tab, worstContrast); contrast < 4.5 {
					t.Errorf("%s: some text has a contrast of %.1f", example, contrast)
				}
			}
			white := evaluate[string](t, tab, "getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
			if white != (screen.Print || !screen.Dark) {
				t.Errorf("white background: %v", white)
			}
		})
	}
	t.Run("sections in order", func(t *testing.T) {
		show(t, tab, examples["lab"](), screens["desktop"])
		got := evaluate[string](t, tab, `[...document.querySelectorAll("section")].map(s => s.id).join(" ")`)
		if want := "answer grades changes workloads resources checks setup warnings method"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	t.Run("bars are as long as their values", func(t *testing.T) {
		show(t, tab, examples["lab"](), screens["desktop"])
		bars := evaluate[[]float64](t, tab, `[...document.querySelector("#workloads svg").querySelectorAll("rect")]
			.map(r => r.getBoundingClientRect().width)`)
		if len(bars) != 5 || fmt.Sprintf("%.2f", bars[2]/bars[0]) != "0.69" {
			t.Errorf("got bars of %v, want the third at 0.69 of the first", bars)
		}
	})
	t.Run("hostile names stay text", func(t *testing.T) {
		show(t, tab, poisoned(examples["large"]()), screens["desktop"])
		if n := evaluate[int](t, tab, `document.querySelectorAll("script, img, body style").length`); n != 0 {
			t.Errorf("names made %d elements", n)
		}
		heading := evaluate[string](t, tab, `document.querySelector("h1").textContent`)
		if !strings.Contains(heading, "<script>document.title") {
			t.Errorf("the heading is %q", heading)
		}
	})
	t.Run("prints", func(t *testing.T) {
		show(t, tab, examples["lab"](), screens["paper"])
		pdf, err := tab.PDF()
		if pages := bytes.Count(pdf, []byte("/Type /Page\n")); err != nil || pages < 2 || pages > 5 {
			t.Errorf("got %d pages, %v; want a few", pages, err)
		}
	})
}
