package pages

import (
	"fmt"
	"html/template"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// This file is how pages write numbers. Each function takes whatever kind of
// number a report or a catalog row has, and gives a dash for none.

const none = "–"

const (
	metresPerMile = 1609.344
	metresPerFoot = 0.3048
	mpsPerMPH     = 0.44704
	kmhPerMPS     = 3.6
)

var templateFuncs = template.FuncMap{
	"clock":       clock,
	"driverURL":   driverURL,
	"fixed":       fixed,
	"isWeb":       isWeb,
	"kind":        kindName,
	"percent":     percent,
	"trendsURL":   driverScenarioURL,
	"scenarioURL": scenarioURL,
	"seconds":     seconds,
	"sentence":    sentence,
	"size":        size,
}

// number returns v as a float64, and false if it is nil or no number.
func number(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case int64:
		return float64(v), true
	case int:
		return float64(v), true
	case *float64:
		if v != nil {
			return *v, true
		}
	case *int:
		if v != nil {
			return float64(*v), true
		}
	}
	return 0, false
}

// withUnit writes v times scale, and then the unit.
func withUnit(decimals int, scale float64, unit string, v any) string {
	f, ok := number(v)
	if !ok {
		return none
	}
	return strconv.FormatFloat(f*scale, 'f', decimals, 64) + unit
}

// fixed gives up to so many decimals.
func fixed(decimals int, v any) string {
	s := withUnit(decimals, 1, "", v)
	if strings.Contains(s, ".") {
		s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
	}
	return s
}

func percent(v any) string { return withUnit(0, 100, "%", v) }

func seconds(v any) string { return withUnit(2, 1, " s", v) }

// clock gives seconds as m:ss or h:mm:ss.
func clock(v any) string {
	f, ok := number(v)
	if !ok {
		return none
	}
	whole := int(math.Floor(f))
	minutes := whole / 60
	if minutes >= 60 {
		return fmt.Sprintf("%d:%02d:%02d", minutes/60, minutes%60, whole%60)
	}
	return fmt.Sprintf("%d:%02d", minutes, whole%60)
}

// size writes a number of bytes in the largest unit that it fills.
func size(bytes int64) string {
	const step = 1024
	if bytes < step {
		return fmt.Sprintf("%d bytes", bytes)
	}
	amount := float64(bytes) / step
	for _, unit := range []string{"KiB", "MiB", "GiB"} {
		if amount < step {
			return fixed(1, amount) + " " + unit
		}
		amount /= step
	}
	return fixed(1, amount) + " TiB"
}

// isWeb reports whether a user's URI may be a link. Any other could start a program.
func isWeb(uri string) bool {
	u, err := url.Parse(uri)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// sentence gives text a capital, if it starts with a letter from a to z.
func sentence(s string) string {
	if s != "" && s[0] >= 'a' && s[0] <= 'z' {
		return strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}

func kindName(kind string) string { return sentence(strings.ReplaceAll(kind, "_", " ")) }

// driverURL puts the name in the query, because it can be any text, which a path could not carry.
func driverURL(name string) string { return "/drivers?name=" + url.QueryEscape(name) }

// driverScenarioURL returns the address of a driver's page for one scenario. A template must
// not join the two itself: after an address that it did not write, it takes & # and + as they come.
func driverScenarioURL(name, scenario string) string {
	return driverURL(name) + "&scenario=" + url.QueryEscape(scenario)
}

func scenarioURL(name string) string { return "/scenarios?scenario=" + url.QueryEscape(name) }

// replayURL returns the address of a session's replay at t seconds.
func replayURL(id string, t float64) string {
	return "/sessions/" + id + "/replay?t=" + strconv.FormatFloat(t, 'f', -1, 64)
}

func (p preferences) speedUnit() (perMps float64, name string) {
	if p.Imperial {
		return 1 / mpsPerMPH, "mph"
	}
	return kmhPerMPS, "km/h"
}

// Speed writes metres a second in the reader's unit.
func (p preferences) Speed(v any) string {
	scale, name := p.speedUnit()
	return withUnit(0, scale, " "+name, v)
}

// Distance writes metres in the reader's unit.
func (p preferences) Distance(v any) string {
	if p.Imperial {
		return withUnit(1, 1/metresPerMile, " mi", v)
	}
	return withUnit(1, 0.001, " km", v)
}

// When writes a time in the server's zone.
func (v view) When(t time.Time) string { return t.In(v.Zone).Format("2 Jan 2006, 15:04") }

// ZoneName names the zone in which When writes times.
func (v view) ZoneName() string {
	if v.Zone == time.Local {
		return time.Now().Format("MST")
	}
	return v.Zone.String()
}
