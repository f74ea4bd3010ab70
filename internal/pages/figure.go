package pages

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/spatial/r2"
)

// A figure is a chart that can leave the page as a file. So all its styles are SVG
// attributes, which any drawing program reads, and each colour has a class too, by which
// the page's dark theme replaces it.

// A page has a figure in several widths, and shows the one that fits, so that its text keeps its size.
const (
	narrowFigure = 330
	paperFigure  = 720
	wideFigure   = 1140

	textSize   = 13
	lineHeight = 18
)

// colour is a class of analysis.css, with its value on white paper.
type colour struct{ Name, Hex string }

var (
	ink        = colour{"ink", "#18202c"}
	dimInk     = colour{"dim", "#5a6678"}
	roadColour = colour{"road", "#aab3c2"}
	gridColour = colour{"grid", "#dfe4ec"}
	paper      = colour{"paper", "#ffffff"}
	// palette is after Okabe and Ito's, which most colour-blind readers can tell apart.
	palette = []colour{
		{"blue", "#0072b2"}, {"red", "#d55e00"}, {"green", "#008763"}, {"purple", "#b0508b"}, {"gold", "#a87400"},
	}
)

// pen says how a shape is drawn. What is zero is left out.
type pen struct {
	Fill, Stroke colour
	// Opacity is that of the fill.
	Opacity, Width float64
	Dashes         string
}

// shape is a path, or else a text. A text's X and Y are on its middle line.
type shape struct {
	pen
	Path string

	Text, Anchor string
	X, Y         float64
	Bold         bool
	Upright      bool

	// URL makes the shape a link, and Tip says what it is.
	URL, Tip string
}

// figure is laid out for the template "figure".
type figure struct {
	Title, Caption     string
	Top, Width, Height float64
	Shapes             []shape
}

// Size names the figure's width for the style sheet.
func (f *figure) Size() string {
	switch f.Width {
	case narrowFigure:
		return "for-phone"
	case wideFigure:
		return "for-desk"
	}
	return "for-paper"
}

func (f *figure) draw(p pen, path string) { f.add(shape{pen: p, Path: path}) }

// write adds a text whose anchor is "start", "middle" or "end".
func (f *figure) write(c colour, x, y float64, anchor, text string) {
	f.add(shape{pen: pen{Fill: c}, X: x, Y: y, Anchor: anchor, Text: text})
}

func (f *figure) add(s shape) {
	if s.Path == "" && s.Text == "" {
		return
	}
	const middleToBaseline = 0.35 * textSize
	s.X, s.Y = roundToTenth(s.X), roundToTenth(s.Y+middleToBaseline)
	s.Text, s.Tip = printable(s.Text), printable(s.Tip)
	f.Shapes = append(f.Shapes, s)
}

// printable replaces the characters that XML cannot hold.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, text)
}

// sendFigure answers with a figure as a file, which has its title and its caption, and no links.
func sendFigure(w http.ResponseWriter, name string, f *figure) error {
	const margin = 8
	for i := range f.Shapes {
		f.Shapes[i].URL = ""
	}
	f.Title, f.Caption = printable(f.Title), printable(f.Caption)
	const boldWidening = 1.1
	title := wrapText(f.Title, (f.Width-2*margin)/boldWidening)
	f.Top = -float64(len(title)*lineHeight + 2*margin)
	for i, line := range title {
		y := f.Top + margin + (float64(i)+0.5)*lineHeight
		f.add(shape{pen: pen{Fill: ink}, X: margin, Y: y, Anchor: "start", Text: line, Bold: true})
	}
	for _, line := range wrapText(f.Caption, f.Width-2*margin) {
		f.Height += lineHeight
		f.write(dimInk, margin, f.Height, "start", line)
	}
	f.Height += lineHeight - f.Top
	background := shape{pen: pen{Fill: paper}, Path: boxPath(0, f.Top, f.Width, f.Height)}
	f.Shapes = slices.Insert(f.Shapes, 0, background)

	var buf bytes.Buffer
	if err := templates()["scenario"].ExecuteTemplate(&buf, "figure", f); err != nil {
		return err
	}
	setDownload(w, "image/svg+xml", name+".svg")
	_, _ = buf.WriteTo(w) // This fails only if the client has gone.
	return nil
}

// textWidth estimates the width of a text in the widest of the usual fonts, which stands in where Arial is missing.
func textWidth(text string) float64 {
	const firstWideScript = 0x2E80
	ems := 0.0
	for _, r := range text {
		switch {
		case r >= firstWideScript || strings.ContainsRune("mwMW@%", r):
			ems++
		case strings.ContainsRune(" ijltfr.,:;'()/-·", r):
			ems += 0.36
		case unicode.IsUpper(r):
			ems += 0.74
		default:
			ems += 0.63
		}
	}
	return ems * textSize
}

// shorten cuts the middle out of a text that is too wide, since names often differ only at their ends.
func shorten(text string, width float64) string {
	const longest = 200
	runes := []rune(text)
	for kept := min(len(runes)/2, longest); textWidth(text) > width && kept > 0; kept-- {
		text = string(runes[:kept]) + "…" + string(runes[len(runes)-kept+1:])
	}
	return text
}

func wrapText(text string, width float64) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && textWidth(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, shorten(word, width))
		}
	}
	return lines
}

func linePath(points ...r2.Vec) string {
	var b strings.Builder
	command := 'M'
	for _, point := range points {
		fmt.Fprintf(&b, "%c%g %g", command, roundToTenth(point.X), roundToTenth(point.Y))
		command = 'L'
	}
	if len(points) == 1 {
		b.WriteString("h0") // A round cap makes this a dot.
	}
	return b.String()
}

