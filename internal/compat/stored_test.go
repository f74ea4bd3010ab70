//go:build outside

package compat

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

const everyStatus = "status=recording&status=complete&status=interrupted&status=deleted"

// tables are the tables that can be exported for many sessions at once.
var tables = []string{
	"curves", "resampled", "raw", "events", "marks", "notes", "faults", "reactions", "road_users", "sessions",
	"performance",
}

func TestAReleasedStoreOpensWhole(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		pair := servePair(t, released, today, released.writtenStore(t))
		pair.compareSuccess(t, "/sessions?limit=1000&"+everyStatus)
		for _, id := range pair.released.sessionIDs(t) {
			pair.compareSession(t, id)
		}
		pair.compare(t, get("/sessions/purged"))
		for _, table := range tables {
			query := "?" + everyStatus
			if table == "resampled" {
				query += "&rate=2"
			}
			pair.compareSuccess(t, "/export/"+table+query)
		}
	})
}

func (s *server) sessionIDs(t *testing.T) []string {
	t.Helper()
	var list struct{ Items []session }
	testkit.Check(t, json.Unmarshal(s.read(t, "/sessions?limit=1000&"+everyStatus), &list))
	var ids []string
	for _, item := range list.Items {
		ids = append(ids, item.ID)
	}
	if len(ids) == 0 {
		t.Fatal("the store has no sessions")
	}
	return ids
}

// compareSession compares everything that the API gives of one session.
func (p serverPair) compareSession(t *testing.T, id string) {
	t.Helper()
	path := "/sessions/" + id
	for _, part := range []string{
		"", "/journal", "/performance", "/performance?as_driven=true", "/process?road_user=all",
		"/events?as_driven=true", "/state?t=5",
	} {
		p.compareSuccess(t, path+part)
	}
	stored := p.released.session(t, id)
	if len(stored.Children) > 0 {
		p.compareSuccess(t, "/export/raw?road_user=all&channel=position_x&end=20&session="+id)
	}
	for _, video := range stored.Videos {
		if video.SHA256 != "" {
			p.compareSuccess(t, path+"/videos/"+video.Name)
			p.compareSuccess(t, path+"/videos/"+video.Name+"/frames")
		}
	}
	for _, attachment := range stored.Attachments {
		if attachment.URI == "" {
			p.compareSuccess(t, path+"/attachments/"+attachment.Name)
		}
	}
}

func TestAReleasedStoreIsReadWithoutAServer(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		compare := func(mediaType string, releasedData, todayData string, args ...string) {
			before := released.tacho(t, releasedData, append(args, "--data", ".")...)
			after := today.tacho(t, todayData, append(args, "--data", ".")...)
			report(t, strings.Join(args, " "), compareContent(mediaType, []byte(before), []byte(after), time.Now()))
		}
		releasedData := copyOf(t, released.writtenStore(t))
		todayData := copyOf(t, released.writtenStore(t))
		compare(jsonType, releasedData, todayData, "verify", "--json")
		compare(parquetType, releasedData, todayData, "export", "curves", "--road-user", "all", "--format", "parquet")
		compare(csvType, releasedData, todayData, "export", "performance", "--format", "csv")
	})
}

// A rebuild reads the batches, the edits and the rules, where the tests above mostly read what was derived from them.
func TestAReleasedStoreCanBeRebuilt(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		pair := servePair(t, released, today, released.writtenStore(t))
		for _, id := range []string{"edited", "fork", "interrupted", "sim-learner-1", "sim-learner-again"} {
			rebuild := request{method: "POST", target: apiPrefix + "/sessions/" + id + "/rebuild", body: `{"keep_rules":true}`}
			if status := pair.compare(t, rebuild); status != http.StatusOK {
				t.Errorf("%s: status %d", rebuild, status)
			}
			pair.compareSession(t, id)
		}
	})
}

func TestAReleasedSpoolIsDelivered(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		work := newWorkFolder(t)
		spoolFinishedDrive(t, released, work)
		spoolCrashedDrive(t, released, work)

		pair := servePair(t, released, today, t.TempDir())
		released.tacho(t, copyOf(t, work), pair.released.commandLine("send --resume")...)
		todayWork := copyOf(t, work)
		today.tacho(t, todayWork, pair.today.commandLine("send --resume")...)

		finished := pair.today.session(t, "finished")
		if finished.Status != "complete" || finished.Samples != driveRows {
			t.Errorf("the finished drive is %+v", finished)
		}
		crashed := pair.today.session(t, "crashed")
		if crashed.Status != "interrupted" || crashed.Samples != simulatorSamples || len(crashed.Children) != 1 {
			t.Errorf("the crashed drive is %+v", crashed)
		}
		pair.compareSession(t, "finished")
		pair.compareSession(t, "crashed")
		pair.compareSuccess(t, "/export/raw?road_user=all")
		if left := spoolFiles(t, todayWork, "*/header"); len(left) > 0 {
			t.Errorf("the spool still has %q", left)
		}
	})
}

// spoolFinishedDrive leaves a whole drive in the spool of a work folder, by sending it while the broker is down.
func spoolFinishedDrive(t *testing.T, v *version, work string) {
	t.Helper()
	send := process.Start(t, work, v.program("tacho"),
		"send", "drive.csv", "--id", "finished", "--tag", "rain", "--nats", testkit.DeadURL(t))
	testkit.Eventually(t, "the last batch to be spooled", func() bool {
		return len(spoolFiles(t, work, "finished.*/*.last")) > 0
	})
	send.Kill()
}

// These describe the drive that testdata/simulator records.
const (
	simulatorSamples  = 3500
	simulatorLastMark = "the last record"
)

