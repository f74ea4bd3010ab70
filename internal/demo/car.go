package demo

import (
	"math"
)

// The car's build.
const (
	// The acceleration of each pedal pressed fully, and of drag, in m/s².
	engine = 6.0
	brakes = 9.0
	drag   = 0.25

	wheelbase     = 2.7 // m
	steeringRatio = 15  // degrees of the steering wheel for each degree of the road wheels
	topGear       = 5
)

// move advances the car along the route by what its pedals give.
func (c *car) move() {
	c.Speed = max(0, c.Speed+(engine*c.Throttle-brakes*c.Brake-drag)*dt)
	forward := c.Speed * dt
	wasLeft := c.sideways(c.Distance)
	c.Distance += forward
	left := c.sideways(c.Distance)
	drift := left - wasLeft

	c.Heading += curvatureAt(c.Distance) * forward
	c.X += forward*math.Cos(c.Heading) - drift*math.Sin(c.Heading)
	c.Y += forward*math.Sin(c.Heading) + drift*math.Cos(c.Heading)
	c.LaneOffset = math.Remainder(left, laneWidth)
	c.Limit = town[c.piece].speedLimit()
}

// sideways returns how many metres left of the first lane's centre the car is at
// distance s. The driver weaves about the lane in two waves, more with less care.
func (c *car) sideways(s float64) float64 {
	amplitude := 0.1 + 0.25*(1-c.care)
	weave := math.Sin(s/17+c.phase.slowWeave) + 0.4*math.Sin(s/7+c.phase.fastWeave)
	return laneAt(s) + amplitude*weave
}

// steer sets the wheel to the angle that the car's path needs, with a tremor while the car moves.
func (c *car) steer() {
	// The second difference of the sideways position is the curvature that weaving adds to the road's.
	const probe = 0.5 // m
	s := c.Distance
	weaving := (c.sideways(s+probe) - 2*c.sideways(s) + c.sideways(s-probe)) / (probe * probe)
	roadWheels := math.Atan(wheelbase*(curvatureAt(s)+weaving)) * 180 / math.Pi

	amplitude := 0.2 + 0.8*(1-c.care) // degrees
	tremor := amplitude * math.Sin(4.1*c.now+c.phase.tremor) * math.Sin(0.7*c.now) * min(c.Speed, 1)
	c.Steering = roadWheels*steeringRatio + tremor
}

func (c *car) shiftGear() {
	const (
		speedPerGear = 3.6 // m/s
		downMargin   = 5.2 // m/s below the speed for changing up, so that the gears do not hunt
		minThrottle  = 0.1 // to change up
	)
	upSpeed := speedPerGear * float64(c.Gear)
	switch {
	case c.Speed > upSpeed && c.Gear < topGear && c.Throttle > minThrottle:
		c.Gear++
	case c.Speed < upSpeed-downMargin && c.Gear > 1:
		c.Gear--
	}
}
