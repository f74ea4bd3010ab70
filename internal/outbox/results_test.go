package outbox_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

func TestEachChangeOfAVerdictVoidsTheOldOne(t *testing.T) {
	c := newCentre(t)
	c.start()
	c.start() // A second ingester hears of everything too, and must add nothing.
	c.drive("a", "pupil-17")
	c.drive("b", "pupil-17", "collision")
	c.expect(`"pupil-17" passed a`, `"pupil-17" failed b`)

	c.fail("a")
	c.expect(`void "pupil-17" passed a`, `"pupil-17" failed a`)
	c.edit("a", journal.Edit{Undo: 1})
	c.expect(`void "pupil-17" failed a`, `"pupil-17" passed a`)
	c.edit("a", journal.Edit{Name: new("Another name"), Driver: new(" PUPIL-17")})
	c.expect()
	c.edit("a", journal.Edit{Driver: new("pupil-18")})
	c.expect(`void "pupil-17" passed a`, `"pupil-18" passed a`)
	c.edit("a", journal.Edit{Deleted: new(true)})
	c.expect(`void "pupil-18" passed a`)
	c.edit("a", journal.Edit{Deleted: new(false)})
	c.expect(`"pupil-18" passed a`)

	if hooks, statements := len(c.hook.Requests()), len(c.lrs.Requests()); hooks != 10 || statements != 10 {
		t.Errorf("%d webhooks and %d statements; want 10 of each", hooks, statements)
	}
	if left := c.holders("outbox", "pupil"); len(left) > 0 {
		t.Errorf("after delivery, %q name a driver", left)
	}
}

func TestARebuildIsSentOnlyIfItChangesTheResult(t *testing.T) {
	c := newCentre(t)
	c.start()
	c.drive("a", "d-17")
	c.expect(`"d-17" passed a`)
	rebuild := func(text string) {
		rules, err := perf.ParseRules([]byte(text))
		testkit.Check(t, err)
		_, err = c.ingester.Rebuild(t.Context(), "a", archive.Rebuild{Rules: rules})
		testkit.Check(t, err)
		c.changed("a")
	}
	rebuild("pass_mark: 60")
	c.expect()
	rebuild("faults: {moving: {when: speed > 1, severity: critical}}")
	c.expect(`void "d-17" passed a`, `"d-17" failed a`)
}

func TestACompletionFollowsTheDrivesAndTheRoster(t *testing.T) {
	c := newCentre(t)
	c.change(school)
	c.start()
	c.start()
	c.drive("a", "trainee 7")
	c.drive("b", "T7")
	c.expect(`trainee-7 passed a`, `"T7" passed b`)

	withAlias := seven
	withAlias.Aliases = []string{"t7"}
	c.change(roster.Change{People: []roster.Person{withAlias}})
	c.expect(`void "T7" passed b`, `trainee-7 passed b`, `trainee-7 completed basic`)

	c.drive("c", "Trainee 7")
	c.expect(`trainee-7 passed c`)
	c.fail("a") // The other two still do.
	c.expect(`void trainee-7 passed a`, `trainee-7 failed a`)
	c.edit("c", journal.Edit{Driver: new("Trainee 8")})
	c.expect(`void trainee-7 passed c`, `trainee-8 passed c`, `void trainee-7 completed basic`)

	shorter := roster.Course{ID: "basic", Name: "Basic", Lessons: []roster.Lesson{{Scenario: "town", Passes: 1}}}
	c.change(roster.Change{People: []roster.Person{{ID: eight.ID, Name: eight.Name}}, Courses: []roster.Course{shorter}})
	c.expect(`trainee-7 completed basic`)

	// Who has moved on keeps the completion when the course grows, but not when a pass proves wrong.
	withAlias.Classes = nil
	c.change(roster.Change{People: []roster.Person{withAlias}, Courses: school.Courses})
	c.expect()
	c.edit("b", journal.Edit{Deleted: new(true)})
	c.expect(`void trainee-7 passed b`, `void trainee-7 completed basic`)
	c.edit("b", journal.Edit{Deleted: new(false)})
	c.expect(`trainee-7 passed b`, `trainee-7 completed basic`)
}

