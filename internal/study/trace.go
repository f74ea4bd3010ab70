package study

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
)

// MaxRouteMetres is how much of each drive is followed along a route.
const MaxRouteMetres = 200_000

const (
	// Two positions are not joined by a road if they are further apart than a car could
	// have gone, with some slack. The replay has the same rule.
	fastestMetresPerSecond = 120
	slackMetres            = 10
	// farthestMetres bounds a coordinate. Anything beyond it is no place on a map.
	farthestMetres = 1e9
	// vertexMetres is the least distance between two vertices. It keeps the jitter of a
	// car at rest out of the line.
	vertexMetres = 4
)

// fix is where a car was at one time.
type fix struct {
	t     tacho.Micros
	place r2.Vec
	// driven is the metres since the first fix. A gap or a teleport adds none.
	driven float64
	// joined says that the car drove here from the fix before.
	joined bool
}

// trace is a drive seen from above, in order of time. The car goes evenly from one fix to the next.
type trace []fix

// traceOfPositions returns the trace that two coordinates give where both are known.
func traceOfPositions(x, y *curves.Curve) trace {
	var tr trace
	xRuns, yRuns := x.Runs, y.Runs
	for len(xRuns) > 0 && len(yRuns) > 0 {
		xRun, yRun := xRuns[0], yRuns[0]
		xEnd, yEnd := xRun[len(xRun)-1].T, yRun[len(yRun)-1].T
		from, to := max(xRun[0].T, yRun[0].T), min(xEnd, yEnd)
		joined := false
		for _, t := range timesOf(xRun.Slice(from, to), yRun.Slice(from, to)) {
			place, known := placeAt(x, y, t)
			if known {
				tr = tr.with(t, place, joined)
			}
			joined = known
		}
		if xEnd <= yEnd {
			xRuns = xRuns[1:]
		} else {
			yRuns = yRuns[1:]
		}
	}
	return tr
}

