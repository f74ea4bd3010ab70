package api_test

import (
	"archive/zip"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// dataOf returns the files in a person's zip, by path.
func (o *office) dataOf(id string) map[string]string {
	o.t.Helper()
	body := o.ask("GET /people/"+id+"/data", "").Is(o.t, 200).Body
	reader, err := zip.NewReader(strings.NewReader(body), int64(len(body)))
	testkit.Check(o.t, err)
	files := map[string]string{}
	for _, file := range reader.File {
		content, err := file.Open()
		testkit.Check(o.t, err)
		data, err := io.ReadAll(content)
		testkit.Check(o.t, err)
		if _, isRepeated := files[file.Name]; isRepeated {
			o.t.Errorf("%s is there twice", file.Name)
		}
		files[file.Name] = string(data)
	}
	return files
}

func TestAZipHasAllOfOnePersonAndNothingOfAnother(t *testing.T) {
	o := newEnrolledOffice(t)
	o.merge("trainee-8") // This was a mistake.
	_, err := o.Roster().Update("", func(r *roster.Roster) (roster.Change, error) {
		kept, _ := r.Person("trainee-7")
		merged, _ := r.Former("trainee-8")
		return r.Unmerge(kept, merged), nil
	})
	testkit.Check(t, err)
	for id, driver := range map[string]string{"a": "trainee 7", "early": "Learner VII", "given": "Trainee 8", "eighth": "Trainee 8"} {
		o.drive(id, driver)
	}
	o.drive("fork", "Trainee 7", "eighth")
	o.drive("a", "Trainee 8", "eighth") // This changes nothing of the session, and is refused.
	o.must("PATCH /sessions/given", `{"driver":"trainee-8"}`)
	o.must("PATCH /sessions/given", `{"driver":"Pupil Sept"}`)
	o.must("DELETE /sessions/given", "")
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)
	o.must("PUT /sessions/a/videos/main", string(video))
	o.must("PUT /sessions/a/attachments/form", "first")
	second := journal.Attachment{File: "..form.txt"}
	second.Name = "form"
	_, err = o.Attach(t.Context(), "a", archive.Editor{MayReplace: true}, second, strings.NewReader("second"))
	testkit.Check(t, err)
	recording := testkit.Scene("now", 50, 1)
	recording.Session.Driver = "Trainee 7"
	recording.Last = false
	o.Deliver(t, recording)
	recording = testkit.Drive("eighth", 10, 2)
	recording.Session.Driver = "Trainee 7"
	o.Deliver(t, recording)

	files := o.dataOf("trainee-7")
	want := []string{"README.txt", "person.json", "refused/0001.body", "refused/0001.json",
		"sessions/a/videos/main.webm", "sessions/a/attachments/form.txt", "sessions/a/attachments/2 form"}
	for _, id := range []string{"a", "early", "fork", "given", "now"} {
		for _, name := range []string{"session.json", "report.json", "journal.json", "samples.csv", "events.csv", "marks.csv"} {
			want = append(want, "sessions/"+id+"/"+name)
		}
	}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("the zip has %q", got)
	}
	another := regexp.MustCompile(`(?i)trainee.8|eight`)
	for name, content := range files {
		if !strings.HasPrefix(name, "refused/") && another.MatchString(content) {
			t.Errorf("%s has somebody else: %s", name, content)
		}
	}
	for _, held := range []string{"old-seven@example.org", "twin-seven@example.org", "Learner VII", "rig-1"} {
		if !strings.Contains(files["person.json"], held) {
			t.Errorf("person.json lacks %s", held)
		}
	}
	if files["sessions/a/videos/main.webm"] != string(video) || files["sessions/a/attachments/2 form"] != "first" {
		t.Error("an upload differs")
	}
	// The fork has only samples that it copied from another's drive.
	if own, copied := strings.Count(files["sessions/a/samples.csv"], "\n"), strings.Count(files["sessions/fork/samples.csv"], "\n"); own != 201 || copied != 1 {
		t.Errorf("the samples have %d and %d lines", own, copied)
	}

	o.token = o.newToken("phone", access.Viewer, access.Scope{Person: "trainee-7"})
	files = o.dataOf("trainee-7")
	if files["sessions/early/session.json"] != "" || !strings.Contains(files["person.json"], `"sessions_left_out": 1`) {
		t.Errorf("a limited token gets a drive that it may not see, or no word of it: %s", files["person.json"])
	}
	hidden := o.ask("GET /people/trainee-8/data", "").Is(t, 404).Body
	if absent := o.ask("GET /people/trainee-9/data", "").Body; hidden != strings.ReplaceAll(absent, "trainee-9", "trainee-8") {
		t.Errorf("somebody else answers %s, and nobody %s", hidden, absent)
	}
}

func TestAZipThatFailsHalfWayIsNoZip(t *testing.T) {
	o := newEnrolledOffice(t)
	o.drive("a", "Trainee 7")
	o.must("PUT /sessions/a/attachments/form", strings.Repeat("signed ", 10_000))
	stored, err := filepath.Glob(filepath.Join(o.Dir, "sessions", "a", "attachments", "*"))
	testkit.Check(t, err)
	testkit.Check(t, os.Truncate(stored[0], 60_000))

	server := httptest.NewServer(o.server)
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/api/v1/people/trainee-7/data", nil)
	testkit.Check(t, err)
	response, err := server.Client().Do(request)
	testkit.Check(t, err)
	defer response.Body.Close()
	part, readErr := io.ReadAll(response.Body)
	_, zipErr := zip.NewReader(strings.NewReader(string(part)), int64(len(part)))
	if len(part) == 0 || readErr == nil || zipErr == nil {
		t.Errorf("%d bytes came, with the error %v, and opening them gives %v", len(part), readErr, zipErr)
	}
}

func TestANewcomerGetsNothingOfWhoeverGaveUpTheirName(t *testing.T) {
	o := newEnrolledOffice(t)
	o.must("PUT /people/trainee-7", `{"name":"Trainee 7","email":"seven@example.org","aliases":["twin"]}`)
	for id, name := range map[string]string{"after-rename": "Learner VII", "after-merge": "Pupil Sept"} {
		o.must("PUT /people/"+id, `{"name":"`+name+`"}`)
		if record := o.dataOf(id)["person.json"]; regexp.MustCompile(`@|twin|rainee|rig-1`).MatchString(record) {
			t.Errorf("%s has somebody else's: %s", id, record)
		}
		o.ask("DELETE /people/"+id+"?purge=true&dry_run=true", "").Is(t, 200, `"emails":[],"merged":[]`)
	}
}
