package logfile

// This file turns a record's cells into a row, in Tacho's units.

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// skips reports whether the profile leaves a record out.
func (l *layout) skips(r record) bool {
	return l.skip != nil && l.skip.lists(r.cells[l.skip.index])
}

// lists reports whether a cell is one of the column's Values.
func (c *Column) lists(cell string) bool {
	return slices.ContainsFunc(c.Values, func(value string) bool { return strings.EqualFold(value, cell) })
}

// convert returns a record as a row that is still on the file's clock and in its
// frame. The row has a value for each of l.channels, and then for each of l.inputs.
func (l *layout) convert(r record) (*Row, error) {
	t, err := l.clock.read(r.cells[l.time.index], r.line, &l.numbers)
	if err != nil {
		return nil, l.time.errorAt(r, err)
	}
	row := &Row{
		T:      t,
		Values: make([]float64, 0, len(l.channels)+len(l.inputs)),
		States: make([]string, 0, len(l.states)),
		line:   r.line,
	}
	for _, fields := range [][]*field{l.channels, l.inputs} {
		for _, f := range fields {
			v, err := l.readNumber(f, r.cells[f.index], r.line)
			if err != nil {
				return nil, f.errorAt(r, err)
			}
			row.Values = append(row.Values, v)
		}
	}
	for _, f := range l.states {
		value, err := l.readState(f, r.cells[f.index], r.line)
		if err != nil {
			return nil, f.errorAt(r, err)
		}
		row.States = append(row.States, value)
	}
	if l.mark != nil {
		row.Marks, err = readMarks(r.cells[l.mark.index])
		if err != nil {
			return nil, l.mark.errorAt(r, err)
		}
	}
	row.RoadUser = l.roadUserOf(r)
	return row, nil
}

// roadUserOf returns whose record this is, or "" for the trainee's.
func (l *layout) roadUserOf(r record) string {
	if l.roadUser == nil {
		return ""
	}
	cell := r.cells[l.roadUser.index]
	if isMissing(cell) || l.roadUser.lists(cell) {
		return ""
	}
	return cell
}

func (f *field) errorAt(r record, err error) error {
	return &lineError{line: r.line, column: f.title, err: err}
}

// readNumber returns a cell's value in Tacho's unit, or NaN for a missing one.
func (l *layout) readNumber(f *field, cell string, line int) (float64, error) {
	if mapped, ok := f.lookUp(cell); ok {
		v, _, err := parseNumber(mapped) // The profile need not have the file's decimal mark.
		return v, err
	}

	factor := f.factor
	// A spreadsheet shows a share as 50%, which states its unit.
	if digits, ok := strings.CutSuffix(cell, "%"); ok && channelUnit(f.name) == pedalUnit {
		cell = strings.TrimSpace(digits)
		factor = unitFactors[pedalUnit]["%"]
		f.unitAssumed = false
	}
	v, err := l.numbers.read(cell, line)
	if err != nil {
		return 0, err
	}
	if math.IsNaN(v) {
		return v, nil
	}
	f.low = min(f.low, v)
	f.high = max(f.high, v)

	v = withoutNegativeZero(f.scaled(v) * factor)
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("%.40q is too large", cell)
	}
	return v, nil
}

// readState returns a state's value, or "" for a missing one.
func (l *layout) readState(f *field, cell string, line int) (string, error) {
	if mapped, ok := f.lookUp(cell); ok {
		return readState(f.name, mapped)
	}
	isScaled := f.Scale != nil || f.Offset != 0
	if isScaled && !isMissing(cell) {
		v, err := l.readNumber(f, cell, line)
		if err != nil {
			return "", err
		}
		cell = strconv.FormatFloat(v, 'f', -1, 64)
	}
	return readState(f.name, cell)
}

// scaled applies the column's scale and offset.
func (c *Column) scaled(v float64) float64 {
	if c.Scale != nil {
		v = float64(v * *c.Scale) // The conversion keeps a processor from fusing this with the sum.
	}
	return v + c.Offset
}

// lookUp returns what the column's map makes of a cell. The cell may be in
// another case than the key, and may have 1.0 for 1.
func (c *Column) lookUp(cell string) (string, bool) {
	if len(c.Map) == 0 {
		return "", false
	}
	if mapped, ok := c.Map[cell]; ok {
		return mapped, true
	}
	for _, key := range sortedKeys(c.Map) {
		if strings.EqualFold(key, cell) || key == strings.TrimSuffix(cell, ".0") {
			return c.Map[key], true
		}
	}
	return "", false
}
