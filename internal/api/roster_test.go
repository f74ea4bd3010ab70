package api_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
)

func TestTheRosterSaysWhoHasFinished(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Ask(t, "GET /api/v1/people", "").Is(t, 200, `{"items":[]}`)
	s.Teach(t, "careful-[12]|careless-1")
	s.Ask(t, "PUT /api/v1/courses/car", `{"name":"Car","lessons":[{"scenario":"town","passes":2}]}`).Is(t, 200)
	s.Ask(t, "PUT /api/v1/classes/spring", `{"name":"Spring","course":"car"}`).Is(t, 200)
	s.Ask(t, "PUT /api/v1/people/t1", `{"name":"=Trainee 1","aliases":[" SIM-careful"],"classes":["spring"]}`).Is(t, 200)
	s.Ask(t, "PUT /api/v1/people/sim-careless", `{"name":"Trainee 2","classes":["spring"]}`).Is(t, 200)

	s.Ask(t, "GET /api/v1/classes/spring/progress", "").Is(t, 200,
		`"person":"t1","name":"=Trainee 1","complete":true,"completed_at":"2026-03-15T20:00:00Z"`,
		`"attempts":2,"passes":2,"passes_needed":2,"best_score":100`,
		`"name":"Trainee 2","complete":false,"completed_at":null,"lessons":[{"scenario":"town","attempts":1,"passes":0`)
	s.Ask(t, "GET /api/v1/classes/spring/progress?format=csv", "").Is(t, 200,
		"lessons_complete,town: attempts,town: passes,town: best_score\n", "t1,'=Trainee 1,true,2026-03-16,1,2,2,100\n")
	s.Ask(t, "DELETE /api/v1/sessions/sim-careful-2", "")
	s.Ask(t, "GET /api/v1/classes/spring/progress", "").Is(t, 200, `"name":"=Trainee 1","complete":false`)

	for _, path := range []string{"/api/v1/people/t1", "/api/v1/classes/spring", "/api/v1/courses/car"} {
		record := s.Ask(t, "GET "+path, "").Is(t, 200).Body
		s.Ask(t, "PUT "+path, record).Is(t, 200, record)
	}
	if now, _ := s.Ingester.Roster().Current(); now.Version() != 4 {
		t.Errorf("putting back what was got took the journal to %d entries", now.Version())
	}

	for _, c := range []struct {
		what, body string
		status     int
		detail     string
	}{
		{"GET /people/t2", "", 404, "nearest: t1"},
		{"GET /classes/sprung/progress", "", 404, "nearest: spring"},
		{"DELETE /courses/bus", "", 404, "no course"},
		{"PUT /people/t2", `{"name":"trainee  2"}`, 409, "already stands for"},
		{"PUT /people/t2", `{"id":"t3","name":"x"}`, 400, "id: "},
		{"PUT /people/T2", `{"name":"x"}`, 400, "id: "},
		{"PUT /people/t2", `{"name":"x","classes":["no"]}`, 400, "classes: "},
		{"PUT /people/t2", "", 400, "name: "},
		{"PUT /courses/bus", `{"name":"x","lessons":[{"scenario":"a","passes":0}]}`, 400, "lessons: "},
		{"PUT /courses/bus", `{"name":"x","lessons":[{"scenario":"a"}]}`, 200, `"passes":1`},
		{"DELETE /courses/car", "", 409, "takes this course"},
		{"DELETE /classes/spring", "", 204, ""},
		{"DELETE /courses/car", "", 204, ""},
		{"GET /people/t1", "", 200, `"classes":[]`},
	} {
		s.Ask(t, strings.Replace(c.what, " ", " /api/v1", 1), c.body).Is(t, c.status, c.detail)
	}
}

func TestATokenDoesNotPassToALaterHolderOfItsID(t *testing.T) {
	o := newEnrolledOffice(t)
	o.must("PUT /classes/spring", `{"name":"Spring"}`)
	tutor := o.newToken("tutor", access.Instructor, access.Scope{Class: "spring"})
	eighth := o.newToken("eighth", access.Viewer, access.Scope{Person: "trainee-8"})
	seventh := o.newToken("seventh", access.Viewer, access.Scope{Person: "trainee-7"})
	twin := o.newToken("twin", access.Viewer, access.Scope{Person: "twin"})
	o.token = o.newToken("boss", access.Admin, access.Scope{})
	answers := func(token string, status int) {
		t.Helper()
		holder := *o
		holder.token = token
		holder.ask("GET /people", "").Is(t, status)
	}

	o.must("DELETE /classes/spring", "")
	o.must("PUT /classes/spring", `{"name":"Next spring"}`)
	answers(tutor, 401)
	o.must("DELETE /people/trainee-8", "")
	o.must("PUT /people/trainee-8", `{"name":"Trainee 8"}`)
	answers(eighth, 401)

	// The twin is merged into Trainee 7, so a change that gives away their id is refused, and revokes nothing.
	o.ask("PUT /people/twin", `{"name":"Newcomer"}`).Is(t, 409)
	answers(twin, 200)
	o.must("PUT /people/trainee-7", `{"name":"Trainee 7"}`)
	o.must("PUT /people/twin", `{"name":"Newcomer"}`)
	answers(twin, 401)
	answers(seventh, 200)
}
