package demo

import (
	"math"
	"math/rand/v2"

	"github.com/tacho-telemetry/tacho"
)

// Rate is how many samples a simulated drive has each second.
const Rate = 60

const (
	dt        = 1.0 / Rate
	laneWidth = 3.4 // m
	// The acceleration of each pedal pressed fully, and of drag, in m/s².
	engine, brakes, drag = 6.0, 9.0, 0.25
)

// State is the simulated car at one tick, in Tacho's units and frame.
type State struct {
	T                                     tacho.Micros
	Steering, Throttle, Brake, Speed      float64
	HeadYaw, HeadPitch, LaneOffset, Limit float64
	X, Y, Heading                         float64
	Distance                              float64 // along the route
	Gear                                  int
	Signal                                string
	Marks                                 []tacho.Mark
}

// habits is how a driver takes one piece of the route.
type habits struct {
	signalLead float64 // m before the piece; 0 for no signal
	looks      bool
	stops      bool
	reaction   float64 // s
	pace       float64 // share of the limit
	braking    float64 // m/s²
	cornering  float64 // m/s²
}

func newHabits(care float64, r *rand.Rand) habits {
	lapse := func(chance float64) bool { return r.Float64() < chance*(1-care) }
	h := habits{signalLead: 45, looks: !lapse(0.5), stops: !lapse(0.3), reaction: 0.6 + 0.25*r.Float64() + 1.1*(1-care)*r.Float64(), pace: 0.94, braking: 1.8, cornering: 2}
	if lapse(0.3) {
		h.signalLead = 0
	} else if lapse(0.4) {
		h.signalLead = 4
	}
	if lapse(0.25) {
		h.pace = 1.22
	}
	if lapse(0.4) {
		h.braking = 5.6
	}
	if lapse(0.25) {
		h.cornering = 6.6
	}
	return h
}

type car struct {
	State
	care   float64
	habits []habits
	phase  [4]float64

	t        float64 // seconds from the start
	piece    int
	waited   float64 // at the next stop
	hazardAt float64
	lookAt   float64
	lookSide float64
	looked   int // the last piece that was looked at
}

// Drive simulates one drive of the town route, and calls tick with each state.
// A care of 1 never lapses, and one of 0 often does. A seed always gives the
// same drive.
func Drive(care float64, seed uint64, tick func(*State) error) error {
	return drive(care, seed, nil, tick)
}

// drive is Drive, but from the time of a fork its driver takes the rest of the
// route with no lapse. Before that time the two are the same.
func drive(care float64, seed uint64, fork *tacho.Fork, tick func(*State) error) error {
	r := rand.New(rand.NewPCG(seed, 1))
	c := &car{care: care, hazardAt: math.Inf(-1), lookAt: math.Inf(-1), State: State{Gear: 1}}
	for range town {
		c.habits = append(c.habits, newHabits(care, r))
	}
	for i := range c.phase {
		c.phase[i] = 2 * math.Pi * r.Float64()
	}
	for n, parked := 0, 0; parked < Rate; n++ {
		c.t, c.T, c.Marks = float64(n)*dt, tacho.FromSeconds(float64(n)*dt), nil
		if fork != nil && c.T >= fork.T {
			for i := c.piece + 1; i < len(town); i++ {
				c.habits[i] = newHabits(1, r)
			}
			fork = nil
		}
		c.enter()
		c.pedals()
		c.move()
		c.indicate()
		if c.Speed == 0 && c.Distance > starts[len(town)]-5 {
			parked++
		}
		if err := tick(&c.State); err != nil {
			return err
		}
	}
	return nil
}

func (c *car) mark(kind, label string) {
	c.Marks = append(c.Marks, tacho.Mark{T: c.T, Kind: kind, Label: label})
}

// enter reports what the simulator would as the car comes onto a piece.
func (c *car) enter() {
	if pieceAt(c.Distance) == c.piece {
		return
	}
	c.piece++
	p := town[c.piece]
	if p.junction {
		c.mark("junction", "")
	}
	if p.stop != "" && c.waited == 0 {
		c.mark(map[string]string{"sign": "stop_sign", "light": "red_light"}[p.stop], "")
	}
	if p.laneChange != "" {
		c.mark("lane_change", p.laneChange)
	}
	if p.hazard != "" {
		c.mark("hazard", p.hazard)
		c.hazardAt = c.t
	}
	c.waited = 0
}

