package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	vocabulary "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

// erasedPerson matches each name, id and email that the person who is erased has ever had.
var erasedPerson = regexp.MustCompile(`(?i)trainee[\W_]*seven|learner[\W_]*vii|pupil[\W_]*sept|(old|new|twin)-seven@`)

// change makes a request of the API that must succeed.
func (s *tacho) change(t *testing.T, what, body string) []byte {
	t.Helper()
	method, path, _ := strings.Cut(what, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.http+"/api/v1"+path, strings.NewReader(body))
	testkit.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testkit.Check(t, err)
	if response.StatusCode >= 300 {
		t.Fatalf("%s: %d %s", what, response.StatusCode, answer)
	}
	return answer
}

func (s *tacho) brokerClient(t *testing.T) *rig.Broker {
	conn, err := nats.Connect("nats://"+s.listen, nats.ReconnectWait(20*time.Millisecond))
	testkit.Check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	testkit.Check(t, err)
	return &rig.Broker{JS: js}
}

func jsonDrive(id, driver, members string) wire.Message {
	const form = `{"format":1,"session":{"id":%q,"driver":%q,"started_at":"2026-01-05T09:00:00Z"},%s}`
	return wire.Message{Body: fmt.Appendf(nil, form, id, driver, members)}
}

func driveBy(id, driver, original string) *vocabulary.Batch {
	drive := testkit.Drive(id, 200, 1)
	drive.Session.Driver = driver
	if original != "" {
		drive = &vocabulary.Batch{Session: drive.Session, Last: true}
		drive.Session.Fork = &vocabulary.Fork{ID: original, T: vocabulary.Second}
	}
	return drive
}

// fillForErasure gives a server all kinds of trace of one person, and some drives of others.
func (s *tacho) fillForErasure(t *testing.T, client *rig.Broker) {
	s.change(t, "PUT /people/trainee-8", `{"name":"Trainee 8","aliases":["Learner VII"]}`)
	s.change(t, "PUT /people/trainee-8", `{"name":"Trainee 8"}`)
	s.change(t, "PUT /people/trainee-seven", `{"name":"Learner VII","email":"old-seven@example.org"}`)
	s.change(t, "PUT /people/pupil-sept", `{"name":"Pupil Sept","email":"twin-seven@example.org"}`)
	s.change(t, "DELETE /people/pupil-sept", "")
	s.change(t, "PUT /people/trainee-seven", `{"name":"Trainee Seven","email":"new-seven@example.org","aliases":["pupil-sept","Pupil Sept"]}`)

	client.Send(t, driveBy("a", "Trainee Seven", ""), driveBy("b", " TRAINEE  seven ", ""), driveBy("c", "Learner VII", ""),
		driveBy("given", "Trainee 8", ""), driveBy("other", "Trainee Seven", ""))
	s.change(t, "PATCH /sessions/other", `{"driver":"Trainee 8"}`)
	client.Send(t, driveBy("own-fork", "", "a"), driveBy("others-fork", "Trainee 8", "a"), driveBy("from-other", "pupil sept", "other"))
	s.change(t, "PATCH /sessions/given", `{"driver":"trainee-seven"}`)
	s.change(t, "DELETE /sessions/b", "")
	client.Send(t, driveBy("trainee-seven-town", "Trainee Seven", ""))
	s.change(t, "POST /sessions/other/journal?author=Learner+VII", `{"note":{"t":1,"text":"Begun by Trainee Seven"}}`)
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)
	s.change(t, "PUT /sessions/a/videos/main", string(video))
	s.change(t, "PUT /sessions/a/attachments/consent", "Signed by Trainee Seven")

	// This batch waits for a later release, and so keeps the broker from freeing those after it.
	client.PublishMessage(t, "newer", wire.Message{Body: []byte(`{"format":99,"session":{"id":"newer"}}`)})
	client.PublishMessage(t, "plain", jsonDrive("plain", "trainee seven", `"seq":0,"last":true`))
	client.PublishMessage(t, "mixed-up", jsonDrive("mixed-up", "Trainee Seven", `"seq":0,"last":true,"own_member":[1.50]`))
	client.PublishMessage(t, "recording", jsonDrive("recording", "Pupil Sept", `"seq":0`))
	client.PublishMessage(t, "other", jsonDrive("other", "Trainee Seven", `"seq":0`))
	client.PublishMessage(t, "Trainee_Seven", jsonDrive("Trainee_Seven", "Trainee Seven", `"seq":0`))
	client.PublishMessage(t, "torn", wire.Message{Body: []byte(`{"session":{"driver":"Learner VII`)}.Compressed())
	client.PublishMessage(t, "wrong", jsonDrive("wrong", "Trainee 8", `"seq":-1`))
	testkit.Eventually(t, "all but one batch to be taken", func() bool { return client.Backlog(t) == 1 })
	s.change(t, "PATCH /sessions/mixed-up", `{"driver":"Trainee 8"}`)
	s.listed(t) // This brings the catalog up to date.

	crashed := filepath.Join(s.data, "tmp", "crashed.tmp")
	testkit.Check(t, os.WriteFile(crashed, []byte("Trainee Seven"), 0o600))
	testkit.Check(t, os.Chtimes(crashed, time.Time{}, time.Now().Add(-time.Minute)))
}

