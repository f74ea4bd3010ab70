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

var formats = template.FuncMap{
	"fixed": fixed, "percent": percent, "clock": clock, "kind": kindName, "driverURL": driverURL, "sentence": sentence,
	"size": size, "isWeb": isWeb,
	"seconds": func(v any) string { return withUnit(2, 1, " s", v) },
}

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

// clock gives seconds as m:ss or h:mm:ss.
func clock(v any) string {
	f, ok := number(v)
	if !ok {
		return none
	}
	s := int(math.Floor(f))
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}

func size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	v, units := float64(bytes)/1024, "KMGT"
	for v >= 1024 && len(units) > 1 {
		v, units = v/1024, units[1:]
	}
	return fixed(1, v) + " " + units[:1] + "iB"
}

// isWeb reports whether a user's URI may be a link. Any other could start a program.
func isWeb(uri string) bool {
	u, err := url.Parse(uri)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func sentence(s string) string {
	if s != "" && s[0] >= 'a' && s[0] <= 'z' {
		return strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}

func kindName(kind string) string { return sentence(strings.ReplaceAll(kind, "_", " ")) }

// A name can be any text, which a path could not carry.
func driverURL(name string) string { return "/drivers?name=" + url.QueryEscape(name) }

func (p preferences) speedUnit() (perMps float64, name string) {
	if p.Imperial {
		return 1 / 0.44704, "mph"
	}
	return 3.6, "km/h"
}

// Speed writes metres a second in the reader's unit.
func (p preferences) Speed(v any) string {
	scale, name := p.speedUnit()
	return withUnit(0, scale, " "+name, v)
}

// Distance writes metres in the reader's unit.
func (p preferences) Distance(v any) string {
	if p.Imperial {
		return withUnit(1, 1/1609.344, " mi", v)
	}
	return withUnit(1, 0.001, " km", v)
}

// When writes a time in the server's zone.
func (v view) When(t time.Time) string { return t.In(v.Zone).Format("2 Jan 2006, 15:04") }

// ZoneName is for the note that says which zone that is.
func (v view) ZoneName() string {
	if v.Zone == time.Local {
		return time.Now().Format("MST")
	}
	return v.Zone.String()
}