// completed returns a centre in which Trainee 7 has been reported to have finished the course.
func completed(t *testing.T) *centre {
	c := newCentre(t)
	c.change(school)
	c.start()
	c.drive("a", "Trainee 7")
	c.drive("b", "Trainee 7")
	c.expect(`trainee-7 passed a`, `trainee-7 passed b`, `trainee-7 completed basic`)
	return c
}

func TestACompletionRestsOnDrivesThatSpellItsLessonAnotherWay(t *testing.T) {
	c := newCentre(t)
	c.change(school)
	c.change(roster.Change{Courses: []roster.Course{{ID: "basic", Name: "Basic", Lessons: []roster.Lesson{{Scenario: "Town ", Passes: 1}}}}})
	c.start()
	c.drive("a", "Trainee 7")
	c.expect(`trainee-7 passed a`, `trainee-7 completed basic`)
	c.edit("a", journal.Edit{Driver: new("Guest")})
	c.expect(`void trainee-7 passed a`, `"Guest" passed a`, `void trainee-7 completed basic`)
}

func TestLeavingTheRosterAndAPurgeVoidNothing(t *testing.T) {
	c := completed(t)
	c.purge("a")
	c.drive("c", "Trainee 7", "collision")
	c.expect(`trainee-7 failed c`)
	c.change(roster.Change{RemovePeople: []string{seven.ID}})
	c.expect()
}

func TestAMergeMovesTheResults(t *testing.T) {
	c := completed(t)
	merged := roster.Person{ID: eight.ID, Name: eight.Name, Aliases: []string{seven.Name}}
	c.change(roster.Change{People: []roster.Person{merged}, RemovePeople: []string{seven.ID}})
	c.expect(`void trainee-7 passed a`, `trainee-8 passed a`, `void trainee-7 passed b`, `trainee-8 passed b`,
		`void trainee-7 completed basic`)
}

func TestANewEmailMovesOnlyTheStatements(t *testing.T) {
	c := completed(t)
	moved := seven
	moved.Email = "vii@example.org"
	c.change(roster.Change{People: []roster.Person{moved}})
	c.expect()
	var bodies string
	for _, got := range c.lrs.Taken()[3:] {
		bodies += got.Body
	}
	if strings.Count(bodies, "mailto:vii@example.org") != 3 || strings.Count(bodies, "StatementRef") != 3 {
		t.Errorf("want three voided and three new statements, got %s", bodies)
	}
}

func TestAnIngesterThatIsBehindUndoesNothing(t *testing.T) {
	c := newCentre(t)
	c.change(school)
	behind := c.start()
	c.drive("a", "Trainee 7")
	c.expect(`trainee-7 passed a`)
	c.running = nil
	c.start()
	c.drive("b", "Trainee 7")
	c.expect(`trainee-7 passed b`, `trainee-7 completed basic`)

	c.running = []*process{behind}
	c.changed("a") // Its catalog has not heard of b.
	c.expect()
}

func TestWhatHappensWhileNobodyListensIsFoundAtTheStart(t *testing.T) {
	c := completed(t)
	c.running = nil
	c.drive("c", "T8")
	c.fail("a")
	c.start()
	c.expect(`"T8" passed c`, `void trainee-7 passed a`, `trainee-7 failed a`, `void trainee-7 completed basic`)

	c.running = nil
	c.change(roster.Change{People: []roster.Person{{ID: eight.ID, Name: "T8"}}})
	c.start()
	c.expect(`void "T8" passed c`, `trainee-8 passed c`)

	// A start reads no session that has been noted. It would fail on this ledger.
	c.running = nil
	testkit.Check(t, disk.Publish(disk.OS{}, c.dir+"/sessions/b/outbox/webhook/ledger/00000001.json", disk.Bytes([]byte("{"))))
	p := c.start()
	c.changed("b")
	c.drive("d", "d-17")
	if err := p.Note(t.Context(), false); err == nil || len(p.Status()[0].Problems) != 1 {
		t.Errorf("a damaged ledger gave %v and %q", err, p.Status()[0].Problems)
	}
	if waiting := p.Status()[0].Waiting; waiting != 1 {
		t.Errorf("beside a damaged ledger, %d results were noted; want 1", waiting)
	}
}

