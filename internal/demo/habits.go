package demo

import (
	"math/rand/v2"
)

// habits is how a driver takes one piece of the route.
type habits struct {
	signalLead float64 // how many metres before the piece the signal goes on; 0 for no signal
	looks      bool    // the driver looks to the side before turning or changing lane
	stops      bool    // the driver obeys a stop sign or a red light
	reaction   float64 // s, from a hazard to braking
	pace       float64 // the speed that the driver aims for, as a share of the limit
	braking    float64 // m/s², to slow down for the piece
	cornering  float64 // m/s², the most that the driver takes sideways
}

// newHabits starts from good habits and lets each one lapse by chance. The order
// in which it draws from random is a part of what a seed means.
func newHabits(care float64, random *rand.Rand) habits {
	lapses := func(chance float64) bool { return random.Float64() < chance*(1-care) }

	h := habits{signalLead: 45, pace: 0.94, braking: 1.8, cornering: 2}
	h.looks = !lapses(0.5)
	h.stops = !lapses(0.3)
	h.reaction = 0.6 + 0.25*random.Float64()
	h.reaction += 1.1 * (1 - care) * random.Float64()
	switch {
	case lapses(0.3):
		h.signalLead = 0 // does not signal
	case lapses(0.4):
		h.signalLead = 4 // signals late
	}
	if lapses(0.25) {
		h.pace = 1.22 // speeds
	}
	if lapses(0.4) {
		h.braking = 5.6 // brakes harshly
	}
	if lapses(0.25) {
		h.cornering = 6.6 // corners harshly
	}
	return h
}
