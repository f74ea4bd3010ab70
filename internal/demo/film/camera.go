package main

import "math"

// Frames are drawn at twice their size, which smooths the edges.
const (
	width, height = 960, 540
	horizon       = 0.46 * height
	focal         = 0.62 * width
	eyeHeight     = 1.3 // m
	nearest       = 0.5 // m
)

type colour [3]float64

var haze = colour{205, 222, 236}

type point struct{ x, y, z float64 }

// camera paints convex polygons, each over what is already there.
type camera struct {
	pixels  []byte
	eye     point
	heading float64
}

// polygon paints a shape in the world, hazier the further off it is.
func (c *camera) polygon(paint colour, corners ...point) {
	sin, cos := math.Sincos(c.heading)
	seen := func(p point) point { // ahead, to the left, up
		dx, dy := p.x-c.eye.x, p.y-c.eye.y
		return point{dx*cos + dy*sin, dy*cos - dx*sin, p.z - eyeHeight}
	}
	var screen [][2]float64
	project := func(p point) { screen = append(screen, [2]float64{width/2 - focal*p.y/p.x, horizon - focal*p.z/p.x}) }
	for i, corner := range corners {
		a, b := seen(corner), seen(corners[(i+1)%len(corners)])
		if a.x >= nearest {
			project(a)
		}
		if f := (nearest - a.x) / (b.x - a.x); f > 0 && f < 1 {
			project(point{nearest, a.y + f*(b.y-a.y), a.z + f*(b.z-a.z)})
		}
	}
	fog := min(math.Pow(math.Hypot(corners[0].x-c.eye.x, corners[0].y-c.eye.y)/sight, 3), 1)
	for i := range paint {
		paint[i] += fog * (haze[i] - paint[i])
	}
	c.fill(paint, screen...)
}

// fill paints a shape on the screen.
func (c *camera) fill(paint colour, corners ...[2]float64) {
	top, bottom := float64(height), 0.0
	for _, p := range corners {
		top, bottom = min(top, p[1]), max(bottom, p[1])
	}
	for y := max(math.Ceil(top), 0); y < min(bottom, height); y++ {
		left, right := math.Inf(1), math.Inf(-1)
		for i, a := range corners {
			if b := corners[(i+1)%len(corners)]; (a[1] <= y) != (b[1] <= y) {
				x := a[0] + (y-a[1])/(b[1]-a[1])*(b[0]-a[0])
				left, right = min(left, x), max(right, x)
			}
		}
		for x := max(math.Ceil(left), 0); x < min(right, width); x++ {
			pixel := c.pixels[3*int(y*width+x):]
			pixel[0], pixel[1], pixel[2] = byte(paint[0]), byte(paint[1]), byte(paint[2])
		}
	}
}
