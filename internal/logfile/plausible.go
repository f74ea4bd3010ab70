package logfile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// checker follows a file's rows, to tell whether what was assumed of it can be true.
type checker struct {
	layout *layout
	// guessed says that no profile was given or recognised.
	guessed bool
	// foreign says that the profile was guessed, and that the file is not Tacho's
	// own CSV, whose units and frame need no stating.
	foreign bool

	rows      int
	stretches []stretch    // the rows so far, between gaps
	lastStep  tacho.Micros // the time from the row before to the latest row that had every channel
	bursts    int          // how many such steps were far shorter than the one before

	odometer odometer
	speed    float64 // the latest speed, or NaN before the first
	// The distance driven in metres, by the positions and by the speed. Both count the same moves.
	distanceByPosition, distanceBySpeed float64
}

func newChecker(l *layout, guessed bool) *checker {
	hasOtherTitle := slices.ContainsFunc(l.fields(), func(f *field) bool { return titleKey(f.title) != titleKey(f.name) })
	return &checker{layout: l, guessed: guessed, foreign: guessed && hasOtherTitle, speed: math.NaN()}
}

// add takes the finished rows in order of time.
func (c *checker) add(r *Row) {
	c.rows++
	c.followClock(r)
	c.followDistance(r)
}

const (
	// burstRatio is how many times shorter than the step before a step in a burst is.
	burstRatio = 8
	// A clock is uneven if it has more than minBursts, and more than one in rowsPerBurst rows.
	minBursts    = 10
	rowsPerBurst = 20
)

func (c *checker) followClock(r *Row) {
	if len(c.stretches) == 0 || r.T-c.stretches[len(c.stretches)-1].last > tacho.DefaultMaxGap {
		c.stretches = append(c.stretches, stretch{first: r.T, last: r.T})
	}
	current := &c.stretches[len(c.stretches)-1]
	step := r.T - current.last
	current.last = r.T
	current.rows++

	if slices.ContainsFunc(r.Values, math.IsNaN) {
		return // Channels at rates of their own are uneven by nature.
	}
	if burstRatio*step < c.lastStep {
		c.bursts++
	}
	c.lastStep = step
}

// uneven reports whether the rows come in bursts.
func (c *checker) uneven() bool {
	return c.bursts > minBursts && rowsPerBurst*c.bursts > c.rows
}

// teleportRatio is how many times further than the speed says a move may go, and
// not be left out as a teleport. It leaves room for positions in centimetres.
const teleportRatio = 150

func (c *checker) followDistance(r *Row) {
	channels := namedValues{c.layout.deriver.outputs, r.Values}
	if !channels.places.has(tacho.Speed, tacho.PositionY) {
		return
	}
	if speed := channels.get(tacho.Speed); !math.IsNaN(speed) {
		c.speed = math.Abs(speed)
	}
	m, ok := c.odometer.advance(channels, r.T)
	if !ok || math.IsNaN(c.speed) {
		return
	}
	if m.metres <= teleportRatio*c.speed*m.seconds {
		c.distanceByPosition += m.metres
		c.distanceBySpeed += c.speed * m.seconds
	}
}

// minDistance is the distance, in metres, below which the speed and the positions are not compared.
const minDistance = 50

// Values of speedRatio.
const (
	centimetreRatio  = 0.02 // Positions in cm give 0.01.
	minAgreeingRatio = 0.6
	maxAgreeingRatio = 1.6
	mphOrKmhRatio    = 2.9 // A speed in mph gives 2.2, and one in km/h 3.6.
)

// speedRatio returns how many times further the speed says that the vehicle went than the positions do.
func (c *checker) speedRatio() float64 { return c.distanceBySpeed / c.distanceByPosition }

func (c *checker) speedAgreesWithPositions() bool {
	if c.layout.profile.SpeedFrom != "" || max(c.distanceByPosition, c.distanceBySpeed) < minDistance {
		return true
	}
	ratio := c.speedRatio()
	return ratio > minAgreeingRatio && ratio < maxAgreeingRatio
}

