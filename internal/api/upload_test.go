package api_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/replay"
)

// samplerSite returns a site with tokens, and a client with the role sampler.
func samplerSite(t *testing.T) (*apitest.Site, *api.Client) {
	token, secret := access.NewToken("bay", access.Role("sampler"))
	s := apitest.NewSite(t, func(c *api.Config) {
		c.Gate = access.NewGate(func() ([]access.Token, error) { return []access.Token{token}, nil }, rig.Quiet)
	})
	client, err := api.NewClient(s.Base, secret, nil)
	testkit.Check(t, err)
	return s, client
}

// putScreen sends the video "screen" of the session "a", and returns the answer's status.
// It has a file unless the patch says that it is missing.
func putScreen(t *testing.T, client *api.Client, drive string, patch api.VideoPatch) int {
	t.Helper()
	request := api.PutVideoRequest{
		FileEdit:  api.FileEdit{SessionEdit: api.SessionEdit{ID: "a"}, Name: "screen"},
		Drive:     drive,
		Reference: patch,
	}
	if patch.Missing == nil {
		data, err := os.ReadFile(testkit.TinyVideo())
		testkit.Check(t, err)
		request.Content = bytes.NewReader(data)
	}
	_, err := api.PutVideo.Call(t.Context(), client, request)
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	testkit.Check(t, err)
	return http.StatusOK
}

func wantStatus(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("%s: the status is %d, want %d", what, got, want)
	}
}

// slowSync has n points, with as many digits as a number can have.
func slowSync(n int) api.VideoPatch {
	points := make([]replay.SyncPoint, n)
	for i := range points {
		points[i] = replay.SyncPoint{Video: float64(i+1) * 100 / 7, Session: float64(i+1) * 100 / 9}
	}
	return api.VideoPatch{Offset: new(-1.5), Sync: &points}
}

func TestASamplerUploadsBeforeTheFirstBatchAndMayRepeatThat(t *testing.T) {
	t.Parallel()
	s, client := samplerSite(t)
	sync := slowSync(api.MaxSyncPoints)
	wantStatus(t, "with no drive", putScreen(t, client, "", sync), 404)
	wantStatus(t, "with a malformed drive", putScreen(t, client, "d/1", sync), 400)
	wantStatus(t, "with too many points", putScreen(t, client, "d1", slowSync(api.MaxSyncPoints+1)), 400)
	wantStatus(t, "early", putScreen(t, client, "d1", sync), 200)
	wantStatus(t, "early again", putScreen(t, client, "d1", sync), 200)
	wantStatus(t, "early, with another sync", putScreen(t, client, "d1", slowSync(1)), 403)
	wantStatus(t, "for a drive that will not get the id", putScreen(t, client, "d2", slowSync(2)), 200)

	s.Send(t, testkit.Drive("a", 100, 1))
	info := s.Ingester.Result(t, "a").Session
	want := replay.Sync{Offset: -1.5, Points: *sync.Sync}
	if len(info.Videos) != 1 || !reflect.DeepEqual(info.Videos[0].Sync, want) || info.Inputs.Edits != 1 {
		t.Fatalf("the session has %d videos, from %d edits", len(info.Videos), info.Inputs.Edits)
	}
	if problems := s.Ingester.Verify("a"); len(problems) > 0 {
		t.Error(problems)
	}
	wantStatus(t, "for another drive", putScreen(t, client, "d2", sync), 409)
	wantStatus(t, "with another sync", putScreen(t, client, "d1", slowSync(1)), 403)

	resynced := info.Videos[0]
	resynced.Sync = replay.Sync{Offset: 3}
	for i, edit := range []journal.Edit{{Video: &resynced}, {RemoveVideo: "screen"}} {
		testkit.Check(t, s.Ingester.Edit(t.Context(), "a", edit))
		wantStatus(t, "after an instructor's edit", putScreen(t, client, "d1", sync), 200)
		if edits := s.Ingester.Result(t, "a").Session.Inputs.Edits; edits != i+2 {
			t.Errorf("the repeat changed the journal, which has %d edits", edits)
		}
	}
}

