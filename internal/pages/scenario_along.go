package pages

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho/internal/study"
)

// maxOver is how many groups can be drawn over all the drives.
const maxOver = 2

// alongRoute is a channel along the route.
type alongRoute struct {
	Title, Caption string
	// Bands has that of all the drives first.
	Bands          []routeBand
	Unit, Distance shownUnit

	route   *study.Route
	channel string
	stored  string // the channel's own unit
}

// routeBand is the spread of one group of drives at each station.
type routeBand struct {
	Label   string
	spreads []study.Spread
	drives  int
	line    pen
}

// newAlongRoute returns nil if no drive has a value anywhere on the route.
func newAlongRoute(v *scenarioView) *alongRoute {
	survey, route := v.Survey, v.Survey.Route
	a := &alongRoute{
		Title: fmt.Sprintf("%s along the route: %s", kindName(survey.Channel.Name), v.Name),
		Unit:  v.unitFor(survey.Channel.Unit), Distance: v.routeUnit(route.Length),
		route: route, channel: survey.Channel.Name, stored: survey.Channel.Unit,
	}
	a.addBand(survey, "All", pen{Stroke: palette[0], Width: 2}, func(*study.Surveyed) bool { return true })
	if a.Bands[0].drives == 0 {
		return nil
	}
	lines := [maxOver]pen{{Stroke: palette[1], Width: 2}, {Stroke: palette[0], Width: 2, Dashes: "7 5"}}
	for i, pair := range v.asked.Over {
		name, value, isPair := strings.Cut(pair, "=")
		key := driveKey(name)
		if !isPair || key == "" || !key.isValid() {
			v.Mistakes["over"] = fmt.Sprintf("%.80q is not driver=NAME, rig=NAME, tag=NAME or meta.KEY=VALUE", pair)
			return nil
		}
		a.Bands[0].line = pen{Stroke: dimInk, Width: 1.6, Dashes: "0.5 4"}
		a.addBand(survey, key.groupLabel(value), lines[i], func(d *study.Surveyed) bool {
			return slices.Contains(key.valuesOf(d), value)
		})
	}

	how := "Drives are matched by place"
	if !route.ByPlace {
		how = "Drives are matched by the distance that each has driven, for want of positions"
	}
	a.Caption = fmt.Sprintf("A line is the median of the drives, and its band is their middle half, from the 25th to the 75th "+
		"percentile. %s, and read every %s. The lower plot counts the drives behind each place.",
		how, v.unitFor("m").Amount(route.Spacing))
	return a
}

func (a *alongRoute) addBand(survey *study.Survey, label string, line pen, chosen func(*study.Surveyed) bool) {
	band := routeBand{Label: label, spreads: survey.Band(chosen), line: line}
	for _, drive := range survey.Drives {
		if chosen(drive) && drive.IsOnRoute() {
			band.drives++
		}
	}
	a.Bands = append(a.Bands, band)
}

// Figures returns the chart in each of the page's widths.
func (a *alongRoute) Figures() []*figure {
	return []*figure{a.figure(narrowFigure), a.figure(paperFigure), a.figure(wideFigure)}
}

func (a *alongRoute) figure(width float64) *figure {
	const countHeight, gap, rightMargin, titleWidth = 44, 28, 10, 30
	f := &figure{Title: a.Title, Caption: a.Caption, Width: width}
	var legend []legendEntry
	for i, band := range a.Bands {
		legend = append(legend, legendEntry{fmt.Sprintf("%s (%s)", band.Label, countDrives(band.drives)), func(x, y float64) {
			if a.isShaded(i) {
				f.draw(band.shade(), boxPath(x-13, y-6, 26, 12))
			}
			f.draw(band.line, segmentPath(x-12, y, x+12, y))
		}})
	}
	top := f.drawLegend(legend) + 4
	bottom := top + 190 + width/10
	low, high := a.valueRange()
	y := newAxis(low*a.Unit.scale, high*a.Unit.scale, bottom, top, 30)
	most := float64(a.Bands[0].drives)
	counts := axis{high: most, step: most, from: bottom + gap + countHeight, to: bottom + gap}

	left := 0.0
	for _, t := range slices.Concat(y.ticks(), counts.ticks()) {
		left = max(left, titleWidth+textWidth(t.Label))
	}
	x := newAxis(0, a.route.Length*a.Distance.scale, left, width-rightMargin, 56)
	x.high = a.route.Length * a.Distance.scale
	distance := "Distance along the route"
	if !a.route.ByPlace {
		distance = "Distance driven"
	}
	f.drawXAxis(x, top, counts.from, a.Distance.titled(distance))
	f.drawYAxis(y, x, a.Unit.titled(kindName(a.channel)))
	f.drawYAxis(counts, x, "Drives")

	for i, band := range a.Bands {
		if a.isShaded(i) {
			f.draw(band.shade(), a.shadePath(band, x, y))
		}
	}
	for _, band := range a.Bands {
		f.draw(band.line, a.medianPath(band, x, y))
		f.draw(band.line, a.countPath(band, x, counts))
	}
	return f
}

