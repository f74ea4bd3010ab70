package pages_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func (s *site) sendDriveBy(t *testing.T, id, driver, scenario string) {
	drive := testkit.Drive(id, 10, 1)
	drive.Session.Driver = driver
	drive.Session.Scenario = scenario
	s.Send(t, drive)
}

// landing returns the page that a form leads to.
func (s *site) landing(t *testing.T, path, fields string) apitest.Answer {
	t.Helper()
	return s.Ask(t, "GET "+s.sendFields(t, path, fields).Is(t, 303).Header.Get("Location"), "")
}

func TestARemovedPersonKeepsTheirSpellings(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.enrolTwoClasses(t)
	s.sendDriveBy(t, "a", "Trainee 1", "town")
	if page := s.landing(t, "/people/t1", "action=remove").Is(t, 200, "Trainee 1 is removed"); strings.Contains(page.Body, `id="unclaimed"`) {
		t.Error("a removed person's drives are offered as nobody's")
	}

	const refusal = "who was removed"
	s.sendFields(t, "/people", "action=add&name=trainee 1&email=new@example.org").Is(t, 400, `id="name-mistake"`, refusal, "tells them apart")
	s.sendFields(t, "/people", "action=adopt&driver=t1").Is(t, 400, refusal)
	s.sendFields(t, "/people", "action=claim&driver=t1&owner=t2").Is(t, 400, refusal)
	s.sendFields(t, "/people/t2", "action=save&was_name=Trainee 2&name=Trainee 1").Is(t, 400, refusal)
	s.sendSheet(t, "Name\nTrainee 1\n").Is(t, 200, "Rows with a mistake: 1", refusal)
	s.Ask(t, "PUT /api/v1/people/new", `{"name":"Trainee 1"}`).Is(t, 409, refusal)
	s.Ask(t, "PUT /api/v1/people/new", `{"name":"New","aliases":["Trainee 1"]}`).Is(t, 409, refusal)

	// One who was merged into a removed person goes and comes back with them.
	s.landing(t, "/people/t2", "action=merge&other=Trainee 1").Is(t, 200, "was another person", "<span>1 drive</span>")
	if page := s.landing(t, "/people/t2", "action=remove"); strings.Count(page.Body, `value="restore"`) != 1 {
		t.Error("Removed people must have only the one who was kept")
	}
	s.Ask(t, "PUT /api/v1/people/new", `{"name":"Trainee 1"}`).Is(t, 409, "(t2)")
	s.sendFields(t, "/people", "action=restore&person=t2").Is(t, 303)
	s.sendFields(t, "/people/t2", "action=unmerge&spelling=t1").Is(t, 303)

	s.Ask(t, "DELETE /api/v1/people/t1", "").Is(t, 204)
	s.Ask(t, "PUT /api/v1/people/t1", `{"name":"Trainee 1"}`).Is(t, 200)
	s.Ask(t, "DELETE /api/v1/people/t1?purge=true", "").Is(t, 200)
	s.Ask(t, "PUT /api/v1/people/new", `{"name":"Trainee 1"}`).Is(t, 200)
}

func TestAddingAPersonSaysWhatTheyGetAndShare(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Ask(t, "PUT /api/v1/people/t1", `{"name":"Trainee 1","email":"home@example.org"}`).Is(t, 200)
	s.sendDriveBy(t, "a", "Guest", "town")
	s.sendDriveBy(t, "b", "guest ", "town")
	s.sendSheet(t, "Name,Email\nGUEST,home@example.org\n").Is(t, 200, "Gets 2 earlier drives", "Rows to check first: 1", "has this email too")
	s.landing(t, "/people", "action=add&name=Guest&email=home@example.org").Is(t, 200, "2 earlier drives have this name", `id="same-email"`)
}

func TestASearchForPeopleNeedsNoAccents(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.enrolTwoClasses(t)
	s.Ask(t, "PUT /api/v1/people/t1", `{"name":"Zoë d’Ødegård","classes":["spring"]}`).Is(t, 200)
	for _, path := range []string{"/people?q=zoe", "/people?q=d%27odegard", "/classes/spring?q=odegard", "/classes/spring?q=ZO%C3%8B", "/people?q=zoe-d"} {
		if page := s.Ask(t, "GET "+path, "").Is(t, 200, `href="/people/t1"`); strings.Contains(page.Body, `href="/people/t2"`) {
			t.Errorf("%s finds somebody else too", path)
		}
	}
}

func TestALessonHasItsDrivesHoweverTheySpellIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.enrolTwoClasses(t)
	s.sendDriveBy(t, "first", "Trainee 1", "Town ")
	s.sendDriveBy(t, "second", "Trainee 1", "TOWN")
	s.Ask(t, "GET /api/v1/classes/spring/progress", "").Is(t, 200, `"scenario":"town","attempts":2`)
	const link = "/?person=t1&amp;scenario=Town%20&amp;scenario=TOWN"
	for _, path := range []string{"/classes/spring", "/people/t1", "/people/t1/transcript"} {
		s.Ask(t, "GET "+path, "").Is(t, 200, `href="`+link+`"`)
	}
	s.Ask(t, "GET "+strings.ReplaceAll(link, "&amp;", "&"), "").Is(t, 200, "/sessions/first", "/sessions/second")
	if page := s.Ask(t, "GET /courses/car", ""); strings.Count(page.Body, "No drive has had") != 1 {
		t.Error("the course's page must say that of its second lesson alone")
	}
	s.sendFields(t, "/courses", "name=Bus&scenario=town&passes=1&scenario=Town &passes=1").Is(t, 400, "is there twice")
}

func TestAClassDownloadsAsExcelReadsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.enrolTwoClasses(t)
	s.Ask(t, "PUT /api/v1/people/t1", `{"name":"Élève 1","email":"t1@example.org","classes":["spring"]}`).Is(t, 200)
	const path = "/api/v1/classes/spring/progress?format=csv"
	s.Ask(t, "GET /classes/spring", "").Is(t, 200, path+"&amp;spreadsheet=true")
	s.Ask(t, "GET "+path+"&spreadsheet=true", "").Is(t, 200, "\ufeffperson,name,email,complete,", "t1,Élève 1,t1@example.org,false")
	if plain := s.Ask(t, "GET "+path, "").Body; !strings.HasPrefix(plain, "person,name,complete,") {
		t.Errorf("the plain CSV is %q", plain)
	}
}
