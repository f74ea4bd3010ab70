package pages_test

import (
	"mime/multipart"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// enrolTwoClasses gives a site two classes with a course and a person each, and one more person in the first.
func (s *site) enrolTwoClasses(t *testing.T) {
	_, err := s.Ingester.Roster().Update("", func(*roster.Roster) (roster.Change, error) {
		return roster.Change{
			Courses: []roster.Course{
				{ID: "car", Name: "Car", Lessons: []roster.Lesson{{Scenario: "town", Passes: 1}, {Scenario: "B+E & #2", Passes: 1}}},
				{ID: "other-course", Name: "Other course", Lessons: []roster.Lesson{{Scenario: "other-lesson", Passes: 1}}},
			},
			Classes: []roster.Class{{ID: "spring", Name: "Spring", Course: "car"}, {ID: "other-class", Name: "Other class", Course: "other-course"}},
			People: []roster.Person{
				{ID: "t1", Name: "Trainee 1", Classes: []string{"spring"}},
				{ID: "t2", Name: "Trainee 2", Classes: []string{"spring"}},
				{ID: "other-person", Name: "Other person", Classes: []string{"other-class"}},
			},
		}, nil
	})
	testkit.Check(t, err)
}

// sendFields posts a form whose fields are written as in a query, but with no escapes.
func (s *site) sendFields(t *testing.T, path, fields string, headers ...string) apitest.Answer {
	t.Helper()
	form := url.Values{}
	for field := range strings.SplitSeq(fields, "&") {
		name, value, _ := strings.Cut(field, "=")
		form.Add(name, value)
	}
	return s.Ask(t, "POST "+path, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func TestAnEarlierRosterFormUndoesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.enrolTwoClasses(t)
	const opened = "action=save&was_name=Trainee 1&was_email=&was_class=spring&class=spring"
	s.sendFields(t, "/people/t1", opened+"&name=Trainee 1&email=a@example.org&class=other-class").Is(t, 303)
	s.sendFields(t, "/people/t1", opened+"&name=Trainee One&email=").Is(t, 303)
	s.Ask(t, "GET /api/v1/people/t1", "").Is(t, 200,
		`"name":"Trainee One","email":"a@example.org","aliases":["Trainee 1"],"classes":["spring","other-class"]`)
	s.sendFields(t, "/people/t1", opened+"&name=Trainee 1&email=b@example.org").Is(t, 400,
		`id="email-mistake"`, `name="email" value="b@example.org"`, `name="was_email" value="a@example.org"`)

	const course = `action=save&was_name=Other course&was_lessons="other-lesson"1&scenario=other-lesson`
	s.sendFields(t, "/courses/other-course", course+"&passes=3&name=Other course").Is(t, 303)
	s.sendFields(t, "/courses/other-course", course+"&passes=1&name=Bus").Is(t, 303)
	s.sendFields(t, "/courses/other-course", course+"&passes=2&name=Other course").Is(t, 400, `id="lessons-mistake"`, `name="passes" value="2"`)
	s.Ask(t, "GET /api/v1/courses/other-course", "").Is(t, 200, `"name":"Bus"`, `"passes":3`)

	s.sendFields(t, "/rigs", "action=seat&rig=bay&trainee=trainee 2").Is(t, 303)
	stamp := hiddenField(t, s.Ask(t, "GET /rigs", ""), "stamp")
	s.sendFields(t, "/rigs", "action=seat&rig=bay&trainee=t1").Is(t, 303)
	later := s.sendFields(t, "/rigs", "action=free&taken=bay&stamp="+stamp).Is(t, 400, "has changed", ">Trainee One</a>")
	s.sendFields(t, "/rigs", "action=free&taken=bay&stamp="+hiddenField(t, later, "stamp")).Is(t, 303)
	s.Ask(t, "GET /rigs", "").Is(t, 200, "nobody is seated")
}

func hiddenField(t *testing.T, page apitest.Answer, name string) string {
	t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page.Body)
	if found == nil {
		t.Fatalf("the page has no field %s", name)
	}
	return strings.ReplaceAll(found[1], "&#43;", "+")
}

func TestRosterFormsShowTheirMistakesAndLoseNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.enrolTwoClasses(t)
	drive := testkit.Drive("a", 10, 1)
	drive.Session.Driver = "2, Trainee"
	drive.Session.Scenario = "B+E & #2"
	s.Send(t, drive)

	s.sendFields(t, "/people", "action=add&name=TRAINEE 1&email=").Is(t, 400, `id="name-mistake"`, `value="TRAINEE 1"`)
	s.sendFields(t, "/people", "action=add&name=<b>&email=nowhere").Is(t, 400, `id="email-mistake"`, `value="&lt;b&gt;"`)
	s.sendFields(t, "/classes", "name=spring&course=car").Is(t, 400, "already one called", `value="car" selected`)
	s.sendFields(t, "/courses", "name=Bus&scenario=&passes=1").Is(t, 400, `id="lessons-mistake"`)
	s.sendFields(t, "/courses/car", "action=remove").Is(t, 400, "takes this course")
	s.sendFields(t, "/rigs", "action=seat&rig= &trainee=t1").Is(t, 400, `id="rig-mistake"`)

	s.Ask(t, "GET /people", "").Is(t, 200, `name="driver" value="2, Trainee"`, `required value="Trainee 2"`)
	s.sendFields(t, "/people", "action=claim&driver=2, Trainee&owner=nobody").Is(t, 400, `id="owner-mistake"`)
	s.sendFields(t, "/people", "action=claim&driver=2, Trainee&owner=Trainee 2").Is(t, 303)
	s.Ask(t, "GET /classes/spring?show=started", "").Is(t, 200, `href="/?person=t2&amp;scenario=B%2bE%20%26%20%232"`, "Not started 1")

	before := s.Ask(t, "GET /api/v1/people", "").Body
	s.sendFields(t, "/people/other-person", "action=merge&other=trainee 2").Is(t, 303)
	s.Ask(t, "GET /people/other-person/transcript", "").Is(t, 200, `href="/sessions/a"`, "Spring")
	s.sendFields(t, "/people/other-person", "action=unmerge&spelling=t2").Is(t, 303)
	s.sendFields(t, "/people/t1", "action=remove").Is(t, 303)
	s.Ask(t, "GET /people", "").Is(t, 200, "Bring back", "/people/t1/erase")
	s.sendFields(t, "/people", "action=restore&person=t1").Is(t, 303)
	s.Ask(t, "GET /api/v1/people", "").Is(t, 200, before)
}

