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

type vertex struct {
	r2.Vec
	t     tacho.Micros
	along float64
}

// leg is a stretch that was driven one way, with no gap or teleport. Its last
// vertex extends it straight on.
type leg struct {
	line []vertex
	end  tacho.Micros
}

// path is the legs in order of time.
type path struct {
	legs  []leg
	x, y  signal
	ahead float64
}

func newPath(x, y signal, ahead float64) path {
	p := path{x: x, y: y, ahead: ahead}
	xs, ys := join(x, y, func(x, _ float64) float64 { return x }), join(x, y, func(_, y float64) float64 { return y })
	for n := 0; n < len(xs) && len(xs) == len(ys) && len(xs[n].t) == len(ys[n].t); n++ {
		var line []vertex
		for i, t := range xs[n].t {
			v := vertex{Vec: r2.Vec{X: xs[n].v[i], Y: ys[n].v[i]}, t: t}
			if k := len(line) - 1; k >= 0 {
				step := r2.Sub(v.Vec, line[k].Vec)
				if r2.Norm2(step) < pathStep*pathStep {
					continue
				}
				if k > 0 && r2.Dot(step, r2.Sub(line[k].Vec, line[k-1].Vec)) < 0 { // the car reverses
					p.add(line, line[k].t)
					line, k = []vertex{line[k]}, 0
				}
				v.along = line[k].along + r2.Norm(step)
			}
			line = append(line, v)
		}
		p.add(line, xs[n].to())
	}
	return p
}

func (p *path) add(line []vertex, end tacho.Micros) {
	if n := len(line); n >= 2 {
		last, length := line[n-1], p.ahead+pathStep
		beyond := r2.Add(last.Vec, r2.Scale(length, r2.Unit(r2.Sub(last.Vec, line[n-2].Vec))))
		p.legs = append(p.legs, leg{append(line, vertex{beyond, math.MaxInt64, last.along + length}), end})
	}
}

// view is the path from where the car is at one moment.
type view struct {
	line        []vertex
	from, reach float64 // along it
}

func (p *path) at(t tacho.Micros) (v view, ok bool) {
	n := sort.Search(len(p.legs), func(i int) bool { return p.legs[i].end >= t })
	if n == len(p.legs) || p.legs[n].line[0].t > t {
		return v, false
	}
	x, _ := p.x.runAt(t) // a leg lies within a run of each
	y, _ := p.y.runAt(t)
	line := p.legs[n].line
	line = line[sort.Search(len(line), func(i int) bool { return line[i].t > t })-1:]
	from := line[0].along + r2.Dot(r2.Sub(r2.Vec{X: x.at(t), Y: y.at(t)}, line[0].Vec), direction(line))
	return view{line, from, from + p.ahead}, true
}

func direction(line []vertex) r2.Vec {
	return r2.Scale(1/(line[1].along-line[0].along), r2.Sub(line[1].Vec, line[0].Vec))
}

// find returns how far ahead the path first passes within halfWidth of a place,
// and which way it runs there.
func (v view) find(place r2.Vec, halfWidth float64) (distance float64, way r2.Vec, ok bool) {
	nearest := halfWidth
	for line := v.line; len(line) > 1 && line[0].along <= v.reach; {
		offset, dir := r2.Sub(place, line[0].Vec), direction(line)
		along := min(max(r2.Dot(offset, dir), 0), line[1].along-line[0].along)
		if beside := math.Sqrt(r2.Norm2(r2.Sub(offset, r2.Scale(along, dir)))); beside <= nearest {
			nearest, distance, way, ok = beside, line[0].along+along-v.from, dir, true
			line = line[1:]
			continue
		} else if ok {
			break
		}
		// The line cannot get there sooner than a straight one would.
		soonest := line[0].along + math.Sqrt(r2.Norm2(offset)) - halfWidth
		if !(soonest <= v.reach) {
			break
		}
		near := line[:min(len(line), int((v.reach-line[0].along)/pathStep)+2)]
		line = line[max(sort.Search(len(near), func(i int) bool { return near[i].along > soonest })-1, 1):]
	}
	return distance, way, ok && distance > 0 && distance <= v.reach-v.from
}
