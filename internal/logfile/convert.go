package logfile

// This file turns a record's cells into a row, in Tacho's units.

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// skips reports whether the profile leaves a record out.
func (l *layout) skips(r record) bool {
	return l.skip != nil && l.skip.lists(r.cells[l.skip.index])
}

// lists reports whether a cell is one of the column's Values.
func (c *Column) lists(cell string) bool {
	return slices.ContainsFunc(c.Values, func(value string) bool { return isListedAs(cell, value) })
}

// isListedAs reports whether a cell is a value that a profile lists. Letter case does not
// matter, and nor do the zero decimals that many programs give a whole number.
func isListedAs(cell, listed string) bool {
	return strings.EqualFold(cell, listed) || withoutZeroDecimals(cell) == withoutZeroDecimals(listed)
}

func withoutZeroDecimals(text string) string {
	point := strings.LastIndexAny(text, ".,")
	if point < 1 || strings.Trim(text[point+1:], "0") != "" || strings.Trim(text[:point], "-0123456789") != "" {
		return text
	}
	return text[:point]
}

// convert returns a record as a row that is still on the file's clock and in its
// frame. The row has a value for each of l.channels, and then for each of l.inputs.
func (l *layout) convert(r record) (*Row, error) {
	t, err := l.clock.read(r, l.numbers)
	if err != nil {
		return nil, l.time.errorAt(r, err)
	}
	row, err := l.readQuantities(r, t)
	if err != nil {
		return nil, err
	}
	if l.mark != nil {
		cell := r.cells[l.mark.index]
		if mapped, ok := l.mark.lookUp(cell); ok {
			cell = mapped
		}
		row.Marks, err = readMarks(cell)
		if err != nil {
			return nil, withFix(l.mark.errorAt(r, err), l.mark.keepAsItIs())
		}
	}
	row.RoadUser = l.roadUserOf(r)
	row.distance = l.tripOf(r)
	for _, user := range l.roadUsers {
		other, err := user.readRoadUser(r)
		if err != nil {
			return nil, err
		}
		row.others = append(row.others, other)
	}
	return row, nil
}

// readQuantities returns a row with a record's values and states.
func (l *layout) readQuantities(r record, t tacho.Micros) (*Row, error) {
	row := &Row{
		T:      t,
		Values: make([]float64, 0, len(l.channels)+len(l.inputs)),
		States: make([]string, 0, len(l.states)),
		line:   r.line,
	}
	for _, fields := range [][]*field{l.channels, l.inputs} {
		for _, f := range fields {
			v, err := l.readValue(f, r)
			if err != nil {
				return nil, f.errorAt(r, err)
			}
			row.Values = append(row.Values, v)
		}
	}
	for _, f := range l.states {
		value, err := l.readState(f, f.cellOf(r), r.line)
		if err != nil {
			return nil, withFix(f.errorAt(r, err), f.keepAsItIs())
		}
		row.States = append(row.States, value)
	}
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

// tripOf returns the distance that a record counts, or NaN.
func (l *layout) tripOf(r record) float64 {
	if l.trip == noColumn {
		return math.NaN()
	}
	v, _, err := parseNumber(r.cells[l.trip])
	if err != nil {
		return math.NaN()
	}
	return v
}

// readValue returns the value of a channel or an input in a record.
func (l *layout) readValue(f *field, r record) (float64, error) {
	if f.index == noColumn {
		v, _, err := parseNumber(*f.Value) // The profile need not have the file's decimal mark.
		if err != nil {
			return 0, fmt.Errorf("the value of %s: %w", f.name, err)
		}
		return f.convert(v, f.factor)
	}
	switch {
	case f.Part != 0:
		number, err := partOfVector(r.cells[f.index], f.Part)
		if err != nil {
			return 0, err
		}
		return l.readNumber(f, number, r.line)
	case f.kind == inputKind && f.name == latitude:
		return l.readCoordinate(f, r, l.northSouth, "N", "S")
	case f.kind == inputKind && f.name == longitude:
		return l.readCoordinate(f, r, l.eastWest, "E", "W")
	}
	return l.readNumber(f, r.cells[f.index], r.line)
}

// partOfVector returns one number of a cell such as (1.5, 0.0, 20.3). Where the commas between
// the numbers have spaces after them, any other is a decimal mark.
func partOfVector(cell string, part int) (string, error) {
	if isMissing(cell) {
		return "", nil
	}
	separator := ","
	if strings.Contains(cell, ", ") {
		separator = ", "
	}
	numbers := strings.Split(strings.Trim(cell, "()[]"), separator)
	if part > len(numbers) {
		return "", fmt.Errorf("%.40q has no part %d", cell, part)
	}
	return strings.TrimSpace(numbers[part-1]), nil
}

// readCoordinate reads a latitude or a longitude. Its hemisphere may be a letter in
// the cell, or in a column of its own.
func (l *layout) readCoordinate(f *field, r record, hemisphere *field, positive, negative string) (float64, error) {
	cell := r.cells[f.index]
	number := strings.Trim(cell, "° "+positive+negative)
	if isMissing(cell) {
		number = cell
	}
	side := strings.Trim(strings.Replace(cell, number, "", 1), "° ")
	if side == "" && hemisphere != nil {
		side = strings.ToUpper(r.cells[hemisphere.index])
	}
	v, err := l.readNumber(f, number, r.line)
	switch {
	case err != nil || math.IsNaN(v):
		return v, err
	case math.Abs(v) > 360, f.name == latitude && math.Abs(v) > 90:
		err := fmt.Errorf("%.40q is not a %s in %s", cell, f.name, f.unit)
		return 0, withFix(err, f.keepAsItIs())
	case strings.HasPrefix(side, negative):
		return -math.Abs(v), nil
	case strings.HasPrefix(side, positive), isMissing(side):
		return v, nil
	}
	return 0, fmt.Errorf("its hemisphere is %.40q, and not %s or %s", side, positive, negative)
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
	if err != nil && strings.HasPrefix(cell, "(") && strings.Contains(cell, ",") {
		return 0, fmt.Errorf("%.40q is not a number: if it is a vector, a profile can pick a number of it, as with part: 1", cell)
	}
	if err != nil {
		return 0, f.fixCell(cell, err)
	}
	return f.convert(v, factor)
}

// convert returns one of the field's numbers in Tacho's unit.
func (f *field) convert(v, factor float64) (float64, error) {
	if math.IsNaN(v) {
		return v, nil
	}
	f.low = min(f.low, v)
	f.high = max(f.high, v)

	converted := withoutNegativeZero(f.scaled(v) * factor)
	if math.IsNaN(converted) || math.IsInf(converted, 0) {
		return 0, fmt.Errorf("%g is too large", v)
	}
	return converted, nil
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
	if f.name == tacho.Gear && isBetweenGears(cell) {
		f.betweenGears++
		return "", nil
	}
	value, err := readState(f.name, cell)
	if err == nil && value == "" {
		f.hasBlanks, f.blankCell = true, cell
	}
	return value, err
}

// isBetweenGears reports whether a cell is what resampling makes of a change of gear.
func isBetweenGears(cell string) bool {
	v, _, err := parseNumber(cell)
	return err == nil && v > reverseGear && v < highestGear && v != math.Trunc(v)
}

func (c *Column) scale() float64 {
	if c.Scale == nil {
		return 1
	}
	return *c.Scale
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
		if isListedAs(cell, key) {
			return c.Map[key], true
		}
	}
	return "", false
}
