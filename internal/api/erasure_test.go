package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// seventh matches what the person of these tests has ever been called.
var seventh = regexp.MustCompile(`(?i)trainee[\W_]*7\b|learner.vii|pupil.sept|seven@`)

// office is the API on an idle ingester, so that nothing happens but what a test does.
type office struct {
	*rig.Ingester
	t      testing.TB
	server *api.Server
	// token is sent with each request, if it is set.
	token string
}

func newOffice(t testing.TB, ingester *rig.Ingester) *office {
	index := catalog.New(ingester.Store().CatalogPath(), catalog.SourceOf(ingester.Archive), time.UTC, rig.Quiet)
	t.Cleanup(index.Close)
	ingester.SetListener(catalogListener{index})
	config := api.Config{Archive: ingester.Archive, Catalog: index, Wall: new(live.Wall), Log: slog.New(slog.DiscardHandler)}
	return &office{Ingester: ingester, t: t, server: api.New(config)}
}

type catalogListener struct{ *catalog.Catalog }

func (l catalogListener) Edited(_ context.Context, id string)    { l.Changed(id) }
func (l catalogListener) Purged(_ context.Context, id, _ string) { l.Changed(id) }

func (o *office) ask(what, body string) apitest.Answer {
	method, path, _ := strings.Cut(what, " ")
	request := httptest.NewRequestWithContext(o.t.Context(), method, "http://localhost/api/v1"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+o.token)
	recorder := httptest.NewRecorder()
	o.server.ServeHTTP(recorder, request)
	return apitest.Answer{Status: recorder.Code, Header: recorder.Header(), Body: recorder.Body.String()}
}

func (o *office) must(what, body string) {
	o.t.Helper()
	if answer := o.ask(what, body); answer.Status >= http.StatusMultipleChoices {
		o.t.Fatalf("%s: %d %s", what, answer.Status, answer.Body)
	}
}

// drive stores a session of a few seconds, or a fork that ends at its moment.
func (o *office) drive(id, driver string, original ...string) {
	batch := testkit.Drive(id, 200, 1)
	batch.Session.Driver = driver
	batch.Last = true
	if len(original) > 0 {
		batch = &tacho.Batch{Session: batch.Session, Last: true}
		batch.Session.Fork = &tacho.Fork{ID: original[0], T: tacho.Second}
	}
	if !o.Deliver(o.t, batch) {
		o.t.Fatalf("the drive %s is not taken", id)
	}
}

// newToken makes a token, and has the server ask for tokens from now on.
func (o *office) newToken(name string, role access.Role, scope access.Scope) (secret string) {
	files := access.NewTokenFiles(o.Store().Blobs())
	token, secret := access.NewToken(name, role)
	token.Scope = scope
	testkit.Check(o.t, files.Save(token))
	config := o.server.Config
	config.Gate = access.NewGate(files.List, rig.Quiet)
	config.Metrics = nil
	o.server = api.New(config)
	return secret
}

// enrol gives Trainee 7 an earlier name and email, a person merged into them, and a neighbour.
func (o *office) enrol() {
	o.must("PUT /people/trainee-8", `{"name":"Trainee 8","email":"eight@example.org","aliases":["Learner VII"]}`)
	o.must("PUT /people/trainee-8", `{"name":"Trainee 8","email":"eight@example.org"}`)
	o.must("PUT /people/trainee-7", `{"name":"Learner VII","email":"old-seven@example.org"}`)
	o.must("PUT /people/trainee-7", `{"name":"Trainee 7","email":"seven@example.org"}`)
	o.must("PUT /people/twin", `{"name":"Pupil Sept","email":"twin-seven@example.org"}`)
	testkit.Check(o.t, o.Roster().Seat("rig-1", "twin", time.UTC))
	o.merge("twin")
}

func (o *office) merge(id string) {
	_, err := o.Roster().Update("", func(r *roster.Roster) (roster.Change, error) {
		kept, _ := r.Person("trainee-7")
		other, _ := r.Person(id)
		return roster.Merge(kept, other), nil
	})
	testkit.Check(o.t, err)
}

func newEnrolledOffice(t *testing.T) *office {
	t.Parallel()
	o := newOffice(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}))
	o.enrol()
	return o
}

func (o *office) preview(query string) (plan api.Erasure, goes, stays string) {
	o.t.Helper()
	o.ask("DELETE /people/trainee-7?purge=true&dry_run=true"+query, "").Into(o.t, &plan)
	for _, erased := range plan.Sessions {
		goes += fmt.Sprintf("%s:%s ", erased.ID, erased.Why)
	}
	for _, remnant := range plan.Stays {
		stays += fmt.Sprintf("%s:%s ", remnant.Kind, remnant.ID)
	}
	return plan, goes, stays
}

