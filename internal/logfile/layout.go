package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// field is a profile's column that was found in a file.
type field struct {
	Column
	name  string // what it is read as: a channel, a state, an input, or time, mark or skip
	index int    // its place in the header
	title string // its title in the header

	unit        string  // the unit that it is read in
	unitAssumed bool    // neither the profile nor the file stated the unit
	factor      float64 // converts from that unit into Tacho's

	// low and high bound the numbers so far, as the file has them. Before the
	// first, low is above high.
	low, high float64
}

// layout is a profile that is bound to a file's header.
type layout struct {
	profile *Profile
	frame   frame.Frame
	header  []string
	units   []string // the file's own unit for each column, if it has a row of them

	time                 *field
	mark, skip, roadUser *field // each is nil if there is no such column
	// channels, inputs and states hold the fields that the file has, in the order of their names.
	channels, inputs, states []*field

	numbers numberReader
	clock   *clock
	deriver *deriver
}

func newLayout(p *Profile, header, units []string) (*layout, error) {
	l := &layout{profile: p, header: header, units: units}
	var err error
	l.frame, err = p.frame()
	if err != nil {
		return nil, err
	}
	if err := l.findFields(); err != nil {
		return nil, err
	}
	l.clock, err = newClock(l.time)
	if err != nil {
		return nil, err
	}
	l.deriver, err = newDeriver(l)
	if err != nil {
		return nil, err
	}
	if len(l.deriver.channels) == 0 && len(l.states) == 0 && l.mark == nil {
		return nil, errors.New("no column is known as a channel, a state or a mark: name them in a profile")
	}
	return l, nil
}

func (l *layout) findFields() error {
	p := l.profile
	var err error
	l.time, err = l.find(timeName, p.Time)
	if err != nil {
		return err
	}
	l.mark, err = l.find(markName, p.Mark)
	if err != nil {
		return err
	}
	l.skip, err = l.find(skipName, p.Skip)
	if err != nil {
		return err
	}
	l.roadUser, err = l.find(roadUserName, l.roadUserColumn())
	if err != nil {
		return err
	}
	l.channels, err = l.findAll(p.Channels, channelUnit)
	if err != nil {
		return err
	}
	l.inputs, err = l.findAll(p.Inputs, func(name string) string { return inputUnits[name] })
	if err != nil {
		return err
	}
	l.states, err = l.findAll(p.States, func(string) string { return "" })
	return err
}

// roadUserColumn returns the profile's column of road users, or else the file's own.
// Leaving that out would take the traffic for the trainee.
func (l *layout) roadUserColumn() Column {
	c := l.profile.RoadUser
	own := columnNames{{text: roadUserName}}
	if len(c.Names) == 0 && len(own.indexesIn(l.header)) > 0 {
		c.Names = own
	}
	return c
}

// findAll returns the fields of those columns that the file has. Each is
// converted into the unit that targetUnit gives for its name.
func (l *layout) findAll(columns map[string]Column, targetUnit func(name string) string) ([]*field, error) {
	var fields []*field
	for _, name := range slices.SortedFunc(maps.Keys(columns), tacho.CompareChannels) {
		f, err := l.find(name, columns[name])
		if err != nil {
			return nil, err
		}
		if f == nil {
			continue
		}
		if err := l.chooseFactor(f, targetUnit(name)); err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// find returns the field of a column, or nil if the file may lack it and does.
func (l *layout) find(name string, c Column) (*field, error) {
	indexes := c.Names.indexesIn(l.header)
	if len(indexes) == 0 {
		optional := l.profile.Optional && name != timeName
		if optional || len(c.Names) == 0 {
			return nil, nil
		}
		wanted := c.Names[0].text
		return nil, fmt.Errorf("there is no column %q for %s%s", wanted, name, hint.Nearest(wanted, l.header))
	}
	index := indexes[0]
	if len(indexes) > 1 {
		return nil, fmt.Errorf("the column %q for %s appears more than once, at positions %d and %d: "+
			"choose one in a profile, as %s: {column: %d}", l.header[index], name, index+1, indexes[1]+1, name, index+1)
	}
	return &field{
		Column: c,
		name:   name,
		index:  index,
		title:  l.header[index],
		unit:   cmp.Or(c.Unit, l.statedUnit(index)),
		low:    math.Inf(1),
		high:   math.Inf(-1),
	}, nil
}

// statedUnit returns a column's unit from the row of units, or else from its title.
func (l *layout) statedUnit(index int) string {
	if index < len(l.units) && l.units[index] != "" && l.units[index] != noUnit {
		return l.units[index]
	}
	_, unit := splitUnit(l.header[index])
	return unit
}

// chooseFactor settles how a field's values are converted into the target unit.
// With no target they stay as they are.
func (l *layout) chooseFactor(f *field, target string) error {
	if target == "" {
		f.factor = 1
		return nil
	}
	f.unit = canonicalUnit(f.unit, target)
	if f.unit == "" {
		f.unit = l.assumedUnit(f.name, target)
		f.unitAssumed = true
	}

	if f.name == tacho.Steering && (f.unit == "normalized" || f.unit == "%") {
		f.factor = l.profile.SteeringLock * unitFactors[pedalUnit][f.unit]
		if math.IsNaN(f.factor) || f.factor <= 0 {
			return fmt.Errorf("the column %q is a share of full lock: a profile must give steering_lock_deg", f.title)
		}
		return nil
	}

	factor, known := unitFactors[target][f.unit]
	if !known {
		return fmt.Errorf("the column %q is in %.40q, which cannot be turned into %s: "+
			"give a profile with %s: {column: %q, unit: %q, scale: N}, or without it",
			f.title, f.unit, target, f.name, f.title, target)
	}
	f.factor = factor
	return nil
}

// assumedUnit returns the frame's own unit for a position or a velocity, and else the target.
func (l *layout) assumedUnit(name, target string) string {
	switch {
	case strings.HasPrefix(name, "position_"):
		return l.frame.LengthUnit
	case strings.HasPrefix(name, "velocity_"):
		return l.frame.LengthUnit + "/s"
	}
	return target
}

// fields returns every field that the file has.
func (l *layout) fields() []*field {
	all := slices.Concat([]*field{l.time}, l.channels, l.inputs, l.states, []*field{l.mark, l.skip, l.roadUser})
	return slices.DeleteFunc(all, func(f *field) bool { return f == nil })
}

func (l *layout) stateNames() []string {
	var names []string
	for _, f := range l.states {
		names = append(names, f.name)
	}
	return names
}
