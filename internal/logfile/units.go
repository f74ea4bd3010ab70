package logfile

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// pedalUnit is the unit of a share, such as how far a pedal is pressed.
const pedalUnit = "0..1"

// unitFactors gives, for each of Tacho's units, what a value in another is multiplied by.
var unitFactors = map[string]map[string]float64{
	"s":       {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600, "days": 86400},
	"m/s":     {"m/s": 1, "cm/s": 0.01, "km/h": 1 / 3.6, "mph": 0.44704, "ft/s": 0.3048, "knots": 1852.0 / 3600},
	"m":       {"m": 1, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "km": 1000, "mi": 1609.344},
	"deg":     {"deg": 1, "rad": 180 / math.Pi, "arcmin": 1.0 / 60},
	pedalUnit: {pedalUnit: 1, "normalized": 1, "%": 0.01, "byte": 1.0 / 255},
	"1":       {"1": 1},
}

// unitSpellings gives the name in unitFactors for other ways to write a unit.
var unitSpellings = map[string]string{
	"sec": "s", "secs": "s", "seconds": "s",
	"msec": "ms", "millis": "ms", "milliseconds": "ms",
	"µs": "us", "μs": "us", "usec": "us", // The first is the micro sign, and the second the Greek letter.
	"mps": "m/s", "m_s": "m/s",
	"kmh": "km/h", "kph": "km/h", "km_h": "km/h", "kmph": "km/h",
	"cm_s":   "cm/s",
	"mi/h":   "mph",
	"meters": "m", "metres": "m",
	"feet": "ft",
	"°":    "deg", "degrees": "deg",
	"radians": "rad",
	"pct":     "%", "percent": "%",
	"0-1":  pedalUnit,
	"-1,1": "normalized", "-1..1": "normalized",
	"unix time": "s", "second": "s", "minutes": "min", "mins": "min", "hours": "h", "day": "days",
	"meters/second": "m/s", "metres/second": "m/s", "m/sec": "m/s", "km/hr": "km/h", "kts": "knots", "kn": "knots",
	"miles": "mi", "degree": "deg", "radian": "rad",
}

const (
	// noUnit is what a row of units has for a column with none.
	noUnit = "-"
	// unitBrackets may stand around a unit.
	unitBrackets = "()[]"
)

// canonicalUnit returns a unit as unitFactors spells it, or "" for none. The
// target is the unit that it is to be converted into, if that is known.
func canonicalUnit(unit, target string) string {
	unit = strings.ToLower(strings.TrimSpace(unit))
	if name, ok := unitSpellings[unit]; ok {
		return name
	}
	switch {
	case unit == "ms" && target == "m/s": // A title such as SpeedMS has this.
		return "m/s"
	case unit == noUnit:
		return ""
	}
	return unit
}

// isUnit reports whether a word is a unit that can be converted. Some are not taken
// for one by themselves, since they far more often mean something else.
func isUnit(word string) bool {
	word = strings.Trim(word, unitBrackets)
	if slices.Contains([]string{"1", "min", "h", "mi", "day"}, strings.ToLower(word)) {
		return false
	}
	unit := canonicalUnit(word, "")
	for _, factors := range unitFactors {
		if _, ok := factors[unit]; ok {
			return true
		}
	}
	return false
}

var (
	// remark matches words with no sign or digit, of which at least one is longer than a unit's symbol.
	remark = regexp.MustCompile(`^[\pL ]*\pL{4}[\pL ]*$`)
	// shortRemarks are the sources and sums that are as short as a symbol.
	shortRemarks = []string{"gps", "obd", "can", "ecu", "imu", "raw", "avg", "est", "utc", "gmt", "sim", "car", "ego"}
	// spelledUnit matches the names of the units that cannot be converted.
	spelledUnit = regexp.MustCompile(`\b(m?bars?|pascals?|newtons?|m?volts?|counts?|ticks?|frames?|per|` +
		`yards?|inch(es)?|pounds?|pressure|force|torque|turns?|grad)\b`)
)

// isQualifier reports whether the words in a title's brackets are no unit, as in "Brake (calculated)".
func isQualifier(words string) bool {
	words = canonicalUnit(words, "")
	if isUnit(words) || spelledUnit.MatchString(words) {
		return false
	}
	return remark.MatchString(words) || slices.Contains(shortRemarks, words)
}

// channelUnit returns the unit that a channel is converted into. It is "" for a
// channel of the user's own, which is stored as it is.
func channelUnit(name string) string { return tacho.DefaultChannel(name).Unit }
