package logfile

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

const day = 24 * 3600 * tacho.Second

// clock reads a file's times. An absolute one comes out as Unix time.
type clock struct {
	field   *field
	pattern *regexp.Regexp // for times in text
	// local says that a date had no zone, so this machine's was taken.
	local bool
	// last and days follow a time of day across midnight.
	last, days tacho.Micros
}

var (
	usualTime = regexp.MustCompile(`^(?:(?P<Y>\d{4})[-/](?P<m>\d\d)[-/](?P<d>\d\d)[T ])?(?:(?P<H>\d+):)?(?P<M>\d+):(?P<S>\d\d)(?:[.,](?P<f>\d+))? ?(?P<z>Z|UTC|[-+]\d\d(?::?\d\d)?)?$`)
	verbs     = strings.NewReplacer("%Y", `(?P<Y>\d{4})`, "%m", `(?P<m>\d\d?)`, "%d", `(?P<d>\d\d?)`, "%H", `(?P<H>\d\d?)`, "%M", `(?P<M>\d\d)`,
		"%S", `(?P<S>\d\d)`, "%f", `(?P<f>\d+)`, "%z", `(?P<z>Z|[-+]\d\d(?::?\d\d)?)`)
)

func newClock(f *field) (clock, error) {
	c := clock{field: f}
	if f.Format != "" {
		pattern := verbs.Replace(regexp.QuoteMeta(f.Format))
		compiled, err := regexp.Compile("^" + pattern + "$")
		if c.pattern = compiled; err != nil || strings.Contains(pattern, "%") {
			return c, fmt.Errorf("time: the format %.80q can have %%Y, %%m, %%d, %%H, %%M, %%S, %%f and %%z", f.Format)
		}
	}
	f.unit = unitName(f.unit, "s")
	return c, nil
}

func (c *clock) read(cell string, line int, n *numbers) (tacho.Micros, error) {
	f := c.field
	if c.pattern == nil && f.factor == 0 && strings.Contains(cell, ":") {
		c.pattern = usualTime
	}
	if c.pattern != nil {
		return c.readText(cell)
	}
	v, err := n.read(cell, line)
	if err != nil {
		return 0, err
	}
	if f.factor == 0 {
		if f.assumed = f.unit == ""; f.assumed { // Unix time shows its unit by its size
			f.unit = "s"
			for i, unit := range []string{"ms", "us", "ns"} {
				if v >= math.Pow(1000, float64(i+4)) {
					f.unit = unit
				}
			}
		}
		if f.factor = factors["s"][f.unit]; f.factor == 0 {
			return 0, fmt.Errorf("the unit %.40q is not s, ms, us or ns", f.unit)
		}
	}
	if v = (v**cmp.Or(f.Scale, new(1.0)) + f.Offset) * (f.factor * 1e6); !(math.Abs(v) < 1e17) {
		return 0, fmt.Errorf("%.40q is not a time in %s", cell, f.unit)
	}
	return tacho.Micros(math.Round(v)), nil
}

func (c *clock) readText(cell string) (tacho.Micros, error) {
	wrong := fmt.Errorf("%.40q is not a time that can be read: give its format in a profile, such as time: {column: %q, format: \"%%d/%%m/%%Y %%H:%%M:%%S\"}", cell, c.field.title)
	match := c.pattern.FindStringSubmatch(cell)
	if match == nil {
		return 0, wrong
	}
	text := func(verb string) string {
		if i := c.pattern.SubexpIndex(verb); i >= 0 {
			return match[i]
		}
		return ""
	}
	part := func(verb string) int { n, _ := strconv.Atoi(text(verb)); return min(n, 1e6) }
	fraction, _ := strconv.ParseFloat("0."+text("f"), 64)
	if part("S") > 60 || text("H") != "" && part("M") > 59 || text("Y") != "" && text("H") == "" && c.pattern == usualTime {
		return 0, wrong
	}
	if text("Y") == "" {
		t := tacho.Micros(part("H")*3600+part("M")*60+part("S"))*tacho.Second + tacho.FromSeconds(fraction)
		if c.last-t > day-day/24 {
			c.days += day
		} else if t-c.last > day-day/24 && c.days > 0 { // a row from before midnight that is a little late
			return t + c.days - day, nil
		}
		c.last = t
		return t + c.days, nil
	}
	zone := time.Local
	if z := strings.ReplaceAll(text("z"), ":", ""); z == "Z" || z == "UTC" {
		zone = time.UTC
	} else if c.local = z == ""; !c.local {
		hhmm, _ := strconv.Atoi((z + "00")[:5])
		zone = time.FixedZone("", hhmm/100*3600+hhmm%100*60)
	}
	t := time.Date(part("Y"), time.Month(part("m")), part("d"), part("H"), part("M"), 0, 0, zone)
	if t.Day() != part("d") || int(t.Month()) != part("m") {
		return 0, wrong
	}
	return tacho.Micros(t.UnixMicro()) + tacho.Micros(part("S"))*tacho.Second + tacho.FromSeconds(fraction), nil
}
