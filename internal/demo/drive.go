package demo

import (
	"math"
	"math/rand/v2"

	"github.com/tacho-telemetry/tacho"
)

// Rate is how many samples a simulated drive has each second.
const Rate = 60

const (
	dt = 1.0 / Rate // s, one tick
	// A drive ends when the car has stood for parkedTicks within parkingZone metres of the route's end.
	parkedTicks = Rate
	parkingZone = 5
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

// car is the state of the simulation: the car itself, and what its driver has in mind.
type car struct {
	State
	care   float64  // from 0 to 1
	habits []habits // for each piece of the route
	// phase, in radians, offsets each of the sine waves that make one drive differ from another.
	phase struct{ slowWeave, fastWeave, tremor, gaze float64 }

	now         float64 // s from the start
	piece       int     // the index of the piece that the car is on
	waited      float64 // s that the car has stood at the next stop
	hazardAt    float64 // when the latest hazard appeared; -Inf before the first
	lookAt      float64 // when the latest look to the side began; -Inf before the first
	lookSide    float64 // the side of that look: 1 for left and -1 for right
	lookedPiece int     // the piece that the look was for
}

func newCar(care float64, random *rand.Rand) *car {
	c := &car{State: State{Gear: 1}, care: care, hazardAt: math.Inf(-1), lookAt: math.Inf(-1)}
	for range town {
		c.habits = append(c.habits, newHabits(care, random))
	}
	c.phase.slowWeave = 2 * math.Pi * random.Float64()
	c.phase.fastWeave = 2 * math.Pi * random.Float64()
	c.phase.tremor = 2 * math.Pi * random.Float64()
	c.phase.gaze = 2 * math.Pi * random.Float64()
	return c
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
	random := rand.New(rand.NewPCG(seed, 1))
	c := newCar(care, random)
	forkAhead := fork != nil
	parked := 0 // ticks
	for n := 0; parked < parkedTicks; n++ {
		c.now = float64(n) * dt
		c.T = tacho.FromSeconds(c.now)
		c.Marks = nil
		if forkAhead && c.T >= fork.T {
			for i := c.piece + 1; i < len(town); i++ {
				c.habits[i] = newHabits(1, random)
			}
			forkAhead = false
		}
		c.step()
		if c.Speed == 0 && c.Distance > routeLength-parkingZone {
			parked++
		}
		if err := tick(&c.State); err != nil {
			return err
		}
	}
	return nil
}

// step advances the simulation by a tick. Each call uses what those before it have set.
func (c *car) step() {
	if pieceAt(c.Distance) != c.piece {
		c.enterNextPiece()
	}
	c.pressPedals()
	c.move()
	c.steer()
	c.shiftGear()
	c.prepareManoeuvres()
	c.turnHead()
}

// enterNextPiece makes the marks that a simulator would as the car comes onto a piece.
func (c *car) enterNextPiece() {
	c.piece++
	p := town[c.piece]
	if p.junction {
		c.mark("junction", "")
	}
	if c.waited == 0 { // The car has run any stop that is here.
		switch p.stop {
		case "sign":
			c.mark("stop_sign", "")
		case "light":
			c.mark("red_light", "")
		}
	}
	if p.laneChange != "" {
		c.mark("lane_change", p.laneChange)
	}
	if p.hazard != "" {
		c.mark("hazard", p.hazard)
		c.hazardAt = c.now
	}
	c.waited = 0
}

func (c *car) mark(kind, label string) {
	c.Marks = append(c.Marks, tacho.Mark{T: c.T, Kind: kind, Label: label})
}
