package logfile

import (
	"math"
	"regexp"
	"strings"
	"unicode"

	"github.com/tacho-telemetry/tacho"
)

// inputUnits gives the unit that each input is turned into.
var inputUnits = map[string]string{
	"yaw": "deg", "pitch": "deg", "quaternion_w": "1", "quaternion_x": "1", "quaternion_y": "1", "quaternion_z": "1",
	"latitude": "deg", "longitude": "deg", "altitude": "m", "velocity_x": "m/s", "velocity_y": "m/s", "velocity_z": "m/s",
}

// factors has, for each of Tacho's units, what others are multiplied by.
var factors = map[string]map[string]float64{
	"s":    {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
	"m/s":  {"m/s": 1, "cm/s": 0.01, "km/h": 1 / 3.6, "mph": 0.44704, "ft/s": 0.3048},
	"m":    {"m": 1, "cm": 0.01, "mm": 0.001, "ft": 0.3048},
	"deg":  {"deg": 1, "rad": 180 / math.Pi},
	"0..1": {"0..1": 1, "normalized": 1, "%": 0.01, "byte": 1.0 / 255},
	"1":    {"1": 1},
}

var spellings = map[string]string{
	"sec": "s", "secs": "s", "seconds": "s", "msec": "ms", "millis": "ms", "milliseconds": "ms", "µs": "us", "usec": "us",
	"mps": "m/s", "m_s": "m/s", "kmh": "km/h", "kph": "km/h", "km_h": "km/h", "kmph": "km/h", "cm_s": "cm/s", "mi/h": "mph",
	"meters": "m", "metres": "m", "feet": "ft", "°": "deg", "degrees": "deg", "radians": "rad", "pct": "%", "percent": "%", "0-1": "0..1",
}

// unitName returns a unit as factors spells it.
func unitName(unit, target string) string {
	unit = strings.ToLower(strings.TrimSpace(unit))
	if name, ok := spellings[unit]; ok {
		return name
	} else if unit == "ms" && target == "m/s" {
		return "m/s"
	} else if unit == "-" {
		return ""
	}
	return unit
}

func isUnit(word string) bool {
	word = strings.Trim(word, "()[]")
	for _, units := range factors {
		if units[unitName(word, "")] != 0 && word != "1" {
			return true
		}
	}
	return false
}

var (
	bracketed = regexp.MustCompile(`^(.*?)\s*[(\[]([^()\[\]]*)[)\]]$`)
	wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// key is a column's name as it is compared: its letters and digits in lower case.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// splitUnit parts a title such as "Speed (MPH)", "speed_kmh" or "SpeedMS".
func splitUnit(title string) (name, unit string) {
	if match := bracketed.FindStringSubmatch(title); match != nil {
		return key(match[1]), match[2]
	} else if name, percent := strings.CutSuffix(title, "%"); percent {
		return key(name), "%"
	}
	words := strings.FieldsFunc(wordBreak.ReplaceAllString(title, "${1}_$2"), func(r rune) bool { return r == '_' || r == ' ' })
	for _, n := range []int{2, 1} {
		if at := len(words) - n; at > 0 && isUnit(strings.Join(words[at:], "_")) {
			return key(strings.Join(words[:at], "")), strings.Join(words[at:], "_")
		}
	}
	return key(title), ""
}

// targetUnit returns the unit that a channel or an input is turned into, or ""
// for a channel of the user's own, which is stored as it is.
func targetUnit(name string, input bool) string {
	if input {
		return inputUnits[name]
	}
	return tacho.DefaultChannel(name).Unit
}