// spoolCrashedDrive leaves a drive with traffic in the spool of a work folder, as a simulator that crashed would.
func spoolCrashedDrive(t *testing.T, v *version, work string) {
	t.Helper()
	simulator := process.Start(t, work, v.buildTestProgram(t, "simulator"), testkit.DeadURL(t))
	testkit.Eventually(t, "the last record to be spooled", func() bool {
		logs := spoolFiles(t, work, "crashed.*/00000001.log")
		if len(logs) == 0 {
			return false
		}
		records, err := os.ReadFile(logs[0])
		testkit.Check(t, err)
		return strings.Contains(string(records), simulatorLastMark)
	})
	simulator.Kill()
}

func spoolFiles(t *testing.T, work, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(work, "spool", pattern))
	testkit.Check(t, err)
	return files
}

func TestReleasedTokensKeepTheirRoles(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		data := t.TempDir()
		tokens := map[string]string{}
		for name, role := range map[string]string{
			"sampler": "sampler", "viewer": "viewer", "instructor": "instructor", "admin": "admin", "revoked": "admin",
		} {
			tokens[name] = strings.TrimSpace(released.tacho(t, data, "token", "create", name, "--role", role, "--data", "."))
		}
		released.tacho(t, data, "token", "revoke", "revoked", "--data", ".")
		before := released.tacho(t, data, "token", "list", "--json", "--data", ".")
		after := today.tacho(t, data, "token", "list", "--json", "--data", ".")
		report(t, "the list of tokens", compareContent(jsonType, []byte(before), []byte(after), time.Now()))

		s := today.serve(t, data)
		send := func(token string) process.Result {
			args := s.commandLine("send drive.csv --id lesson --token " + tokens[token])
			return process.Run(t, newWorkFolder(t), released.program("tacho"), args...)
		}
		for _, token := range []string{"viewer", "revoked"} {
			if send(token).ExitCode == 0 {
				t.Errorf("the token %s can send a drive", token)
			}
		}
		if result := send("sampler"); result.ExitCode != 0 {
			t.Fatalf("the sampler's token cannot send a drive: %s", result.Stderr)
		}
		checkRights(t, s, tokens)
		checkLogins(t, s, tokens)
	})
}

// A release that knows no scopes must not take a limited token for one that sees everybody.
func TestAReleaseRefusesALimitedTokenAndStillAsksForOne(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		data := t.TempDir()
		create := func(args ...string) string {
			return strings.TrimSpace(today.tacho(t, data, append([]string{"token", "create", "--data", "."}, args...)...))
		}
		limited := []string{
			create("own", "--role", "viewer", "--person", "p7"),
			create("room", "--role", "instructor", "--class", "c1"),
		}
		s := released.serve(t, data)
		statusWith := func(secret string) int {
			r := get("/sessions")
			r.header = http.Header{"Authorization": {"Bearer " + secret}}
			return s.ask(t, r).status
		}
		for _, secret := range append(limited, "") {
			if status := statusWith(secret); status != http.StatusUnauthorized {
				t.Errorf("the released server answers %d to the token %q", status, secret)
			}
			if _, err := nats.Connect(s.natsURL, nats.Token(secret)); !errors.Is(err, nats.ErrAuthorization) {
				t.Errorf("its broker answers %v to the token %q", err, secret)
			}
		}
		if status := statusWith(create("office", "--role", "viewer")); status != http.StatusOK {
			t.Errorf("the released server answers %d to today's token with no limit", status)
		}
	})
}

// checkRights tries each token on a request that needs each role. The server must have the session "lesson".
func checkRights(t *testing.T, s *server, tokens map[string]string) {
	t.Helper()
	const lesson = apiPrefix + "/sessions/lesson"
	requests := []request{
		{method: "PUT", target: lesson + "/attachments/sent-by-TOKEN", body: "text"},
		{method: "GET", target: lesson},
		{method: "PATCH", target: lesson, body: `{"name": "Renamed"}`},
		{method: "POST", target: lesson + "/rebuild", body: `{}`},
	}
	for token, statuses := range map[string][]int{
		"sampler":    {200, 403, 403, 403},
		"viewer":     {403, 200, 403, 403},
		"instructor": {200, 200, 200, 403},
		"admin":      {200, 200, 200, 200},
		"revoked":    {401, 401, 401, 401},
	} {
		for i, r := range requests {
			r.target = strings.Replace(r.target, "TOKEN", token, 1)
			r.header = http.Header{"Authorization": {"Bearer " + tokens[token]}}
			if got := s.ask(t, r).status; got != statuses[i] {
				t.Errorf("%s with the token %s: status %d, want %d", r, token, got, statuses[i])
			}
		}
	}
}

// checkLogins posts tokens to the login page, and reads a page with the cookie that each is given.
func checkLogins(t *testing.T, s *server, tokens map[string]string) {
	t.Helper()
	for token, want := range map[string]int{"viewer": 200, "instructor": 200, "admin": 200, "revoked": 401} {
		login := s.ask(t, request{
			method: "POST",
			target: "/login",
			header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
			body:   url.Values{"token": {tokens[token]}}.Encode(),
		})
		cookie, _, _ := strings.Cut(login.header.Get("Set-Cookie"), ";")
		page := s.ask(t, request{method: "GET", target: "/sessions/lesson", header: http.Header{"Cookie": {cookie}}})
		if page.status != want {
			t.Errorf("a page after logging in with the token %s: status %d, want %d", token, page.status, want)
		}
		// A released server's cookie held the token itself.
		releasedCookie := http.Header{"Cookie": {"tacho-token=" + tokens[token]}}
		if got := s.ask(t, request{method: "GET", target: apiPrefix + "/sessions", header: releasedCookie}).status; got != want {
			t.Errorf("the API with the token %s in a cookie: status %d, want %d", token, got, want)
		}
	}
}
