package perf

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
)

// The car's path is the line that it went on to drive. A straight beam from its
// nose would lose the car ahead in a bend, and find the oncoming one.

// pathStep is the least distance between two vertices, in metres. It keeps the
// jitter of a car at rest out of the line.
const pathStep = 1.0

// maxSegments bounds the segments that one search of the path ahead tries. It is twice as
// many as the longest path ahead has. Only absurd positions get to it, where a step adds
// nothing to the distance along the path.
const maxSegments = 2000

// vertex is a place on the path.
type vertex struct {
	place r2.Vec
	t     tacho.Micros // when the car was there
	along float64      // the metres driven to there, from any earlier point
}

// leg is a stretch that was driven one way, with no gap or teleport.
type leg struct {
	// line has at least three vertices. The car never reaches the last one, which
	// extends the leg straight on.
	line []vertex
	end  tacho.Micros // when the car stopped driving this leg
}

// path is the car's whole drive, seen from above.
type path struct {
	legs       []leg   // in order of time
	x, y       reader  // the car's position
	lookAhead  float64 // how many metres ahead a road user can be in the path
	lastVertex int     // where findAhead found the car the last time, which it tries first
}

func newPath(lists *scratch, x, y signal, lookAhead float64) path {
	p := path{x: reader{signal: x}, y: reader{signal: y}, lookAhead: lookAhead}
	// These are the two coordinates at the same times: those of x, where y is known.
	xs := combine(lists, x, y, func(x, _ float64) float64 { return x })
	ys := combine(lists, x, y, func(_, y float64) float64 { return y })

	// They differ in their runs only where absurd positions interpolate to NaN.
	if len(xs) != len(ys) {
		return p
	}
	for i := range xs {
		if len(xs[i].times) != len(ys[i].times) {
			break
		}
		p.addRun(xs[i], ys[i])
	}
	return p
}

// addRun adds the legs of one run of positions. A new leg starts wherever the car
// reverses.
func (p *path) addRun(x, y run) {
	var line []vertex
	for i, t := range x.times {
		place := r2.Vec{X: x.values[i], Y: y.values[i]}
		if len(line) == 0 {
			line = append(line, vertex{place: place, t: t})
			continue
		}
		last := line[len(line)-1]
		step := r2.Sub(place, last.place)
		if dot(step, step) < pathStep*pathStep {
			continue
		}
		if len(line) >= 2 && dot(step, lastStep(line)) < 0 {
			p.addLeg(line, last.t)
			line = []vertex{last}
		}
		line = append(line, vertex{place: place, t: t, along: last.along + norm(step)})
	}
	p.addLeg(line, x.to())
}

// lastStep returns the vector between a line's last two vertices.
func lastStep(line []vertex) r2.Vec {
	return r2.Sub(line[len(line)-1].place, line[len(line)-2].place)
}

// addLeg extends a line straight on and adds it, unless the car never moved.
func (p *path) addLeg(line []vertex, end tacho.Micros) {
	if len(line) < 2 {
		return
	}
	last := line[len(line)-1]
	extension := p.lookAhead + pathStep
	direction := scale(1/norm(lastStep(line)), lastStep(line))
	beyond := vertex{
		place: r2.Add(last.place, scale(extension, direction)),
		t:     math.MaxInt64,
		along: last.along + extension,
	}
	p.legs = append(p.legs, leg{line: append(line, beyond), end: end})
}

// pathAhead is the path from where the car is at one moment.
type pathAhead struct {
	line  []vertex // from the last vertex that the car has passed
	from  float64  // how far along the line the car is
	reach float64  // how far along the line a road user can be in the path
}

// findAhead sets the path ahead of the car at t, and reports whether it was on a leg then.
func (p *path) findAhead(t tacho.Micros, ahead *pathAhead) bool {
	n := sort.Search(len(p.legs), func(i int) bool { return p.legs[i].end >= t })
	if n == len(p.legs) || p.legs[n].line[0].t > t {
		return false
	}
	line := p.legs[n].line
	p.lastVertex = searchFrom(p.lastVertex, len(line), func(i int) bool { return line[i].t > t }) - 1
	line = line[p.lastVertex:]

	x, _ := p.x.at(t) // a leg lies within a run of each
	y, _ := p.y.at(t)
	car := r2.Vec{X: x, Y: y}
	ahead.line = line
	ahead.from = line[0].along + dot(r2.Sub(car, line[0].place), firstDirection(line))
	ahead.reach = ahead.from + p.lookAhead
	return true
}

// firstDirection returns the unit vector of a line's first segment.
func firstDirection(line []vertex) r2.Vec {
	return scale(1/(line[1].along-line[0].along), r2.Sub(line[1].place, line[0].place))
}

// find returns how far ahead the path first passes within halfWidth of a place,
// and which way it runs there. Of the segments that pass so near, it follows those
// that come ever nearer.
func (p *pathAhead) find(place r2.Vec, halfWidth float64) (distance float64, direction r2.Vec, found bool) {
	nearest := halfWidth
	line := p.line
	for tried := 0; tried < maxSegments && len(line) > 1 && line[0].along <= p.reach; tried++ {
		// Find the point of the first segment that is nearest to the place.
		offset := r2.Sub(place, line[0].place)
		forward := firstDirection(line)
		segmentLength := line[1].along - line[0].along
		along := min(max(dot(offset, forward), 0), segmentLength)
		beside := length(r2.Sub(offset, scale(along, forward)))

		if beside <= nearest {
			nearest = beside
			distance = line[0].along + along - p.from
			direction = forward
			found = true
			line = line[1:]
			continue
		}
		if found {
			break // the path is leaving the place again
		}

		// The line cannot get to the place sooner than a straight one would.
		soonest := line[0].along + length(offset) - halfWidth
		if soonest > p.reach || math.IsNaN(soonest) {
			break
		}
		line = p.skipTo(line, soonest)
	}
	inReach := distance > 0 && distance <= p.reach-p.from
	return distance, direction, found && inReach
}

// skipTo drops a line's segments that end by a distance along it, and always at
// least one. That distance must be within reach.
func (p *pathAhead) skipTo(line []vertex, along float64) []vertex {
	// Vertices are at least pathStep apart, which bounds how many are within reach.
	// Absurd positions make that bound infinite or NaN, which no int can hold.
	candidates := len(line)
	if steps := (p.reach - line[0].along) / pathStep; steps < float64(len(line)) {
		candidates = min(len(line), int(steps)+2)
	}
	firstBeyond := sort.Search(candidates, func(i int) bool { return line[i].along > along })
	return line[max(firstBeyond-1, 1):]
}

// holds reports whether the path ahead passes within halfWidth of a place.
func (p *pathAhead) holds(place r2.Vec, halfWidth float64) bool {
	_, _, found := p.find(place, halfWidth)
	return found
}
