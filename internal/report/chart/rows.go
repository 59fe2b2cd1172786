package chart

import "strings"

// A row is one line of a chart that lists places from top to bottom.
type row struct {
	name string
	// figure stands to the right of the drawing.
	figure, class string
	draw          func(c *canvas, x func(float64) float64, y float64)
}

// A rowChart has a name, a drawing on a shared axis, and a figure in each row.
type rowChart struct {
	title, subtitle string
	axis            axis
	rows            []row
	rowHeight       float64
	// backdrop, if set, is drawn under all rows.
	backdrop func(c *canvas, x func(float64) float64, top, bottom float64)
	// nameRoom and figureRoom are the least widths of those columns.
	nameRoom, figureRoom float64
}

// widestName is the most that names take from the drawing. A longer name is
// folded, or else gets a line of its own.
const widestName = 132.0

// fold returns a name as one or two lines that fit widestName, or nil.
func fold(name string) []string {
	if textWidth(name) <= widestName {
		return []string{name}
	}
	for _, separators := range []string{"/:", " -_"} {
		for i := len(name) - 2; i > 0; i-- {
			first, second := name[:i+1], strings.TrimSpace(name[i+1:])
			atSeparator := strings.IndexByte(separators, name[i]) >= 0
			if atSeparator && max(textWidth(first), textWidth(second)) <= widestName {
				return []string{first, second}
			}
		}
	}
	return nil
}

// measure widens the columns to fit some rows.
func (r *rowChart) measure(rows []row) {
	for _, row := range rows {
		for _, line := range fold(row.name) {
			r.nameRoom = max(r.nameRoom, textWidth(line))
		}
		r.figureRoom = min(max(r.figureRoom, textWidth(row.figure)), width/3)
	}
}

func (r *rowChart) draw() Chart {
	r.measure(r.rows)
	c := newCanvas(r.title, r.subtitle)
	left, right := r.nameRoom+10, width-r.figureRoom-8
	x := func(value float64) float64 { return r.axis.at(value, left, right) }
	middles, bottom := make([]float64, len(r.rows)), c.top
	for i, row := range r.rows {
		height := r.rowHeight
		switch len(fold(row.name)) {
		case 0:
			bottom += lineSpace + 4
		case 2:
			height = 2*lineSpace + 2
		}
		middles[i], bottom = bottom+height/2, bottom+height
	}
	if r.backdrop != nil {
		r.backdrop(c, x, c.top, bottom)
	}
	for _, t := range r.axis.spaced(right-left, tickWidth) {
		c.line(x(t.value), c.top, x(t.value), bottom, "grid")
		c.text(x(t.value), bottom+9, "small middle", t.label)
	}
	for i, row := range r.rows {
		lines := fold(row.name)
		if lines == nil {
			c.label(0, middles[i]-(r.rowHeight+lineSpace)/2+2, "", row.name, width)
		}
		for n, line := range lines {
			c.text(0, middles[i]+(lineSpace-2)*(float64(n)-float64(len(lines)-1)/2), "", line)
		}
		row.draw(c, x, middles[i])
		c.label(width, middles[i], "end "+row.class, row.figure, r.figureRoom+letter/2)
	}
	return c.chart(bottom + 20)
}