func TestADryRunSaysWhatGoesAndWhatStays(t *testing.T) {
	o := newEnrolledOffice(t)
	o.must("PUT /people/trainee-7", `{"name":"Trainee 7","aliases":["twin","Pupil Sept","Spare"]}`)
	o.must("PUT /people/trainee-7", `{"name":"Trainee 7","aliases":["twin","Pupil Sept"]}`)
	o.must("PUT /people/trainee-9", `{"name":"Spare","email":"seven@example.org"}`)
	for id, driver := range map[string]string{
		"trainee-7-town": "trainee  7", "early": "learner vii", "given": "Trainee 8", "away": "Trainee 7",
		"noted": "Trainee 8", "signed": "Trainee 8", "spare": "Spare", "seventy": "Trainee 70",
		"tagged": "Trainee 8",
	} {
		o.drive(id, driver)
	}
	o.drive("fork", "Trainee 8", "early")
	o.must("PATCH /sessions/given", `{"driver":"Pupil Sept"}`)
	o.must("PATCH /sessions/away", `{"driver":"Trainee 8"}`)
	o.must("PATCH /sessions/noted", `{"name":"Following\nTrainee 7's line"}`)
	o.must("PATCH /sessions/signed?author=Trainee+7", `{"name":"Second try"}`)
	o.must("PATCH /sessions/tagged", `{"add_tags":["with-trainee-7"]}`)
	o.server.Wall.Hear("trainee-7-live", []byte(`{"id":"trainee-7-live","driver":"Trainee 7"}`))
	testkit.Check(t, o.Roster().Seat("rig-2", "trainee-7", time.UTC))
	o.server.Wall.Hear("seated", []byte(`{"id":"seated","rig":"rig-2"}`))
	o.newToken("trainee-7-rig", access.Sampler, access.Scope{})
	o.newToken("phone", access.Viewer, access.Scope{Person: "twin"})
	o.token = o.newToken("boss", access.Admin, access.Scope{})

	before := testkit.Snapshot(t, filepath.Join(o.Dir, "sessions"))
	plan, goes, stays := o.preview("")
	if goes != "early:earlier_spelling fork:fork given:given trainee-7-town:theirs seated:theirs trainee-7-live:theirs " {
		t.Errorf("goes: %s", goes)
	}
	if stays != "session:seventy session:tagged token:trainee-7-rig tombstone:trainee-7-live spelling:Spare person:trainee-9 " {
		t.Errorf("stays: %s", stays)
	}
	if fmt.Sprint(plan.Tokens, plan.Merged, plan.Disowned, plan.Redacted, plan.Erased) != "[phone] [twin] [away] [noted signed] false" {
		t.Errorf("%+v", plan)
	}
	if !maps.Equal(before, testkit.Snapshot(t, filepath.Join(o.Dir, "sessions"))) {
		t.Error("a dry run changed the sessions")
	}

	if reason := plan.Stays[1].Reason; !strings.Contains(reason, `"with-trainee-7"`) {
		t.Errorf("the tag is not quoted in %q", reason)
	}

	o.drive("late", "Trainee 7")
	o.ask("DELETE /people/trainee-7?purge=true&plan="+plan.Plan, "").Is(t, 409, "has changed")
	o.ask("GET /sessions/early", "").Is(t, 200)
	plan, _, _ = o.preview("&keep_forks=true")
	o.ask("DELETE /people/trainee-7?purge=true&keep_forks=true&plan="+plan.Plan, "").Is(t, 200, `"erased":true`)
	if left, _ := o.Sessions(); fmt.Sprint(left) != "[away fork noted seventy signed spare tagged]" {
		t.Errorf("left: %v", left)
	}
	o.ask("GET /sessions/trainee-7-live", "").Is(t, 410)
	o.ask("GET /sessions/trainee-7-town", "").Is(t, 410)
	o.ask("GET /people/trainee-9", "").Is(t, 200, "Spare", "seven@example.org")
	o.ask("DELETE /people/trainee-7?purge=true", "").Is(t, 404)
}

func TestADryRunListsTheSpellingsThatLookLikeTheirs(t *testing.T) {
	o := newEnrolledOffice(t)
	for id, driver := range map[string]string{"accent": "Traînée 7", "order": "Sept, Pupil", "typo": "Lerner VII", "far": "Guest", "taken": "Trainee 8"} {
		o.drive(id, driver)
	}
	o.must("PUT /people/double", `{"name":"7, Trainee"}`)
	plan, goes, stays := o.preview("")
	if goes != "" || stays != "session:accent session:order session:typo person:double " || !strings.Contains(plan.Stays[0].Reason, "first merge") {
		t.Errorf("%s goes, and %+v stays", goes, plan.Stays)
	}
	o.must("PUT /people/trainee-7", `{"name":"Trainee 7","aliases":["Traînée 7"]}`)
	if _, goes, _ = o.preview(""); goes != "accent:theirs " {
		t.Errorf("after the merge, %s goes", goes)
	}
}

