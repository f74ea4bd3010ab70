package pages_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// school is a guarded site with Trainee 1 in the class c1. All that belongs to anybody else has "zq" in it.
type school struct {
	*site
	t *testing.T
	// secrets has those of guardedSite, and those of "trainee", "tutor" and "teacher".
	secrets map[string]string
	// onWall has the live state of each drive in progress, by its id.
	onWall map[string]string
}

func newSchool(t *testing.T) *school {
	s, secrets := guardedSite(t)
	c := &school{site: s, t: t, secrets: secrets, onWall: map[string]string{}}
	c.addToken("trainee", access.Viewer, access.Scope{Person: "p1"})
	c.addToken("tutor", access.Instructor, access.Scope{Person: "p1"})
	c.addToken("teacher", access.Instructor, access.Scope{Class: "c1"})
	c.change(roster.Change{
		Courses: []roster.Course{{ID: "car", Name: "Car", Lessons: []roster.Lesson{{Scenario: "town", Passes: 1}}}},
		Classes: []roster.Class{{ID: "c1", Name: "Spring", Course: "car"}},
		People:  []roster.Person{{ID: "p1", Name: "Trainee 1", Classes: []string{"c1"}}},
	})
	c.Send(t, driveBy("own-1", " trainee 1"), driveBy("own-2", "p1"))
	c.furnish("own-1", "mine")
	return c
}

func (c *school) addToken(name string, role access.Role, scope access.Scope) {
	token, secret := access.NewToken(name, role)
	token.Scope = scope
	testkit.Check(c.t, c.Server.Tokens.Add(token))
	c.secrets[name] = secret
}

func (c *school) change(change roster.Change) {
	_, err := c.Ingester.Roster().Update("", func(*roster.Roster) (roster.Change, error) { return change, nil })
	testkit.Check(c.t, err)
}

// as makes a request with somebody's token.
func (c *school) as(who, what, body string, headers ...string) apitest.Answer {
	c.t.Helper()
	return c.Ask(c.t, what, body, append(headers, "Authorization", "Bearer "+c.secrets[who])...)
}

func driveBy(id, driver string) *tacho.Batch {
	drive := testkit.Drive(id, 200, uint64(len(id)))
	drive.Session.Driver = driver
	return drive
}

func forkBy(id, driver, original string) *tacho.Batch {
	speed := tacho.Column{Channel: tacho.DefaultChannel(tacho.Speed), Values: []float64{1, 2}}
	fork := &tacho.Batch{Session: testkit.Header(id), Last: true, Columns: []tacho.Column{speed}}
	fork.Session.Driver = driver
	fork.Session.Fork = &tacho.Fork{ID: original, T: tacho.Second}
	fork.Times = []tacho.Micros{tacho.Second + 1, 2 * tacho.Second}
	return fork
}

// furnish gives a session a note, a video and an attachment.
func (c *school) furnish(id, text string) {
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(c.t, err)
	path := "/api/v1/sessions/" + id
	c.as("admin", "POST "+path+"/journal", fmt.Sprintf(`{"note": {"t": 1.5, "text": %q}}`, text)).Is(c.t, http.StatusOK)
	c.as("admin", "PUT "+path+"/videos/main", string(video)).Is(c.t, http.StatusOK)
	c.as("admin", "PUT "+path+"/attachments/main", text).Is(c.t, http.StatusOK)
}

// drive puts a drive on the wall, or keeps it there.
func (c *school) drive(id, driver, rig string) {
	c.onWall[id] = fmt.Sprintf(`{"driver": %q, "rig": %q, "drive": "d1", "t": 0, "values": {"speed": 3}}`, driver, rig)
	c.Server.Wall.Hear(id, []byte(c.onWall[id]))
}

// keepDriving keeps the drives on the wall from showing as paused.
func (c *school) keepDriving() {
	for id, state := range c.onWall {
		c.Server.Wall.Hear(id, []byte(state))
	}
}

// addOthers adds another person with a class and a course, a driver who is no person, and sessions of every kind.
func (c *school) addOthers() {
	const other = "Zq Trainee"
	c.change(roster.Change{
		Courses: []roster.Course{{ID: "zq-course", Name: "Zq course", Lessons: []roster.Lesson{{Scenario: "zq-hills", Passes: 1}}}},
		Classes: []roster.Class{{ID: "zq-class", Name: "Zq class", Course: "zq-course"}},
		People:  []roster.Person{{ID: "zq-person", Name: other, Email: "zq@example.org", Classes: []string{"zq-class"}}},
	})
	testkit.Check(c.t, c.Ingester.Roster().Seat("zq-bay", "zq-person", time.UTC))
	c.addToken("zq-token", access.Viewer, access.Scope{Person: "zq-person"})

	elsewhere := driveBy("zq-2", other)
	elsewhere.Session.Scenario = "zq-hills"
	elsewhere.Session.Rig = "zq-rig"
	elsewhere.Session.Metadata = []byte(`{"zq_key": "zq"}`)
	elsewhere.Tags = []string{"zq-tag"}
	elsewhere.Columns[3].Channel = tacho.DefaultChannel("zq_channel")
	c.Send(c.t, driveBy("zq-1", other), elsewhere, driveBy("zq-guest", "zq-guest"), driveBy("zq-nobody", ""),
		driveBy("zq-deleted", other), driveBy("zq-purged", other), driveBy("zq-damaged", "zq-guest"), forkBy("zq-fork", other, "own-1"))
	c.furnish("zq-1", "zq note")
	c.as("admin", "POST /api/v1/sessions/zq-2/rebuild", `{"rules": "measures: {zq_measure: {of: speed, stat: max}}"}`).Is(c.t, http.StatusOK)
	c.as("admin", "DELETE /api/v1/sessions/zq-deleted", "").Is(c.t, http.StatusNoContent)
	c.as("admin", "DELETE /api/v1/sessions/zq-purged?purge=true", "").Is(c.t, http.StatusOK)

	newer := c.Ingester.Store().Blobs().LocalPath("sessions/zq-damaged/session.json")
	testkit.Check(c.t, os.WriteFile(newer, []byte(`{"format": "tacho.session/99"}`), 0o600))
	c.Server.Catalog.Changed("zq-damaged")

	unfinished := driveBy("zq-recording", other)
	unfinished.Last = false
	c.Publish(c.t, unfinished)
	c.Drain(c.t)
	c.drive("zq-recording", other, "zq-rig")
	c.drive("zq-live", other, "zq-rig")
	c.drive("zq-seated", "", "zq-bay")
	c.drive("a-zq-unseated", "", "zq-rig")
	c.Server.Wall.Hear("zq-1", []byte(`{"driver": "Zq Trainee", "drive": "d1", "ended": true}`))
	// This one says that it is the trainee's, but its card would show the session that has its id.
	c.drive("zq-2", "Trainee 1", "")
}
