package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/demo"
)

// The rate of a simulator under load, and the time between its samples.
const (
	hertz = 60
	step  = tacho.Second / hertz
)

func samplesIn(d time.Duration) int { return int(d * hertz / time.Second) }

// simulateDrives returns two drives of the demo's driver, retimed to 60 Hz.
func simulateDrives() (drives []*drive, err error) {
	for n, care := range []float64{0.2, 0.9} {
		d := &drive{name: fmt.Sprintf("simulated-%d", n+1), simulated: true}
		for _, c := range tacho.StandardChannels() {
			d.columns = append(d.columns, newColumn(c.Name, nil))
		}
		err := demo.Drive(care, uint64(n+1), func(s *demo.State) error {
			d.times = append(d.times, tacho.FromSeconds(float64(len(d.times))/hertz))
			d.gears = append(d.gears, float64(s.Gear))
			d.signals = append(d.signals, s.Signal)
			sin, cos := math.Sincos(s.Heading)
			inStandardOrder := []float64{
				s.Steering, s.Throttle, s.Brake, s.Speed, s.HeadYaw, s.HeadPitch,
				s.X, s.Y, 0, // the position
				cos, sin, 0, // the direction
				s.LaneOffset, s.Limit,
			}
			for j, v := range inStandardOrder {
				d.columns[j].values = append(d.columns[j].values, v)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		drives = append(drives, d)
	}
	return drives, nil
}

// endlessNote says what endless makes of a drive.
func (d *drive) endlessNote() string {
	return fmt.Sprintf("The drive is %s as float32, looped out and back, with all 14 channels, gear and signal. "+
		"What it lacks of those is simulated, with noise.", d.name)
}

// endless returns a drive with every standard channel and state, which can be
// looped with no jump in position. Its second half is the first mirrored through
// the midpoint of its ends, so that it comes back to its start, and float32
// positions are as precise in the tenth hour as in the first.
func (d *drive) endless() *drive {
	n := len(d.times)
	out := &drive{
		name:    d.name,
		times:   slices.Clone(d.times),
		gears:   slices.Repeat(d.gears, 2),
		signals: slices.Repeat(d.signals, 2),
	}
	for _, t := range d.times {
		out.times = append(out.times, d.lapTime()+t)
	}
	for _, ch := range tacho.StandardChannels() {
		j := slices.IndexFunc(d.columns, func(c column) bool { return c.Name == ch.Name })
		if j < 0 {
			out.columns = append(out.columns, invent(ch.Name, out.times))
			continue
		}
		values := slices.Repeat(d.columns[j].values, 2)
		for i, v := range values[:n] {
			if strings.HasPrefix(ch.Name, "position_") {
				values[n+i] = values[0] + values[n-1] - v
			} else if strings.HasPrefix(ch.Name, "direction_") {
				values[n+i] = -v
			}
		}
		out.columns = append(out.columns, newColumn(ch.Name, values))
	}
	if d.signals == nil {
		cycle := []string{tacho.SignalOff, tacho.SignalLeft, tacho.SignalOff, tacho.SignalOff, tacho.SignalRight, tacho.SignalOff}
		for _, t := range out.times {
			out.signals = append(out.signals, cycle[int(t.Seconds()/5)%len(cycle)])
		}
	}
	if d.gears == nil {
		out.gears = slices.Repeat([]float64{1}, 2*n)
	}
	return out.asFloat32()
}

// invent makes a channel that swings over 40 tolerances, with a sensor's noise
// so that it does not compress better than a real one.
func invent(name string, times []tacho.Micros) column {
	c := newColumn(name, make([]float64, len(times)))
	noise := rand.New(rand.NewPCG(uint64(c.field), 1))
	for i, t := range times {
		s := t.Seconds()
		if name == tacho.SpeedLimit {
			c.values[i] = float64(50+30*(int(s/60)%2)) / 3.6
		} else {
			c.values[i] = c.Tolerance * (20*math.Sin(s+float64(c.field))*math.Sin(s/7) + 0.3*noise.NormFloat64())
		}
	}
	return c
}
