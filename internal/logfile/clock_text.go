package logfile

// This file reads times that are written as text.

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// midnightJump is how far a time of day must go back to have passed midnight.
const midnightJump = day - hour

// A pattern for times names its groups after the verbs of a profile's format.
const (
	fractionGroup = `(?:[.,](?P<f>\d+))?`
	monthName     = `(?P<b>\pL{3,9})\.?`
	halfOfDay     = `(?P<p>[AaPp])\.? ?[Mm]\.?`
	zoneGroup     = `(?P<z>Z|(?:UTC|GMT)|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)`
	usualClock    = `(?:(?P<H>\d+):)?(?P<M>\d+):(?P<S>\d\d)` + fractionGroup + `(?:[\s\p{Zs}]?` + halfOfDay + `)?` +
		` ?` + zoneGroup + `?$`
)

var (
	// usualTimes match the forms that cannot be mistaken. The first is ISO 8601 and
	// its relatives, a time of day or a duration.
	usualTimes = []*regexp.Regexp{
		regexp.MustCompile(`^(?:(?P<Y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)[T ])?` + usualClock),
		regexp.MustCompile(`^(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<Y>\d{4}),? ` + usualClock),
		regexp.MustCompile(`^(?P<d>\d\d?)[- ]` + monthName + `[- ](?P<Y>\d{4}),? ` + usualClock),
	}
	// timeOfDay matches a time that a date can go before.
	timeOfDay = regexp.MustCompile(`^\d\d?:\d\d:\d\d`)

	verbGroups = []string{
		"%Y", `(?P<Y>\d{4})`,
		"%y", `(?P<y>\d\d)`,
		"%m", `(?P<m>\d\d?)`,
		"%b", monthName,
		"%d", `(?P<d>\d\d?)`,
		"%a", `\pL+\.?`,
		"%H", `(?P<H>\d\d?)`,
		"%I", `(?P<H>\d\d?)`,
		"%p", halfOfDay,
		"%M", `(?P<M>\d\d)`,
		"%S", `(?P<S>\d\d)`,
		"%f", `(?P<f>\d+)`,
		"%z", zoneGroup,
		" ", `[\s\p{Zs}]+`,
	}
	verbsToGroups = strings.NewReplacer(verbGroups...)
)

// usualPatternFor returns the pattern that a file's first time matches, or else the first.
func usualPatternFor(cell string) *regexp.Regexp {
	for _, pattern := range usualTimes {
		if pattern.MatchString(cell) {
			return pattern
		}
	}
	return usualTimes[0]
}

// compileFormat returns the pattern of a profile's format. Seconds may have a fraction, even with no %f.
func compileFormat(format string) (*regexp.Regexp, error) {
	if strings.Contains(format, "%I") != strings.Contains(format, "%p") {
		return nil, fmt.Errorf("time: the format %.80q must have both %%I and %%p, or neither", format)
	}
	expression := regexp.QuoteMeta(format)
	if !strings.Contains(format, "%f") {
		expression = strings.Replace(expression, "%S", "%S"+fractionGroup, 1)
	}
	expression = verbsToGroups.Replace(expression)
	pattern, err := regexp.Compile("^" + expression + "$")
	if err != nil || strings.Contains(expression, "%") {
		return nil, fmt.Errorf("time: the format %.80q can have %%Y %%y %%m %%b %%d %%a %%H %%I %%p %%M %%S %%f and %%z", format)
	}
	return pattern, nil
}

// withoutTime returns a date without the time of day that a spreadsheet may add to it.
func withoutTime(date string) string {
	colon := strings.IndexByte(date, ':')
	if end := strings.LastIndexAny(date[:max(colon, 0)], " T"); end > 0 {
		return date[:end]
	}
	return date
}

// timeParts is a time in text, taken apart. What the text lacks is zero.
type timeParts struct {
	hasDate, hasHour     bool
	year, month, day     int
	hour, minute, second int
	fraction             tacho.Micros
	zone                 string
}

// monthStarts has how each month's name starts, in English and the languages near it.
var monthStarts = [12]string{
	"jan ene gen", "feb fév fev", "mar mär mrz mrt maa", "apr abr avr", "may mai mag mei", "jun juin giu",
	"jul juil lug", "aug ago aoû", "sep set", "oct okt ott out", "nov", "dec dez dic déc",
}

// monthNamed returns 0 for a name that is no month's.
func monthNamed(name string) int {
	name = strings.ToLower(name)
	for i, starts := range monthStarts {
		for start := range strings.FieldsSeq(starts) {
			if strings.HasPrefix(name, start) {
				return i + 1
			}
		}
	}
	return 0
}

// maxTimePart keeps an absurd count of hours or minutes from overflowing.
const maxTimePart = 1_000_000

