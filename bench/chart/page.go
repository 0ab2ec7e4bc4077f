package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"
)

// Lengths are in pixels.
const (
	columns     = 2
	panelWidth  = 400.0
	margin      = 24.0
	titleHeight = 44.0
	colours     = 5
)

// The page has a background of its own, so it is legible even where the viewer's theme is not the browser's.
const style = `<style>
text { font: 13px sans-serif; fill: #1f2328 }
.title { font-weight: bold } .note { font-size: 12px; fill: #59636e } .end { text-anchor: end }
.page { fill: #fff; stroke: #d1d9e0 } .grid { stroke: #d1d9e0 } .goal { stroke: #59636e; stroke-dasharray: 4 3 }
polyline { fill: none; stroke: #2f81f7; stroke-width: 2; stroke-linejoin: round }
.c0 { fill: #2f81f7 } .c1 { fill: #e0823d } .c2 { fill: #3fa372 } .c3 { fill: #8b949e } .c4 { fill: #a371f7 }
@media (prefers-color-scheme: dark) {
text { fill: #e6edf3 } .note { fill: #9198a1 } .page { fill: #0d1117; stroke: #3d444d } .grid { stroke: #3d444d } .goal { stroke: #9198a1 }
}
</style>
`

// A panel is one small chart, with a scale of its own. Its origin is below its title, on the left.
type panel struct {
	title, note string
	height      float64
	marks       drawing
}

// A drawing is SVG elements.
type drawing []string

func (d *drawing) add(format string, values ...any) { *d = append(*d, fmt.Sprintf(format, values...)) }

func (d *drawing) text(class string, x, y float64, text string) {
	d.add(`<text class="%s" x="%.1f" y="%.1f">%s</text>`, class, x, y, html.EscapeString(text))
}

func (d *drawing) line(class string, x1, y1, x2, y2 float64) {
	d.add(`<path class="%s" d="M%.1f %.1fL%.1f %.1f"/>`, class, x1, y1, x2, y2)
}

// titleSize makes a long title smaller, so that it stays within its panel.
func titleSize(title string) float64 {
	const usual, widthPerSize = 13, 0.6 // of an average letter in a wide font
	return min(usual, panelWidth/(widthPerSize*float64(utf8.RuneCountInString(title))))
}

func page(panels []panel) string {
	var body drawing
	top := margin
	for row := range slices.Chunk(panels, columns) {
		tallest := 0.0
		for column, p := range row {
			body.add(`<g transform="translate(%g %g)">`, margin+float64(column)*(panelWidth+margin), top+titleHeight)
			body.add(`<text class="title" y="%g" style="font-size: %.1fpx">%s</text>`, 12-titleHeight, titleSize(p.title), html.EscapeString(p.title))
			body.text("note", 0, 29-titleHeight, p.note)
			body = append(append(body, p.marks...), "</g>")
			tallest = max(tallest, p.height)
		}
		top += titleHeight + tallest + margin
	}
	width := margin + float64(min(len(panels), columns))*(panelWidth+margin)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g" viewBox="0 0 %[1]g %[2]g">
%s<rect class="page" x=".5" y=".5" width="%g" height="%g" rx="6"/>
%s
</svg>
`, width, top, style, width-1, top-1, strings.Join(body, "\n"))
}
