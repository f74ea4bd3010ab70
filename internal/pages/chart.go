package pages

import (
	"fmt"
	"math"
	"strings"
)

// The margins above and below a plot, in pixels. The labels of the x axis are in the lower one.
const (
	marginTop    = 10
	marginBottom = 24
)

// chart is an SVG plot, laid out for the template "chart". It has its Height in pixels, and
// stretches across whatever room there is. Its labels and dots keep their size.
type chart struct {
	Label                    string
	Width, Height            float64
	Left, Right, Top, Bottom float64 // the edges of the plot inside the picture
	XTicks, YTicks           []tick
	Line, Trend              string // SVG paths: the values, and a second line to compare them with
	Dots                     []dot

	// The values at the ends of the axes. The y axis starts at 0.
	xFrom, xTo, yTo float64
}

type tick struct {
	At     float64
	Label  string
	Anchor string
}

type dot struct {
	X, Y              float64
	Class, Title, URL string
}

// niceStep returns 1, 2 or 5 times a power of ten, at least size.
func niceStep(size float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(size)))
	for _, m := range []float64{1, 2, 5} {
		if m*power >= size {
			return m * power
		}
	}
	return 10 * power
}

// newChart returns a chart whose y axis runs from 0 to a round number that is at least most.
func newChart(label string, width, height, xFrom, xTo, most float64) *chart {
	const (
		maxYSteps = 5
		highest   = 1e12 // keeps the axis finite
		minXSpan  = 1e-6 // keeps x from dividing by zero
		rounding  = 1e-9 // keeps an error of rounding from adding a step
	)
	most = min(max(most, 1), highest)
	step := niceStep(most / maxYSteps)
	steps := math.Ceil(most/step - rounding)
	c := &chart{
		Label:  label,
		Width:  width,
		Height: height,
		Left:   0,
		Right:  width,
		Top:    marginTop,
		Bottom: height - marginBottom,
		xFrom:  xFrom,
		xTo:    max(xTo, xFrom+minXSpan),
		yTo:    steps * step,
	}
	for i := 0.0; i <= steps; i++ {
		value := i * step
		c.YTicks = append(c.YTicks, tick{At: c.y(value), Label: fixed(2, value)})
	}
	return c
}

// Across returns a place across the picture as a percentage of its width.
func (c *chart) Across(x float64) string { return fixed(2, 100*x/c.Width) + "%" }

func roundToTenth(v float64) float64 { return math.Round(v*10) / 10 }

// x returns the place of a value across the picture.
func (c *chart) x(v float64) float64 {
	share := (v - c.xFrom) / (c.xTo - c.xFrom)
	return roundToTenth(c.Left + share*(c.Right-c.Left))
}

// y returns the place of a value down the picture. A value beyond the axis is at its end.
func (c *chart) y(v float64) float64 {
	share := min(max(v/c.yTo, 0), 1)
	return roundToTenth(c.Bottom - share*(c.Bottom-c.Top))
}

// path returns an SVG path that moves to the first point, and draws a line through the others.
func (c *chart) path(xs, ys []float64) string {
	var b strings.Builder
	command := 'M'
	for i := range xs {
		fmt.Fprintf(&b, "%c%g %g", command, c.x(xs[i]), c.y(ys[i]))
		command = 'L'
	}
	return b.String()
}