func TestAnErasureLeavesNoByteOfAPerson(t *testing.T) {
	// The receivers are down, so every result waits in the outbox.
	down := newReceivers(t)
	down.answerAll(http.StatusServiceUnavailable)
	s := serve(t, down.flags...)
	client := s.brokerClient(t)
	s.fillForErasure(t, client)
	for id, driver := range map[string]string{"told": "Trainee Seven", "told-earlier": "Learner VII"} {
		drive := driveBy(id, driver, "")
		drive.Session.StartedAt = time.Now()
		client.Publish(t, testkit.Cut(drive, testkit.Every(1000))...)
		testkit.Eventually(t, "a result in the outbox", func() bool {
			return len(testkit.Search(t, filepath.Join(s.data, "sessions", id, "outbox"), erasedPerson)) > 0
		})
		s.change(t, "PATCH /sessions/"+id, `{"driver":"Trainee 8"}`)
	}
	run(t, "", "token", "create", "trainee-seven", "--role", "viewer", "--data", s.data).ok(t)
	run(t, "", "token", "create", "phone", "--role", "viewer", "--person", "trainee-seven", "--data", s.data).ok(t)

	before := strings.Join(testkit.Search(t, s.data, erasedPerson), "\n")
	for _, place := range []string{
		"/roster/00000001", "/sessions/a/batches/", "/sessions/plain/batches/", "/sessions/own-fork/drive.json", "/sessions/given/journal/",
		"/refused/torn.", "/refused/other.", "/tokens/phone", "/tokens/trainee", "/catalog.db", "/tmp/", "/TACHO_BATCHES/", "/KV_TACHO_SESSIONS/",
	} {
		if !strings.Contains(before, place) {
			t.Errorf("before the erasure, the search finds nothing in %s, but only in:\n%s", place, before)
		}
	}

	// Somebody else drives all through the erasure.
	header := vocabulary.Session{ID: "meanwhile", Driver: "Trainee 8"}
	meanwhile, err := sampler.Start(sampler.Config{URL: s.listen, NoSpool: true, Session: header})
	testkit.Check(t, err)
	const samples = 30_000
	recorded := make(chan error, 1)
	go func() {
		var sample sampler.Sample
		var err error
		for i := 0; i < samples && err == nil; i++ {
			sample.SetTime(time.Duration(i) * 10 * time.Millisecond)
			sample.Set(sampler.Speed, 10)
			err = meanwhile.Record(&sample)
			if i%1000 == 0 {
				time.Sleep(15 * time.Millisecond)
			}
		}
		recorded <- err
	}()
	var erased api.Erasure
	testkit.Check(t, json.Unmarshal(s.change(t, "DELETE /people/trainee-seven?purge=true", ""), &erased))
	if found := testkit.Search(t, s.data, erasedPerson); len(found) > 0 || len(erased.Stays) > 0 {
		t.Errorf("the person is still in %q, and the answer says that %v stays", found, erased.Stays)
	}
	testkit.Check(t, <-recorded)
	meanwhile.Wait(t.Context())
	if log := s.stderr.String(); strings.Contains(log, "not taking batches") {
		t.Errorf("the broker's restart is logged as a failure: %s", log)
	}

	var saved api.Session
	s.api(t, "/sessions/meanwhile", &saved)
	if saved.Samples != samples || saved.Status != vocabulary.Complete {
		t.Errorf("the drive that went on meanwhile is %s with %d samples", saved.Status, saved.Samples)
	}
	if left := strings.Fields(s.listed(t, anyStatus)); fmt.Sprint(slices.Sorted(slices.Values(left))) != "[meanwhile mixed-up other told told-earlier]" {
		t.Errorf("the sessions that are left: %q", left)
	}
	run(t, "", "verify", "--data", s.data).ok(t)
	others := strings.Join(testkit.Search(t, s.data, regexp.MustCompile(`"format":99|Trainee 8|"own_member":\[1\.50]`)), "\n")
	for _, place := range []string{"/TACHO_BATCHES/", "/refused/wrong.", "/roster/", "/mixed-up/batches/"} {
		if !strings.Contains(others, place) {
			t.Errorf("what others had in %s has gone", place)
		}
	}
	if notice := client.Notice(t, "other", "d1"); notice.Status != vocabulary.Complete {
		t.Errorf("another's notice is now %+v", notice)
	}
	if notice := client.Notice(t, "a", "d1"); !notice.Purged {
		t.Errorf("a rig that still has an erased drive reads %+v", notice)
	}
	client.Publish(t, driveBy("trainee-seven-town", "Trainee Seven", ""))
	testkit.Eventually(t, "a late batch under a hidden id to be refused", func() bool {
		return client.Notice(t, "trainee-seven-town", "d1").Status == vocabulary.Refused
	})
	if found := strings.Join(testkit.Search(t, s.data, erasedPerson), " "); strings.Contains(found, "/sessions/") || strings.Contains(found, "/refused/") {
		t.Errorf("the late batch is kept in %s", found)
	}
}