func TestTakingAPersonOffKeepsTheirDrivesUntilTheyAreErased(t *testing.T) {
	o := newEnrolledOffice(t)
	o.drive("a", "Pupil Sept")
	o.must("PUT /classes/c", `{"name":"C"}`)
	admin := o.newToken("boss", access.Admin, access.Scope{})
	instructor := o.newToken("teacher", access.Instructor, access.Scope{})

	o.token = o.newToken("tutor", access.Instructor, access.Scope{Class: "c"})
	o.ask("DELETE /people/trainee-7", "").Is(t, 403)
	o.token = instructor
	o.ask("DELETE /people/trainee-7?purge=true&dry_run=true", "").Is(t, 403, "admin")
	o.ask("DELETE /people/trainee-7?dry_run=true", "").Is(t, 400, "need purge")
	o.ask("DELETE /people/trainee-7", "").Is(t, 204)
	o.ask("DELETE /people/trainee-7", "").Is(t, 404)
	o.ask("GET /sessions/a", "").Is(t, 200)

	o.token = admin
	o.ask("DELETE /people/trainee-7?purge=true", "").Is(t, 200)
	o.ask("GET /sessions/a", "").Is(t, 410)
	if found := testkit.Search(t, o.Dir, seventh); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
}

func TestADriveThatArrivesDuringAnErasureGoesOnlyIfNoPlanWasGiven(t *testing.T) {
	o := newEnrolledOffice(t)
	arrivals := []string{"second", "third"}
	o.server.EraseInBroker = func(context.Context, []string, []string) error {
		if len(arrivals) > 0 {
			o.drive(arrivals[0], "Trainee 7")
			arrivals = arrivals[1:]
		}
		return nil
	}
	plan, _, _ := o.preview("")
	o.ask("DELETE /people/trainee-7?purge=true&plan="+plan.Plan, "").Is(t, 409)
	o.ask("GET /sessions/second", "").Is(t, 200)
	o.ask("GET /people/trainee-7", "").Is(t, 200)
	o.ask("DELETE /people/trainee-7?purge=true", "").Is(t, 200, "second", "third")
}

func TestADriveThatWasGivenAwayLosesOnlyTheName(t *testing.T) {
	o := newEnrolledOffice(t)
	for _, id := range []string{"whole", "damaged"} {
		o.drive(id, "Trainee 7")
		o.must("PATCH /sessions/"+id, `{"driver":"Pupil Sept"}`)
		o.must("PATCH /sessions/"+id, `{"driver":"Trainee 8"}`)
	}
	testkit.Check(t, os.Truncate(filepath.Join(o.Dir, "sessions", "damaged", "batches", "00000000.batch"), 100))
	describe := func() string {
		return o.ask("GET /sessions/whole", "").Body + o.ask("GET /export/raw?session=whole&format=csv", "").Is(t, 200).Body
	}
	before := describe()

	var erased api.Erasure
	o.ask("DELETE /people/trainee-7?purge=true", "").Into(t, &erased)
	if len(erased.Stays) != 1 || erased.Stays[0].ID != "damaged" || fmt.Sprint(erased.Disowned) != "[whole]" {
		t.Errorf("%+v", erased)
	}
	if found := testkit.Search(t, filepath.Join(o.Dir, "sessions", "whole"), seventh); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
	if describe() != before {
		t.Error("the session or its samples have changed")
	}
}

func TestOtherPeoplesJournalsLoseOnlyTheName(t *testing.T) {
	o := newEnrolledOffice(t)
	o.drive("other", "Trainee 8")
	const post = "POST /sessions/other/journal?author=Pupil+Sept"
	o.must(post, `{"note":{"t":1,"text":"Too close to TRAINEE 7. Write to seven@example.org."}}`)
	o.must(post, `{"add_fault":{"t":1,"kind":"cut_in","severity":"minor","detail":"You cut in on Trainee 7."}}`)
	o.must(post, `{"add_fault":{"t":1.5,"kind":"horn","severity":"serious","detail":"You hooted at Trainee 7."}}`)
	o.must(post, `{"dismiss_fault":{"t":1.5,"kind":"horn","reason":"Learner VII had stopped"}}`)
	o.must("PATCH /sessions/other", `{"name":"Behind Trainee 7"}`)
	describe := func() (all string) {
		for _, path := range []string{"/sessions", "/sessions/other", "/sessions/other/process", "/sessions/other/journal"} {
			all += o.ask("GET "+path, "").Is(t, 200).Body
		}
		return regexp.MustCompile(`"[0-9a-f]{64}"`).ReplaceAllString(all, "a file's digest")
	}
	names := regexp.MustCompile(`(?i)trainee 7|learner vii|pupil sept|seven@example\.org`)
	want := names.ReplaceAllString(describe(), "(erased)")

	o.ask("DELETE /people/trainee-7?purge=true", "").Is(t, 200, `"redacted":["other"]`, `"stays":[]`)
	if found := testkit.Search(t, o.Dir, seventh); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
	if got := describe(); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	folder := filepath.Join(o.Dir, "sessions", "other")
	redacted := testkit.Snapshot(t, folder)
	o.must("POST /sessions/other/rebuild", "{}")
	if !maps.Equal(redacted, testkit.Snapshot(t, folder)) {
		t.Error("the redacted files are not what the redacted journal gives")
	}
}

