package tacho

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// The standard channels. The world frame is right-handed with Z up, and left
// is positive for steering, head yaw and lane offset.
const (
	Steering   = "steering"    // steering-wheel angle, deg
	Throttle   = "throttle"    // 0..1
	Brake      = "brake"       // 0..1
	Speed      = "speed"       // m/s
	HeadYaw    = "head_yaw"    // relative to the vehicle, deg
	HeadPitch  = "head_pitch"  // relative to the vehicle, deg
	PositionX  = "position_x"  // m
	PositionY  = "position_y"  // m
	PositionZ  = "position_z"  // m
	DirectionX = "direction_x" // forward unit vector
	DirectionY = "direction_y" // forward unit vector
	DirectionZ = "direction_z" // forward unit vector
	LaneOffset = "lane_offset" // from the current lane's centre, m
	SpeedLimit = "speed_limit" // m/s
)

// The standard states.
const (
	Gear       = "gear"        // "-1" reverse, "0" neutral, "1"...
	TurnSignal = "turn_signal" // one of the Signal values
)

// The values of the TurnSignal state.
const (
	SignalOff    = "off"
	SignalLeft   = "left"
	SignalRight  = "right"
	SignalHazard = "hazard"
)

// Channel declares a quantity that is sampled over time.
type Channel struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	// Tolerance is the most that the curve may differ from the samples, in
	// Unit. Zero keeps every value exactly.
	Tolerance float64 `json:"tolerance"`
	// Angle marks a value in degrees that wraps around.
	Angle bool `json:"angle,omitempty"`
	// Rest makes the curve exactly 0 wherever the samples stay at 0.
	Rest bool `json:"rest,omitempty"`
	// Min and Max, where set, bound the curve wherever they bound the samples.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
}

// StandardChannels returns the declarations that need not be sent.
func StandardChannels() []Channel {
	return []Channel{
		{Name: Steering, Unit: "deg", Tolerance: 0.5},
		{Name: Throttle, Unit: "0..1", Tolerance: 0.01, Rest: true, Min: new(0.0), Max: new(1.0)},
		{Name: Brake, Unit: "0..1", Tolerance: 0.01, Rest: true, Min: new(0.0), Max: new(1.0)},
		{Name: Speed, Unit: "m/s", Tolerance: 0.05, Rest: true, Min: new(0.0)},
		{Name: HeadYaw, Unit: "deg", Tolerance: 0.5, Angle: true},
		{Name: HeadPitch, Unit: "deg", Tolerance: 0.5, Angle: true},
		{Name: PositionX, Unit: "m", Tolerance: 0.05},
		{Name: PositionY, Unit: "m", Tolerance: 0.05},
		{Name: PositionZ, Unit: "m", Tolerance: 0.05},
		{Name: DirectionX, Unit: "1", Tolerance: 0.005},
		{Name: DirectionY, Unit: "1", Tolerance: 0.005},
		{Name: DirectionZ, Unit: "1", Tolerance: 0.005},
		{Name: LaneOffset, Unit: "m", Tolerance: 0.02},
		{Name: SpeedLimit, Unit: "m/s", Tolerance: 0.05},
	}
}

var standardChannels = StandardChannels()

// standardIndex gives the place of each name in standardChannels.
var standardIndex = func() map[string]int {
	index := map[string]int{}
	for i, c := range standardChannels {
		index[c.Name] = i
	}
	return index
}()

// DefaultChannel returns the declaration of a channel of which only the name
// is known: the standard one, or else an exact one with no unit.
func DefaultChannel(name string) Channel {
	i, ok := standardIndex[name]
	if !ok {
		return Channel{Name: name}
	}
	c := standardChannels[i]
	// The bounds are copied, so that the caller cannot change the standard ones.
	if c.Min != nil {
		c.Min = new(*c.Min)
	}
	if c.Max != nil {
		c.Max = new(*c.Max)
	}
	return c
}

// IsStandard reports whether name is one of the standard channels.
func IsStandard(name string) bool {
	_, ok := standardIndex[name]
	return ok
}

