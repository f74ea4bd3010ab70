//go:build outside

package compat

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// This file has the exceptions for results that a release got wrong.

// The first release said that it had checked for collisions, and the other faults that are
// marks, even where the simulator sent no mark at all. Today those are unavailable. The
// sessions "recording" and "interrupted" are such drives.
var (
	reportWithoutMarks = regexp.MustCompile(`/sessions/(recording|interrupted)/performance(\?|$)`)
	faultsFromMarks    = []string{"collision", "off_road", "red_light", "stop_sign", "wrong_way"}
)

// corrected returns a released answer as it should have been. It takes from today's
// answer only which kinds are unavailable.
func corrected(t *testing.T, r request, released, today answer) answer {
	t.Helper()
	isReport := reportWithoutMarks.MatchString(r.target)
	bothSucceed := released.status == http.StatusOK && today.status == http.StatusOK
	if !bothSucceed || !isReport {
		return released
	}

	var body map[string]any
	testkit.Check(t, json.Unmarshal(released.body, &body))
	var now struct{ Unavailable map[string]string }
	testkit.Check(t, json.Unmarshal(today.body, &now))
	body["checked"] = slices.DeleteFunc(body["checked"].([]any), func(kind any) bool {
		return slices.Contains(faultsFromMarks, kind.(string)) && now.Unavailable[kind.(string)] != ""
	})

	var err error
	released.body, err = json.Marshal(body)
	testkit.Check(t, err)
	return released
}

// The first release assumed the units that a file does not state, and said nothing of it.
// Today a session has a warning of that.
var assumption = regexp.MustCompile(`"The file does not state these[^"]*"`)

// withoutAssumptions returns what a command of today's prints, without its word of those.
func withoutAssumptions(printed string) string { return assumption.ReplaceAllString(printed, "") }

// "tacho sessions show" has a line for each measure, and the first release lacked these.
var laterMeasure = regexp.MustCompile(`(?m)^(speed_sd_mps|mean_lane_offset_m|max_deceleration_mps2|max_acceleration_mps2|` +
	`brake_presses|lane_departures|out_of_lane_s|min_tlc_s|steering_entropy) .*\n`)

// withoutLaterMeasures returns what a command of today's prints, without those lines.
func withoutLaterMeasures(printed string) string { return laterMeasure.ReplaceAllString(printed, "") }

// The first release sorted names by their bytes, so that "Ng" came before "d-1". Its order is
// right where all are in lower case, as the drivers of this scenario are.
const byDriverInLowerCase = "driver&scenario=town"
