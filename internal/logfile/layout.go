package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// field is a profile's column, found in a file.
type field struct {
	Column
	name  string
	at    int // -1 where the file lacks it
	title string
	// unit is the one that it is read in, and assumed says that nothing stated it.
	unit    string
	assumed bool
	factor  float64
	// low and high are of the values as the file has them.
	low, high float64
}

// layout is a profile, bound to a file's header.
type layout struct {
	profile          *Profile
	header, units    []string
	time, mark, skip field
	channels, inputs []*field
	states           []*field
	numbers          numbers
	clock            clock
	deriver          *deriver
}

// positions returns where the best of a column's names stands, and the unit in its title.
func (c Column) positions(header []string) (found []int, unit string) {
	for _, name := range c.Column {
		if position, ok := name.(int); ok && position >= 1 && position <= len(header) {
			_, unit = splitUnit(header[position-1])
			return []int{position - 1}, unit
		}
		want := key(fmt.Sprint(name))
		for _, whole := range []bool{true, false} {
			for i, title := range header {
				if whole && key(title) != want || !whole && !strings.HasPrefix(key(title), want) {
					continue
				}
				if bare, stated := splitUnit(title); want != "" && (whole || bare == want) {
					found, unit = append(found, i), stated
				}
			}
			if found != nil {
				return found, unit
			}
		}
	}
	return nil, ""
}

// rate says how much a line looks like the profile's header. 0 is not at all.
func (p *Profile) rate(cells []string) (score int) {
	at, _ := p.Time.positions(cells[:min(len(cells), maxColumns)])
	if at == nil || !strings.ContainsFunc(cells[at[0]], unicode.IsLetter) {
		return 0
	}
	for _, columns := range []map[string]Column{p.Channels, p.States, p.Inputs, {"": p.Mark}} {
		for _, c := range columns {
			if at, _ := c.positions(cells); at != nil {
				score++
			}
		}
	}
	return score + 1
}

func (l *layout) find(name string, c Column) (field, error) {
	f := field{Column: c, name: name, at: -1, low: math.Inf(1), high: math.Inf(-1)}
	at, stated := c.positions(l.header)
	switch {
	case len(at) > 1:
		return f, fmt.Errorf("the column %q for %s appears more than once, at positions %d and %d: choose one in a profile, as %s: {column: %[3]d}",
			l.header[at[0]], name, at[0]+1, at[1]+1, name)
	case at == nil && len(c.Column) > 0 && (!l.profile.Optional || name == "time"):
		return f, fmt.Errorf("there is no column %q for %s%s", fmt.Sprint(c.Column[0]), name, hint.Nearest(fmt.Sprint(c.Column[0]), l.header))
	case at == nil:
		return f, nil
	}
	if f.at, f.title = at[0], l.header[at[0]]; f.at < len(l.units) && l.units[f.at] != "-" {
		stated = cmp.Or(l.units[f.at], stated)
	}
	f.unit = cmp.Or(c.Unit, stated)
	return f, nil
}

// convert settles how a field's values come to be in the target unit.
func (l *layout) convert(f *field, target string) error {
	if f.factor = 1; target == "" {
		return nil
	}
	if f.unit = unitName(f.unit, target); f.unit == "" {
		if f.unit, f.assumed = target, true; l.profile.Frame == "unreal" && (strings.HasPrefix(f.name, "position_") || strings.HasPrefix(f.name, "velocity_")) {
			f.unit = "c" + target
		}
	}
	if f.name == tacho.Steering && (f.unit == "normalized" || f.unit == "%") {
		if f.factor = l.profile.SteeringLock * factors["0..1"][f.unit]; !(f.factor > 0) {
			return fmt.Errorf("the column %q is a share of full lock: a profile must give steering_lock_deg", f.title)
		}
		return nil
	}
	if f.factor = factors[target][f.unit]; f.factor == 0 {
		return fmt.Errorf("the column %q is in %.40q, which cannot be turned into %s: give a profile with %s: {column: %[1]q, unit: %[3]q, scale: N}, or without it",
			f.title, f.unit, target, f.name)
	}
	return nil
}

