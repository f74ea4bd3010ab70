package main

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/demo"
)

const sight = 140 // m

var (
	grass, pavement, asphalt = colour{122, 160, 104}, colour{176, 176, 170}, colour{78, 82, 90}
	white, red, dark         = colour{240, 240, 235}, colour{214, 48, 44}, colour{30, 34, 42}
	walls                    = []colour{{214, 190, 160}, {188, 132, 110}, {196, 202, 208}, {222, 206, 140}, {150, 168, 184}}
)

func steps(metres float64) int { return int(metres / demo.FrameEvery) }

// beside returns a point so far to the left of a place, and so high.
func beside(p demo.Place, left, up float64) point {
	return point{p.X - left*math.Sin(p.Heading), p.Y + left*math.Cos(p.Heading), up}
}

func (c *camera) drawView(route []demo.Place, at int) {
	here, end := route[at], min(at+steps(sight), len(route)-steps(14))
	c.eye, c.heading = beside(here, here.Lane+0.35, 0), route[at+steps(2)].Heading
	band := func(paint colour, top, bottom float64) {
		c.fill(paint, [2]float64{0, top}, [2]float64{width, top}, [2]float64{width, bottom}, [2]float64{0, bottom})
	}
	for y := 0.0; y < horizon; y += 2 {
		f := y / horizon
		band(colour{120 + f*(haze[0]-120), 170 + f*(haze[1]-170), 226 + f*(haze[2]-226)}, y, y+2)
	}
	band(grass, horizon, height)
	strip := func(paint colour, i, n int, right, left float64) {
		c.polygon(paint, beside(route[i], right, 0), beside(route[i], left, 0), beside(route[i+n], left, 0), beside(route[i+n], right, 0))
	}
	for i := end; i >= at; i-- {
		strip(pavement, i, 2, -3.7, 7.1)
	}
	for i := end; i >= at; i-- {
		strip(asphalt, i, 2, -1.9, 5.3)
	}
	for i := end; i >= at; i-- {
		if i%steps(9) < steps(3) && !route[i].Junction {
			strip(white, i, 1, 1.62, 1.78)
		}
		if route[i].Stop != "" {
			strip(white, i-1, 1, -1.9, 5.3)
		}
	}
	for i := end; i >= max(at-steps(14), 0); i-- {
		c.drawRoadside(route, i, at)
	}
	c.fill(dark, [2]float64{0, height}, [2]float64{0, 0.95 * height}, [2]float64{0.3 * width, 0.9 * height}, [2]float64{0.8 * width, 0.9 * height},
		[2]float64{width, 0.94 * height}, [2]float64{width, height})
}

func (c *camera) drawRoadside(route []demo.Place, i, at int) {
	p := route[i]
	board := func(p demo.Place, paint colour, left, half, bottom, top float64) {
		c.polygon(paint, beside(p, left-half, bottom), beside(p, left+half, bottom), beside(p, left+half, top), beside(p, left-half, top))
	}
	disc := func(p demo.Place, paint colour, left, up, radius float64) {
		var corners []point
		for k := 0.5; k < 8; k++ {
			corners = append(corners, beside(p, left+radius*math.Cos(k*math.Pi/4), up+radius*math.Sin(k*math.Pi/4)))
		}
		c.polygon(paint, corners...)
	}
	nearJunction := slices.ContainsFunc(route[max(i-steps(22), 0):min(i+steps(34), len(route))], func(p demo.Place) bool { return p.Junction })
	if n := i / steps(24); i%steps(24) == 0 && !nearJunction {
		for k, side := range [][2]float64{{-8, -17}, {11, 20}} {
			far, wall, tall := route[i+steps(13)], walls[(n+3*k)%len(walls)], 5+float64((n*7+k*3)%4)*1.5
			c.polygon(colour{wall[0] * 0.8, wall[1] * 0.8, wall[2] * 0.82}, beside(p, side[0], 0), beside(far, side[0], 0), beside(far, side[0], tall), beside(p, side[0], tall))
			board(p, wall, (side[0]+side[1])/2, 4.5, 0, tall)
		}
	} else if i%steps(24) == steps(18) {
		board(p, colour{96, 72, 52}, -5.5, 0.15, 0, 2.5)
		disc(p, colour{62, 118, 72}, -5.5, 3.6, 1.6)
	}
	switch p.Stop {
	case "sign":
		board(p, dark, -2.6, 0.04, 0, 2)
		disc(p, red, -2.6, 2.2, 0.45)
		board(p, white, -2.6, 0.28, 2.13, 2.27)
	case "light":
		board(p, dark, -2.6, 0.05, 0, 2.6)
		board(p, dark, -2.6, 0.22, 2.4, 3.5)
		disc(p, red, -2.6, 3.25, 0.16)
	}
	// A hazard appears as the car passes its mark, and crosses the road ahead.
	if from := i - steps(34); from >= 0 && route[from].Hazard != "" && at >= from {
		left, size := -2.4+float64(at-from)*demo.FrameEvery*0.3, map[string]float64{"child": 1.25, "cyclist": 1.8}[route[from].Hazard]
		if route[from].Hazard == "cyclist" {
			disc(p, dark, left-0.55, 0.35, 0.36)
			disc(p, dark, left+0.55, 0.35, 0.36)
		}
		board(p, dark, left, 0.14, 0.1, 0.45*size)
		board(p, colour{255, 150, 30}, left, 0.22, 0.45*size, 0.82*size)
		disc(p, colour{226, 184, 150}, left, 0.91*size, 0.15)
	}
}