func TestEarlierResultsWaitToBeAskedFor(t *testing.T) {
	c := newCentre(t)
	c.change(school)
	c.drive("a", "Trainee 7")
	c.drive("b", "Trainee 7")
	c.drive("c", "Trainee 8")
	c.drive("d", "Trainee 8", "collision")
	p := c.start()
	c.edit("a", journal.Edit{Name: new("Renamed")})
	c.expect()
	if earlier := p.Status()[0].Earlier; earlier != 5 {
		t.Errorf("%d earlier results; want 5", earlier)
	}
	c.fail("c") // A verdict that changes is new.
	c.expect(`trainee-8 failed c`)

	testkit.Check(t, p.SendEarlier("webhook", time.Date(2026, 1, 4, 0, 0, 0, 0, time.UTC)))
	testkit.Check(t, p.Note(t.Context(), true))
	c.expect(`trainee-8 failed d`)
	testkit.Check(t, p.SendEarlier("webhook", time.Time{}))
	c.running = nil
	c.start() // The ask outlives the process.
	c.expect(`trainee-7 passed a`, `trainee-7 passed b`, `trainee-7 completed basic`)
	if statements := len(c.lrs.Requests()); statements != 1 {
		t.Errorf("the other receiver got %d statements; want 1", statements)
	}
}

func TestTheMessagesAreAsDocumented(t *testing.T) {
	c := newCentre(t)
	c.change(school)
	c.start()
	c.drive("a", "trainee 7 ")
	c.drive("nobody", "")
	c.expect(`trainee-7 passed a`, `"" passed nobody`)

	statements := c.lrs.Requests()
	if len(statements) != 1 {
		t.Fatalf("%d statements; want only that of the drive with a driver", len(statements))
	}
	got := statements[0]
	if got.Method != http.MethodPut || got.Path != "/xapi/statements" || got.Header.Get("X-Experience-API-Version") != "1.0.3" ||
		got.Header.Get("Authorization") != "Basic a2V5OmhpZGRlbg==" || got.Header.Get("Content-Type") != "application/json" {
		t.Errorf("the request is %+v", got)
	}
	sameJSON(t, got.Body, `{
		"id": "`+got.ID+`", "timestamp": "2026-01-01T09:00:00.000Z",
		"actor": {"objectType": "Agent", "name": "Trainee 7", "mbox": "mailto:seven@example.org"},
		"verb": {"id": "http://adlnet.gov/expapi/verbs/passed", "display": {"en": "passed"}},
		"object": {"objectType": "Activity", "id": "https://tacho.example.org/scenarios?scenario=town",
			"definition": {"type": "http://adlnet.gov/expapi/activities/simulation", "name": {"und": "town"}}},
		"result": {"success": true, "duration": "PT4.76S", "score": {"raw": 100, "min": 0, "max": 100, "scaled": 1}},
		"context": {"platform": "Tacho",
			"extensions": {"https://tacho.example.org/xapi/session": "https://tacho.example.org/sessions/a"}}}`)

	for _, hook := range c.hook.Requests() {
		var payload struct{ Data json.RawMessage }
		testkit.Check(t, json.Unmarshal([]byte(hook.Body), &payload))
		if !strings.Contains(hook.Body, "nobody") {
			sameJSON(t, string(payload.Data), `{
				"session_id": "a", "scenario": "town", "rig": "", "started_at": "2026-01-01T09:00:00Z", "duration_s": 4.76,
				"verdict": "passed", "score": 100, "faults": 0, "driver": "trainee 7 ", "url": "https://tacho.example.org/sessions/a",
				"person": {"id": "trainee-7", "name": "Trainee 7", "email": "seven@example.org"}}`)
		}
	}
}

func sameJSON(t *testing.T, got, want string) {
	t.Helper()
	var gotValue, wantValue any
	testkit.Check(t, json.Unmarshal([]byte(got), &gotValue))
	testkit.Check(t, json.Unmarshal([]byte(want), &wantValue))
	if !reflect.DeepEqual(gotValue, wantValue) {
		t.Errorf("got %s; want %s", got, want)
	}
}