// refusal returns an error for a file in which an assumption would store wrong numbers.
func (c *checker) refusal() error {
	checks := []func() error{
		c.checkTimeUnit,
		c.checkTopSpeed,
		c.checkSpeedAgainstPositions,
		c.checkSteeringUnit,
		c.checkUpAxis,
		c.checkPedalUnits,
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// minRowsForTimeUnit is how many rows a file may have and be nothing but gaps.
const minRowsForTimeUnit = 10

func (c *checker) checkTimeUnit() error {
	f := c.layout.time
	everyStepIsAGap := c.rows > minRowsForTimeUnit && len(c.stretches) == c.rows
	if f.inDoubt() && f.unit == "s" && everyStepIsAGap {
		return f.suggestUnit("ms", "states no unit, and in seconds every step would be a gap: it may be in milliseconds")
	}
	return nil
}

// Speeds in m/s.
const (
	fastestVehicle = 125
	// fastestOnRoad holds for a foreign file that has no positions to confirm its speed.
	fastestOnRoad = 55
)

func (c *checker) checkTopSpeed() error {
	speed := c.channel(tacho.Speed)
	if !speed.inDoubt() {
		return nil
	}
	limit := float64(fastestVehicle)
	if c.foreign && c.distanceByPosition < minDistance {
		limit = fastestOnRoad
	}
	if top := speed.largest(); top > limit {
		why := fmt.Sprintf("reaches %g and states no unit, which is very fast for m/s: it may be in km/h or mph", top)
		return speed.suggestUnit("km/h", why)
	}
	return nil
}

func (c *checker) checkSpeedAgainstPositions() error {
	if c.speedAgreesWithPositions() {
		return nil
	}
	ratio := c.speedRatio()
	x := c.channel(tacho.PositionX)
	if ratio < centimetreRatio && x.inDoubt() && c.guessed {
		why := "moves about 100 times as far as the speed says: positions may be in centimetres, as with frame: unreal"
		return x.suggestUnit("cm", why)
	}
	speed := c.channel(tacho.Speed)
	if ratio > 1 && speed.inDoubt() {
		unit := "mph"
		if ratio > mphOrKmhRatio {
			unit = "km/h"
		}
		return speed.suggestUnit(unit, fmt.Sprintf("is %.2g times what the positions say, so it may not be in m/s", ratio))
	}
	return nil
}

func (c *checker) checkSteeringUnit() error {
	steering := c.channel(tacho.Steering)
	if c.foreign && steering.inDoubt() && steering.largest() > 0 && steering.largest() <= 1 {
		why := "stays within ±1 and states no unit: it may be a share of full lock, which also needs steering_lock_deg"
		return steering.suggestUnit("normalized", why)
	}
	return nil
}

// Z is no height if it varies by more than maxClimb, and by more than maxClimbRatio times what Y does.
const (
	maxClimb      = 100
	maxClimbRatio = 3
)

func (c *checker) checkUpAxis() error {
	y, z := c.channel(tacho.PositionY), c.channel(tacho.PositionZ)
	if c.foreign && z.span() > maxClimb && z.span() > maxClimbRatio*y.span() {
		return fmt.Errorf("the column %q varies far more than %q, so Y may be up. If so, add to a profile: frame: unity",
			z.title, y.title)
	}
	return nil
}

// The most that a pedal reads, with a little room for a sensor's error.
const (
	fullPedal        = 1.1
	fullPedalPercent = 101
)

func (c *checker) checkPedalUnits() error {
	for _, name := range []string{tacho.Throttle, tacho.Brake} {
		pedal := c.channel(name)
		if !pedal.inDoubt() || pedal.high <= fullPedal {
			continue
		}
		unit := `"%"`
		if pedal.high > fullPedalPercent {
			unit = "byte"
		}
		why := fmt.Sprintf("reaches %g and states no unit, and a pedal goes from 0 to 1: it may be in %% or a byte",
			pedal.high)
		return pedal.suggestUnit(unit, why)
	}
	return nil
}

// warnings says what was assumed of a file that is not refused, and what is odd about it.
func (c *checker) warnings() []string {
	var warnings []string
	if assumed := c.assumptions(); len(assumed) > 0 {
		warnings = append(warnings, "The file does not state these, so they are assumed: "+strings.Join(assumed, "; ")+".")
	}
	if !c.speedAgreesWithPositions() {
		warning := fmt.Sprintf("The speed is %.2g times what the positions and the clock say.", c.speedRatio())
		warnings = append(warnings, warning)
	}
	return warnings
}

func (c *checker) assumptions() []string {
	var assumed []string
	if c.foreign {
		for _, f := range c.layout.fields() {
			if f.inDoubt() {
				assumed = append(assumed, f.name+" in "+f.unit)
			}
		}
		if c.hasChannel(tacho.Steering) || c.hasChannel(tacho.PositionX) {
			assumed = append(assumed, "left positive and Z up")
		}
	}
	if c.layout.clock.usedLocalZone {
		assumed = append(assumed, "times in the sender's time zone")
	}
	return assumed
}

// channel returns the field that a channel is read from. If the file has none, it
// returns an empty one, which is not in doubt and has no span.
func (c *checker) channel(name string) *field {
	for _, f := range c.layout.channels {
		if f.name == name {
			return f
		}
	}
	return &field{}
}

func (c *checker) hasChannel(name string) bool { return c.channel(name).name == name }

// inDoubt reports whether nothing gave the field's unit or scale.
func (f *field) inDoubt() bool { return f.unitAssumed && f.Scale == nil }

// largest returns the largest size of the field's numbers, whatever their sign.
func (f *field) largest() float64 { return max(f.high, -f.low) }

func (f *field) span() float64 { return f.high - f.low }

// suggestUnit returns a refusal with the line of a profile that would state the unit.
func (f *field) suggestUnit(unit, why string) error {
	return fmt.Errorf("the column %q %s. If so, add to a profile: %s: {column: %q, unit: %s}",
		f.title, why, f.name, f.title, unit)
}
