package demo

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// How the driver uses the pedals.
const (
	// Accelerations, in m/s².
	holding          = -1  // keeps a standing car still
	easingOff        = -2  // is the hardest that the driver slows to keep to a pace
	emergencyBraking = -7  // is for a hazard
	gentle           = 1.8 // is for pulling away with care, and for parking

	// Times, in seconds.
	startDelay    = 1
	stopWait      = 2.5 // at a stop sign or a red light
	emergencyTime = 3.5 // of braking for a hazard

	// Distances, in metres.
	stopShort  = 3 // The driver aims to have slowed down this far before a piece.
	atStopLine = 2 // Within this of that place, the car has arrived.

	// How fast each pedal moves, in full travels a second.
	throttleRate = 2.5
	brakeRate    = 4
)

// How the driver signals and looks.
const (
	signalInto    = 20  // m into a manoeuvre, at most, that the signal stays on
	lookLead      = 2.5 // s before a manoeuvre that the look begins
	lookAfterWait = 1.2 // s of standing at a stop before the look begins
	lookTime      = 1.2 // s
	lookAngle     = 55  // degrees
)

// pressPedals moves the pedals toward the acceleration that the driver wants.
func (c *car) pressPedals() {
	wanted := c.followRoad()
	sinceReacting := c.now - c.hazardAt - c.habits[c.piece].reaction
	switch {
	case sinceReacting > 0 && sinceReacting < emergencyTime:
		wanted = emergencyBraking
	case c.now < startDelay:
		wanted = holding
	}
	throttle := min(max(wanted+drag, 0)/engine, 1)
	brake := min(max(-wanted-drag, 0)/brakes, 1)
	c.Throttle = movePedal(c.Throttle, throttle, throttleRate)
	c.Brake = movePedal(c.Brake, brake, brakeRate)
}

// movePedal returns a pedal's position after a tick of moving toward a target.
func movePedal(position, target, rate float64) float64 {
	const released = 1e-9 // Anything less is left over from rounding.
	position += clamp(target-position, -rate*dt, rate*dt)
	if position < released {
		return 0
	}
	return position
}

func clamp(v, low, high float64) float64 { return min(max(v, low), high) }

// followRoad returns the acceleration that keeps to the road ahead, and counts the time spent at a stop.
func (c *car) followRoad() float64 {
	goal, braking := c.nextGoal()
	ahead := starts[c.piece+1] - c.Distance - stopShort
	arriving := goal == 0 && ahead < atStopLine
	if arriving && c.Speed == 0 {
		c.waited += dt
		return holding
	}

	const gain = 1.2 // m/s² for each m/s off the pace
	briskest := gentle + 1.2*(1-c.care)
	acceleration := clamp(gain*(c.speedOn(c.piece)-c.Speed), easingOff, briskest)

	// The driver brakes once the goal needs nearly the habitual deceleration, and goes only a little past it.
	const leastRoom, leastBraking = 0.3, 0.5 // m, m/s²
	needed := (c.Speed*c.Speed - goal*goal) / (2 * max(ahead, leastRoom))
	if needed > braking*0.9 || arriving {
		acceleration = min(acceleration, -clamp(needed, leastBraking, braking*1.2))
	}
	return acceleration
}

// nextGoal returns the speed at which to leave this piece, and how hard the driver will brake for that.
func (c *car) nextGoal() (speed, braking float64) {
	next := c.piece + 1
	if next == len(town) {
		return 0, gentle
	}
	h := c.habits[next]
	if town[next].stop != "" && h.stops && c.waited <= stopWait {
		return 0, h.braking
	}
	return c.speedOn(next), h.braking
}

// speedOn returns the speed at which the driver takes a piece.
func (c *car) speedOn(i int) float64 {
	byLimit := town[i].speedLimit() * c.habits[i].pace
	byBend := math.Sqrt(c.habits[i].cornering / math.Abs(town[i].curvature())) // +Inf on a straight
	return min(byLimit, byBend)
}

// prepareManoeuvres works the turn signal and starts a look, for this piece and the next.
func (c *car) prepareManoeuvres() {
	c.Signal = tacho.SignalOff
	for i := c.piece; i < min(c.piece+2, len(town)); i++ {
		p := town[i]
		if p.side() == "" {
			continue
		}
		h := c.habits[i]
		ahead := starts[i] - c.Distance // negative once the car is on the piece
		if h.signalLead > 0 && ahead < h.signalLead && -ahead < min(p.length, signalInto) {
			c.Signal = p.side()
		}
		lookIsDue := ahead < lookLead*c.Speed
		if p.stop != "" && h.stops {
			lookIsDue = c.waited > lookAfterWait
		}
		if lookIsDue && h.looks && c.lookedPiece < i {
			c.lookedPiece = i
			c.lookAt = c.now
			c.lookSide = leftward(p.side())
		}
	}
}

// turnHead lets the gaze wander, follow the steering, dip under braking, and swing out and back in a look.
func (c *car) turnHead() {
	c.HeadYaw = 2*math.Sin(0.9*c.now+c.phase.gaze) + 0.06*c.Steering
	if since := c.now - c.lookAt; since < lookTime {
		swing := math.Pow(math.Sin(since/lookTime*math.Pi), 2)
		c.HeadYaw += c.lookSide * lookAngle * swing
	}
	c.HeadPitch = -3 + 1.5*math.Sin(0.5*c.now+c.phase.fastWeave) - 4*c.Brake
}