// wanted returns the acceleration that keeps to the road ahead.
func (c *car) wanted() float64 {
	speedOn := func(i int) float64 {
		return min(town[i].limit/3.6*c.habits[i].pace, math.Sqrt(c.habits[i].cornering/math.Abs(town[i].curvature())))
	}
	a := min(1.2*(speedOn(c.piece)-c.Speed), 1.8+1.2*(1-c.care))
	a = max(a, -2)
	next := c.piece + 1
	goal, ahead, braking := 0.0, starts[next]-c.Distance-3, 1.8
	if next < len(town) {
		if braking = c.habits[next].braking; town[next].stop == "" || !c.habits[next].stops || c.waited > 2.5 {
			goal = speedOn(next)
		}
	}
	if goal == 0 && c.Speed == 0 && ahead < 2 {
		c.waited += dt
		return -1
	}
	if needed := (c.Speed*c.Speed - goal*goal) / (2 * max(ahead, 0.3)); needed > braking*0.9 || goal == 0 && ahead < 2 {
		a = min(a, -min(max(needed, 0.5), braking*1.2))
	}
	return a
}

func (c *car) pedals() {
	a := c.wanted()
	if since := c.t - c.hazardAt - c.habits[c.piece].reaction; since > 0 && since < 3.5 {
		a = -7
	} else if c.t < 1 {
		a = -1
	}
	follow := func(pedal *float64, to, rate float64) {
		if *pedal += min(max(to-*pedal, -rate*dt), rate*dt); *pedal < 1e-9 {
			*pedal = 0
		}
	}
	follow(&c.Throttle, min(max(a+drag, 0)/engine, 1), 2.5)
	follow(&c.Brake, min(max(-a-drag, 0)/brakes, 1), 4)
}

func (c *car) move() {
	c.Speed = max(0, c.Speed+(engine*c.Throttle-brakes*c.Brake-drag)*dt)
	step := c.Speed * dt
	before := c.sideways(c.Distance)
	c.Distance += step
	bend, drift := curvatureAt(c.Distance), c.sideways(c.Distance)-before
	c.Heading += bend * step
	c.X += step*math.Cos(c.Heading) - drift*math.Sin(c.Heading)
	c.Y += step*math.Sin(c.Heading) + drift*math.Cos(c.Heading)
	c.LaneOffset = math.Remainder(c.sideways(c.Distance), laneWidth)
	c.Limit = town[c.piece].limit / 3.6

	const wheelbase, ratio, probe = 2.7, 15, 0.5
	weave := (c.sideways(c.Distance+probe) - 2*c.sideways(c.Distance) + c.sideways(c.Distance-probe)) / (probe * probe)
	tremor := (0.2 + 0.8*(1-c.care)) * math.Sin(4.1*c.t+c.phase[2]) * math.Sin(0.7*c.t) * min(c.Speed, 1)
	c.Steering = math.Atan(wheelbase*(bend+weave))*180/math.Pi*ratio + tremor

	if up := 3.6 * float64(c.Gear); c.Speed > up && c.Gear < 5 && c.Throttle > 0.1 {
		c.Gear++
	} else if c.Speed < up-5.2 && c.Gear > 1 {
		c.Gear--
	}
}

// sideways returns how far left of the first lane's centre the car is.
func (c *car) sideways(s float64) float64 {
	return laneAt(s) + (0.1+0.25*(1-c.care))*(math.Sin(s/17+c.phase[0])+0.4*math.Sin(s/7+c.phase[1]))
}

// indicate works the turn signal and turns the head.
func (c *car) indicate() {
	c.Signal = tacho.SignalOff
	for i := c.piece; i < min(c.piece+2, len(town)); i++ {
		p, h, ahead := town[i], c.habits[i], starts[i]-c.Distance
		if p.side() == "" {
			continue
		}
		if h.signalLead > 0 && ahead < h.signalLead && -ahead < min(p.length, 20) {
			c.Signal = p.side()
		}
		due := ahead < 2.5*c.Speed
		if p.stop != "" && h.stops {
			due = c.waited > 1.2
		}
		if due && h.looks && c.looked < i {
			c.looked, c.lookAt, c.lookSide = i, c.t, map[string]float64{"left": 1, "right": -1}[p.side()]
		}
	}
	c.HeadYaw = 2*math.Sin(0.9*c.t+c.phase[3]) + 0.06*c.Steering
	if since := c.t - c.lookAt; since < 1.2 {
		c.HeadYaw += c.lookSide * 55 * math.Pow(math.Sin(since/1.2*math.Pi), 2)
	}
	c.HeadPitch = -3 + 1.5*math.Sin(0.5*c.t+c.phase[1]) - 4*c.Brake
}
