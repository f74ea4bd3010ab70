package logfile

// This file refuses a file in which something that was assumed cannot be true.
// Each refusal has the fix that would mend it.

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// checker judges the evidence of a whole file.
type checker struct {
	*evidence
	layout *layout
	// guessed says that no profile was given or recognised.
	guessed bool
	// foreign says that the file is not Tacho's own CSV, whose units and frame need no stating.
	foreign bool
	// isStream says that the file is to be merged into drives.
	isStream bool
}

func newChecker(l *layout, guessed bool) *checker {
	hasOtherTitle := slices.ContainsFunc(l.fields(), func(f *field) bool {
		return f.index != noColumn && titleKey(f.title) != titleKey(f.name) && bareKey(f.title) != titleKey(f.name)
	})
	return &checker{evidence: newEvidence(l), layout: l, guessed: guessed, foreign: hasOtherTitle}
}

// refusal returns an error for a file in which an assumption would store wrong numbers.
func (c *checker) refusal() error {
	checks := []func() error{
		c.checkClockMoves,
		c.checkTimeUnit,
		c.checkTopSpeed,
		c.checkSpeedAgainstPositions,
		c.checkSpeedAgainstLimit,
		c.checkSpeedAgainstTrip,
		c.checkAcceleration,
		c.checkUpAxis,
		c.checkSteeringUnit,
		c.checkSteeringSign,
		c.checkPedalUnits,
		c.checkGears,
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkClockMoves() error {
	if c.rows > 1 && c.stretches[len(c.stretches)-1].last == 0 {
		err := errors.New("every row has the same time, as when a spreadsheet has rounded it: " +
			"use the file as it was first written, or give the rate of its rows in a profile")
		return withFix(err, func(p *Profile, _ *sample) { p.Time = Column{Rate: usualRate, Assumed: true} })
	}
	return nil
}

func (c *checker) checkTimeUnit() error {
	f := c.layout.time
	if f.inDoubt() && c.everyStepIsAGap() && smallerTimeUnit[f.unit] != "" {
		why := fmt.Sprintf("states no unit, and in %s every step would be a gap", f.unit)
		return f.suggestUnit(smallerTimeUnit[f.unit], why)
	}
	const shortestStep = tacho.Second / 10_000
	if f.inDoubt() && f.unit == "s" && c.rows > 1 && c.meanStep() < shortestStep {
		return f.suggestUnit("days", "states no unit, and hardly moves: it may be in days, as a spreadsheet counts time")
	}
	return nil
}

var smallerTimeUnit = map[string]string{"s": "ms", "ms": "us", "us": "ns"}

// Speeds in m/s.
const (
	fastestVehicle = 125
	// fastestOnRoad holds for a foreign file that has no positions to confirm its speed.
	fastestOnRoad = 55
)

func (c *checker) checkTopSpeed() error {
	speed := c.channel(tacho.Speed)
	_, hasPositions := c.speedRatio()
	limit := float64(fastestVehicle)
	if c.guessed && c.foreign && !hasPositions {
		limit = fastestOnRoad
	}
	if !speed.inDoubt() || c.topSpeed <= limit {
		return nil
	}
	unit := "km/h"
	if units, found := c.unitsThatAgree(); found && units[speed] != "" {
		unit = units[speed]
	} else if c.topSpeed/speed.factor > 4*fastestVehicle {
		unit = "cm/s"
	}
	why := fmt.Sprintf("reaches %g and states no unit, which is very fast for %s: it may be in km/h or mph",
		speed.largest(), speed.unit)
	return speed.suggestUnit(unit, why)
}

// agrees reports whether two measures of one distance are as near as real ones are.
func agrees(ratio float64) bool { return ratio > 0.6 && ratio < 1.6 }

// positionsConfirmSpeed reports whether the speed, the positions and the clock say the same.
func (c *checker) positionsConfirmSpeed() bool {
	ratio, known := c.speedRatio()
	return known && c.hasChannel(tacho.Speed) && agrees(ratio)
}

// positionsContradictSpeed returns the ratio of the speed to what the positions and the clock say.
func (c *checker) positionsContradictSpeed() (ratio float64, contradict bool) {
	ratio, known := c.speedRatio()
	return ratio, known && c.hasChannel(tacho.Speed) && !agrees(ratio)
}

func (c *checker) checkSpeedAgainstPositions() error {
	ratio, contradict := c.positionsContradictSpeed()
	speed, clock, x := c.channel(tacho.Speed), c.layout.time, c.channel(tacho.PositionX)
	if !contradict {
		return nil
	}
	why := fmt.Sprintf("states no unit, and the speed is %.2g times what the positions say", ratio)
	units, found := c.unitsThatAgree()
	switch {
	case units[speed] != "":
		return speed.suggestUnit(units[speed], why)
	case units[x] != "":
		return withFix(x.suggestUnit(units[x], why), c.fixPositions(units[x]))
	case found:
		return clock.suggestUnit(units[clock], why)
	}
	for _, f := range []*field{speed, clock} {
		if f.inDoubt() {
			return f.suggestUnit(f.unit, why+", which no unit explains: check the columns, and state the unit")
		}
	}
	return nil // Every unit is stated, so this is only a warning.
}

// fixPositions gives every component of the position a unit.
func (c *checker) fixPositions(unit string) fix {
	return func(p *Profile, s *sample) {
		for _, name := range []string{tacho.PositionX, tacho.PositionY, tacho.PositionZ} {
			if c.hasChannel(name) {
				c.channel(name).assumeUnit(unit)(p, s)
			}
		}
	}
}

// unitsThatAgree returns the units that make the speed agree best with the positions,
// for those of the speed, the clock and the position that may be wrong and would change.
func (c *checker) unitsThatAgree() (units map[*field]string, found bool) {
	ratio, known := c.speedRatio()
	if !known {
		return nil, false
	}
	speed, clock, x := c.channel(tacho.Speed), c.layout.time, c.channel(tacho.PositionX)
	// A change must explain the ratio well, and each change makes it less likely.
	const costOfChange, mostCost = 0.05, 0.3
	best := mostCost
	for _, speedUnit := range speed.alternatives("m/s", "km/h", "mph", "cm/s", "ft/s") {
		for _, timeUnit := range clock.alternatives("s", "min", "ms") {
			for _, lengthUnit := range x.alternatives("m", "cm", "ft", "mm") {
				changed := map[*field]string{}
				cost := math.Abs(math.Log(ratio * speedUnit.change * timeUnit.change / lengthUnit.change))
				for f, unit := range map[*field]alternative{speed: speedUnit, clock: timeUnit, x: lengthUnit} {
					if unit.name != f.unit {
						changed[f] = unit.name
						cost += costOfChange
					}
				}
				if cost < best && len(changed) > 0 {
					best, units = cost, changed
				}
			}
		}
	}
	return units, units != nil
}

// alternative is a unit that a field may be in, and what that would multiply its values by.
type alternative struct {
	name   string
	change float64
}

// alternatives returns the field's own unit, and then any of the units that it may be in instead.
func (f *field) alternatives(target string, others ...string) []alternative {
	all := []alternative{{f.unit, 1}}
	if !f.inDoubt() && !f.unitFromBuiltIn {
		return all
	}
	for _, unit := range append([]string{target}, others...) {
		if unit != f.unit {
			all = append(all, alternative{unit, unitFactors[target][unit] / f.factor})
		}
	}
	return all
}

func (c *checker) checkSpeedAgainstLimit() error {
	speed, limit := c.channel(tacho.Speed), c.channel(tacho.SpeedLimit)
	doubtsSpeed := speed.inDoubt() && speed.unit == "m/s" && !c.positionsConfirmSpeed()
	doubtsLimit := limit.inDoubt() && limit.unit == "m/s"
	signposted := c.limit.signposted
	switch {
	case doubtsLimit && signposted > 0 && doubtsSpeed:
		why := fmt.Sprintf("states no unit, and its limit of %g is too high for m/s: both may be in km/h or mph", signposted)
		err := fmt.Errorf("%w, and %s", speed.suggestUnit("km/h", why), limit.lineWithUnit("km/h"))
		return withFix(err, func(p *Profile, s *sample) {
			speed.assumeUnit("km/h")(p, s)
			limit.assumeUnit("km/h")(p, s)
		})
	case doubtsLimit && speed.unit != "" && speed.unit != "m/s":
		return limit.suggestUnit(speed.unit, "states no unit, and the speed is in "+speed.unit)
	case doubtsLimit && signposted > 0:
		return limit.suggestUnit("km/h", fmt.Sprintf("states no unit, and %g is too high a limit for m/s", signposted))
	case doubtsSpeed && c.limit.isMostlyFarOver():
		unit := "km/h"
		if limit.unit == "mph" {
			unit = limit.unit
		}
		return speed.suggestUnit(unit, "states no unit, and in m/s it is over twice its limit for most of the drive")
	}
	return nil
}

// checkSpeedAgainstTrip holds the speed and the clock against a column that counts the distance.
func (c *checker) checkSpeedAgainstTrip() error {
	metresPerUnit, known := c.trip.metresPerUnit()
	speed, clock := c.channel(tacho.Speed), c.layout.time
	if !known || !c.hasChannel(tacho.Speed) || c.positionsConfirmSpeed() {
		return nil
	}
	isExplainedBy := func(change float64) bool {
		return slices.ContainsFunc(c.layout.tripUnits(), func(unit string) bool {
			return math.Abs(math.Log(metresPerUnit*change/unitFactors["m"][unit])) < 0.12
		})
	}
	why := fmt.Sprintf("states no unit, and the speed and the clock do not give the distance in %q",
		c.layout.header[c.layout.trip])
	for _, timeUnit := range clock.alternatives("s", "min") {
		for _, speedUnit := range speed.alternatives("m/s", "km/h", "mph") {
			switch {
			case !isExplainedBy(speedUnit.change * timeUnit.change):
			case speedUnit.name != speed.unit:
				return speed.suggestUnit(speedUnit.name, why)
			case timeUnit.name != clock.unit:
				return clock.suggestUnit(timeUnit.name, why)
			default:
				return nil
			}
		}
	}
	return nil // The column counts something else.
}

func (c *checker) checkAcceleration() error {
	speed, clock := c.channel(tacho.Speed), c.layout.time
	if c.positionsConfirmSpeed() {
		return nil
	}
	const why = "states no unit, and the speed then changes by %.0f m/s each second, which no car keeps up"
	switch {
	case clock.inDoubt() && clock.unit == "s" && c.perTenth.worst > 0:
		return clock.suggestUnit("min", fmt.Sprintf(why, c.perTenth.worst))
	case speed.inDoubt() && speed.unit == "m/s" && c.perSecond.worst > 0:
		return speed.suggestUnit("km/h", fmt.Sprintf(why, c.perSecond.worst))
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
	if c.layout.profile.Frame != "" || !c.foreign || z.span() <= maxClimb || z.span() <= maxClimbRatio*y.span() {
		return nil
	}
	err := fmt.Errorf("the column %q varies far more than %q, so Y may be up. If so, add to a profile: frame: unity",
		z.title, y.title)
	return withFix(err, func(p *Profile, _ *sample) { p.Frame = "unity" })
}

const (
	// leastSteeringPerBend is in degrees for a curvature of 1/m. It is that of the road wheels of a kart.
	// A car's steering wheel has about 2,000, and in radians about 40.
	leastSteeringPerBend = 75
	// leastRadiansPerBend is about 40 for radians, and about 5 for a share of full lock.
	leastRadiansPerBend = 15
	// mostRadians is more than a steering wheel turns, and less than a corner takes in degrees.
	mostRadians = 10
	// usualLock is the angle in degrees that is assumed for full lock.
	usualLock = 450
)

func (c *checker) checkSteeringUnit() error {
	steering := c.channel(tacho.Steering)
	largest := steering.largest()
	if !steering.inDoubt() || steering.unit != "deg" || largest <= 0 {
		return nil
	}
	perBend, known := c.turning.steeringPerBend()
	why := fmt.Sprintf("stays within ±%.3g and states no unit", largest)
	switch {
	case known && math.Abs(perBend) >= leastSteeringPerBend:
		return nil
	case known:
		why += ", which in degrees is too little for how the vehicle turns"
	case !c.guessed || !c.foreign:
		return nil
	}
	isShare := largest <= 1 && (!known || math.Abs(perBend) < leastRadiansPerBend)
	switch {
	case isShare:
		return steering.suggestUnit("normalized", why+": it may be a share of full lock, which also needs steering_lock_deg")
	case largest <= mostRadians:
		return steering.suggestUnit("rad", why+": it may be in radians")
	}
	return nil
}

// steersAgainstTurns reports whether the vehicle turns right as it steers left.
func (c *checker) steersAgainstTurns() bool {
	perBend, known := c.turning.steeringPerBend()
	return known && perBend < 0
}

func (c *checker) checkSteeringSign() error {
	steering := c.channel(tacho.Steering)
	signIsStated := steering.Scale != nil && !c.layout.profile.builtIn
	if signIsStated || !c.steersAgainstTurns() {
		return nil
	}
	scale := -steering.scale()
	err := fmt.Errorf("the vehicle turns right where the column %q says left, so that may be positive to the right "+
		"(or the axes are left-handed, which frame says). If so, add to a profile: steering: {column: %q, scale: %g}",
		steering.title, steering.title, scale)
	return withFix(err, steering.edit(func(c *Column) { c.Scale = &scale }))
}

// The most that a pedal reads, with a little room for a sensor's error.
const (
	fullPedal        = 1.1
	fullPedalPercent = 101
	fullPedalByte    = 255
)

func (c *checker) checkPedalUnits() error {
	for _, name := range []string{tacho.Throttle, tacho.Brake} {
		pedal := c.channel(name)
		if !pedal.inDoubt() || pedal.high*pedal.factor <= fullPedal {
			continue
		}
		why := fmt.Sprintf("reaches %g and states no unit, and a pedal goes from 0 to 1", pedal.high)
		switch {
		case pedal.high <= fullPedalPercent:
			return pedal.suggestUnit("%", why+": it may be in % or a byte")
		case pedal.high <= fullPedalByte:
			return pedal.suggestUnit("byte", why+": it may be a byte")
		}
		err := fmt.Errorf("the column %q %s: give a profile with its scale, or keep it as a channel of its own", pedal.title, why)
		return withFix(err, pedal.keepAsItIs())
	}
	return nil
}

// checkGears refuses a column of gears that is mostly between two.
func (c *checker) checkGears() error {
	const fewestRows = 10
	for _, f := range c.layout.states {
		if f.name == tacho.Gear && c.rows > fewestRows && 2*f.betweenGears > c.rows {
			err := fmt.Errorf("the column %q is mostly no whole number, so it may be a ratio and not the gear", f.title)
			return withFix(err, f.keepAsItIs())
		}
	}
	return nil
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
