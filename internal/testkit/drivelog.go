package testkit

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
)

// LogLines returns a drive as the lines of a drive log, each with its line end.
// The first is the header, and the last is the end.
func LogLines(t testing.TB, drive *tacho.Batch) []string {
	type object = map[string]any
	type timed struct {
		t       tacho.Micros
		members object
	}
	states := []string{}
	objects := []object{{"session": drive.Session, "states": &states}}
	var samples []timed
	for _, track := range drive.Tracks() {
		if track.ID != "" {
			objects = append(objects, object{"road_user": track.RoadUser})
		}
		firstAt := map[tacho.Micros]object{}
		for i, at := range track.Times {
			members := object{"time": at.Seconds()}
			if track.ID != "" {
				members["road_user"] = track.ID
			}
			for _, column := range track.Columns {
				if !math.IsNaN(column.Values[i]) {
					members[column.Name] = column.Values[i]
				}
			}
			samples = append(samples, timed{at, members})
			if firstAt[at] == nil {
				firstAt[at] = members
			}
		}
		for _, event := range track.Events {
			firstAt[event.T][event.Channel] = event.Value
			if !slices.Contains(states, event.Channel) {
				states = append(states, event.Channel)
			}
		}
		for _, mark := range track.Marks {
			firstAt[mark.T]["mark"] = mark.Kind + ":" + mark.Label
		}
	}
	slices.SortStableFunc(samples, func(a, b timed) int { return cmp.Compare(a.t, b.t) })
	for _, sample := range samples {
		objects = append(objects, sample.members)
	}
	objects = append(objects, object{"end": true, "tags": drive.Tags})

	var lines []string
	for _, members := range objects {
		line, err := json.Marshal(members)
		Check(t, err)
		lines = append(lines, string(line)+"\n")
	}
	return lines
}
