package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// drive is a recording in memory. NaN stands where there is no value.
type drive struct {
	name      string
	simulated bool
	// maxPoints is the target for its control points, if it has one.
	maxPoints int
	times     []tacho.Micros
	columns   []column
	gears     []float64 // or nil
	signals   []string  // or nil
}

type column struct {
	tacho.Channel
	field  sampler.Field
	values []float64
}

// newColumn takes the name of a standard channel.
func newColumn(name string, values []float64) column {
	field := slices.IndexFunc(tacho.StandardChannels(), func(c tacho.Channel) bool { return c.Name == name })
	return column{tacho.DefaultChannel(name), sampler.Field(field), values}
}

func loadDrives(dir string) ([]*drive, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return simulateDrives()
	}
	drives := []*drive{
		{name: "rally-60hz", maxPoints: 11_890},
		{name: "circuit-9hz", maxPoints: 13_790},
		{name: "highway-multirate", maxPoints: 321},
	}
	for _, d := range drives {
		path := filepath.Join(dir, d.name+".csv")
		if err := d.read(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return drives, nil
}

// read takes a clean file in Tacho's own CSV form.
func (d *drive) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines, err := csv.NewReader(f).ReadAll()
	if err != nil {
		return err
	}
	if len(lines) < 3 || lines[0][0] != "time" {
		return errors.New("needs time as its first column, and two samples")
	}
	for j, name := range lines[0] {
		values, err := parseColumn(lines[1:], j)
		if err != nil {
			return err
		}
		switch {
		case j == 0:
			for _, s := range values {
				d.times = append(d.times, tacho.FromSeconds(s))
			}
		case name == tacho.Gear:
			d.gears = values
		case tacho.IsStandard(name):
			d.columns = append(d.columns, newColumn(name, values))
		default:
			return fmt.Errorf("%q is not a standard channel", name)
		}
	}
	return nil
}

// parseColumn returns the numbers at index j of the lines after the head. An empty
// cell is NaN, except that a time must be there.
func parseColumn(lines [][]string, j int) ([]float64, error) {
	values := make([]float64, len(lines))
	for i, line := range lines {
		if line[j] == "" && j > 0 {
			values[i] = math.NaN()
			continue
		}
		value, err := strconv.ParseFloat(line[j], 64)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+2, err)
		}
		values[i] = value
	}
	return values, nil
}

// asFloat32 returns the drive as a simulator gives it: floats widened to doubles.
func (d *drive) asFloat32() *drive {
	out := *d
	out.columns = slices.Clone(d.columns)
	for j := range out.columns {
		values := slices.Clone(out.columns[j].values)
		for i, v := range values {
			values[i] = float64(float32(v))
		}
		out.columns[j].values = values
	}
	return &out
}

// fill sets sample number n. Past its end, the drive starts again one step later.
func (d *drive) fill(s *sampler.Sample, n int) {
	lap := tacho.Micros(n / len(d.times))
	i := n % len(d.times)
	s.SetTime((lap*d.lapTime() + d.times[i]).Duration())
	for j := range d.columns {
		s.Set(d.columns[j].field, d.columns[j].values[i])
	}
	if d.hasGear(i) {
		s.SetGear(int(d.gears[i]))
	}
	if d.signals != nil {
		s.SetSignal(d.signals[i])
	}
}

func (d *drive) hasGear(i int) bool { return d.gears != nil && !math.IsNaN(d.gears[i]) }

// lapTime is the time at which the drive starts again when it is looped.
func (d *drive) lapTime() tacho.Micros { return d.times[len(d.times)-1] + step }
