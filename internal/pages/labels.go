package pages

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// labelRoom finds places on a map for labels, one at a time.
type labelRoom struct {
	width, height float64
	// taken has the boxes that a label must not cover.
	taken []r2.Box
	// road and leaders have points on the lines that it had better not cover.
	road, leaders []r2.Vec
}

func boxAround(centre r2.Vec, width, height float64) r2.Box {
	return r2.NewBox(centre.X-width/2, centre.Y-height/2, centre.X+width/2, centre.Y+height/2)
}

// nearestIn returns the point of a box that is nearest to another.
func nearestIn(box r2.Box, to r2.Vec) r2.Vec {
	return r2.Vec{X: min(max(to.X, box.Min.X), box.Max.X), Y: min(max(to.Y, box.Min.Y), box.Max.Y)}
}

func (r *labelRoom) take(box r2.Box) { r.taken = append(r.taken, box) }

// addLeader notes the line from a circle to its label.
func (r *labelRoom) addLeader(from, to r2.Vec) {
	r.leaders = append(r.leaders, pointsBetween(from, to)...)
}

func pointsBetween(from, to r2.Vec) []r2.Vec {
	const apart = 5
	var points []r2.Vec
	way := r2.Sub(to, from)
	for gone := 1.0; gone < r2.Norm(way); gone += apart {
		points = append(points, r2.Add(from, r2.Scale(gone, r2.Unit(way))))
	}
	return points
}

// find returns the best box for the label of a circle, within some reach of it. It
// reports whether that box covers nothing.
func (r *labelRoom) find(centre r2.Vec, radius, width, reach float64) (best r2.Box, isFree bool) {
	const directions, leastGap, gapStep = 16, 6, 10
	least := math.Inf(1)
	for gap := float64(leastGap); gap <= reach && gap < least; gap += gapStep {
		for direction := range directions {
			sin, cos := math.Sincos(2 * math.Pi * float64(direction) / directions)
			// The box lies beyond the end of its leader.
			x := centre.X + (radius+gap)*cos + width/2*min(max(2*cos, -1), 1)
			y := centre.Y + (radius+gap)*sin + lineHeight/2*min(max(2*sin, -1), 1)
			x = min(max(x, width/2), r.width-width/2)
			y = min(max(y, lineHeight/2), r.height-lineHeight/2)
			box := boxAround(r2.Vec{X: x, Y: y}, width, lineHeight)
			if cost := r.costOf(box, centre); gap+cost < least {
				best, least, isFree = box, gap+cost, cost == 0
			}
		}
	}
	return best, isFree
}

// costOf weighs what a label would hide, in the units of its leader's length.
func (r *labelRoom) costOf(box r2.Box, centre r2.Vec) float64 {
	const perBox, perCrossedPoint, perLine = 1000, 15, 150
	cost := 0.0
	leader := pointsBetween(centre, nearestIn(box, centre))
	for _, other := range r.taken {
		if box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y {
			cost += perBox
		}
		for _, point := range leader {
			if other.Contains(point) && !other.Contains(centre) {
				cost += perCrossedPoint
			}
		}
	}
	for _, line := range [][]r2.Vec{r.road, r.leaders} {
		for _, point := range line {
			if box.Contains(point) {
				cost += perLine
				break
			}
		}
	}
	return cost
}
