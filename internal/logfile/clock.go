package logfile

// This file reads a file's times. clock_text.go has those that are written as text.

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
)

const (
	minute = 60 * tacho.Second
	hour   = 60 * minute
	day    = 24 * hour
	// maxMicros keeps a time, and the difference of two, well within an int64.
	maxMicros = 1e17
)

// clock reads a file's times. An absolute one comes out as Unix time.
//
// Unless the profile gives a format or a rate, the first row decides whether the times
// are text or numbers. From then on, exactly one of pattern and microsPerUnit is set.
type clock struct {
	field *field
	// date is the column that has the date of a time of day, or nil.
	date *field
	// dateIsOptional says that the date is left out if the time is no time of day.
	dateIsOptional bool

	pattern       *regexp.Regexp // matches a time in text
	microsPerUnit float64        // converts a time that is a number
	rows          int            // how many times have been read

	zone *time.Location // is for a date that has no zone
	// usedLocalZone says that a date had no zone and the profile none, so the sender's was taken.
	usedLocalZone bool

	last       tacho.Micros // the latest time in text
	lastOffset tacho.Micros // how far its zone was ahead of UTC
	pastDays   tacho.Micros // a day for each midnight that times have passed without their date saying so
}

func newClock(f *field, senderZone *time.Location) (*clock, error) {
	f.unit = canonicalUnit(f.unit, "s")
	c := &clock{field: f, zone: senderZone}
	var err error
	if f.Zone != "" {
		if c.zone, err = time.LoadLocation(f.Zone); err != nil {
			return nil, fmt.Errorf("time: %w", err)
		}
	}
	if f.Format != "" {
		c.pattern, err = compileFormat(f.Format)
	}
	return c, err
}

// read returns a record's time.
func (c *clock) read(r record, numbers *numberReader) (tacho.Micros, error) {
	defer func() { c.rows++ }()
	if rate := c.field.Rate; rate != 0 {
		return tacho.FromSeconds(float64(c.rows) / rate), nil
	}
	cell := r.cells[c.field.index]
	undecided := c.pattern == nil && c.microsPerUnit == 0
	if c.rows == 0 && c.dateIsOptional && (!timeOfDay.MatchString(cell) || isMissing(r.cells[c.date.index])) {
		c.date = nil
	}
	if c.date != nil {
		cell = withoutTime(r.cells[c.date.index]) + " " + cell
	}
	if undecided && (c.date != nil || strings.Contains(cell, ":")) {
		c.pattern = usualPatternFor(cell)
	}
	if c.pattern != nil {
		return c.readText(cell)
	}
	return c.readNumber(cell, r.line, numbers)
}

func (c *clock) readNumber(cell string, line int, numbers *numberReader) (tacho.Micros, error) {
	v, err := numbers.read(cell, line)
	if err != nil && c.rows == 0 {
		return 0, withFix(err, c.fixFormat)
	}
	if err != nil {
		return 0, err
	}
	if c.microsPerUnit == 0 {
		if err := c.chooseUnit(v); err != nil {
			return 0, err
		}
	}
	micros := c.field.scaled(v) * c.microsPerUnit
	if math.IsNaN(micros) || math.Abs(micros) >= maxMicros {
		return 0, fmt.Errorf("%.40q is not a time in %s", cell, c.field.unit)
	}
	t := tacho.Micros(math.Round(micros))
	if c.field.unit == "days" && t > spreadsheetEpoch {
		return c.fromLocal(t - spreadsheetEpoch), nil
	}
	return t, nil
}

// spreadsheetEpoch is the start of 1970, as spreadsheets count dates.
const spreadsheetEpoch = 25569 * day

// chooseUnit takes the stated unit, or else assumes one from the first time.
func (c *clock) chooseUnit(first float64) error {
	f := c.field
	if _, known := unitFactors["s"][f.unit]; known || (f.unit != "" && (f.Unit != "" || !isQualifier(f.unit))) {
		f.unitAssumed = f.Assumed
		return c.setUnit(f.unit)
	}
	// Unix time shows its unit by its size: it reached 1e9 seconds in 2001.
	switch {
	case first >= 1e18:
		return c.setUnit("ns")
	case first >= 1e15:
		return c.setUnit("us")
	case first >= 1e12:
		return c.setUnit("ms")
	}
	const year2100 = 4.1e9
	f.unitAssumed = first < 1e9 || first > year2100
	return c.setUnit("s")
}

// setUnit decides that the times are numbers in this unit.
func (c *clock) setUnit(unit string) error {
	seconds, known := unitFactors["s"][unit]
	if !known {
		err := fmt.Errorf("the unit %.40q is not s, ms, us, ns, min, h or days", unit)
		return withFix(err, c.field.assumeUnit("s"))
	}
	c.field.unit = unit
	c.field.factor = seconds
	c.microsPerUnit = seconds * float64(tacho.Second)
	return nil
}
