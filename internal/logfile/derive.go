package logfile

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
)

// The inputs of a profile, which channels are worked out from.
const (
	yaw         = "yaw"
	pitch       = "pitch"
	quaternionW = "quaternion_w"
	quaternionX = "quaternion_x"
	quaternionY = "quaternion_y"
	quaternionZ = "quaternion_z"
	latitude    = "latitude"
	longitude   = "longitude"
	altitude    = "altitude"
	velocityX   = "velocity_x"
	velocityY   = "velocity_y"
	velocityZ   = "velocity_z"
	// These two are letters, which give the signs of the latitude and the longitude.
	northSouth = "north_south"
	eastWest   = "east_west"
)

// inputUnits gives the unit that each input is converted into.
var inputUnits = map[string]string{
	yaw: "deg", pitch: "deg",
	quaternionW: "1", quaternionX: "1", quaternionY: "1", quaternionZ: "1",
	latitude: "deg", longitude: "deg", altitude: "m",
	velocityX: "m/s", velocityY: "m/s", velocityZ: "m/s",
}

const radiansPerDegree = math.Pi / 180

// places gives the index of each name in a row's values.
type places map[string]int

// has reports whether all the names have a place.
func (p places) has(names ...string) bool {
	for _, name := range names {
		if _, ok := p[name]; !ok {
			return false
		}
	}
	return true
}

// namedValues is a row's values, with their places.
type namedValues struct {
	places places
	values []float64
}

// get returns a value, or 0 if the file has no such column.
func (n namedValues) get(name string) float64 {
	if i, ok := n.places[name]; ok {
		return n.values[i]
	}
	return 0
}

// sampled returns a value, or NaN if the file has no such column.
func (n namedValues) sampled(name string) float64 {
	if i, ok := n.places[name]; ok {
		return n.values[i]
	}
	return math.NaN()
}

// set stores a value, unless it is infinite or the drive has no such channel.
func (n namedValues) set(name string, v float64) {
	if i, ok := n.places[name]; ok && !math.IsInf(v, 0) {
		n.values[i] = withoutNegativeZero(v)
	}
}

func (n namedValues) setDirection(direction frame.Vector) {
	for i, name := range frame.Directions {
		n.set(name, direction[i])
	}
}

// deriver turns the values of a row, as they were read, into those of the drive's
// channels: into Tacho's frame, and with the channels that are worked out from inputs.
type deriver struct {
	frame frame.Frame
	// channels are the drive's: first those that the file has, and then those that are worked out.
	channels []tacho.Channel
	signs    []float64 // 1 or -1 for each channel that the file has, to turn it into Tacho's frame
	inputs   places    // of the inputs, in a row as it was read
	outputs  places    // of the channels, in a finished row
	steps    []step    // run in order

	origin *geoPoint // the first fix of any road user; each part is NaN until a row has had it
	// leavesSpeed says that the speed is declared, and is left for a speedometer to work out.
	leavesSpeed bool
	gearPlace   int // in a row's states, or -1
}

// step works out some of a row's channels.
type step func(inputs, channels namedValues, r *Row)

func newDeriver(l *layout) (*deriver, error) {
	d := &deriver{
		frame:     l.frame,
		inputs:    places{},
		outputs:   places{},
		gearPlace: slices.Index(l.stateNames(), tacho.Gear),
		origin:    &geoPoint{math.NaN(), math.NaN(), math.NaN()},
	}
	for _, f := range l.channels {
		d.addFileChannel(f)
	}
	for i, f := range l.inputs {
		d.inputs[f.name] = len(l.channels) + i
	}

	if d.inputs.has(latitude, longitude) {
		d.addStep(d.positionFromFix, components(frame.Positions, d.inputs.has(altitude))...)
	}
	if d.inputs.has(quaternionW, quaternionX, quaternionY, quaternionZ) {
		d.addStep(d.directionFromQuaternion, frame.Directions[:]...)
	}
	if d.inputs.has(yaw) {
		d.addStep(d.directionFromAngles, components(frame.Directions, d.inputs.has(pitch))...)
	}
	if d.inputs.has(velocityX, velocityY) {
		d.addStep(speedFromVelocity, tacho.Speed)
	}
	if l.profile.SpeedFrom != "" {
		if !d.outputs.has(tacho.PositionX) {
			err := errors.New("speed_from: there is no position")
			if l.owner != "" {
				return nil, fmt.Errorf("%s: %w", l.owner, err)
			}
			return nil, withFix(err, func(p *Profile, _ *sample) { p.SpeedFrom = "" })
		}
		d.leavesSpeed = !d.outputs.has(tacho.Speed)
	}
	if d.leavesSpeed {
		d.declare(tacho.DefaultChannel(tacho.Speed))
	}
	if l.profile.Channels[tacho.Throttle].Signed && d.outputs.has(tacho.Throttle) {
		if !d.outputs.has(tacho.Brake) {
			d.declare(tacho.DefaultChannel(tacho.Brake))
		}
		d.steps = append(d.steps, d.splitThrottle)
	}
	return d, nil
}

// components returns the channels of a vector, with or without its Z.
func components(vector [3]string, withZ bool) []string {
	if withZ {
		return vector[:]
	}
	return vector[:frame.Z]
}

