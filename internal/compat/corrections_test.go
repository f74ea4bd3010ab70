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
	digestWithoutMarks = regexp.MustCompile(`/sessions/interrupted/process(\?|$)`)
	faultsFromMarks    = []string{"collision", "off_road", "red_light", "stop_sign", "wrong_way"}
)

// corrected returns a released answer as it should have been. It takes from today's
// answer only which kinds are unavailable, and a digest that follows from that.
func corrected(t *testing.T, r request, released, today answer) answer {
	t.Helper()
	isReport := reportWithoutMarks.MatchString(r.target)
	isDigest := digestWithoutMarks.MatchString(r.target)
	bothSucceed := released.status == http.StatusOK && today.status == http.StatusOK
	if !bothSucceed || (!isReport && !isDigest) {
		return released
	}

	var body map[string]any
	testkit.Check(t, json.Unmarshal(released.body, &body))
	var now struct {
		Unavailable map[string]string
		Session     struct{ Files map[string]string }
	}
	testkit.Check(t, json.Unmarshal(today.body, &now))
	if isReport {
		body["checked"] = slices.DeleteFunc(body["checked"].([]any), func(kind any) bool {
			return slices.Contains(faultsFromMarks, kind.(string)) && now.Unavailable[kind.(string)] != ""
		})
	} else {
		files := body["session"].(map[string]any)["files"].(map[string]any)
		files["performance.json"] = now.Session.Files["performance.json"]
	}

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
