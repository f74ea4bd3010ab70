package study

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
)

// maxStations bounds the places along a route at which drives are compared.
const maxStations = 500

// Route is the line along which drives are compared. It is the path of one of them.
type Route struct {
	// SessionID names that drive.
	SessionID string
	// ByPlace is false if the drives are compared by the distance that each has driven.
	// The route is then a straight line along x.
	ByPlace bool
	// Length is in metres.
	Length float64
	// Spacing is the metres between two stations, the places at which drives are compared.
	Spacing float64

	line []vertex
	// near has, for each square of the map, the segments that a car in it may be on, in order.
	// A segment is known by the index of its first vertex.
	near map[square][]int
}

// square is a cell of a grid on the map.
type square struct{ x, y int }

func squareOf(place r2.Vec, side float64) square {
	return square{int(math.Floor(place.X / side)), int(math.Floor(place.Y / side))}
}

// newRoute returns the route that a drive's positions give.
func newRoute(id string, line []vertex) *Route {
	// maxNear bounds the work at one place. It is enough for 100 laps.
	const maxNear = 2000
	r := &Route{SessionID: id, ByPlace: true, line: line, near: map[square][]int{}}
	for i := 0; i+1 < len(line); i++ {
		if !line[i+1].joined {
			continue
		}
		r.Length = line[i+1].along
		middle := squareOf(line[i].place, searchSquareMetres)
		for x := middle.x - 1; x <= middle.x+1; x++ {
			for y := middle.y - 1; y <= middle.y+1; y++ {
				if around := (square{x, y}); len(r.near[around]) < maxNear {
					r.near[around] = append(r.near[around], i)
				}
			}
		}
	}
	r.Spacing = stationSpacing(r.Length)
	return r
}

// newStraightRoute returns a route for drives that have no positions.
func newStraightRoute(id string, length float64) *Route {
	length = min(length, MaxRouteMetres)
	line := []vertex{{}, {place: r2.Vec{X: length}, along: length, joined: true}}
	return &Route{SessionID: id, Length: length, Spacing: stationSpacing(length), line: line}
}

// stationSpacing returns the least round number of metres that gives few enough stations.
func stationSpacing(length float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, digit := range []float64{1, 2, 5} {
			if length <= digit*power*maxStations {
				return digit * power
			}
		}
	}
}

// Stations returns how many stations the route has.
func (r *Route) Stations() int { return int(math.Round(r.Length / r.Spacing)) }

// Along returns the metres to a station, which is in the middle of its stretch.
func (r *Route) Along(station int) float64 { return (float64(station) + 0.5) * r.Spacing }

// PlaceAt returns the place that is some metres along the route.
func (r *Route) PlaceAt(along float64) r2.Vec {
	i, _ := slices.BinarySearchFunc(r.line, along, func(v vertex, along float64) int { return cmp.Compare(v.along, along) })
	if i == 0 || i == len(r.line) {
		return r.line[max(i-1, 0)].place
	}
	from, to := r.line[i-1], r.line[i]
	return placeBetween(from.place, to.place, (along-from.along)/(to.along-from.along))
}

// Bounds returns the least box that holds the route and some other places.
func (r *Route) Bounds(others ...r2.Vec) r2.Box {
	box := r2.Box{Min: r.line[0].place, Max: r.line[0].place}
	for _, place := range slices.Concat(append(r.Legs(), others)...) {
		box.Min = r2.Vec{X: min(box.Min.X, place.X), Y: min(box.Min.Y, place.Y)}
		box.Max = r2.Vec{X: max(box.Max.X, place.X), Y: max(box.Max.Y, place.Y)}
	}
	return box
}

// Legs returns the parts of the route that were driven with no gap or teleport.
func (r *Route) Legs() [][]r2.Vec {
	var legs [][]r2.Vec
	for _, v := range r.line {
		if !v.joined {
			legs = append(legs, nil)
		}
		legs[len(legs)-1] = append(legs[len(legs)-1], v.place)
	}
	return legs
}

// Nearest returns the metres along the route at which it first passes a place, and false if it never does.
func (r *Route) Nearest(place r2.Vec) (along float64, found bool) {
	if !r.ByPlace {
		return place.X, place.X <= r.Length
	}
	passes := r.passes(nil, place, nil)
	if len(passes) == 0 {
		return 0, false
	}
	return min(max(passes[0], 0), r.Length), true
}

// notPassed stands for the time at a station that a drive did not pass.
const notPassed tacho.Micros = -1

// timesAtStations returns when a drive passed each station.
func (r *Route) timesAtStations(tr trace) []tacho.Micros {
	times := slices.Repeat([]tacho.Micros{notPassed}, r.Stations())
	matches := []match{{}, {along: tr.length(), driven: tr.length(), joined: true}}
	if r.ByPlace {
		matches = r.match(tr.vertices())
	}
	for i, to := range matches {
		if !to.joined {
			continue
		}
		from := matches[i-1]
		first := max(int(math.Floor(from.along/r.Spacing+0.5)), 0)
		for station := first; station < len(times) && r.Along(station) <= to.along; station++ {
			share := (r.Along(station) - from.along) / (to.along - from.along)
			times[station] = tr.timeAt(between(from.driven, to.driven, share))
		}
	}
	return times
}

// typicalRoute returns, of the routes of some drives, the one that the others drove the
// most of. So a drive that stopped early or went elsewhere is passed over. Of routes that
// are about as good, it takes the one whose length is nearest to the median.
func typicalRoute(ctx context.Context, routes []*Route) (*Route, error) {
	const aboutAsGood = 0.98
	shared := make([]float64, len(routes))
	lengths := make([]float64, len(routes))
	for i, route := range routes {
		lengths[i] = route.Length
		for _, other := range routes {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if other != route {
				shared[i] += route.sharedWith(other)
			}
		}
	}
	slices.Sort(lengths)
	median := lengths[len(lengths)/2]
	enough := aboutAsGood * slices.Max(shared)
	var best *Route
	for i, route := range routes {
		if shared[i] >= enough && (best == nil || math.Abs(route.Length-median) < math.Abs(best.Length-median)) {
			best = route
		}
	}
	return best, nil
}

// sharedWith returns the metres of the route that the drive of another route drove too.
func (r *Route) sharedWith(other *Route) float64 {
	if !r.ByPlace {
		return min(r.Length, other.Length)
	}
	metres := 0.0
	matches := r.match(other.line)
	for i, m := range matches {
		if m.joined {
			metres += m.along - matches[i-1].along
		}
	}
	return metres
}
