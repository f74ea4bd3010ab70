package logfile

import (
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// usualTitles are what columns are often called, best first and after Tacho's own
// name. They are spelled as titleKey gives them.
var usualTitles = map[string][]string{
	timeName:         {"timestamp", "simtime", "elapsedtime", "elapsed", "sessiontime", "datetime", "t", "devicetime", "laptime"},
	dateName:         {"utcdate", "gpsdate"},
	tripName:         {"odometer", "tripdistance", "distancetraveled", "distancetravelled", "dist"},
	northSouth:       {"ns"},
	eastWest:         {"ew"},
	tacho.Speed:      {"vehiclespeed", "groundspeed", "gpsspeed", "carspeed", "velocity"},
	tacho.Throttle:   {"throttlepos", "throttleposition", "accelerator", "acceleratorpedalposition", "gas"},
	tacho.Brake:      {"brakepos", "brakeposition", "brakepedal"},
	tacho.Steering:   {"steeringwheelangle", "steeringangle", "steerangle", "steeredangle", "steer"},
	tacho.PositionX:  {"posx", "xpos", "worldpositionx", "x"},
	tacho.PositionY:  {"posy", "ypos", "worldpositiony", "y"},
	tacho.PositionZ:  {"posz", "zpos", "worldpositionz", "z"},
	tacho.LaneOffset: {"laneposition"},
	tacho.Gear:       {"transmissiongearposition"},
	tacho.TurnSignal: {"turnsignalstatus", "indicator", "blinker"},
	latitude:         {"gpslatitude", "lat"},
	longitude:        {"gpslongitude", "lon", "lng"},
}

// The names of the columns that have no entry of their own in a profile.
const (
	startName = "start"
	dateName  = "date"
	tripName  = "distance"
)

func usualColumn(name string) Column {
	c := Column{Names: columnNames{{text: name}}}
	for _, title := range usualTitles[name] {
		c.Names = append(c.Names, columnName{text: title})
	}
	return c
}

// guessProfile returns the profile for a file that has none. A column that has a
// tolerance becomes a channel too.
func guessProfile(tolerances map[string]float64) *Profile {
	p := &Profile{
		Time:     usualColumn(timeName),
		Mark:     usualColumn(markName),
		Optional: true,
		Channels: map[string]Column{},
		States: map[string]Column{
			tacho.Gear:       usualColumn(tacho.Gear),
			tacho.TurnSignal: usualColumn(tacho.TurnSignal),
		},
		Inputs: map[string]Column{
			latitude:  usualColumn(latitude),
			longitude: usualColumn(longitude),
		},
	}
	p.Time.Date = usualColumn(dateName).Names
	for _, channel := range tacho.StandardChannels() {
		p.Channels[channel.Name] = usualColumn(channel.Name)
	}
	for name := range tolerances {
		p.Channels[name] = usualColumn(name)
	}
	return p
}

// recogniseProfile names the built-in profile for a file that only one
// program writes, or returns "". A guess at such a file would be wrong, or refused.
func recogniseProfile(start string, header []string) string {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(start), "\n")
	has := func(wanted string) bool {
		return slices.ContainsFunc(header, func(title string) bool { return strings.EqualFold(title, wanted) })
	}
	hasOpenXCSignal := has("engine_speed") || has("accelerator_pedal_position") || has("steering_wheel_angle")
	switch {
	case has("IsRaceOn") && has("TimestampMS"):
		return "forza"
	case has("TimeStamp") && has("POS_X") && has("Q_W"):
		return "airsim"
	case has("GPS Time") && has("Device Time"):
		return "torque"
	case strings.Contains(firstLine, "created using RaceChrono"):
		return "racechrono"
	case strings.Contains(firstLine, "RaceRender Data: TrackAddict"), has("UTC Time") && has("GPS_Update"):
		return "trackaddict"
	case has("timestamp") && has("vehicle_speed") && hasOpenXCSignal:
		return "openxc"
	}
	return ""
}