func TestEachOfSeveralErasuresInARowTellsTheRigs(t *testing.T) {
	s := serve(t)
	client := s.brokerClient(t)
	drivers := map[string]string{"a": "first", "b": "second", "c": "third"}
	for id, driver := range drivers {
		s.change(t, "PUT /people/"+driver, fmt.Sprintf(`{"name":%q}`, driver))
		client.Send(t, driveBy(id, driver, ""))
	}
	for _, driver := range drivers {
		s.change(t, "DELETE /people/"+driver+"?purge=true", "")
	}
	for id := range drivers {
		if notice := s.brokerClient(t).Notice(t, id, "d1"); !notice.Purged {
			t.Errorf("a rig that still has %s reads %+v", id, notice)
		}
	}
}

func TestAnErasureThatWasKilledCanBeFinished(t *testing.T) {
	s := serve(t)
	s.fillForErasure(t, s.brokerClient(t))

	// The erasure stops to wait for this file, which looks like a save that is under way.
	testkit.Check(t, os.WriteFile(filepath.Join(s.data, "tmp", "saving.tmp"), []byte("Pupil Sept"), 0o600))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, "http://"+s.http+"/api/v1/people/trainee-seven?purge=true", nil)
	testkit.Check(t, err)
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	testkit.Eventually(t, "the erasure to begin", func() bool {
		_, err := os.Stat(filepath.Join(s.data, "purged", "a.json"))
		return err == nil
	})
	s.kill(t)

	s.start(t)
	s.ready(t)
	s.change(t, "GET /people/trainee-seven", "")
	s.change(t, "DELETE /people/trainee-seven?purge=true", "")
	if found := testkit.Search(t, s.data, erasedPerson); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
	if left := s.listed(t, anyStatus); len(strings.Fields(left)) != 2 || !strings.Contains(left, "mixed-up") || !strings.Contains(left, "other") {
		t.Errorf("the sessions that are left: %q", left)
	}
	run(t, "", "verify", "--data", s.data).ok(t)
}
