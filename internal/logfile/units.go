package logfile

import (
	"math"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// pedalUnit is the unit of a share, such as how far a pedal is pressed.
const pedalUnit = "0..1"

// unitFactors gives, for each of Tacho's units, what a value in another is multiplied by.
var unitFactors = map[string]map[string]float64{
	"s":       {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
	"m/s":     {"m/s": 1, "cm/s": 0.01, "km/h": 1 / 3.6, "mph": 0.44704, "ft/s": 0.3048},
	"m":       {"m": 1, "cm": 0.01, "mm": 0.001, "ft": 0.3048},
	"deg":     {"deg": 1, "rad": 180 / math.Pi},
	pedalUnit: {pedalUnit: 1, "normalized": 1, "%": 0.01, "byte": 1.0 / 255},
	"1":       {"1": 1},
}

// unitSpellings gives the name in unitFactors for other ways to write a unit.
var unitSpellings = map[string]string{
	"sec": "s", "secs": "s", "seconds": "s",
	"msec": "ms", "millis": "ms", "milliseconds": "ms",
	"µs": "us", "usec": "us",
	"mps": "m/s", "m_s": "m/s",
	"kmh": "km/h", "kph": "km/h", "km_h": "km/h", "kmph": "km/h",
	"cm_s":   "cm/s",
	"mi/h":   "mph",
	"meters": "m", "metres": "m",
	"feet": "ft",
	"°":    "deg", "degrees": "deg",
	"radians": "rad",
	"pct":     "%", "percent": "%",
	"0-1": pedalUnit,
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

// isUnit reports whether a word is a unit that can be converted. "1" is not taken
// for one, since it is far more often a number.
func isUnit(word string) bool {
	word = strings.Trim(word, unitBrackets)
	if word == "1" {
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

// channelUnit returns the unit that a channel is converted into. It is "" for a
// channel of the user's own, which is stored as it is.
func channelUnit(name string) string { return tacho.DefaultChannel(name).Unit }
