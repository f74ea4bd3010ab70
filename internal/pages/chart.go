package pages

import (
	"fmt"
	"math"
	"strings"
)

// chart is an SVG plot, laid out for the template "chart".
type chart struct {
	Label                    string
	Width, Height            float64
	Left, Right, Top, Bottom float64
	XTicks, YTicks           []tick
	Line, Trend              string // paths
	Dots                     []dot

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

// newChart has a y axis from 0 to at least most.
func newChart(label string, width, height, xFrom, xTo, most float64) *chart {
	most = min(max(most, 1), 1e12)
	step := niceStep(most / 5)
	c := &chart{
		Label: label, Width: width, Height: height, Left: 34, Right: width - 10, Top: 10, Bottom: height - 24,
		xFrom: xFrom, xTo: max(xTo, xFrom+1e-6), yTo: math.Ceil(most/step-1e-9) * step,
	}
	for i := 0.0; i*step <= c.yTo+step/2; i++ {
		c.YTicks = append(c.YTicks, tick{At: c.y(i * step), Label: fixed(2, i*step)})
	}
	return c
}

func tenth(v float64) float64 { return math.Round(v*10) / 10 }

func (c *chart) x(v float64) float64 {
	return tenth(c.Left + (v-c.xFrom)/(c.xTo-c.xFrom)*(c.Right-c.Left))
}

func (c *chart) y(v float64) float64 {
	return tenth(c.Bottom - min(max(v/c.yTo, 0), 1)*(c.Bottom-c.Top))
}

func (c *chart) path(xs, ys []float64) string {
	var b strings.Builder
	for i := range xs {
		fmt.Fprintf(&b, "%c%g %g", "ML"[min(i, 1)], c.x(xs[i]), c.y(ys[i]))
	}
	return b.String()
}
