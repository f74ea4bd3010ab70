// Package curves fits, evaluates and encodes control-point curves.
//
// A fitted curve stays within its channel's tolerance, in the channel's own
// unit, at every sample and on the straight line between neighbouring samples,
// with close to the fewest points that allow it. The result depends on the
// samples alone, and is the same on every processor.
package curves

import (
	"math"
	"sort"

	"github.com/tacho-telemetry/tacho"
)

// Point is a control point. It starts a linear ramp to the next one.
type Point struct {
	T tacho.Micros
	V float64
}

// Run is a polyline of one point or more, with times that strictly rise.
type Run []Point

// Curve is one channel of a session, split into runs at its gaps. The points
// of an angle are unwrapped within each run.
type Curve struct {
	Channel tacho.Channel
	Runs    []Run
	// Samples is how many values the curve was fitted to.
	Samples int
	// MaxError is the measured worst distance from those values and from the
	// straight lines between them, in the channel's unit.
	MaxError float64
}

// At returns the value at t, with an angle wrapped to [-180, 180). There is no
// value before the first sample, after the last or inside a gap.
func (c *Curve) At(t tacho.Micros) (v float64, ok bool) {
	i := sort.Search(len(c.Runs), func(i int) bool { return c.Runs[i].end() >= t })
	if i == len(c.Runs) || t < c.Runs[i][0].T {
		return 0, false
	}
	v = c.Runs[i].at(t)
	if c.Channel.Angle {
		v = wrap(v)
	}
	return v, true
}

// Slice returns the part of the run from one time to another, which is empty
// if it has none. Where that cuts a segment the part ends on an interpolated
// point, so the bound still holds. The result may share memory with r.
func (r Run) Slice(from, to tacho.Micros) Run {
	if len(r) == 0 {
		return nil
	}
	from, to = max(from, r[0].T), min(to, r.end())
	if from > to {
		return nil
	}
	if from == r[0].T && to == r.end() {
		return r
	}
	part := Run{{from, r.at(from)}}
	if from < to {
		inner := r[r.index(from+1):r.index(to)]
		part = append(part, inner...)
		part = append(part, Point{to, r.at(to)})
	}
	return part
}

// Len returns the number of control points.
func (c *Curve) Len() int {
	n := 0
	for _, r := range c.Runs {
		n += len(r)
	}
	return n
}

func (r Run) end() tacho.Micros { return r[len(r)-1].T }

// index returns the first point at or after t.
func (r Run) index(t tacho.Micros) int {
	return sort.Search(len(r), func(i int) bool { return r[i].T >= t })
}

// at returns the value at t, which must lie within the run.
func (r Run) at(t tacho.Micros) float64 {
	i := r.index(t)
	if r[i].T == t {
		return r[i].V
	}
	return between(r[i-1], r[i], t)
}

// between returns the value at t on the line from a to b.
func between(a, b Point, t tacho.Micros) float64 {
	r := newRamp(a, b)
	if math.Abs(r.rise) > math.MaxFloat64 { // the difference overflowed
		f := r.share(t)
		return float64(a.V*(1-f)) + float64(b.V*f)
	}
	return r.at(t)
}

// ramp is the one evaluator: readers use it, and each fit is checked with it.
// Here and in the fit, products are converted explicitly, which stops the
// compiler from fusing them into a multiply-add on some processors only.
type ramp struct {
	from           Point
	duration, rise float64
}

func newRamp(a, b Point) ramp { return ramp{a, float64(b.T - a.T), b.V - a.V} }

// share returns how much of the ramp lies before t.
func (r ramp) share(t tacho.Micros) float64 { return float64(t-r.from.T) / r.duration }

// at returns the value at t, which is not finite if the rise has overflowed.
func (r ramp) at(t tacho.Micros) float64 { return r.from.V + float64(r.rise*r.share(t)) }

// wrap brings an angle into [-180, 180).
func wrap(deg float64) float64 {
	if deg >= -180 && deg < 180 {
		return deg
	}
	deg = math.Remainder(deg, 360)
	if deg == 180 {
		return -180
	}
	return deg
}
