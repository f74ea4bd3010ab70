// Package demo simulates drivers on a town route, so that Tacho has something
// to show with no simulator at hand. All that it makes is labelled as simulated.
package demo

import (
	"encoding/json"
	"math"
)

const laneWidth = 3.4 // m

// piece is a straight or an arc of the route, with what happens at its start.
type piece struct {
	length float64 // m
	bend   float64 // degrees, to the left
	limit  float64 // km/h

	junction   bool   // the piece is a turn at a junction
	stop       string // "sign" or "light": the car must stop before the piece
	laneChange string // the side that the car moves to
	hazard     string // what steps out
}

// town is about a kilometre and a half, on the right of the road.
var town = []piece{
	{length: 170, limit: 50},
	{length: 19, bend: 90, limit: 50, junction: true, stop: "sign"},
	{length: 120, limit: 50},
	{length: 90, limit: 50, laneChange: "left"},
	{length: 110, bend: -35, limit: 50, laneChange: "right"},
	{length: 70, limit: 50},
	{length: 15, bend: -90, limit: 30, junction: true},
	{length: 95, limit: 30},
	{length: 105, limit: 30, hazard: "child"},
	{length: 15, bend: -90, limit: 30, junction: true, stop: "light"},
	{length: 150, limit: 50},
	{length: 100, bend: 20, limit: 50, hazard: "cyclist"},
	{length: 90, limit: 50},
	{length: 17, bend: -80, limit: 50, junction: true},
	{length: 130, limit: 50},
}

// Scenario returns the route as a simulator's scenario file might have it, in JSON.
func Scenario() []byte {
	type part struct {
		Length     float64 `json:"length_m"`
		Bend       float64 `json:"bend_deg,omitempty"`
		Limit      float64 `json:"limit_kmh"`
		Junction   bool    `json:"junction,omitempty"`
		Stop       string  `json:"stop,omitempty"`
		LaneChange string  `json:"lane_change,omitempty"`
		Hazard     string  `json:"hazard,omitempty"`
	}
	var route []part
	for _, p := range town {
		route = append(route, part{
			Length:     p.length,
			Bend:       p.bend,
			Limit:      p.limit,
			Junction:   p.junction,
			Stop:       p.stop,
			LaneChange: p.laneChange,
			Hazard:     p.hazard,
		})
	}
	scenario := map[string]any{"name": "town", "simulated": true, "route": route}
	data, _ := json.MarshalIndent(scenario, "", " ") // Finite numbers and text cannot fail.
	return data
}

// side returns the way that the driver should signal for a piece, or "".
func (p piece) side() string {
	switch {
	case !p.junction:
		return p.laneChange
	case p.bend > 0:
		return "left"
	}
	return "right"
}

// leftward returns 1 for the side "left", and -1 for "right".
func leftward(side string) float64 {
	if side == "left" {
		return 1
	}
	return -1
}

// speedLimit returns the limit in m/s.
func (p piece) speedLimit() float64 { return p.limit / 3.6 }

// curvature returns the piece's bend to the left, in radians a metre.
func (p piece) curvature() float64 { return p.bend * math.Pi / 180 / p.length }

// starts holds the distance to each piece, and then the route's length.
var starts = func() []float64 {
	out := []float64{0}
	for _, p := range town {
		out = append(out, out[len(out)-1]+p.length)
	}
	return out
}()

// routeLength is in metres.
var routeLength = starts[len(town)]

// pieceAt returns the index of the piece at a distance along the route.
func pieceAt(s float64) int {
	i := 0
	for i+1 < len(town) && starts[i+1] <= s {
		i++
	}
	return i
}

// curvatureAt averages the curvature around distance s, so that it eases from one
// piece into the next, as a wheel has to.
func curvatureAt(s float64) float64 {
	const reach = 5.0 // m to either side
	const points = 20
	sum := 0.0
	for k := range points {
		share := 2*(float64(k)+0.5)/points - 1 // from -1 to 1
		sum += town[pieceAt(s+reach*share)].curvature()
	}
	return sum / points
}

// laneAt returns how far left of the first lane's centre the route runs.
func laneAt(s float64) float64 {
	const changeLength = 50 // m, centred on the start of the piece
	offset := 0.0
	for i, p := range town {
		if p.laneChange == "" {
			continue
		}
		done := clamp((s-starts[i])/changeLength+0.5, 0, 1)
		eased := done - math.Sin(2*math.Pi*done)/(2*math.Pi)
		offset += leftward(p.laneChange) * laneWidth * eased
	}
	return offset
}
