package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// layout is a profile that is bound to a file's header.
type layout struct {
	profile *Profile
	frame   frame.Frame
	header  []string
	units   []string // the file's own unit for each column, if it has a row of them

	time                 *field
	mark, skip, roadUser *field // each is nil if there is no such column
	// northSouth and eastWest say which hemisphere a fix is in. Each is nil if there is no such column.
	northSouth, eastWest *field
	// channels, inputs and states hold the fields that the file has, in the order of their names.
	channels, inputs, states []*field
	// trip is the place of a column that counts the distance driven, or noColumn. It is only evidence.
	trip int

	numbers *numberReader
	clock   *clock
	deriver *deriver

	// roadUsers has a layout for each road user with columns of its own, in the order of their ids.
	roadUsers []*layout
	// owner is the id of such a layout's road user, and trainee the layout that it belongs to.
	owner   string
	trainee *layout
}

// newLayout takes the zone of a time that has none.
func newLayout(p *Profile, header, units []string, zone *time.Location) (*layout, error) {
	l := &layout{profile: p, header: header, units: units, trip: noColumn}
	l.numbers = &numberReader{commaIsDecimal: p.Decimal == ","}
	var err error
	l.frame, err = p.frame()
	if err != nil {
		return nil, err
	}
	if err := l.findClock(zone); err != nil {
		return nil, err
	}
	if err := l.findFields(); err != nil {
		return nil, err
	}
	l.deriver, err = newDeriver(l)
	if err != nil {
		return nil, err
	}
	if len(l.deriver.channels) == 0 && len(l.states) == 0 && l.mark == nil {
		err := errors.New("no column is known as a channel, a state or a mark: name them in a profile")
		return nil, withFix(err, l.fixNoColumns)
	}
	if found := usualColumn(tripName).Names.indexesIn(header); len(found) > 0 {
		l.trip = found[0]
	}
	if err := l.findRoadUsers(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *layout) findClock(zone *time.Location) error {
	var err error
	l.time, err = l.find(topKind, timeName, l.profile.Time)
	if err != nil {
		return err
	}
	l.clock, err = newClock(l.time, zone)
	if err != nil {
		return err
	}
	if len(l.time.Start) > 0 {
		starts := l.time.Start.indexesIn(l.header)
		if len(starts) == 0 {
			return l.withLine(l.noSuchColumn(l.time.Start, "the start"), l.time)
		}
		l.clock.start = &field{name: startName, index: starts[0], title: l.header[starts[0]], low: 1}
	}
	dates := l.time.Date.indexesIn(l.header)
	switch {
	case len(dates) > 0 && dates[0] != l.time.index:
		l.clock.date = &field{name: "date", index: dates[0], title: l.header[dates[0]], low: 1}
		l.clock.dateIsOptional = l.profile.Optional && l.time.Format == ""
	case len(l.time.Date) > 0 && !l.profile.Optional:
		err := l.noSuchColumn(l.time.Date, "the date")
		return withFix(err, func(p *Profile, _ *sample) { p.Time.Date = nil })
	}
	return nil
}

func (l *layout) findFields() error {
	p := l.profile
	var err error
	single := []struct {
		field  **field
		kind   kind
		name   string
		column Column
	}{
		{&l.mark, topKind, markName, p.Mark},
		{&l.skip, topKind, skipName, p.Skip},
		// Leaving out these three would put traffic in the trainee's place, or a drive in another hemisphere.
		{&l.roadUser, topKind, roadUserName, l.orUsual(p.RoadUser, roadUserName)},
		{&l.northSouth, inputKind, northSouth, l.orUsual(p.Inputs[northSouth], northSouth)},
		{&l.eastWest, inputKind, eastWest, l.orUsual(p.Inputs[eastWest], eastWest)},
	}
	for _, s := range single {
		if *s.field, err = l.find(s.kind, s.name, s.column); err != nil {
			return err
		}
	}
	return l.findQuantities()
}

// findQuantities finds the channels, the inputs and the states.
func (l *layout) findQuantities() error {
	p := l.profile
	var err error
	l.channels, err = l.findAll(channelKind, p.Channels, channelUnit)
	if err != nil {
		return err
	}
	inputs := maps.Clone(p.Inputs)
	delete(inputs, northSouth)
	delete(inputs, eastWest)
	l.inputs, err = l.findAll(inputKind, inputs, func(name string) string { return inputUnits[name] })
	if err != nil {
		return err
	}
	l.states, err = l.findAll(stateKind, p.States, func(string) string { return "" })
	return err
}

// orUsual returns a profile's column. If that names none, it returns the file's own under a usual title.
func (l *layout) orUsual(c Column, name string) Column {
	usual := usualColumn(name).Names
	if len(c.Names) == 0 && len(usual.indexesIn(l.header)) > 0 {
		c.Names = usual
	}
	return c
}

// findAll returns the fields of those columns that the file has. Each is
// converted into the unit that targetUnit gives for its name.
func (l *layout) findAll(k kind, columns map[string]Column, targetUnit func(name string) string) ([]*field, error) {
	var fields []*field
	for _, name := range slices.SortedFunc(maps.Keys(columns), tacho.CompareChannels) {
		f, err := l.find(k, name, columns[name])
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
func (l *layout) find(k kind, name string, c Column) (*field, error) {
	f := newField(k, name, c)
	f.owner = l.owner
	if c.Value != nil || c.Rate != 0 {
		return f, nil
	}
	isTime := k == topKind && name == timeName
	indexes := c.Names.indexesIn(l.header)
	switch {
	case len(indexes) == 0 && isTime && l.profile.Optional:
		err := errors.New("no column is known as the time: name one in a profile, or give the rate of the rows as time: {rate: 60}")
		return nil, withFix(err, fixClock)
	case len(indexes) == 0 && isTime:
		err := fmt.Errorf("%w; a profile can name another, or give the rate of the rows", l.noSuchColumn(c.Names, name))
		return nil, withFix(err, fixClock)
	case len(indexes) == 0 && (l.profile.Optional || len(c.Names) == 0):
		return nil, nil
	case len(indexes) == 0:
		err := l.withLine(l.noSuchColumn(c.Names, f.fullName()), f)
		if f.owner != "" {
			return nil, err // A column with the usual title is the trainee's, and so is no fix.
		}
		return nil, withFix(err, f.edit(func(c *Column) { *c = l.orUsual(Column{}, name) }))
	case len(indexes) > 1 && !c.First:
		first, second := indexes[0], indexes[1]
		err := fmt.Errorf("%s could be %q or %q, at positions %d and %d: choose one in a profile, as %s: {column: %d}",
			f.fullName(), l.header[first], l.header[second], first+1, second+1, name, first+1)
		return nil, withFix(err, f.edit(func(c *Column) { c.First = true }))
	}
	f.index = indexes[0]
	f.title = l.header[f.index]
	f.unit = cmp.Or(c.Unit, l.statedUnit(f.index))
	if isTime {
		l.preferStatedUnit(f, "s")
	}
	return f, nil
}

func (l *layout) noSuchColumn(names columnNames, name string) error {
	wanted := names[0].text
	return fmt.Errorf("there is no column %q for %s%s", wanted, name, hint.Nearest(wanted, l.header))
}

// withLine adds to an error where a user's profile has a field.
func (l *layout) withLine(err error, f *field) error {
	keys := f.kind.keysOf(f.name)
	if f.owner != "" {
		keys = slices.Concat([]string{roadUsersKey, f.owner}, keys)
	}
	line, found := l.profile.lines.lineOf(keys)
	if !found || l.profile.builtIn {
		return err
	}
	return fmt.Errorf("%w (line %d of the profile)", err, line)
}

// statedUnit returns a column's unit from the row of units, or else from its title.
func (l *layout) statedUnit(index int) string {
	if index < len(l.units) && l.units[index] != "" && l.units[index] != noUnit {
		return l.units[index]
	}
	_, unit := splitUnit(l.header[index])
	return unit
}

// preferStatedUnit lets the file's own unit win over that of a built-in profile.
func (l *layout) preferStatedUnit(f *field, target string) {
	if !l.profile.builtIn || f.Unit == "" || f.isFixed || f.index == noColumn {
		return
	}
	stated := canonicalUnit(l.statedUnit(f.index), target)
	if stated == "" || isQualifier(stated) {
		f.unitFromBuiltIn = true
		return
	}
	if stated != canonicalUnit(f.Unit, target) && f.Scale != nil {
		f.Scale = new(math.Copysign(1, *f.Scale)) // Its size went with the profile's unit.
	}
	f.unit = stated
}

// chooseFactor settles how a field's values are converted into the target unit.
// With no target they stay as they are.
func (l *layout) chooseFactor(f *field, target string) error {
	if target == "" {
		f.factor = 1
		return nil
	}
	l.preferStatedUnit(f, target)
	f.unit = canonicalUnit(f.unit, target)
	f.unitAssumed = f.Assumed
	if f.unit == "" || (f.Unit == "" && isQualifier(f.unit)) {
		f.unit, f.unitAssumed = l.unstatedUnit(f.name, target)
	}

	if f.isShareOfLock() {
		f.factor = l.profile.SteeringLock * unitFactors[pedalUnit][f.unit]
		if f.factor <= 0 {
			err := fmt.Errorf("the column %q is a share of full lock: a profile must give steering_lock_deg", f.title)
			return withFix(err, func(p *Profile, s *sample) {
				p.SteeringLock = usualLock
				f.edit(func(c *Column) { c.Assumed = true })(p, s)
			})
		}
		return nil
	}

	factor, known := unitFactors[target][f.unit]
	if !known && f.Unit != "" && !isUnit(f.unit) {
		nearest := hint.Nearest(f.unit, sortedKeys(unitFactors[target]))
		err := fmt.Errorf("%s: the unit %.40q cannot be turned into %s%s", f.fullName(), f.unit, target, nearest)
		return withFix(l.withLine(err, f), f.keepAsItIs())
	}
	if !known {
		err := fmt.Errorf("the column %q is in %.40q, which cannot be turned into %s: "+
			"give a profile with %s: {column: %q, unit: %q, scale: N}, or without it",
			f.title, f.unit, target, f.name, f.title, target)
		return withFix(err, f.keepAsItIs())
	}
	f.factor = factor
	return nil
}

// unstatedUnit returns the unit of a column that has none. A road user's is that of the
// trainee's column for the same quantity, and is as sure as that is.
func (l *layout) unstatedUnit(name, target string) (unit string, isAssumed bool) {
	if same := l.traineesField(name); same != nil {
		return same.unit, same.unitAssumed
	}
	return l.assumedUnit(name, target), true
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

// tripUnits returns the units that the column of the distance driven may be in.
func (l *layout) tripUnits() []string {
	stated := canonicalUnit(l.statedUnit(l.trip), "m")
	if _, known := unitFactors["m"][stated]; known {
		return []string{stated}
	}
	return []string{"m", "km", "mi", "ft", "cm"}
}

// fields returns every field that the file has, but for those of its roadUsers.
func (l *layout) fields() []*field {
	var clock []*field
	if l.trainee == nil {
		clock = []*field{l.time, l.clock.start, l.clock.date}
	}
	return withoutNil(slices.Concat(clock, l.channels, l.inputs, l.hemispheres(), l.states, []*field{l.mark, l.skip, l.roadUser}))
}

// allFields returns the trainee's fields, and then each road user's.
func (l *layout) allFields() []*field {
	fields := l.fields()
	for _, user := range l.roadUsers {
		fields = append(fields, user.fields()...)
	}
	return fields
}

func (l *layout) hemispheres() []*field { return withoutNil([]*field{l.northSouth, l.eastWest}) }

func withoutNil(fields []*field) []*field {
	return slices.DeleteFunc(fields, func(f *field) bool { return f == nil })
}

func (l *layout) stateNames() []string {
	var names []string
	for _, f := range l.states {
		names = append(names, f.name)
	}
	return names
}