// addFileChannel declares a channel that is read from a column. A component of a
// position or a direction becomes the one that it is in Tacho's frame.
func (d *deriver) addFileChannel(f *field) {
	name := f.name
	sign := 1.0
	for _, vector := range [][3]string{frame.Positions, frame.Directions} {
		if own := slices.Index(vector[:], f.name); own >= 0 {
			axis := d.frame.Axes[own]
			name = vector[axis.Index]
			sign = axis.Sign
		}
	}
	channel := tacho.DefaultChannel(name)
	if !tacho.IsStandard(name) {
		channel.Unit = f.unit
	}
	if f.Tolerance != nil {
		channel.Tolerance = *f.Tolerance
	}
	d.declare(channel)
	d.signs = append(d.signs, sign)
}

// addStep adds a step that works out some channels, unless the drive already has the first of them.
func (d *deriver) addStep(s step, channels ...string) {
	if d.outputs.has(channels[0]) {
		return
	}
	for _, name := range channels {
		if !d.outputs.has(name) {
			d.declare(tacho.DefaultChannel(name))
		}
	}
	d.steps = append(d.steps, s)
}

func (d *deriver) declare(channel tacho.Channel) {
	d.outputs[channel.Name] = len(d.channels)
	d.channels = append(d.channels, channel)
}

// apply replaces a row's values with those of d.channels. It needs the rows in order of time.
func (d *deriver) apply(r *Row) {
	values := slices.Repeat([]float64{math.NaN()}, len(d.channels))
	for i, sign := range d.signs {
		values[i] = withoutNegativeZero(sign * r.Values[i])
	}
	inputs := namedValues{d.inputs, r.Values}
	channels := namedValues{d.outputs, values}
	for _, step := range d.steps {
		step(inputs, channels, r)
	}
	r.Values = values
}

func (d *deriver) directionFromAngles(inputs, channels namedValues, _ *Row) {
	yawRadians := inputs.get(yaw) * radiansPerDegree
	pitchRadians := inputs.get(pitch) * radiansPerDegree
	channels.setDirection(d.frame.FromAngles(yawRadians, pitchRadians))
}

func (d *deriver) directionFromQuaternion(inputs, channels namedValues, _ *Row) {
	w, x, y, z := inputs.get(quaternionW), inputs.get(quaternionX), inputs.get(quaternionY), inputs.get(quaternionZ)
	channels.setDirection(d.frame.FromQuaternion(w, x, y, z))
}

func speedFromVelocity(inputs, channels namedValues, _ *Row) {
	velocity := frame.Vector{inputs.get(velocityX), inputs.get(velocityY), inputs.get(velocityZ)}
	channels.set(tacho.Speed, velocity.Length())
}

// splitThrottle turns a throttle below 0 into the brake, or in reverse gear into the throttle.
func (d *deriver) splitThrottle(_, channels namedValues, r *Row) {
	throttle, brake := channels.get(tacho.Throttle), channels.get(tacho.Brake)
	if math.IsNaN(throttle) {
		return
	}
	if math.IsNaN(brake) {
		brake = 0
	}
	if d.gearPlace >= 0 && r.States[d.gearPlace] == "-1" {
		throttle = math.Abs(throttle)
	}
	channels.set(tacho.Throttle, max(throttle, 0))
	channels.set(tacho.Brake, max(brake, -throttle))
}

// geoPoint is a satellite fix, in degrees and metres.
type geoPoint struct{ latitude, longitude, altitude float64 }

// The WGS 84 ellipsoid.
const (
	equatorRadius       = 6378137 // m
	eccentricitySquared = 6.69437999014e-3
)

// positionFromFix gives metres east, north and up of the first fix, by the radii
// of the ellipsoid there.
func (d *deriver) positionFromFix(inputs, channels namedValues, _ *Row) {
	fix := geoPoint{inputs.get(latitude), inputs.get(longitude), inputs.get(altitude)}
	if fix.latitude == 0 && fix.longitude == 0 {
		return // Receivers give 0, 0 until they have a fix.
	}
	origin := d.origin
	setIfNaN(&origin.latitude, fix.latitude)
	setIfNaN(&origin.longitude, fix.longitude)
	setIfNaN(&origin.altitude, fix.altitude)

	radiansEast := math.Remainder(fix.longitude-origin.longitude, 360) * radiansPerDegree
	radiansNorth := (fix.latitude - origin.latitude) * radiansPerDegree
	sin, cos := math.Sincos(origin.latitude * radiansPerDegree)
	wSquared := 1 - eccentricitySquared*sin*sin // Geodesy calls the root of this W.
	normalRadius := equatorRadius / math.Sqrt(wSquared)
	channels.set(tacho.PositionX, radiansEast*normalRadius*cos)
	channels.set(tacho.PositionY, radiansNorth*normalRadius*(1-eccentricitySquared)/wSquared)
	if d.inputs.has(altitude) {
		channels.set(tacho.PositionZ, fix.altitude-origin.altitude)
	}
}

func setIfNaN(target *float64, v float64) {
	if math.IsNaN(*target) {
		*target = v
	}
}
