package sampler

import (
	"math"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Field is a channel's place in a Sample. Sampler.Field gives those of declared
// channels.
type Field uint16

// The standard channels, in the units that package tacho gives.
const (
	Steering Field = iota
	Throttle
	Brake
	Speed
	HeadYaw
	HeadPitch
	PositionX
	PositionY
	PositionZ
	DirectionX
	DirectionY
	DirectionZ
	LaneOffset
	SpeedLimit

	maxFields = int(SpeedLimit) + 1 + tacho.MaxChannels
)

// fieldSet has a bit for each field.
type fieldSet [(maxFields + 63) / 64]uint64

// Frame is a convention for positions and directions. It changes no other
// channel: steering, head yaw and lane offset are always positive to the left.
type Frame uint8

// The frames.
const (
	Tacho  Frame = iota // right-handed, Z up, metres
	Unreal              // left-handed, X forward, Y right, Z up, centimetres
	Unity               // left-handed, Y up, metres
)

// convert turns one component of a position or direction into Tacho's frame.
func (frame Frame) convert(f Field, v float64) (Field, float64) {
	switch {
	case f < PositionX || f > DirectionZ:
	case frame == Unreal:
		if f == PositionY || f == DirectionY {
			v = 0 - v // never -0
		}
		if f <= PositionZ {
			v /= 100
		}
	case frame == Unity && (f == PositionY || f == DirectionY):
		f++
	case frame == Unity && (f == PositionZ || f == DirectionZ):
		f--
	}
	return f, v
}

// Sample is the vehicle's state at one moment. What is not set is not sampled,
// so channels may have rates of their own. The zero value is an empty sample.
type Sample struct {
	has                      fieldSet
	time                     time.Duration
	gear                     int
	signal                   string
	states                   []state
	timed, hasGear, badField bool
	odd                      bool // a value may be NaN or infinite

	values [maxFields]float64 // last, so that the standard ones share cache lines with the rest
}

type state struct{ name, value string }

// SetTime gives the simulator's own clock, from the start of the drive. Without
// it the sample has the wall time since Start, which misdates samples when an
// engine runs several physics steps in one frame. In a fork, both go on from
// Fork.T.
func (s *Sample) SetTime(t time.Duration) { s.time, s.timed = t, true }

// Set gives a channel's value. NaN is the same as none.
func (s *Sample) Set(f Field, v float64) {
	if int(f) >= maxFields {
		s.badField = true
		return
	}
	s.has[f/64] |= 1 << (f % 64)
	if s.values[f] = v; !(math.Abs(v) <= math.MaxFloat64) {
		s.odd = true
	}
}

// SetPosition gives the vehicle's position in the sampler's Frame.
func (s *Sample) SetPosition(x, y, z float64) { s.setVector(PositionX, x, y, z) }

// SetDirection gives its forward unit vector in the sampler's Frame.
func (s *Sample) SetDirection(x, y, z float64) { s.setVector(DirectionX, x, y, z) }

func (s *Sample) setVector(first Field, x, y, z float64) {
	s.Set(first, x)
	s.Set(first+1, y)
	s.Set(first+2, z)
}

// SetGear gives the gear: -1 for reverse, 0 for neutral, or 1 and up. As with
// every state, it may be set on each sample, and only its changes are sent.
func (s *Sample) SetGear(gear int) { s.gear, s.hasGear = gear, true }

// SetSignal gives the turn signal as one of the tacho.Signal values. It is the
// lever's position, not the blinking lamp.
func (s *Sample) SetSignal(signal string) { s.signal = signal }

// SetState gives any other state, such as the wipers. Its first use declares it.
func (s *Sample) SetState(name, value string) { s.states = append(s.states, state{name, value}) }

func (s *Sample) reset() {
	s.has, s.signal, s.states = fieldSet{}, "", s.states[:0]
	s.timed, s.hasGear, s.badField, s.odd = false, false, false, false
}