// sendSheet posts the import's form, with a file unless that is empty, and with pairs of a field and its value.
func (s *site) sendSheet(t *testing.T, file string, fields ...string) apitest.Answer {
	t.Helper()
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for i := 0; i < len(fields); i += 2 {
		testkit.Check(t, form.WriteField(fields[i], fields[i+1]))
	}
	if file != "" {
		part, err := form.CreateFormFile("file", "people.csv")
		testkit.Check(t, err)
		_, err = part.Write([]byte(file))
		testkit.Check(t, err)
	}
	testkit.Check(t, form.Close())
	return s.Ask(t, "POST /roster/import", body.String(), "Content-Type", form.FormDataContentType())
}

func TestAnImportOfPeopleDoesOnlyWhatItsPreviewShowed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.sendSheet(t, "").Is(t, 400, `id="file-mistake"`)
	wrong := s.sendSheet(t, "Name,Email\nTrainee 1,\nTrainee 2,nowhere\n").Is(t, 200, "Rows with a mistake: 1")
	s.sendSheet(t, "", "kept", hiddenField(t, wrong, "kept"), "action", "import").Is(t, 400)

	unread := s.sendSheet(t, "Name;Class\r\n\xc9l\xe8ve 1;A\r\nTrainee 2;A\r\n", "encoding", "").Is(t, 400, `id="encoding-mistake"`)
	file := []string{"kept", hiddenField(t, unread, "kept"), "encoding", "windows-1252"}
	confirm := func(preview apitest.Answer) apitest.Answer {
		return s.sendSheet(t, "", append(file, "action", "import", "digest", hiddenField(t, preview, "digest"))...)
	}
	preview := s.sendSheet(t, "", file...).Is(t, 200, "Élève 1", "People to add: <strong>2")
	s.Ask(t, "GET /api/v1/people", "").Is(t, 200, `{"items":[]}`)

	s.Ask(t, "PUT /api/v1/people/t2", `{"name":"Trainee 2"}`).Is(t, 200)
	preview = confirm(preview).Is(t, 400, "Nothing was imported", "People to add: <strong>1")
	confirm(preview).Is(t, 200, "People added: 1. People changed: 1.")
	s.sendSheet(t, "", file...).Is(t, 200, "nothing to import")
}

