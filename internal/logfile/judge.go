package logfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// judge follows a file's rows, to tell whether what was assumed of it can be true.
type judge struct {
	*layout
	guessed bool
	path    deriver // only for its steps between positions

	speed               float64
	byPosition, bySpeed float64 // metres
	runs                []run
	step                tacho.Micros
	bursts              int
}

// run is rows with no gap between them.
type run struct {
	first, last tacho.Micros
	rows        int
}

func newJudge(l *layout, guessed bool) *judge {
	return &judge{layout: l, guessed: guessed, path: deriver{out: l.deriver.out}, speed: math.NaN()}
}

func (j *judge) add(r *Row) {
	if n := len(j.runs); n == 0 || r.T-j.runs[n-1].last > tacho.DefaultMaxGap {
		j.runs = append(j.runs, run{first: r.T, last: r.T})
	}
	run := &j.runs[len(j.runs)-1]
	if !slices.ContainsFunc(r.Values, math.IsNaN) { // channels at rates of their own are uneven by nature
		if step := r.T - run.last; 8*step < j.step {
			j.bursts++
		}
		j.step = r.T - run.last
	}
	run.last, run.rows = r.T, run.rows+1
	if i, ok := j.path.out[tacho.Speed]; ok && !math.IsNaN(r.Values[i]) {
		j.speed = math.Abs(r.Values[i])
	}
	if _, ok := j.path.out[tacho.PositionY]; ok {
		// A step may be in centimetres, so only a vast one is left out as a teleport.
		if metres, seconds, ok := j.path.step(r.Values, r.T); ok && !math.IsNaN(j.speed) && metres <= 150*j.speed*seconds {
			j.byPosition, j.bySpeed = j.byPosition+metres, j.bySpeed+j.speed*seconds
		}
	}
}

func (j *judge) channel(name string) *field {
	if i := slices.IndexFunc(j.channels, func(f *field) bool { return f.name == name }); i >= 0 {
		return j.channels[i]
	}
	return &field{}
}

func (f *field) size() float64 { return max(f.high, -f.low) }

// doubtful says that nothing gave a field's unit or scale.
func (f *field) doubtful() bool { return f.assumed && f.Scale == nil }

// own reports whether the file is Tacho's own CSV, whose units need no stating.
func (j *judge) own() bool {
	return !slices.ContainsFunc(j.fields(), func(f *field) bool { return f.at >= 0 && key(f.title) != key(f.name) })
}

// verdict refuses a file where an assumption would store wrong numbers.
func (j *judge) verdict(d *Drive) error {
	mend := func(f *field, why, fix string) error {
		return fmt.Errorf("the column %q %s. If so, add to a profile: %s: {column: %[1]q, %[4]s}", f.title, why, f.name, fix)
	}
	speed, steering, ratio := j.channel(tacho.Speed), j.channel(tacho.Steering), j.bySpeed/j.byPosition
	x, y, z := j.channel(tacho.PositionX), j.channel(tacho.PositionY), j.channel(tacho.PositionZ)
	agree := max(j.byPosition, j.bySpeed) < 50 || ratio > 0.6 && ratio < 1.6 || j.profile.SpeedFrom != ""
	switch {
	case j.time.doubtful() && j.time.unit == "s" && d.Rows > 10 && len(j.runs) == d.Rows:
		return mend(&j.time, "states no unit, and in seconds every step would be a gap: it may be in milliseconds", "unit: ms")
	case speed.doubtful() && (speed.size() > 125 || speed.size() > 55 && j.guessed && !j.own() && j.byPosition < 50):
		return mend(speed, fmt.Sprintf("reaches %g and states no unit, which is very fast for m/s: it may be in km/h or mph", speed.size()), "unit: km/h")
	case !agree && ratio < 0.02 && x.doubtful() && j.guessed:
		return mend(x, "moves about 100 times as far as the speed says: positions may be in centimetres, as with frame: unreal", "unit: cm")
	case !agree && ratio > 1 && speed.doubtful():
		return mend(speed, fmt.Sprintf("is %.2g times what the positions say, so it may not be in m/s", ratio), "unit: "+map[bool]string{true: "km/h", false: "mph"}[ratio > 2.9])
	case j.guessed && !j.own() && steering.doubtful() && steering.size() > 0 && steering.size() <= 1:
		return mend(steering, "stays within ±1 and states no unit: it may be a share of full lock, which also needs steering_lock_deg", "unit: normalized")
	case j.guessed && !j.own() && z.high-z.low > 100 && z.high-z.low > 3*(y.high-y.low):
		return fmt.Errorf("the column %q varies far more than %q, so Y may be up. If so, add to a profile: frame: unity", z.title, y.title)
	case !agree:
		d.Warnings = append(d.Warnings, fmt.Sprintf("The speed is %.2g times what the positions and the clock say.", ratio))
	}
	for _, pedal := range []*field{j.channel(tacho.Throttle), j.channel(tacho.Brake)} {
		if pedal.doubtful() && pedal.high > 1.1 {
			return mend(pedal, fmt.Sprintf("reaches %g and states no unit, and a pedal goes from 0 to 1: it may be in %% or a byte", pedal.high),
				"unit: "+map[bool]string{true: "byte", false: `"%"`}[pedal.high > 101])
		}
	}
	return nil
}