// splitTime reports false for a cell that is no time in that pattern.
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
	p := timeParts{
		hasDate:  group("Y") != "" || group("y") != "",
		hasHour:  group("H") != "",
		year:     number("Y"),
		month:    number("m"),
		day:      number("d"),
		hour:     number("H"),
		minute:   number("M"),
		second:   number("S"),
		fraction: tacho.FromSeconds(fraction),
		zone:     group("z"),
	}
	if group("y") != "" {
		p.year = 1969 + (number("y")+31)%100 // As in POSIX, 69 is 1969 and 68 is 2068.
	}
	if name := group("b"); name != "" {
		p.month = monthNamed(name)
	}
	if half := strings.ToLower(group("p")); half != "" {
		if !p.hasHour || p.hour > 12 {
			return p, false
		}
		p.hour %= 12
		if half == "p" {
			p.hour += 12
		}
	}
	return p, p.isPossible(pattern)
}

func (p timeParts) isPossible(pattern *regexp.Regexp) bool {
	switch {
	case p.second > 60: // 60 is a leap second.
		return false
	case p.hasHour && p.minute > 59:
		return false
	case !p.hasDate:
		return true
	case !p.hasHour && pattern.SubexpIndex("H") >= 0:
		return false // After a date, 09:30 is no count of minutes and seconds.
	}
	date := p.asUTC()
	return date.Day() == p.day && int(date.Month()) == p.month
}

// asUTC leaves the seconds out, so that a leap second does not change the date.
func (p timeParts) asUTC() time.Time {
	return time.Date(p.year, time.Month(p.month), p.day, p.hour, p.minute, 0, 0, time.UTC)
}

func (c *clock) readText(cell string) (tacho.Micros, error) {
	p, ok := splitTime(c.pattern, cell)
	if !ok {
		err := fmt.Errorf("%.40q is not a time that can be read with no doubt: a profile must give its format", cell)
		return 0, withFix(err, c.fixFormat)
	}
	t := tacho.Micros(p.second)*tacho.Second + p.fraction
	if !p.hasDate {
		return c.acrossMidnight(t + tacho.Micros(p.hour)*hour + tacho.Micros(p.minute)*minute), nil
	}

	t += tacho.Micros(p.asUTC().UnixMicro())
	if p.zone == "" {
		return c.fromLocal(t), nil
	}
	c.lastOffset = offsetOf(p.zone)
	return c.inUnixTime(t), nil
}

// fromLocal returns the Unix time at which the zone's clocks showed a date and time.
func (c *clock) fromLocal(shown tacho.Micros) tacho.Micros {
	c.usedLocalZone = c.field.Zone == ""
	c.lastOffset = c.offsetAt(shown)
	return c.inUnixTime(shown)
}

// inUnixTime takes a date and time whose offset from UTC is lastOffset.
func (c *clock) inUnixTime(shown tacho.Micros) tacho.Micros {
	t := shown - c.lastOffset
	if c.pastDays > 0 && t+c.pastDays-c.last > midnightJump {
		c.pastDays -= day // The date has caught up.
	}
	return c.acrossMidnight(t)
}

// acrossMidnight keeps a time rising from day to day, where it has no date or keeps that of its start.
func (c *clock) acrossMidnight(t tacho.Micros) tacho.Micros {
	t += c.pastDays
	back := c.last - t
	switch {
	case c.rows == 0:
	case c.pastDays > 0 && -back > midnightJump:
		return t - day // This row is from before midnight, and a little late.
	case back > midnightJump && back <= day:
		c.pastDays += day
		t += day
	}
	c.last = t
	return t
}

// offsetAt returns how far the zone is ahead of UTC when its clocks show a time. Where
// the clocks change, that may have two answers or none, and the file may not have
// followed the change. So the answer is that which puts the time nearest to the last.
func (c *clock) offsetAt(shown tacho.Micros) tacho.Micros {
	zoneOffset := func(t tacho.Micros) tacho.Micros {
		_, seconds := time.UnixMicro(int64(t)).In(c.zone).Zone()
		return tacho.Micros(seconds) * tacho.Second
	}
	before, after := zoneOffset(shown-day), zoneOffset(shown+day)
	if c.rows == 0 {
		if zoneOffset(shown-before) == before {
			return before
		}
		return after
	}
	distance := func(offset tacho.Micros) tacho.Micros {
		step := shown - offset + c.pastDays - c.last
		if step <= -reorderWithin {
			return maxMicros
		}
		return step
	}
	best := c.lastOffset
	for _, offset := range []tacho.Micros{before, after} {
		if zoneOffset(shown-offset) == offset && distance(offset) < distance(best) {
			best = offset
		}
	}
	return best
}

// offsetOf returns the offset of a zone that is written as Z, UTC, +01, +0100 or GMT+01:00.
func offsetOf(zone string) tacho.Micros {
	digits := strings.ReplaceAll(strings.TrimLeft(zone, "ZUTCGM"), ":", "")
	if digits == "" {
		return 0
	}
	hhmm, _ := strconv.Atoi((digits + "00")[:len("+hhmm")]) // The pattern has matched a sign and digits.
	return tacho.Micros(hhmm/100)*hour + tacho.Micros(hhmm%100)*minute
}
