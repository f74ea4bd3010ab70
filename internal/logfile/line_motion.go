package logfile

// This file looks for a wrong unit or frame in lines, as plausible.go does in a table.
// Lines are sent as they come, so all that it can do is warn at the end.

import (
	"fmt"
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
)

// longStep is what a clock in milliseconds makes of a tick at 200 Hz.
const longStep = 5 * tacho.Second

// motionCheck follows the trainee's speed and position. The zero value is ready.
type motionCheck struct {
	first, latest tacho.Micros // the times of the speeds
	speed         float64      // the latest, without its sign
	// These count speeds: all, those over fastestVehicle, and those after a longStep.
	speeds, tooFast, afterLongStep int

	isPlaced bool
	place    frame.Vector
	placedAt tacho.Micros
	// These sum the same moves in metres: by the speed, by the positions, and up or down.
	bySpeed, byPosition, climbed float64
}

func (m *motionCheck) add(t tacho.Micros, values []Value) {
	place := m.place
	hasPlace := false
	for _, value := range values {
		switch value.Channel {
		case tacho.Speed:
			m.addSpeed(t, math.Abs(value.V))
		case tacho.PositionX:
			place[frame.X] = value.V
			hasPlace = true
		case tacho.PositionY:
			place[frame.Y] = value.V
		case tacho.PositionZ:
			place[frame.Z] = value.V
		}
	}
	if hasPlace {
		m.addPlace(t, place)
	}
}

func (m *motionCheck) addSpeed(t tacho.Micros, speed float64) {
	if m.speeds == 0 {
		m.first = t
	} else if t-m.latest > longStep {
		m.afterLongStep++
	}
	if speed > fastestVehicle {
		m.tooFast++
	}
	m.speeds++
	m.speed = speed
	m.latest = t
}

func (m *motionCheck) addPlace(t tacho.Micros, place frame.Vector) {
	climb := math.Abs(place[frame.Z] - m.place[frame.Z])
	across := math.Hypot(place[frame.X]-m.place[frame.X], place[frame.Y]-m.place[frame.Y])
	moved := math.Hypot(across, climb)
	driven := m.speed * (t - m.placedAt).Seconds()
	if m.isPlaced && t-m.placedAt <= tacho.DefaultMaxGap && moved <= teleportRatio*driven {
		m.bySpeed += driven
		m.byPosition += moved
		m.climbed += climb
	}
	m.isPlaced = true
	m.place = place
	m.placedAt = t
}

// doubt returns a warning, or "" if nothing is odd.
func (m *motionCheck) doubt() string {
	const (
		fewestSpeeds  = 10
		steepestShare = 0.4 // of the distance, that a road goes up or down
		advice        = `Check the units, and that the header names the engine's "frame".`
	)
	hasMoved := m.byPosition > 0 && max(m.byPosition, m.bySpeed) >= minDistance
	switch {
	case m.speeds < fewestSpeeds:
		return ""
	case m.afterLongStep == m.speeds-1:
		return `The samples are all far apart. Check that "time" is in seconds.`
	case 2*m.tooFast > m.speeds:
		return fmt.Sprintf("The speed is mostly over %d m/s. %s", fastestVehicle, advice)
	case hasMoved && !agrees(m.bySpeed/m.byPosition):
		return fmt.Sprintf("The speed is %.2g times what the positions say. %s", m.bySpeed/m.byPosition, advice)
	case hasMoved && m.climbed > steepestShare*m.byPosition:
		return "The vehicle goes up and down more than any road does. " + advice
	}
	return ""
}
