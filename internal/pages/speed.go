package pages

import (
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/session"
)

const (
	speedChartWidth  = 900
	speedChartHeight = 190
	// speedChartPoints is how many points a curve is thinned to: two for each unit of width.
	speedChartPoints = 2 * speedChartWidth
)

// speedChart draws the speed, any limit, and a dot for each fault. The result has been
// loaded with only those two curves. The chart is nil if the session has no speed.
func speedChart(r *session.Result, p preferences) *chart {
	loaded := r.Trainee.Curves
	if len(loaded) == 0 || loaded[0].Channel.Name != tacho.Speed {
		return nil
	}
	speed := loaded[0]
	scale, unit := p.speedUnit()
	duration := r.Session.Duration

	top := topSpeed(loaded)
	if report := r.Performance; len(report.LeftOut) > 0 && report.MaxSpeed != nil {
		// An impossible value is still in the curve, and would flatten all the rest.
		top = max(*report.MaxSpeed, topSpeed(loaded[1:]))
	}
	c := newChart("Speed in "+unit, speedChartWidth, speedChartHeight, 0, duration, top*scale)
	c.Line = speedPath(c, speed, scale)
	if len(loaded) > 1 {
		c.Trend = speedPath(c, loaded[1], scale)
	}
	const labelled = 0.98 // of the axis. A label nearer the end would be cut off.
	step := timeStep(duration)
	for t := 0.0; t < duration*labelled; t += step {
		c.XTicks = append(c.XTicks, tick{At: c.x(t), Label: clock(t), Anchor: "middle"})
	}
	for _, f := range r.Performance.Faults {
		speedThen, _ := speed.At(tacho.FromSeconds(f.T)) // A fault in a gap is drawn at 0.
		c.Dots = append(c.Dots, dot{
			X:     c.x(f.T),
			Y:     c.y(min(math.Abs(speedThen)*scale, c.yTo)),
			Class: string(f.Severity),
			Title: f.Detail,
			URL:   replayURL(r.Session.ID, f.T),
		})
	}
	return c
}

// topSpeed returns the greatest speed in any of the curves, forward or in reverse.
func topSpeed(speeds []curves.Curve) float64 {
	top := 0.0
	for _, curve := range speeds {
		for _, run := range curve.Runs {
			for _, point := range run {
				top = max(top, math.Abs(point.V))
			}
		}
	}
	return top
}

// speedPath draws a curve of speeds times scale, with a break at each gap.
func speedPath(c *chart, curve curves.Curve, scale float64) string {
	path := ""
	for _, run := range api.Thin(curve, 0, math.MaxInt64, speedChartPoints).Runs {
		var xs, ys []float64
		for _, point := range run {
			xs = append(xs, point.T.Seconds())
			ys = append(ys, min(math.Abs(point.V)*scale, c.yTo))
		}
		path += c.path(xs, ys)
	}
	return path
}

// timeStep returns a round number of seconds between the labels of a time axis.
func timeStep(duration float64) float64 {
	const maxSteps = 8
	for _, step := range []float64{1, 5, 10, 30} {
		if duration/step <= maxSteps {
			return step
		}
	}
	minutes := duration / 60
	return 60 * niceStep(max(minutes/maxSteps, 1))
}
