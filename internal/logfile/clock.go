package logfile

import (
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
	// midnightJump is how far a time of day must go back to have passed midnight.
	midnightJump = day - hour
	// maxMicros keeps a time, and the difference of two, well within an int64.
	maxMicros = 1e17
)

// clock reads a file's times. An absolute one comes out as Unix time.
//
// Unless the profile gives a format, the first cell decides whether the times are
// text or numbers. From then on, exactly one of pattern and microsPerUnit is set.
type clock struct {
	field         *field
	pattern       *regexp.Regexp // matches a time in text
	microsPerUnit float64        // converts a time that is a number
	// usedLocalZone says that a date had no zone, so this machine's was taken.
	usedLocalZone bool

	lastTimeOfDay tacho.Micros // the latest time that had no date
	pastDays      tacho.Micros // a day for each midnight that such times have passed
}

// A pattern for times names its groups after the verbs of a profile's format.
var (
	// usualTime matches ISO 8601 and its relatives, and a time of day or a duration.
	usualTime = regexp.MustCompile(`^` +
		`(?:(?P<Y>\d{4})[-/](?P<m>\d\d)[-/](?P<d>\d\d)[T ])?` +
		`(?:(?P<H>\d+):)?(?P<M>\d+):(?P<S>\d\d)(?:[.,](?P<f>\d+))?` +
		` ?(?P<z>Z|UTC|[-+]\d\d(?::?\d\d)?)?$`)
	verbsToGroups = strings.NewReplacer(
		"%Y", `(?P<Y>\d{4})`,
		"%m", `(?P<m>\d\d?)`,
		"%d", `(?P<d>\d\d?)`,
		"%H", `(?P<H>\d\d?)`,
		"%M", `(?P<M>\d\d)`,
		"%S", `(?P<S>\d\d)`,
		"%f", `(?P<f>\d+)`,
		"%z", `(?P<z>Z|[-+]\d\d(?::?\d\d)?)`,
	)
)

func newClock(f *field) (*clock, error) {
	f.unit = canonicalUnit(f.unit, "s")
	if f.Format == "" {
		return &clock{field: f}, nil
	}
	expression := verbsToGroups.Replace(regexp.QuoteMeta(f.Format))
	pattern, err := regexp.Compile("^" + expression + "$")
	hasUnknownVerb := strings.Contains(expression, "%")
	if err != nil || hasUnknownVerb {
		return nil, fmt.Errorf("time: the format %.80q can have %%Y, %%m, %%d, %%H, %%M, %%S, %%f and %%z", f.Format)
	}
	return &clock{field: f, pattern: pattern}, nil
}

// read returns the time in a cell on some line.
func (c *clock) read(cell string, line int, numbers *numberReader) (tacho.Micros, error) {
	undecided := c.pattern == nil && c.microsPerUnit == 0
	if undecided && strings.Contains(cell, ":") {
		c.pattern = usualTime
	}
	if c.pattern != nil {
		return c.readText(cell)
	}

	v, err := numbers.read(cell, line)
	if err != nil {
		return 0, err
	}
	if undecided {
		if err := c.chooseUnit(v); err != nil {
			return 0, err
		}
	}
	micros := c.field.scaled(v) * c.microsPerUnit
	if math.IsNaN(micros) || math.Abs(micros) >= maxMicros {
		return 0, fmt.Errorf("%.40q is not a time in %s", cell, c.field.unit)
	}
	return tacho.Micros(math.Round(micros)), nil
}

// chooseUnit takes the stated unit, or else assumes one from the first time.
func (c *clock) chooseUnit(first float64) error {
	if c.field.unit != "" {
		return c.setUnit(c.field.unit)
	}
	c.field.unitAssumed = true
	// Unix time shows its unit by its size: it reached 1e9 seconds in 2001.
	switch {
	case first >= 1e18:
		return c.setUnit("ns")
	case first >= 1e15:
		return c.setUnit("us")
	case first >= 1e12:
		return c.setUnit("ms")
	}
	return c.setUnit("s")
}

