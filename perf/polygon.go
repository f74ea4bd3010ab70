package perf

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
)

// polygon is an area of the ground. Its edges belong to it.
type polygon struct {
	corners []r2.Vec
	box     r2.Box // the least that holds it
}

func newPolygon(corners [][2]float64) polygon {
	var p polygon
	for i, corner := range corners {
		place := r2.Vec{X: corner[0], Y: corner[1]}
		p.corners = append(p.corners, place)
		if i == 0 {
			p.box = r2.Box{Min: place, Max: place}
		}
		p.box.Min = r2.Vec{X: min(p.box.Min.X, place.X), Y: min(p.box.Min.Y, place.Y)}
		p.box.Max = r2.Vec{X: max(p.box.Max.X, place.X), Y: max(p.box.Max.Y, place.Y)}
	}
	return p
}

func cross(p, q r2.Vec) float64 { return float64(p.X*q.Y) - float64(p.Y*q.X) }

// edge returns the ends of the edge that starts at a corner.
func (p polygon) edge(i int) (from, to r2.Vec) {
	if i+1 == len(p.corners) {
		return p.corners[i], p.corners[0]
	}
	return p.corners[i], p.corners[i+1]
}

// isFlat reports whether the corners are all on one line.
func (p polygon) isFlat() bool {
	for i := range p.corners {
		from, to := p.edge(i)
		if cross(r2.Sub(from, p.corners[0]), r2.Sub(to, p.corners[0])) != 0 {
			return false
		}
	}
	return true
}

// crossingEdges returns the corners at which two edges start that pass through each other.
// Edges that only touch do not count, since they can join an area to a hole in it.
func (p polygon) crossingEdges() (first, second int, found bool) {
	for first := range p.corners {
		for second := first + 2; second < len(p.corners); second++ {
			if p.straddles(first, second) && p.straddles(second, first) {
				return first, second, true
			}
		}
	}
	return 0, 0, false
}

// straddles reports whether the ends of an edge are on opposite sides of another edge's line.
func (p polygon) straddles(edge, other int) bool {
	from, to := p.edge(edge)
	start, end := p.edge(other)
	along := r2.Sub(end, start)
	return cross(along, r2.Sub(from, start))*cross(along, r2.Sub(to, start)) < 0
}

// holds counts the edges that a ray from a place towards rising x would cross.
func (p polygon) holds(place r2.Vec) bool {
	inside := false
	for i := range p.corners {
		from, to := p.edge(i)
		toFrom, toTo := r2.Sub(from, place), r2.Sub(to, place)
		side := cross(toFrom, toTo)
		if side == 0 && dot(toFrom, toTo) <= 0 {
			return true
		}
		rises := to.Y > place.Y
		if (from.Y > place.Y) != rises && (side > 0) == rises {
			inside = !inside
		}
	}
	return inside
}

// isNear reports whether a step may touch the polygon.
func (p polygon) isNear(start, end r2.Vec) bool {
	return max(start.X, end.X) >= p.box.Min.X && min(start.X, end.X) <= p.box.Max.X &&
		max(start.Y, end.Y) >= p.box.Min.Y && min(start.Y, end.Y) <= p.box.Max.Y
}

// appendCrossings appends the shares of a step at which it meets an edge.
func (p polygon) appendCrossings(shares []float64, start, step r2.Vec) []float64 {
	for i := range p.corners {
		from, to := p.edge(i)
		edge, offset := r2.Sub(to, from), r2.Sub(from, start)
		// Where the two are parallel, these are not finite, and so are not in range.
		ofStep := cross(offset, edge) / cross(step, edge)
		ofEdge := cross(offset, step) / cross(step, edge)
		if ofStep > 0 && ofStep < 1 && ofEdge >= 0 && ofEdge <= 1 {
			shares = append(shares, ofStep)
		}
	}
	return shares
}

// visitsOf returns when the car was in the polygon, taking it to go straight from each
// position to the next. So a visit does not depend on the sampling rate. y must hold all of x.
func (p polygon) visitsOf(x, y *run) []span {
	var visits []span
	var shares []float64
	j := y.index(x.from())
	end := r2.Vec{X: x.values[0], Y: y.interpolate(j, x.from())}
	for i := 1; i < len(x.times); i++ {
		start := end
		j = y.advance(j, x.times[i])
		end = r2.Vec{X: x.values[i], Y: y.interpolate(j, x.times[i])}
		if !p.isNear(start, end) {
			continue
		}

		// The edges cut the step into parts, each of which is all inside or all outside.
		step := r2.Sub(end, start)
		shares = p.appendCrossings(append(shares[:0], 0, 1), start, step)
		slices.Sort(shares)
		timeAt := func(share float64) tacho.Micros {
			return x.times[i-1] + tacho.Micros(math.Round(share*float64(x.times[i]-x.times[i-1])))
		}
		for n := 1; n < len(shares); n++ {
			part := span{timeAt(shares[n-1]), timeAt(shares[n])}
			middle := r2.Add(start, scale((shares[n-1]+shares[n])/2, step))
			if part.from < part.to && p.holds(middle) {
				visits = appendJoined(visits, part)
			}
		}
	}
	return visits
}

// appendJoined appends a span, or lengthens the last one if the two touch.
func appendJoined(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].to == next.from {
		spans[last].to = next.to
		return spans
	}
	return append(spans, next)
}
