package sampler

import (
	"math"
	"math/bits"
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

	// maxFields is the most fields that a sampler can have: the standard channels
	// and those that its Config declares.
	maxFields = int(SpeedLimit) + 1 + tacho.MaxChannels
)

// fieldsPerWord is the number of bits in one word of a fieldSet.
const fieldsPerWord = 64

// fieldSet has a bit for each field.
type fieldSet [(maxFields + fieldsPerWord - 1) / fieldsPerWord]uint64

func (s *fieldSet) add(f Field)           { s[f/fieldsPerWord] |= 1 << (f % fieldsPerWord) }
func (s *fieldSet) remove(f Field)        { s[f/fieldsPerWord] &^= 1 << (f % fieldsPerWord) }
func (s *fieldSet) contains(f Field) bool { return s[f/fieldsPerWord]&(1<<(f%fieldsPerWord)) != 0 }

// addAll adds the fields of another set.
func (s *fieldSet) addAll(other *fieldSet) {
	for i, word := range other {
		s[i] |= word
	}
}

// count returns the number of fields in the set.
func (s *fieldSet) count() int {
	count := 0
	for _, word := range s {
		if word != 0 { // most words are empty
			count += bits.OnesCount64(word)
		}
	}
	return count
}

// Frame is a convention for positions and directions. It changes no other
// channel: steering, head yaw and lane offset are always positive to the left.
type Frame uint8

// The frames.
const (
	Tacho  Frame = iota // right-handed, Z up, metres
	Unreal              // left-handed, X forward, Y right, Z up, centimetres
	Unity               // left-handed, Y up, metres
)

const centimetresPerMetre = 100

// convert turns one component of a position or direction into Tacho's frame,
// where it may be another component. Any other field is returned as it is.
func (frame Frame) convert(f Field, v float64) (Field, float64) {
	if f < PositionX || f > DirectionZ {
		return f, v
	}
	switch frame {
	case Unreal:
		if f == PositionY || f == DirectionY {
			v = 0 - v // unlike -v, this never gives a negative zero
		}
		if f <= PositionZ {
			v /= centimetresPerMetre
		}
	case Unity:
		// Y and Z change places, and each Z is the field after its Y.
		switch f {
		case PositionY, DirectionY:
			f++
		case PositionZ, DirectionZ:
			f--
		}
	}
	return f, v
}

// Sample is the vehicle's state at one moment. What is not set is not sampled,
// so channels may have rates of their own. The zero value is an empty sample.
type Sample struct {
	fields    fieldSet      // which of the values are set
	time      time.Duration // counts only with hasTime
	gear      int           // counts only with hasGear
	signal    string        // empty if it is not set
	states    []state       // from SetState, in the order of the calls
	hasTime   bool
	hasGear   bool
	badField  bool // Set was given a field that no sampler can have
	nonFinite bool // Set was given NaN or an infinity, so Record must look at each value

	// values is indexed by Field. It comes last, so that the standard channels
	// share cache lines with the fields above.
	values [maxFields]float64
}

// state is the value of a discrete state, such as the gear.
type state struct{ name, value string }

// SetTime gives the simulator's own clock, from the start of the drive. Without
// it the sample has the wall time since Start, which misdates samples when an
// engine runs several physics steps in one frame. In a fork, both go on from
// Fork.T.
func (s *Sample) SetTime(t time.Duration) {
	s.time = t
	s.hasTime = true
}

// Set gives a channel's value. NaN is the same as none.
func (s *Sample) Set(f Field, v float64) {
	if int(f) >= maxFields {
		s.badField = true
		return
	}
	s.fields.add(f)
	s.values[f] = v
	if !isFinite(v) {
		s.nonFinite = true
	}
}

// isFinite is one comparison, which NaN fails too.
func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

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
func (s *Sample) SetGear(gear int) {
	s.gear = gear
	s.hasGear = true
}

// SetSignal gives the turn signal as one of the tacho.Signal values. It is the
// lever's position, not the blinking lamp.
func (s *Sample) SetSignal(signal string) { s.signal = signal }

// SetState gives any other state, such as the wipers. Its first use declares it.
func (s *Sample) SetState(name, value string) {
	s.states = append(s.states, state{name, value})
}

// reset empties the sample. It leaves the values, which are too many to clear on
// each tick and mean nothing once their fields are unset.
func (s *Sample) reset() {
	s.fields = fieldSet{}
	s.signal = ""
	s.states = s.states[:0]
	s.hasTime = false
	s.hasGear = false
	s.badField = false
	s.nonFinite = false
}