// setUnit decides that the times are numbers in this unit.
func (c *clock) setUnit(unit string) error {
	seconds, known := unitFactors["s"][unit]
	if !known {
		return fmt.Errorf("the unit %.40q is not s, ms, us or ns", unit)
	}
	c.field.unit = unit
	c.microsPerUnit = seconds * float64(tacho.Second)
	return nil
}

// timeParts is a time in text, taken apart. What the text lacks is zero.
type timeParts struct {
	hasDate, hasHour     bool
	year, month, day     int
	hour, minute, second int
	fraction             tacho.Micros
	zone                 string
}

// maxTimePart keeps an absurd count of hours or minutes from overflowing.
const maxTimePart = 1_000_000

func splitTime(pattern *regexp.Regexp, cell string) (timeParts, bool) {
	match := pattern.FindStringSubmatch(cell)
	if match == nil {
		return timeParts{}, false
	}
	group := func(verb string) string {
		if i := pattern.SubexpIndex(verb); i >= 0 {
			return match[i]
		}
		return ""
	}
	// The groups hold only digits, and an empty one is 0.
	number := func(verb string) int {
		n, _ := strconv.Atoi(group(verb))
		return min(n, maxTimePart)
	}
	fraction, _ := strconv.ParseFloat("0."+group("f"), 64)
	return timeParts{
		hasDate:  group("Y") != "",
		hasHour:  group("H") != "",
		year:     number("Y"),
		month:    number("m"),
		day:      number("d"),
		hour:     number("H"),
		minute:   number("M"),
		second:   number("S"),
		fraction: tacho.FromSeconds(fraction),
		zone:     group("z"),
	}, true
}

func (c *clock) readText(cell string) (tacho.Micros, error) {
	p, matched := splitTime(c.pattern, cell)
	if !matched || !c.isPossible(p) {
		return 0, c.unreadable(cell)
	}
	seconds := tacho.Micros(p.second)*tacho.Second + p.fraction
	if !p.hasDate {
		return c.acrossMidnight(tacho.Micros(p.hour)*hour + tacho.Micros(p.minute)*minute + seconds), nil
	}

	// The seconds are added afterwards, so that a leap second does not change the date.
	t := time.Date(p.year, time.Month(p.month), p.day, p.hour, p.minute, 0, 0, c.location(p.zone))
	if t.Day() != p.day || int(t.Month()) != p.month {
		return 0, c.unreadable(cell) // The calendar has no such day.
	}
	return tacho.Micros(t.UnixMicro()) + seconds, nil
}

func (c *clock) isPossible(p timeParts) bool {
	switch {
	case p.second > 60: // 60 is a leap second.
		return false
	case p.hasHour && p.minute > 59:
		return false
	case p.hasDate && !p.hasHour && c.pattern == usualTime:
		return false // After a date, 09:30 is no count of minutes and seconds.
	}
	return true
}

func (c *clock) unreadable(cell string) error {
	return fmt.Errorf("%.40q is not a time that can be read: give its format in a profile, "+
		`such as time: {column: %q, format: "%%d/%%m/%%Y %%H:%%M:%%S"}`, cell, c.field.title)
}

// acrossMidnight turns a time of day into one that keeps rising from day to day.
func (c *clock) acrossMidnight(t tacho.Micros) tacho.Micros {
	if c.pastDays > 0 && t-c.lastTimeOfDay > midnightJump {
		return t + c.pastDays - day // This row is from before midnight, and a little late.
	}
	if c.lastTimeOfDay-t > midnightJump {
		c.pastDays += day
	}
	c.lastTimeOfDay = t
	return t + c.pastDays
}

// location returns the zone that is written as Z, UTC, +01, +0100 or +01:00, or
// this machine's for none.
func (c *clock) location(zone string) *time.Location {
	switch zone {
	case "Z", "UTC":
		return time.UTC
	case "":
		c.usedLocalZone = true
		return time.Local
	}
	c.usedLocalZone = false
	digits := strings.ReplaceAll(zone, ":", "") + "00"
	hhmm, _ := strconv.Atoi(digits[:len("+hhmm")]) // The pattern has matched a sign and digits.
	offset := time.Duration(hhmm/100)*time.Hour + time.Duration(hhmm%100)*time.Minute
	return time.FixedZone("", int(offset.Seconds()))
}
