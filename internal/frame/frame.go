// Package frame turns positions and directions from a simulator's coordinates
// into Tacho's, which are right-handed, with Z up, in metres.
//
// Each convention is one [Frame] value. Files with a profile, JSON datagrams and
// the games' binary packets are all converted by these values.
package frame

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// Vector holds an X, a Y and a Z component.
type Vector [3]float64

// The indexes of a Vector.
const (
	X = iota
	Y
	Z
)

// Positions and Directions name the channel of each component of a Vector.
var (
	Positions  = [3]string{tacho.PositionX, tacho.PositionY, tacho.PositionZ}
	Directions = [3]string{tacho.DirectionX, tacho.DirectionY, tacho.DirectionZ}
)

// Length returns the vector's Euclidean length.
func (v Vector) Length() float64 {
	return math.Hypot(math.Hypot(v[X], v[Y]), v[Z])
}

// Axis is one of Tacho's axes, or its opposite.
type Axis struct {
	Index int     // X, Y or Z
	Sign  float64 // 1, or -1 for the opposite
}

var (
	plusX  = Axis{X, 1}
	minusX = Axis{X, -1}
	plusY  = Axis{Y, 1}
	minusY = Axis{Y, -1}
	plusZ  = Axis{Z, 1}
	minusZ = Axis{Z, -1}
)

// Frame is a simulator's convention for positions and angles.
type Frame struct {
	// Axes says where the frame's own X, Y and Z point in Tacho's frame. The
	// frame's handedness follows from them.
	Axes [3]Axis
	// LengthUnit is the unit of its positions, unless the source states another.
	LengthUnit string

	ahead     Axis // where a vehicle faces when its yaw and pitch are zero
	yawsTo    Axis // where it faces at a yaw of 90°
	pitchesTo Axis // where it faces at a pitch of 90°
}

var (
	// Tacho is Tacho's own frame.
	Tacho = Frame{
		Axes: [3]Axis{plusX, plusY, plusZ}, LengthUnit: "m",
		ahead: plusX, yawsTo: plusY, pitchesTo: plusZ,
	}
	// Unreal is left-handed, with X ahead, Y to the right and Z up.
	Unreal = Frame{
		Axes: [3]Axis{plusX, minusY, plusZ}, LengthUnit: "cm",
		ahead: plusX, yawsTo: minusY, pitchesTo: plusZ,
	}
	// Unity is left-handed, with X to the right, Y up and Z ahead. A positive
	// pitch is downwards. Forza has this frame too.
	Unity = Frame{
		Axes: [3]Axis{plusX, plusZ, plusY}, LengthUnit: "m",
		ahead: plusY, yawsTo: plusX, pitchesTo: minusZ,
	}
	// OpenGL is right-handed, with X to the right, Y up and Z backwards. Godot and OpenDS have this frame.
	OpenGL = Frame{
		Axes: [3]Axis{plusX, plusZ, minusY}, LengthUnit: "m",
		ahead: plusY, yawsTo: minusX, pitchesTo: plusZ,
	}
	// NED is right-handed, with X north, Y east and Z down.
	NED = Frame{
		Axes: [3]Axis{plusX, minusY, minusZ}, LengthUnit: "m",
		ahead: plusX, yawsTo: minusY, pitchesTo: plusZ,
	}
	// OutSim has Tacho's axes, but counts its heading anticlockwise from Y.
	OutSim = Frame{
		Axes: [3]Axis{plusX, plusY, plusZ}, LengthUnit: "m",
		ahead: plusY, yawsTo: minusX, pitchesTo: plusZ,
	}
)

// ByName returns the frame that a profile names. The empty name is Tacho's own.
func ByName(name string) (Frame, bool) {
	switch name {
	case "", "tacho":
		return Tacho, true
	case "unreal":
		return Unreal, true
	case "unity":
		return Unity, true
	case "opengl":
		return OpenGL, true
	case "ned":
		return NED, true
	}
	return Frame{}, false
}

// Convert returns a vector of this frame on Tacho's axes. It keeps the unit.
func (f Frame) Convert(own Vector) Vector {
	var v Vector
	for i, axis := range f.Axes {
		v.set(axis, own[i])
	}
	return v
}

// FromAngles returns the direction, in Tacho's frame, of a vehicle that has this
// yaw and pitch in radians.
func (f Frame) FromAngles(yaw, pitch float64) Vector {
	sinYaw, cosYaw := math.Sincos(yaw)
	sinPitch, cosPitch := math.Sincos(pitch)
	var v Vector
	v.set(f.ahead, cosYaw*cosPitch)
	v.set(f.yawsTo, sinYaw*cosPitch)
	v.set(f.pitchesTo, sinPitch)
	return v
}

// FromQuaternion returns the direction, in Tacho's frame, of a vehicle that has
// this rotation. The quaternion need not have a length of 1.
func (f Frame) FromQuaternion(w, x, y, z float64) Vector {
	k := 2 / (w*w + x*x + y*y + z*z)
	// Each case is the column of the rotation matrix for the frame's forward axis.
	forward := slices.IndexFunc(f.Axes[:], func(axis Axis) bool { return axis.Index == f.ahead.Index })
	var own Vector
	switch forward {
	case X:
		own = Vector{1 - k*(y*y+z*z), k * (x*y + w*z), k * (x*z - w*y)}
	case Y:
		own = Vector{k * (x*y - w*z), 1 - k*(x*x+z*z), k * (y*z + w*x)}
	case Z:
		own = Vector{k * (x*z + w*y), k * (y*z - w*x), 1 - k*(x*x+y*y)}
	}
	for i := range own {
		own[i] *= f.ahead.Sign * f.Axes[forward].Sign // The vehicle may face against that axis.
	}
	return f.Convert(own)
}

func (v *Vector) set(axis Axis, component float64) {
	v[axis.Index] = axis.Sign * component
}