// isShaded leaves out the band of all the drives where two others are compared.
func (a *alongRoute) isShaded(band int) bool {
	return a.Bands[band].drives > 1 && (band > 0 || len(a.Bands) <= maxOver)
}

func (b routeBand) shade() pen { return pen{Fill: b.line.Stroke, Opacity: 0.2} }

// valueRange takes in 0 if that is near.
func (a *alongRoute) valueRange() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, band := range a.Bands {
		for _, spread := range band.spreads {
			if spread.Drives > 0 {
				low, high = min(low, spread.Low), max(high, spread.High)
			}
		}
	}
	if low > 0 && low < high/2 {
		low = 0
	}
	return low, high
}

// drawYAxis draws an axis up the left of a plot, with its grid and its title.
func (f *figure) drawYAxis(y, x axis, title string) {
	for _, t := range y.ticks() {
		f.draw(pen{Stroke: gridColour, Width: 1}, segmentPath(x.from, t.At, x.to, t.At))
		f.write(dimInk, x.from-6, t.At, "end", t.Label)
	}
	// An upright text is turned about the origin, so its coordinates are turned the other way.
	title = shorten(title, y.from-y.to+lineHeight)
	f.add(shape{pen: pen{Fill: ink}, X: -(y.from + y.to) / 2, Y: 10, Anchor: "middle", Text: title, Upright: true})
}

// stretches returns the stations at which a band has a value, split wherever it has none.
func (b routeBand) stretches() [][]int {
	var stretches [][]int
	for station, spread := range b.spreads {
		if spread.Drives == 0 {
			continue
		}
		if station == 0 || b.spreads[station-1].Drives == 0 {
			stretches = append(stretches, nil)
		}
		stretches[len(stretches)-1] = append(stretches[len(stretches)-1], station)
	}
	return stretches
}

func (a *alongRoute) point(x, y axis, station int, value float64) r2.Vec {
	return r2.Vec{X: x.at(a.route.Along(station) * a.Distance.scale), Y: y.at(value)}
}

func (a *alongRoute) medianPath(band routeBand, x, y axis) string {
	var path strings.Builder
	for _, stretch := range band.stretches() {
		var line []r2.Vec
		for _, station := range stretch {
			line = append(line, a.point(x, y, station, band.spreads[station].Median*a.Unit.scale))
		}
		path.WriteString(linePath(line...))
	}
	return path.String()
}

func (a *alongRoute) shadePath(band routeBand, x, y axis) string {
	var path strings.Builder
	for _, stretch := range band.stretches() {
		var outline []r2.Vec
		for _, station := range stretch {
			outline = append(outline, a.point(x, y, station, band.spreads[station].High*a.Unit.scale))
		}
		for _, station := range slices.Backward(stretch) {
			outline = append(outline, a.point(x, y, station, band.spreads[station].Low*a.Unit.scale))
		}
		path.WriteString(linePath(outline...) + "z")
	}
	return path.String()
}

func (a *alongRoute) countPath(band routeBand, x, counts axis) string {
	var line []r2.Vec
	for station, spread := range band.spreads {
		isLevel := station > 0 && station < len(band.spreads)-1 &&
			band.spreads[station-1].Drives == spread.Drives && band.spreads[station+1].Drives == spread.Drives
		if !isLevel {
			line = append(line, a.point(x, counts, station, float64(spread.Drives)))
		}
	}
	return linePath(line...)
}

// alongRow is one station in the page's table, with a spread for each band.
type alongRow struct {
	Along   float64
	Spreads []study.Spread
}

// Rows returns some stations, evenly spaced, for those who cannot see the chart.
func (a *alongRoute) Rows() []alongRow {
	const maxRows = 25
	var rows []alongRow
	stations := a.route.Stations()
	for station := 0; station < stations; station += (stations + maxRows - 1) / maxRows {
		row := alongRow{Along: a.route.Along(station)}
		for _, band := range a.Bands {
			row.Spreads = append(row.Spreads, band.spreads[station])
		}
		rows = append(rows, row)
	}
	return rows
}

func (a *alongRoute) writeCSV(w http.ResponseWriter) {
	file := startCSV(w, "along", "group", "distance_m", "x_m", "y_m", "channel", "unit", "drives", "p25", "median", "p75")
	defer file.finish()
	for _, band := range a.Bands {
		for station, spread := range band.spreads {
			along := a.route.Along(station)
			x, y := placeCells(a.route, a.route.PlaceAt(along))
			cells := []any{band.Label, along, x, y, a.channel, a.stored, spread.Drives, nil, nil, nil}
			if spread.Drives > 0 {
				copy(cells[len(cells)-3:], []any{spread.Low, spread.Median, spread.High})
			}
			file.row(cells...)
		}
	}
}

// placeCells returns a place to a tenth of a metre, or nothing for drives that have no positions.
func placeCells(route *study.Route, place r2.Vec) (x, y any) {
	if !route.ByPlace {
		return nil, nil
	}
	return roundToTenth(place.X), roundToTenth(place.Y)
}
