package chart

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

// widestName is the most that names take from the drawing. A longer name gets
// a line of its own.
const widestName = 125.0

// measure widens the columns to fit some rows.
func (r *rowChart) measure(rows []row) {
	for _, row := range rows {
		if w := textWidth(row.name); w <= widestName {
			r.nameRoom = max(r.nameRoom, w)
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
		if textWidth(row.name) > widestName {
			bottom += lineSpace
		}
		middles[i], bottom = bottom+r.rowHeight/2, bottom+r.rowHeight
	}
	if r.backdrop != nil {
		r.backdrop(c, x, c.top, bottom)
	}
	for _, t := range r.axis.spaced(right-left, tickWidth) {
		c.line(x(t.value), c.top, x(t.value), bottom, "grid")
		c.text(x(t.value), bottom+9, "small middle", t.label)
	}
	for i, row := range r.rows {
		nameY := middles[i]
		if textWidth(row.name) > widestName {
			nameY -= (r.rowHeight+lineSpace)/2 - 2
		}
		c.label(0, nameY, "", row.name, width)
		row.draw(c, x, middles[i])
		c.label(width, middles[i], "end "+row.class, row.figure, r.figureRoom+letter/2)
	}
	return c.chart(bottom + 20)
}
