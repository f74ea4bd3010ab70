package logfile

import (
	"errors"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// deriver turns a row's values as they were read into Tacho's channels: into
// its frame, and with those that are worked out from inputs.
type deriver struct {
	frame    string
	channels []tacho.Channel
	read     map[string]int // a place in the values as they are read
	out      map[string]int // and in the result
	steps    []func(in, out []float64, t tacho.Micros)

	origin   [3]float64 // latitude, longitude and altitude of the first fix
	lastT    tacho.Micros
	last     [3]float64
	position bool // there is a last
}

var (
	positions  = [3]string{tacho.PositionX, tacho.PositionY, tacho.PositionZ}
	directions = [3]string{tacho.DirectionX, tacho.DirectionY, tacho.DirectionZ}
)

// toTacho returns the axis and the sign that a frame's axis has in Tacho's.
func toTacho(frame string, axis int) (int, float64) {
	switch {
	case frame == "unity":
		return [3]int{0, 2, 1}[axis], 1
	case frame == "unreal" && axis == 1, frame == "ned" && axis > 0:
		return axis, -1
	}
	return axis, 1
}

func newDeriver(l *layout) (*deriver, error) {
	nan := math.NaN()
	d := &deriver{frame: l.profile.Frame, read: map[string]int{}, out: map[string]int{}, origin: [3]float64{nan, nan, nan}}
	for i, f := range l.channels {
		ch, sign := tacho.DefaultChannel(f.name), 1.0
		for _, vector := range [][3]string{positions, directions} {
			if axis := slices.Index(vector[:], f.name); axis >= 0 {
				axis, sign = toTacho(d.frame, axis)
				ch = tacho.DefaultChannel(vector[axis])
			}
		}
		if !tacho.IsStandard(f.name) {
			ch.Unit = f.unit
		}
		if f.Tolerance != nil {
			ch.Tolerance = *f.Tolerance
		}
		d.out[ch.Name], d.channels = i, append(d.channels, ch)
		d.steps = append(d.steps, func(in, out []float64, _ tacho.Micros) { out[i] = sign*in[i] + 0 })
	}
	for i, f := range l.inputs {
		d.read[f.name] = len(l.channels) + i
	}
	d.add(d.fromFix, []string{"latitude", "longitude"}, positions[:len(d.having("altitude"))+2]...)
	d.add(d.fromQuaternion, []string{"quaternion_w", "quaternion_x", "quaternion_y", "quaternion_z"}, directions[:]...)
	d.add(d.fromYaw, []string{"yaw"}, directions[:len(d.having("pitch"))+2]...)
	d.add(d.fromVelocity, []string{"velocity_x", "velocity_y"}, tacho.Speed)
	if l.profile.SpeedFrom != "" {
		if _, ok := d.out[tacho.PositionX]; !ok {
			return nil, errors.New("speed_from: there is no position")
		}
		d.add(d.fromPosition, nil, tacho.Speed)
	}
	return d, nil
}

func (d *deriver) having(inputs ...string) []string {
	return slices.DeleteFunc(slices.Clone(inputs), func(name string) bool { _, ok := d.read[name]; return !ok })
}

// add works out channels if the file has the inputs, and not those channels.
func (d *deriver) add(step func(in, out []float64, t tacho.Micros), inputs []string, channels ...string) {
	if _, has := d.out[channels[0]]; has || len(d.having(inputs...)) < len(inputs) {
		return
	}
	for _, name := range channels {
		if _, has := d.out[name]; !has {
			d.out[name], d.channels = len(d.channels), append(d.channels, tacho.DefaultChannel(name))
		}
	}
	d.steps = append(d.steps, step)
}

// apply needs the rows in order of time.
func (d *deriver) apply(r *Row) {
	out := slices.Repeat([]float64{math.NaN()}, len(d.channels))
	for _, step := range d.steps {
		step(r.Values, out, r.T)
	}
	r.Values = out
}

// at returns a value, or 0 where the file has no such column.
func at(places map[string]int, values []float64, name string) float64 {
	if i, ok := places[name]; ok {
		return values[i]
	}
	return 0
}

func (d *deriver) set(out []float64, name string, v float64) {
	if i, ok := d.out[name]; ok && !math.IsInf(v, 0) {
		out[i] = v + 0
	}
}

func (d *deriver) setDirection(out []float64, forward [3]float64) {
	for axis, v := range forward {
		axis, sign := toTacho(d.frame, axis)
		d.set(out, directions[axis], sign*v)
	}
}

const radian = math.Pi / 180

// fromYaw follows each frame's own habit: Unity's yaw is from Z, and its pitch is down.
func (d *deriver) fromYaw(in, out []float64, _ tacho.Micros) {
	sinYaw, cosYaw := math.Sincos(at(d.read, in, "yaw") * radian)
	up, level := math.Sincos(at(d.read, in, "pitch") * radian)
	forward := map[string][3]float64{"unity": {sinYaw * level, -up, cosYaw * level}, "ned": {cosYaw * level, sinYaw * level, -up}}
	if v, ok := forward[d.frame]; ok {
		d.setDirection(out, v)
	} else {
		d.setDirection(out, [3]float64{cosYaw * level, sinYaw * level, up})
	}
}

// fromQuaternion turns the forward axis, which is Z in Unity and else X.
func (d *deriver) fromQuaternion(in, out []float64, _ tacho.Micros) {
	w, x, y, z := in[d.read["quaternion_w"]], in[d.read["quaternion_x"]], in[d.read["quaternion_y"]], in[d.read["quaternion_z"]]
	k := 2 / (w*w + x*x + y*y + z*z)
	if d.frame == "unity" {
		d.setDirection(out, [3]float64{k * (x*z + w*y), k * (y*z - w*x), 1 - k*(x*x+y*y)})
	} else {
		d.setDirection(out, [3]float64{1 - k*(y*y+z*z), k * (x*y + w*z), k * (x*z - w*y)})
	}
}

func (d *deriver) fromVelocity(in, out []float64, _ tacho.Micros) {
	d.set(out, tacho.Speed, math.Hypot(math.Hypot(at(d.read, in, "velocity_x"), at(d.read, in, "velocity_y")), at(d.read, in, "velocity_z")))
}

// fromFix gives metres east, north and up of the first fix, by the radii of the
// WGS 84 ellipsoid there. Receivers give 0, 0 until they have a fix.
func (d *deriver) fromFix(in, out []float64, _ tacho.Micros) {
	fix := [3]float64{in[d.read["latitude"]], in[d.read["longitude"]], at(d.read, in, "altitude")}
	if fix[0] == 0 && fix[1] == 0 {
		return
	}
	for i, v := range fix {
		if math.IsNaN(d.origin[i]) {
			d.origin[i] = v
		}
	}
	const equator, eccentricity2 = 6378137, 6.69437999014e-3
	sin, cos := math.Sincos(d.origin[0] * radian)
	across := equator / math.Sqrt(1-eccentricity2*sin*sin)
	d.set(out, tacho.PositionX, math.Remainder(fix[1]-d.origin[1], 360)*radian*across*cos)
	d.set(out, tacho.PositionY, (fix[0]-d.origin[0])*radian*across*(1-eccentricity2)/(1-eccentricity2*sin*sin))
	if _, ok := d.read["altitude"]; ok {
		d.set(out, tacho.PositionZ, fix[2]-d.origin[2])
	}
}

// fastest is the speed, in m/s, beyond which a step is taken for a teleport.
const fastest = 150

func (d *deriver) fromPosition(_, out []float64, t tacho.Micros) {
	if metres, seconds, ok := d.step(out, t); ok && metres < fastest*seconds {
		d.set(out, tacho.Speed, metres/seconds)
	}
}

// step returns the way from the last position to this row's, unless that spans
// a gap or no time.
func (d *deriver) step(out []float64, t tacho.Micros) (metres, seconds float64, ok bool) {
	here := [3]float64{at(d.out, out, tacho.PositionX), at(d.out, out, tacho.PositionY), at(d.out, out, tacho.PositionZ)}
	if math.IsNaN(here[0]+here[1]+here[2]) || d.position && t == d.lastT {
		return 0, 0, false
	}
	metres, seconds = math.Hypot(math.Hypot(here[0]-d.last[0], here[1]-d.last[1]), here[2]-d.last[2]), (t - d.lastT).Seconds()
	ok = d.position && t-d.lastT <= tacho.DefaultMaxGap
	d.last, d.lastT, d.position = here, t, true
	return metres, seconds, ok
}
