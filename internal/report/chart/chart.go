// Package chart draws a view's numbers as SVG. Every chart has the same narrow
// width, so that a page can set several side by side and a phone shows one at
// full size. Words and shapes carry the meaning; colour only repeats it.
package chart

import (
	_ "embed"
	"fmt"
	"html"
	"strings"

	"tare/internal/report/view"
)

// Style is the CSS that a page must hold for its inline charts.
//
//go:embed chart.css
var Style string

// Sizes, in the charts' own pixels.
const (
	width     = 380.0
	lineSpace = 15.0
	// letter is a generous width for a character of a label.
	letter = 6.3
)

// A Chart is one drawing.
type Chart struct {
	Title  string
	height float64
	body   string
}

// Inline returns the chart as an element for a page that holds Style.
func (c Chart) Inline() string {
	return fmt.Sprintf(`<svg class="chart" viewBox="0 0 %g %g" role="img" aria-label="%s">%s</svg>`,
		width, c.height, html.EscapeString(c.Title), c.body)
}

// Sheet returns an SVG file that shows charts in two columns.
func Sheet(charts []Chart) []byte {
	const pad = 16.0
	var body strings.Builder
	top, tallest := pad, 0.0
	for i, c := range charts {
		if i > 0 && i%2 == 0 {
			top, tallest = top+tallest+pad, 0
		}
		fmt.Fprintf(&body, `<g transform="translate(%g %g)">%s</g>`, pad+float64(i%2)*(width+2*pad), top, c.body)
		tallest = max(tallest, c.height)
	}
	w, h := float64(min(len(charts), 2))*(width+2*pad), top+tallest+pad
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" class="chart" width="%g" height="%g" `+
		`viewBox="0 0 %[1]g %[2]g"><style>%s</style><rect class="paper" width="100%%" height="100%%" rx="6"/>%s</svg>`+
		"\n", w, h, Style, body.String())
}

// A canvas collects the elements of one chart. All text is escaped here.
type canvas struct {
	strings.Builder
	title string
	// top is where the drawing may start, below the headings.
	top float64
}

func newCanvas(title, subtitle string) *canvas {
	c := &canvas{title: title + ": " + subtitle, top: 2*lineSpace + 8}
	c.label(0, 8, "title", title, width/1.12)
	c.label(0, 8+lineSpace, "small", subtitle, width*1.2)
	return c
}

func (c *canvas) chart(height float64) Chart { return Chart{c.title, height, c.String()} }

// text writes words whose middle is at the height y.
func (c *canvas) text(x, y float64, class, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" class="%s">%s</text>`, x, y+4, class, html.EscapeString(text))
}

// label writes a name, without its middle if it is wider than room.
func (c *canvas) label(x, y float64, class, name string, room float64) {
	most := int(room / letter)
	if view.Width(name) <= most {
		c.text(x, y, class, name)
		return
	}
	fmt.Fprintf(c, `<g><title>%s</title>`, html.EscapeString(name))
	c.text(x, y, class, view.Head(name, most/2)+"…"+view.Tail(name, (most-1)/2))
	c.WriteString(`</g>`)
}

func textWidth(text string) float64 { return letter * float64(view.Width(text)) }

func (c *canvas) line(x1, y1, x2, y2 float64, class string) {
	fmt.Fprintf(c, `<path class="%s" d="M%.1f %.1fL%.1f %.1f"/>`, class, x1, y1, x2, y2)
}

func (c *canvas) rect(x, y, w, h float64, class string) {
	fmt.Fprintf(c, `<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"/>`, class, x, y, max(w, 0), h)
}

// whisker draws a level interval with a cap at each end.
func (c *canvas) whisker(from, to, y float64) {
	fmt.Fprintf(c, `<path d="M%.1f %.1fv8m0-4H%.1fm0-4v8"/>`, from, y-4, to)
}

type point struct{ x, y float64 }

func (c *canvas) polyline(points []point, class string) {
	fmt.Fprintf(c, `<polyline class="%s" points="`, class)
	for _, p := range points {
		fmt.Fprintf(c, "%.1f,%.1f ", p.x, p.y)
	}
	c.WriteString(`"/>`)
}

// dots draws many points as one element, which keeps large reports small.
func (c *canvas) dots(points []point, class string) {
	fmt.Fprintf(c, `<path class="dots %s" d="`, class)
	for _, p := range points {
		fmt.Fprintf(c, "M%.1f %.1fh0", p.x, p.y)
	}
	c.WriteString(`"/>`)
}

// A shape is the outline of a marker, drawn from its centre.
type shape string

const (
	circle   shape = "m-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0"
	square   shape = "m-3-3h6v6h-6z"
	diamond  shape = "m0-4.2l4.2 4.2l-4.2 4.2l-4.2-4.2z"
	triangle shape = "m0-4l4 7h-8z"
)

func (c *canvas) marker(p point, s shape, class string) {
	fmt.Fprintf(c, `<path class="marker %s" d="M%.1f %.1f%s"/>`, class, p.x, p.y, s)
}
