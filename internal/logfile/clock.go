package logfile

// This file reads a file's times. clock_text.go has those that are written as text.

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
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
	// maxOffset does the same for the seconds that are added to a time in text.
	maxOffset = maxMicros / 1e6
)

// clock reads a file's times. An absolute one comes out as Unix time.
//
// Unless the profile gives a format or a rate, the first row decides whether the times
// are text or numbers. From then on, exactly one of pattern and microsPerUnit is set,
// or both if the times are numbers that count from a start in text.
type clock struct {
	field *field
	// date is the column that has the date of a time of day, or nil.
	date *field
	// start is the column that has the moment from which the times count, or nil.
	start *field
	// startCell is the latest such moment as the file has it, and startTime what that was read as.
	startCell string
	startTime tacho.Micros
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
	cell := r.cells[c.textField().index]
	undecided := c.pattern == nil && c.microsPerUnit == 0
	if c.rows == 0 && c.dateIsOptional && (!timeOfDay.MatchString(cell) || isMissing(r.cells[c.date.index])) {
		c.date = nil
	}
	if c.date != nil {
		cell = withoutTime(r.cells[c.date.index]) + " " + cell
	}
	if undecided && (c.date != nil || c.start != nil || strings.Contains(cell, ":")) {
		c.pattern = usualPatternFor(cell)
	}
	switch {
	case c.start != nil:
		return c.readSinceStart(cell, r, numbers)
	case c.pattern != nil:
		t, err := c.readText(cell)
		return t + tacho.FromSeconds(max(-maxOffset, min(c.field.Offset, maxOffset))), err
	}
	return c.readNumber(cell, r.line, numbers)
}

// textField returns the column that a format and a date are for.
func (c *clock) textField() *field { return cmp.Or(c.start, c.field) }

// readSinceStart adds a record's time to its start, which most records repeat.
func (c *clock) readSinceStart(startCell string, r record, numbers *numberReader) (tacho.Micros, error) {
	if c.rows == 0 || startCell != c.startCell {
		start, err := c.readText(startCell)
		if err != nil {
			return 0, fmt.Errorf("its start: %w", err)
		}
		c.startCell, c.startTime = startCell, start
	}
	since, err := c.readNumber(r.cells[c.field.index], r.line, numbers)
	return c.startTime + since, err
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
	if epoch, isTicks := tickEpochs[c.field.unit]; isTicks {
		return c.readTicks(cell, v, epoch)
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

// Windows and .NET count time in ticks of 100 ns. Smart Eye's RealTimeClock is a FILETIME, which
// counts from 1601 in UTC. DateTime.Ticks, as Unity has it, counts from the year 1 in any zone.
const (
	filetimeUnit = "filetime"
	ticksUnit    = "ticks"

	ticksPerMicro = 10
)

// tickEpochs has the start of 1970 in each of those units.
var tickEpochs = map[string]int64{filetimeUnit: 116_444_736e9, ticksUnit: 621_355_968e9}

// readTicks returns the Unix time of a cell, whose number is v.
func (c *clock) readTicks(cell string, v float64, epoch int64) (tacho.Micros, error) {
	sinceEpoch := c.field.scaled(v) - float64(epoch)
	// A double has too few digits for the microseconds of such a count.
	if whole, err := strconv.ParseInt(cell, 10, 64); err == nil && whole > 0 && c.field.scale() == 1 {
		sinceEpoch = float64(whole-epoch) + c.field.Offset
	}
	if !isWithin(sinceEpoch, 0, maxMicros) {
		err := fmt.Errorf("%.40q is not a time after 1970 in the unit %s, which counts in 100 ns", cell, c.field.unit)
		return 0, withFix(err, c.field.assumeUnit("s"))
	}
	t := tacho.Micros(math.Round(sinceEpoch / ticksPerMicro))
	if c.field.unit == ticksUnit {
		return c.fromLocal(t), nil
	}
	return t, nil
}

// tickUnitOf returns the unit in which a number is a time from 2001 to 2100, or "".
func tickUnitOf(v float64) string {
	for unit, epoch := range tickEpochs {
		if isWithin((v-float64(epoch))/ticksPerMicro/1e6, 1e9, year2100) {
			return unit
		}
	}
	return ""
}

// year2100 is about the start of that year in Unix time.
const year2100 = 4.1e9

// chooseUnit takes the stated unit, or else assumes one from the first time.
func (c *clock) chooseUnit(first float64) error {
	f := c.field
	// A title's "ticks" may be any program's, so only their size or a profile says that they are .NET's.
	if unit := tickUnitOf(first); unit != "" && f.Unit == "" {
		return c.setUnit(unit)
	}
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
	f.unitAssumed = first < 1e9 || first > year2100
	return c.setUnit("s")
}

// setUnit decides that the times are numbers in this unit.
func (c *clock) setUnit(unit string) error {
	seconds, known := unitFactors["s"][unit]
	if _, isTicks := tickEpochs[unit]; isTicks {
		seconds, known = 1e-6/ticksPerMicro, true
	}
	if !known {
		err := fmt.Errorf("the unit %.40q is not s, ms, us, ns, min, h or days, or filetime or ticks", unit)
		return withFix(err, c.field.assumeUnit("s"))
	}
	c.field.unit = unit
	c.field.factor = seconds
	c.microsPerUnit = seconds * float64(tacho.Second)
	return nil
}