func TestALimitedTokenSeesAndSeatsOnlyItsOwnPeople(t *testing.T) {
	t.Parallel()
	bearers := map[string]string{}
	s := newSite(t, func(c *api.Config) {
		files := access.NewTokenFiles(c.Archive.Store().Blobs())
		for name, scope := range map[string]access.Scope{"class": {Class: "spring"}, "person": {Person: "t1"}, "office": {}} {
			token, secret := access.NewToken(name, access.Instructor)
			token.Scope = scope
			testkit.Check(t, files.Save(token))
			bearers[name] = "Bearer " + secret
		}
		c.Gate = access.NewGate(files.List, rig.Quiet)
	})
	s.enrolTwoClasses(t)
	s.sendFields(t, "/rigs", "action=seat&rig=other-rig&trainee=other-person", "Authorization", bearers["office"]).Is(t, 303)
	stamp := hiddenField(t, s.Ask(t, "GET /rigs", "", "Authorization", bearers["office"]), "stamp")

	for name, hidden := range map[string]string{"class": `(?i)other[ -](person|class|course|lesson|rig)`, "person": `Trainee 2|/t2|"t2"|Other `} {
		as := []string{"Authorization", bearers[name]}
		for status, paths := range map[int]string{
			200: "/people /people/t1 /classes /classes/spring /courses /courses/car /api/v1/classes/spring/progress",
			404: "/people/other /classes/other /courses/other /api/v1/classes/other/progress",
		} {
			for path := range strings.FieldsSeq(paths) {
				for _, prefix := range []string{"", "/api/v1"} {
					body := s.Ask(t, "GET "+prefix+strings.TrimPrefix(path, prefix), "", as...).Is(t, status).Body
					if trace := regexp.MustCompile(hidden).FindString(body); trace != "" {
						t.Errorf("the token for a %s sees %q at %s", name, trace, prefix+path)
					}
				}
			}
		}
		for _, path := range []string{"/people/other-person", "/people/other-person/transcript", "/classes/other-class", "/api/v1/courses/other-course"} {
			s.Ask(t, "GET "+path, "", as...).Is(t, 404)
		}
		s.Ask(t, "PUT /api/v1/people/t1", `{"name":"Trainee 1","aliases":["guest"]}`, as...).Is(t, 403)
		s.Ask(t, "DELETE /api/v1/classes/spring", "", as...).Is(t, 403)
		s.Ask(t, "POST /roster/import", "", as...).Is(t, 403)
		s.sendFields(t, "/people/t1", "action=merge&other=guest", as...).Is(t, 403)
		s.sendFields(t, "/rigs", "action=seat&rig=bay&trainee=other-person", as...).Is(t, 400, "Nobody is called")
		refused := s.sendFields(t, "/rigs", "action=free&taken=other-rig&stamp="+stamp, as...).Is(t, 400)
		if trace := regexp.MustCompile(hidden).FindString(refused.Body); trace != "" {
			t.Errorf("the token for a %s sees %q among the rigs", name, trace)
		}
		s.sendFields(t, "/rigs", "action=seat&rig=bay&trainee=t1", as...).Is(t, 303)
	}

	tutor, office := []string{"Authorization", bearers["class"]}, []string{"Authorization", bearers["office"]}
	const take = "action=seat&rig=OTHER-RIG&trainee=t1&take="
	asked := s.sendFields(t, "/rigs", take+"1", tutor...).Is(t, 400, "is in use")
	if trace := regexp.MustCompile(`(?i)other[ -](person|class)`).FindString(asked.Body); trace != "" {
		t.Errorf("the question has %q", trace)
	}
	s.Ask(t, "GET /rigs", "", office...).Is(t, 200, ">Other person</a>")
	s.sendFields(t, "/rigs", take+hiddenField(t, asked, "take"), tutor...).Is(t, 303)
	s.Ask(t, "GET /rigs", "", tutor...).Is(t, 200, ">OTHER-RIG</strong>", ">Trainee 1</a>")
}