// timesOf returns the times of the points of two runs, in order.
func timesOf(a, b curves.Run) []tacho.Micros {
	times := make([]tacho.Micros, 0, len(a)+len(b))
	for _, point := range slices.Concat(a, b) {
		times = append(times, point.T)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func placeAt(x, y *curves.Curve, t tacho.Micros) (place r2.Vec, known bool) {
	var hasX, hasY bool
	place.X, hasX = x.At(t)
	place.Y, hasY = y.At(t)
	return place, hasX && hasY && math.Abs(place.X) < farthestMetres && math.Abs(place.Y) < farthestMetres
}

// with appends a fix, which is not joined to the last if no car could have driven there.
func (tr trace) with(t tacho.Micros, place r2.Vec, joined bool) trace {
	if len(tr) == 0 {
		return trace{{t: t, place: place}}
	}
	last := tr[len(tr)-1]
	next := fix{t: t, place: place, driven: last.driven}
	metres := r2.Norm(r2.Sub(place, last.place))
	if joined && metres <= slackMetres+fastestMetresPerSecond*(t-last.t).Seconds() {
		next.joined = true
		next.driven += metres
	}
	return append(tr, next)
}

// traceOfSpeed returns a straight trace along x, with the distances that a speed gives.
// Across a gap the speed is taken to change evenly. An impossible speed adds no distance.
func traceOfSpeed(speed *curves.Curve) trace {
	// The distance is not linear in time while the speed changes, so a ramp is cut into pieces.
	const (
		pieceSeconds = 0.1
		maxPieces    = 100
	)
	points := slices.Concat(speed.Runs...)
	if len(points) == 0 {
		return nil
	}
	tr := trace{{t: points[0].T}}
	driven := 0.0
	for i, to := range points[1:] {
		from := points[i]
		seconds := (to.T - from.T).Seconds()
		pieces := min(math.Ceil(seconds/pieceSeconds), maxPieces)
		for piece := 1.0; piece <= pieces; piece++ {
			mean := math.Abs(between(from.V, to.V, (piece-0.5)/pieces))
			if mean <= fastestMetresPerSecond {
				driven += mean * seconds / pieces
			}
			t := from.T + tacho.FromSeconds(seconds*piece/pieces)
			tr = append(tr, fix{t: t, place: r2.Vec{X: driven}, driven: driven, joined: true})
		}
	}
	return tr
}

func between(from, to, share float64) float64 { return from + share*(to-from) }

func placeBetween(from, to r2.Vec, share float64) r2.Vec {
	return r2.Add(from, r2.Scale(share, r2.Sub(to, from)))
}

// length returns the metres driven.
func (tr trace) length() float64 {
	if len(tr) == 0 {
		return 0
	}
	return tr[len(tr)-1].driven
}

// timeAt returns when the car had first driven some metres, which must be within the trace.
func (tr trace) timeAt(driven float64) tacho.Micros {
	i := sort.Search(len(tr)-1, func(i int) bool { return tr[i].driven >= driven })
	if i == 0 || tr[i].driven == tr[i-1].driven {
		return tr[i].t
	}
	from, to := tr[i-1], tr[i]
	share := (driven - from.driven) / (to.driven - from.driven)
	return from.t + tacho.FromSeconds(share*(to.t-from.t).Seconds())
}

// drivenAt returns the metres driven by a time, and false outside the trace.
func (tr trace) drivenAt(t tacho.Micros) (float64, bool) {
	i := sort.Search(len(tr), func(i int) bool { return tr[i].t >= t })
	if i == len(tr) || t < tr[0].t {
		return 0, false
	}
	if tr[i].t == t {
		return tr[i].driven, true
	}
	from, to := tr[i-1], tr[i]
	return between(from.driven, to.driven, float64(t-from.t)/float64(to.t-from.t)), true
}

// vertex is a place on a line that is evenly spaced in distance.
type vertex struct {
	place r2.Vec
	// heading is the unit vector in which the car left the vertex, or else came to it.
	heading r2.Vec
	// driven is as in the trace, and along is the metres along the line.
	driven, along float64
	// joined says that the car drove here from the vertex before.
	joined bool
}

// vertices returns the trace as a line, up to MaxRouteMetres.
func (tr trace) vertices() []vertex {
	var line []vertex
	for i, to := range tr {
		if to.joined {
			from := tr[i-1]
			// Each whole metre is tried.
			for driven := math.Floor(from.driven) + 1; driven <= min(to.driven, MaxRouteMetres); driven++ {
				share := (driven - from.driven) / (to.driven - from.driven)
				line = extend(line, placeBetween(from.place, to.place, share), driven, vertexMetres)
			}
		} else if to.driven <= MaxRouteMetres {
			line = startLeg(line, to)
		}
		endsLeg := i == len(tr)-1 || !tr[i+1].joined
		if endsLeg && to.driven <= MaxRouteMetres {
			line = extend(line, to.place, to.driven, 1)
		}
	}
	return line
}

// startLeg adds a vertex that the car did not drive to. It replaces one that the car never left.
func startLeg(line []vertex, at fix) []vertex {
	first := vertex{place: at.place, driven: at.driven}
	if len(line) == 0 {
		return append(line, first)
	}
	last := line[len(line)-1]
	first.along = last.along
	if !last.joined {
		line = line[:len(line)-1]
	}
	return append(line, first)
}

// extend adds a vertex, if it is at least some metres from the last.
func extend(line []vertex, place r2.Vec, driven, least float64) []vertex {
	const rounding = 0.01
	last := &line[len(line)-1]
	step := r2.Sub(place, last.place)
	if r2.Norm2(step) < least*least-rounding {
		return line
	}
	last.heading = r2.Unit(step)
	next := vertex{place: place, heading: last.heading, driven: driven, along: last.along + r2.Norm(step), joined: true}
	return append(line, next)
}