// CompareChannels orders names as tables show them: the standard channels in
// their usual order, and then the others by name.
func CompareChannels(a, b string) int {
	rank := func(name string) int {
		if i, ok := standardIndex[name]; ok {
			return i
		}
		return len(standardIndex)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// Range returns Min and Max, with an infinity for one that is not set.
func (c Channel) Range() (lo, hi float64) {
	lo, hi = math.Inf(-1), math.Inf(1)
	if c.Min != nil {
		lo = *c.Min
	}
	if c.Max != nil {
		hi = *c.Max
	}
	return lo, hi
}

// Equal reports whether c and d declare the same thing.
func (c Channel) Equal(d Channel) bool {
	cMin, cMax := c.Range()
	dMin, dMax := d.Range()
	if cMin != dMin || cMax != dMax {
		return false
	}
	// The bounds are pointers, which == would compare by address.
	c.Min, c.Max = nil, nil
	d.Min, d.Max = nil, nil
	return c == d
}

// Validate returns an error that names the first field that is wrong.
func (c Channel) Validate() error {
	if err := firstError(inField("name", CheckName(c.Name)), inField("unit", CheckText(c.Unit))); err != nil {
		return err
	}
	std := DefaultChannel(c.Name)
	lo, hi := c.Range()
	infiniteBound := (c.Min != nil && math.IsInf(lo, 0)) || (c.Max != nil && math.IsInf(hi, 0))
	ordered := lo < hi // false for NaN
	switch {
	case c.Name == Gear || c.Name == TurnSignal:
		return fmt.Errorf("name: %q is a state: send it as events", c.Name)
	case IsStandard(c.Name) && c.Unit != std.Unit:
		return fmt.Errorf("unit: %s is always in %s, not %q: convert it, or use another name", c.Name, std.Unit, c.Unit)
	case IsStandard(c.Name) && c.Angle && !std.Angle:
		return fmt.Errorf("angle: %s does not wrap around", c.Name)
	case c.Tolerance < 0 || math.IsNaN(c.Tolerance) || math.IsInf(c.Tolerance, 0):
		return fmt.Errorf("tolerance: %v must be a finite number, 0 or more", c.Tolerance)
	case infiniteBound || !ordered:
		return fmt.Errorf("min: %v and max %v must be finite, with min the smaller", lo, hi)
	case c.Rest && (c.Angle || lo > 0 || hi < 0):
		return errors.New("rest: needs a channel that is no angle and has 0 in its range")
	}
	return nil
}

// reserved are the other columns of the exported tables.
var reserved = []string{"t", "time", "timestamp", "session_id", "road_user", "mark"}

// CheckName reports whether name can name a channel or a state.
func CheckName(name string) error {
	if !isWellFormedName(name) {
		return fmt.Errorf("%.80q must be 1 to 64 of a-z, 0-9 and _, and start with a letter", name)
	}
	if slices.Contains(reserved, name) {
		return fmt.Errorf("%q is reserved", name)
	}
	return nil
}

// isWellFormedName is a loop and not a pattern, because it runs for every event.
func isWellFormedName(name string) bool {
	const maxLength = 64
	if name == "" || len(name) > maxLength {
		return false
	}
	for i := range len(name) {
		c := name[i]
		isLetter := c >= 'a' && c <= 'z'
		mayFollow := (c >= '0' && c <= '9') || c == '_'
		if !isLetter && (i == 0 || !mayFollow) {
			return false
		}
	}
	return true
}

// isGear accepts one spelling of each gear, so that equal gears have equal text.
func isGear(value string) bool {
	const reverse, highest = -1, 99
	gear, err := strconv.Atoi(value)
	if err != nil || gear < reverse || gear > highest {
		return false
	}
	return strconv.Itoa(gear) == value
}

func checkStateValue(state, value string) error {
	switch state {
	case Gear:
		if !isGear(value) {
			return fmt.Errorf("gear %.80q must be -1 (reverse), 0 (neutral) or 1 to 99", value)
		}
	case TurnSignal:
		if value != SignalOff && value != SignalLeft && value != SignalRight && value != SignalHazard {
			return fmt.Errorf("turn_signal %.80q must be off, left, right or hazard", value)
		}
	}
	return CheckText(value)
}