func TestAnIDWithTheirNameGoesAndCannotBeUsedAgain(t *testing.T) {
	o := newEnrolledOffice(t)
	ids := []string{"trainee-7-town", "trainee-7-purged-earlier"}
	for _, id := range ids {
		o.drive(id, "Trainee 7")
	}
	backup := t.TempDir()
	testkit.Check(t, os.CopyFS(backup, os.DirFS(filepath.Join(o.Dir, "sessions"))))
	o.must("DELETE /sessions/trainee-7-purged-earlier?purge=true", "")
	o.ask("DELETE /people/trainee-7?purge=true", "").Is(t, 200, `"stays":[]`)

	testkit.Check(t, os.CopyFS(filepath.Join(o.Dir, "sessions"), os.DirFS(backup)))
	for _, id := range ids {
		o.ask("GET /sessions/"+id, "").Is(t, 410)
		if _, err := o.Refresh(t.Context(), id, archive.IfDue); !errors.Is(err, session.ErrPurged) {
			t.Errorf("a sweep of the restored %s gives %v", id, err)
		}
	}
	if found := testkit.Search(t, o.Dir, seventh); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
}

// A power cut comes at one write after another, each time in an erasure of another copy of one store.
func TestAnErasureCanBeCutOffInAnySave(t *testing.T) {
	first := newEnrolledOffice(t)
	first.drive("learner-vii-town", "Learner VII")
	first.drive("fork", "Trainee 8", "learner-vii-town")
	first.drive("other", "Trainee 7")
	first.must("PATCH /sessions/other", `{"driver":"Trainee 8"}`)
	first.must("POST /sessions/other/journal", `{"note":{"t":1,"text":"Begun by Trainee 7"}}`)
	files := testkit.Snapshot(t, first.Dir)
	idle := rig.NewIdle(t)

	// Saving a file takes more writes than this, so there is still a cut in each save.
	const step = 4
	for writes, isCut := 0, true; isCut; writes += step {
		t.Run(fmt.Sprint(writes), func(t *testing.T) {
			failing := testkit.NewDisk(t)
			o := newOffice(t, idle.InFolder(failing.Dir, failing))
			for name, content := range files {
				if strings.HasPrefix(name, "sessions/") || strings.HasPrefix(name, "roster/") || strings.HasPrefix(name, "seats/") {
					path := filepath.Join(failing.Dir, name)
					testkit.Check(t, disk.MakeDirs(failing, filepath.Dir(path)))
					testkit.Check(t, disk.Publish(failing, path, disk.Bytes([]byte(content))))
				}
			}
			failing.FailAfter(writes)
			o.ask("DELETE /people/trainee-7?purge=true", "")
			isCut = failing.Failed()
			finishErasure(t, newOffice(t, idle.InFolder(failing.AfterPowerCut(t, writes/step%2 == 0), disk.OS{})))
		})
		if t.Failed() {
			break
		}
	}
}

// finishErasure runs an erasure again after a crash, and checks what was left before and after.
func finishErasure(t *testing.T, o *office) {
	drafts, err := o.Store().Blobs().Drafts()
	testkit.Check(t, err)
	for _, draft := range drafts {
		testkit.Check(t, os.Chtimes(draft, time.Time{}, time.Now().Add(-time.Minute)))
	}
	if o.ask("GET /people/trainee-7", "").Status != http.StatusOK && o.Find("learner-vii-town") == nil {
		t.Error("the person has left the roster before their drive has gone")
	}
	if again := o.ask("DELETE /people/trainee-7?purge=true", ""); again.Status != http.StatusNotFound {
		again.Is(t, 200)
	}
	if found := testkit.Search(t, o.Dir, regexp.MustCompile(seventh.String()+`|"twin"`)); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
	if left, _ := o.Sessions(); fmt.Sprint(left) != "[other]" {
		t.Errorf("left: %v", left)
	}
	o.ask("GET /sessions/learner-vii-town", "").Is(t, 410)
	var people api.PersonList
	o.ask("GET /people", "").Into(t, &people)
	if listed, _ := json.Marshal(people); len(people.Items) != 1 || people.Items[0].Email != "eight@example.org" {
		t.Errorf("the roster: %s", listed)
	}
}
