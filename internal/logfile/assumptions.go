package logfile

// This file says what stays assumed of a file that is not refused, and what is odd about it.

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

func (c *checker) warnings() []string {
	var warnings []string
	add := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if assumed := c.assumptions(); len(assumed) > 0 {
		add("The file does not state these, so they are assumed: %.800s.%s", strings.Join(assumed, "; "), c.impliedTopSpeed())
	}
	warnings = append(warnings, c.layout.overruledUnits()...)
	warnings = append(warnings, c.layout.unreadFaults()...)
	if c.layout.hasUnreadSignals() {
		add("The file seems to have one signal in each row, and none is read. To read them, give signals in a profile.")
	}
	if speed := c.channel(tacho.Speed); speed.low > speed.high {
		add("The column %.80q has no value, so the drive has no speed.", speed.title)
	}
	if metres := c.drift.furthest; metres > 0 {
		add("The speed is 0 while the positions move by %.0f m, so it may be false.", metres)
	}
	if ratio, contradict := c.positionsContradictSpeed(); contradict {
		add("The speed is %.2g times what the positions and the clock say.", ratio)
	}
	if c.steersAgainstTurns() {
		add("The vehicle turns right where the steering says left.")
	}
	if c.everyStepIsAGap() {
		step := c.meanStep().Seconds()
		add("The rows are %.3g s apart, so each step is a gap. To join them, add to a profile: max_gap_s: %.0f.",
			step, math.Ceil(2*step))
	}
	for _, f := range c.layout.states {
		if f.betweenGears > 0 {
			add("The gear is between two in %s, where the one before is kept.", hint.Count(f.betweenGears, "row", "rows"))
		}
	}
	for _, doubt := range c.blankDoubts() {
		add("The file %s.", doubt)
	}
	return warnings
}

// impliedTopSpeed returns sentences to follow the assumptions, if the speed's unit is among them.
// A wrong unit shows best in the one that a driver knows.
func (c *checker) impliedTopSpeed() string {
	speed := c.channel(tacho.Speed)
	if !c.unitStaysAssumed(speed) {
		return ""
	}
	top := max(math.Abs(speed.scaled(speed.low)), math.Abs(speed.scaled(speed.high))) * speed.factor
	return fmt.Sprintf(" That makes the top speed %.0f km/h. If the vehicle did not go that fast, state the speed's unit.",
		top/unitFactors["m/s"]["km/h"])
}

// assumptions lists what neither the file nor the profile states, and nothing else in the file confirms.
func (c *checker) assumptions() []string {
	l := c.layout
	var assumed []string
	if l.time.Rate != 0 && l.time.Assumed {
		assumed = append(assumed, fmt.Sprintf("%g rows a second", l.time.Rate))
	}
	for _, f := range l.fields() {
		if c.unitStaysAssumed(f) {
			assumed = append(assumed, f.name+" in "+f.unit)
		}
	}
	assumed = append(assumed, c.steeringAssumptions()...)
	if c.foreign && l.profile.Frame == "" && c.hasChannel(tacho.PositionY) {
		assumed = append(assumed, "right-handed axes with Z up")
	}
	for _, name := range []string{tacho.HeadYaw, tacho.LaneOffset} {
		if c.foreign && c.hasChannel(name) && c.channel(name).Scale == nil {
			assumed = append(assumed, name+" positive to the left")
		}
	}
	if l.clock.usedLocalZone {
		assumed = append(assumed, "times in the sender's time zone")
	}
	return assumed
}

func (c *checker) unitStaysAssumed(f *field) bool {
	_, turnsConfirmSteering := c.turning.steeringPerBend()
	isOfMotion := f == c.layout.time || f.name == tacho.Speed || strings.HasPrefix(f.name, "position_")
	switch {
	case !f.inDoubt(), f.low > f.high && f != c.layout.time:
		return false
	case f.unit == "1", slices.Contains([]string{latitude, longitude}, f.name):
		return false // These have one unit.
	case isOfMotion && c.positionsConfirmSpeed(), f.name == tacho.Steering && f.unit == "deg" && turnsConfirmSteering:
		return false
	case f.Assumed || c.foreign:
		return true
	}
	// Tacho's own titles say Tacho's own units. But any program may call a column speed or steering.
	return f.name == tacho.Speed || f.name == tacho.Steering
}

func (c *checker) steeringAssumptions() []string {
	if !c.hasChannel(tacho.Steering) {
		return nil
	}
	var assumed []string
	steering := c.channel(tacho.Steering)
	profile := c.layout.profile
	if steering.isShareOfLock() && (profile.builtIn || steering.Assumed) {
		assumed = append(assumed, fmt.Sprintf("a steering lock of %g°", profile.SteeringLock))
	}
	if _, known := c.turning.steeringPerBend(); !known && c.foreign && steering.Scale == nil {
		assumed = append(assumed, "steering positive to the left")
	}
	return assumed
}