func segmentPath(x1, y1, x2, y2 float64) string {
	return linePath(r2.Vec{X: x1, Y: y1}, r2.Vec{X: x2, Y: y2})
}

func boxPath(x, y, width, height float64) string {
	return fmt.Sprintf("M%.1f %.1fh%.1fv%.1fh%.1fz", x, y, width, height, -width)
}

func circlePath(x, y, radius float64) string {
	return fmt.Sprintf("M%.1f %.1fa%.1[3]f %.1[3]f 0 1 0 .01 0z", x, y-radius, radius)
}

func diamondPath(x, y, radius float64) string {
	return fmt.Sprintf("M%.1f %.1fl%[3]g %[3]g -%[3]g %[3]g -%[3]g -%[3]gz", x, y-radius, radius)
}

// axis puts values on a line of a figure.
type axis struct {
	low, high float64 // the values at its ends
	from, to  float64 // the places of those
	step      float64 // between two ticks
}

// newAxis returns an axis between round values, with ticks that are at least some room apart.
func newAxis(low, high, from, to, room float64) axis {
	const (
		highest  = 1e15 // keeps the axis finite
		rounding = 1e-9 // keeps an error of rounding from adding a step
	)
	low, high = min(max(low, -highest), highest), min(max(high, -highest), highest)
	if size := max(math.Abs(low), math.Abs(high), 1); high-low < size*rounding {
		low, high = low-size/10, high+size/10
	}
	step := niceStep((high - low) * room / math.Abs(to-from))
	return axis{
		low: math.Floor(low/step+rounding) * step, high: math.Ceil(high/step-rounding) * step,
		from: from, to: to, step: step,
	}
}

// at returns the place of a value. One beyond the axis is at its end.
func (a axis) at(value float64) float64 {
	return a.from + min(max((value-a.low)/(a.high-a.low), 0), 1)*(a.to-a.from)
}

func (a axis) ticks() []tick {
	decimals := max(0, -int(math.Floor(math.Log10(a.step))))
	var ticks []tick
	for n := math.Round(a.low / a.step); n*a.step <= a.high+a.step/1000; n++ {
		value := n * a.step
		if value == 0 {
			value = 0 // and not -0
		}
		ticks = append(ticks, tick{At: a.at(value), Label: fixed(decimals, value)})
	}
	return ticks
}

// drawXAxis draws an axis along the bottom of a plot, with its grid and its title, and sets the figure's height.
func (f *figure) drawXAxis(x axis, top, bottom float64, title string) {
	for _, t := range x.ticks() {
		f.draw(pen{Stroke: gridColour, Width: 1}, segmentPath(t.At, top, t.At, bottom))
		half := textWidth(t.Label) / 2
		f.write(dimInk, min(max(t.At, half), f.Width-half), bottom+0.7*lineHeight, "middle", t.Label)
	}
	f.draw(pen{Stroke: dimInk, Width: 1}, segmentPath(x.from, bottom, x.to, bottom))
	f.write(ink, (x.from+x.to)/2, bottom+1.8*lineHeight, "middle", shorten(title, x.to-x.from))
	f.Height = math.Ceil(bottom + 2.5*lineHeight)
}

// legendEntry is a label, and a function that draws its sample around a point.
type legendEntry struct {
	label  string
	sample func(x, y float64)
}

// drawLegend fills rows from the top of the figure, and returns where they end.
func (f *figure) drawLegend(entries []legendEntry) float64 {
	const margin, sampleWidth, gap = 8.0, 34.0, 16.0
	x, y := margin, 0.6*lineHeight
	for _, entry := range entries {
		label := shorten(entry.label, f.Width-sampleWidth-2*margin)
		if x > margin && x+sampleWidth+textWidth(label) > f.Width {
			x, y = margin, y+lineHeight+2
		}
		entry.sample(x+sampleWidth/2-4, y)
		f.write(ink, x+sampleWidth, y, "start", label)
		x += sampleWidth + textWidth(label) + gap
	}
	return y + lineHeight
}

// shownUnit is the unit in which a reader sees a quantity.
type shownUnit struct {
	name  string
	scale float64 // from the stored unit
}

func (p preferences) unitFor(stored string) shownUnit {
	switch {
	case stored == "m/s":
		scale, name := p.speedUnit()
		return shownUnit{name, scale}
	case p.Imperial && slices.Contains([]string{"m", "m/s²", "m/s2", "m/s^2"}, stored):
		return shownUnit{"ft" + stored[1:], 1 / metresPerFoot}
	case stored == "1":
		return shownUnit{"", 1}
	}
	return shownUnit{stored, 1}
}

// routeUnit returns the unit for distances along a route of some metres.
func (p preferences) routeUnit(length float64) shownUnit {
	const longMetres = 3000
	switch {
	case p.Imperial && length >= metresPerMile/2:
		return shownUnit{"mi", 1 / metresPerMile}
	case !p.Imperial && length >= longMetres:
		return shownUnit{"km", 0.001}
	}
	return p.unitFor("m")
}

// titled returns the title of an axis.
func (u shownUnit) titled(quantity string) string {
	if u.name == "" {
		return quantity
	}
	return quantity + " (" + u.name + ")"
}

// Number writes a stored value in the unit, without the unit's name, and with three digits even if they end in 0.
func (u shownUnit) Number(v any) string {
	value, ok := number(v)
	if !ok {
		return none
	}
	if value *= u.scale; value == 0 || math.Abs(value) >= 99.95 {
		return fixed(0, value)
	}
	return fmt.Sprintf("%#.3g", value)
}

// Amount writes a stored value with the unit's name.
func (u shownUnit) Amount(value float64) string {
	return strings.TrimSpace(threeDigits(value*u.scale) + " " + u.name)
}
