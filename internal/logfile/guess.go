package logfile

import (
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// usualNames are what columns are often called, after Tacho's own name.
var usualNames = map[string]string{
	"time":           "timestamp simtime elapsedtime elapsed sessiontime datetime t",
	tacho.Speed:      "vehiclespeed groundspeed gpsspeed carspeed velocity",
	tacho.Throttle:   "throttlepos throttleposition accelerator acceleratorpedalposition gas",
	tacho.Brake:      "brakepos brakeposition brakepedal",
	tacho.Steering:   "steeringwheelangle steeringangle steerangle steeredangle steer",
	tacho.PositionX:  "posx xpos worldpositionx x",
	tacho.PositionY:  "posy ypos worldpositiony y",
	tacho.PositionZ:  "posz zpos worldpositionz z",
	tacho.LaneOffset: "laneposition",
	tacho.Gear:       "transmissiongearposition",
	tacho.TurnSignal: "turnsignalstatus indicator blinker",
	"latitude":       "gpslatitude lat",
	"longitude":      "gpslongitude lon lng",
}

func usual(name string) Column {
	c := Column{Column: names{name}}
	for other := range strings.FieldsSeq(usualNames[name]) {
		c.Column = append(c.Column, other)
	}
	return c
}

// recognise names the built-in profile of a header that only one program
// writes. Their units are not stated, and would be guessed wrong.
func recognise(header []string) string {
	has := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(header, name) })
	}
	switch {
	case has("IsRaceOn", "TimestampMS"):
		return "forza"
	case has("TimeStamp", "POS_X", "Q_W"):
		return "airsim"
	case has("timestamp", "vehicle_speed") && (has("engine_speed") || has("accelerator_pedal_position") || has("steering_wheel_angle")):
		return "openxc"
	}
	return ""
}

// guess returns the profile for a file that has none. A column that has a
// tolerance becomes a channel too.
func guess(tolerances map[string]float64) *Profile {
	p := &Profile{
		Time: usual("time"), Mark: usual("mark"), Optional: true, Channels: map[string]Column{},
		States: map[string]Column{tacho.Gear: usual(tacho.Gear), tacho.TurnSignal: usual(tacho.TurnSignal)},
		Inputs: map[string]Column{"latitude": usual("latitude"), "longitude": usual("longitude")},
	}
	for _, ch := range tacho.StandardChannels() {
		p.Channels[ch.Name] = usual(ch.Name)
	}
	for name := range tolerances {
		p.Channels[name] = usual(name)
	}
	return p
}
