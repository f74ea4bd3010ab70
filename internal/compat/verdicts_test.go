//go:build outside

package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// strictRules make the false faults of wildBatch fail it.
const strictRules = "name: centre\npass_mark: 95\nmarks: {cone: minor}\nscenarios: {motorway: {require: [speeding]}}\n"

// wildBatch is a steady drive with one impossible speed, which the first release took for two faults.
const wildBatch = `{"format": 1, "seq": 0, "last": true,
	"session": {"id": "wild", "started_at": "2026-01-11T09:00:00Z"},
	"t_us": [0, 1000000, 2000000, 3000000, 4000000, 5000000, 6000000, 7000000],
	"channels": [{"name": "speed", "values": [14, 14, 14, 25000, 14, 14, 14, 14]}]}`

func TestOnlyARebuildChangesAReleasedVerdict(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		const path = apiPrefix + "/sessions/wild"
		result := func(s *server) (verdict, rulesID string) {
			var report struct {
				Tags     []string
				Score    float64
				MaxSpeed float64 `json:"max_speed_mps"`
				RulesID  string  `json:"rules_id"`
			}
			testkit.Check(t, json.Unmarshal(s.read(t, "/sessions/wild/performance"), &report))
			return fmt.Sprint(report.Tags, report.Score, report.MaxSpeed), report.RulesID
		}
		post := func(s *server, route, body string) {
			if a := s.ask(t, request{method: "POST", target: path + route, body: body}); a.status != http.StatusOK {
				t.Fatalf("%s: status %d: %s", route, a.status, a.body)
			}
		}
		rebuild := fmt.Sprintf(`{"rules": %q}`, strictRules)

		data := t.TempDir()
		old := released.serve(t, data)
		old.publish(t, "wild", wildBatch)
		old.waitForStatus(t, "wild", "complete")
		post(old, "/rebuild", rebuild)
		_, releasedID := result(old)
		old.Stop(t)

		s := today.serve(t, data)
		check := func(when, want string) {
			if verdict, id := result(s); verdict != want || id != releasedID {
				t.Errorf("%s: %s by %s, want %s by %s", when, verdict, id, want, releasedID)
			}
		}
		const asReleased = "[failed] 94 25000"
		check("at the start", asReleased)
		post(s, "/journal", `{"note": {"t": 3, "text": "The speed jumps here."}}`)
		check("after a note", asReleased)
		for _, change := range []string{`{"name": "Renamed"}`, `{"driver": "d-2"}`, `{"scenario": "town"}`} {
			if a := s.ask(t, request{method: "PATCH", target: path, body: change}); a.status != http.StatusOK {
				t.Fatalf("%s: status %d: %s", change, a.status, a.body)
			}
			check("after "+change, asReleased)
		}
		post(s, "/journal", `{"trim": {"start": 0.5}}`)
		check("after a trim", asReleased)
		testkit.Check(t, os.Remove(filepath.Join(data, "sessions", "wild", "performance.json")))
		check("after a repair", asReleased)
		post(s, "/rebuild", rebuild)
		check("after a rebuild", "[passed] 100 14")
	})
}