// describe fills in what was mapped and assumed, and a profile to start from.
func (j *judge) describe(d *Drive) {
	var assumed []string
	for _, f := range j.fields() {
		if f.at < 0 {
			continue
		}
		if d.Mapped = append(d.Mapped, strings.TrimSuffix(fmt.Sprintf("%s from %q in %s", f.name, f.title, f.unit), " in ")); f.doubtful() && j.guessed && !j.own() {
			assumed = append(assumed, f.name+" in "+f.unit)
		}
	}
	if j.guessed && !j.own() && j.channel(tacho.Steering).name+j.channel(tacho.PositionX).name != "" {
		assumed = append(assumed, "left positive and Z up")
	}
	if j.clock.local {
		assumed = append(assumed, "times in the sender's time zone")
	}
	if assumed != nil {
		d.Warnings = append(d.Warnings, "The file does not state these, so they are assumed: "+strings.Join(assumed, "; ")+".")
	}
	d.Uneven = j.bursts > 10 && 20*j.bursts > d.Rows
	d.Starter = j.starter()
}

func (j *judge) starter() string {
	var b strings.Builder
	line := func(indent string, f *field) {
		column := strconv.Quote(f.title)
		if at, _ := (Column{Column: names{f.title}}).positions(j.header); len(at) != 1 {
			column = strconv.Itoa(f.at + 1)
		}
		fmt.Fprintf(&b, "%s%s: {column: %s", indent, f.name, column)
		for _, part := range []struct {
			has  bool
			text string
		}{
			{f.unit != "", fmt.Sprintf("unit: %q", f.unit)}, {f.Format != "", fmt.Sprintf("format: %q", f.Format)},
			{f.Scale != nil, fmt.Sprint("scale: ", *cmp.Or(f.Scale, new(0.0)))}, {f.Offset != 0, fmt.Sprint("offset: ", f.Offset)},
			{f.Tolerance != nil, fmt.Sprint("tolerance: ", *cmp.Or(f.Tolerance, new(0.0)))}, {f.Map != nil, "map: " + asJSON(f.Map)}, {f.Values != nil, "values: " + asJSON(f.Values)},
		} {
			if part.has {
				b.WriteString(", " + part.text)
			}
		}
		if b.WriteString("}"); f.low <= f.high {
			fmt.Fprintf(&b, " # from %.7g to %.7g", f.low, f.high)
		}
		b.WriteString(map[bool]string{true: " # the unit is assumed"}[f.assumed] + "\n")
	}
	for _, f := range []*field{&j.time, &j.mark, &j.skip} {
		if f.at >= 0 {
			line("", f)
		}
	}
	fmt.Fprintf(&b, "frame: %s\n", cmp.Or(j.profile.Frame, "tacho"))
	if j.profile.SteeringLock > 0 {
		fmt.Fprintln(&b, "steering_lock_deg:", j.profile.SteeringLock)
	}
	if j.profile.SpeedFrom != "" {
		fmt.Fprintln(&b, "speed_from:", j.profile.SpeedFrom)
	}
	for i, fields := range [][]*field{j.channels, j.inputs, j.states} {
		if len(fields) > 0 {
			b.WriteString([]string{"channels", "inputs", "states"}[i] + ":\n")
		}
		for _, f := range fields {
			line("  ", f)
		}
	}
	return b.String()
}

func asJSON(v any) string {
	data, _ := json.Marshal(v) // text cannot fail
	return string(data)
}