func TestAMissingVideoIsAWarningUntilOneComes(t *testing.T) {
	t.Parallel()
	s, client := samplerSite(t)
	missing := api.VideoPatch{Missing: new("ffmpeg is not installed")}
	check := func(when string, warns bool, videos, edits int) {
		t.Helper()
		wantStatus(t, when, putScreen(t, client, "d1", missing), 200)
		info := s.Ingester.Result(t, "a").Session
		warned := slices.Contains(info.Warnings, "The video screen is missing: ffmpeg is not installed.")
		if warned != warns || len(info.Videos) != videos || info.Inputs.Edits != edits {
			t.Errorf("%s: the warnings are %q, with %d videos and %+v", when, info.Warnings, len(info.Videos), info.Inputs)
		}
	}
	wantStatus(t, "with no reason", putScreen(t, client, "d1", api.VideoPatch{Missing: new(" ")}), 400)
	wantStatus(t, "early", putScreen(t, client, "d1", missing), 200)
	s.Send(t, testkit.Drive("a", 100, 1))
	check("again", true, 0, 1)
	wantStatus(t, "the video", putScreen(t, client, "d1", api.VideoPatch{}), 200)
	check("after the video", false, 1, 2)
}

func TestADriveThatIsOnlyOnTheWallTakesUploads(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	drive := testkit.Drive("a", 4000, 1)
	s.Server.Wall.Hear("a", []byte(`{"t":1,"rig":{"seats":2}}`))
	start := url.QueryEscape(drive.Session.StartedAt.Add(2 * time.Second).Format(time.RFC3339Nano))
	for range 2 {
		s.PutVideo(t, "a", "cab", testkit.TinyVideo(), "?started_at="+start).Is(t, 200)
	}
	s.Ask(t, "PUT /api/v1/sessions/a/attachments/notes", "text").Is(t, 200)
	s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200, `"items":[]`)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `"recording"`, `"videos":[]`, `"attachments":[]`)

	s.Publish(t, testkit.Cut(drive, testkit.Every(tacho.BatchSize))[0])
	s.Drain(t)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `"recording"`, `"name":"cab","offset_s":2,`, `"edits":2`)
	s.Ask(t, "GET /api/v1/sessions/a/attachments/notes", "").Is(t, 200, "text")
}

func TestEarlyUploadsAreErased(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	files := func(id string) int {
		found, err := filepath.Glob(filepath.Join(s.Ingester.Dir, "sessions", id, "[ev]*", "*"))
		testkit.Check(t, err)
		return len(found)
	}
	for _, id := range []string{"purged", "late", "taken"} {
		s.PutVideo(t, id, "cab", testkit.TinyVideo(), "?drive=mine").Is(t, 200)
		if problems := s.Ingester.Verify(id); len(problems) > 0 || files(id) != 3 {
			t.Errorf("%s has %d files: %v", id, files(id), problems)
		}
	}

	s.Ask(t, "DELETE /api/v1/sessions/purged?purge=true", "").Is(t, 200)
	s.PutVideo(t, "purged", "cab", testkit.TinyVideo(), "?drive=mine").Is(t, 410)
	s.Send(t, testkit.Drive("taken", 100, 1))
	s.Ask(t, "GET /api/v1/sessions/taken", "").Is(t, 200, `"videos":[]`)
	if left := files("purged") + files("taken"); left > 0 {
		t.Errorf("%d files are left", left)
	}

	testkit.Check(t, s.Ingester.ExpireEarly("late", time.Now().Add(-time.Hour)))
	if files("late") != 3 {
		t.Error("an upload was erased before its time")
	}
	testkit.Check(t, s.Ingester.ExpireEarly("late", time.Now().Add(time.Hour)))
	ids, err := s.Ingester.Sessions()
	if err != nil || !slices.Equal(ids, []string{"taken"}) {
		t.Errorf("the store has %q, %v", ids, err)
	}
}