func (l *layout) findAll(columns map[string]Column, unit func(string) string) (found []*field, err error) {
	for _, name := range slices.SortedFunc(maps.Keys(columns), tacho.CompareChannels) {
		f, err := l.find(name, columns[name])
		if err == nil && f.at >= 0 {
			found, err = append(found, &f), l.convert(&f, unit(name))
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// newLayout also fills in what d has.
func newLayout(p *Profile, header, units []string, d *Drive) (l *layout, err error) {
	l = &layout{profile: p, header: header, units: units}
	var errs [7]error
	l.time, errs[0] = l.find("time", p.Time)
	l.mark, errs[1] = l.find("mark", p.Mark)
	l.skip, errs[2] = l.find("skip", p.Skip)
	l.channels, errs[3] = l.findAll(p.Channels, func(name string) string { return targetUnit(name, false) })
	l.inputs, errs[4] = l.findAll(p.Inputs, func(name string) string { return targetUnit(name, true) })
	l.states, errs[5] = l.findAll(p.States, func(string) string { return "" })
	l.clock, errs[6] = newClock(&l.time)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if l.deriver, err = newDeriver(l); err != nil {
		return nil, err
	}
	d.Channels = l.deriver.channels
	for _, f := range l.states {
		d.States = append(d.States, f.name)
	}
	for i, title := range header {
		if !slices.ContainsFunc(l.fields(), func(f *field) bool { return f.at == i }) {
			d.Ignored = append(d.Ignored, title)
		}
	}
	if len(d.Channels)+len(d.States) == 0 && l.mark.at < 0 {
		return nil, errors.New("no column is known as a channel, a state or a mark: name them in a profile")
	}
	return l, nil
}

func (l *layout) fields() []*field {
	return slices.Concat([]*field{&l.time}, l.channels, l.inputs, l.states, []*field{&l.mark, &l.skip})
}

// mapped returns what a profile's map makes of a cell, in any case.
func (f *field) mapped(cell string) (string, bool) {
	if to, ok := f.Map[cell]; ok || len(f.Map) == 0 {
		return to, ok
	}
	for _, from := range slices.Sorted(maps.Keys(f.Map)) {
		if strings.EqualFold(from, cell) || strings.TrimSuffix(cell, ".0") == from {
			return f.Map[from], true
		}
	}
	return "", false
}

func (l *layout) number(f *field, cell string, line int) (float64, error) {
	if to, ok := f.mapped(cell); ok {
		v, err := new(numbers).read(to, line)
		return v, err
	}
	factor := f.factor
	if digits, percent := strings.CutSuffix(cell, "%"); percent && tacho.DefaultChannel(f.name).Unit == "0..1" { // as a spreadsheet shows it
		cell, factor, f.assumed = strings.TrimSpace(digits), 0.01, false
	}
	v, err := l.numbers.read(cell, line)
	if err != nil || math.IsNaN(v) {
		return v, err
	}
	f.low, f.high = min(f.low, v), max(f.high, v)
	if f.Scale != nil {
		v *= *f.Scale
	}
	if v = (float64(v)+f.Offset)*factor + 0; math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("%.40q is too large", cell)
	}
	return v, nil
}

func (l *layout) state(f *field, cell string, line int) (string, error) {
	if to, ok := f.mapped(cell); ok {
		return readState(f.name, to)
	} else if (f.Scale != nil || f.Offset != 0) && !missing(cell) {
		v, err := l.number(f, cell, line)
		if cell = strconv.FormatFloat(v, 'f', -1, 64); err != nil {
			return "", err
		}
	}
	return readState(f.name, cell)
}

// read turns cells into a Row that has the file's own time, and a value for
// each channel and then each input. It returns nil for a row to skip.
func (l *layout) read(cells []string, line int) (row *Row, err error) {
	if l.skip.at >= 0 && slices.ContainsFunc(l.skip.Values, func(v string) bool { return strings.EqualFold(v, cells[l.skip.at]) }) {
		return nil, nil
	}
	fail := func(f *field, err error) (*Row, error) { return nil, &lineError{line, f.title, err} }
	row = &Row{line: line, Values: make([]float64, len(l.channels)+len(l.inputs)), States: make([]string, len(l.states))}
	if row.T, err = l.clock.read(cells[l.time.at], line, &l.numbers); err != nil {
		return fail(&l.time, err)
	}
	for i := range row.Values {
		f := l.field(i)
		if row.Values[i], err = l.number(f, cells[f.at], line); err != nil {
			return fail(f, err)
		}
	}
	for i, f := range l.states {
		if row.States[i], err = l.state(f, cells[f.at], line); err != nil {
			return fail(f, err)
		}
	}
	if l.mark.at >= 0 {
		if row.Mark, err = readMark(cells[l.mark.at]); err != nil {
			return fail(&l.mark, err)
		}
	}
	return row, nil
}

// field returns the one that has a place in a row's values.
func (l *layout) field(i int) *field {
	if i < len(l.channels) {
		return l.channels[i]
	}
	return l.inputs[i-len(l.channels)]
}
