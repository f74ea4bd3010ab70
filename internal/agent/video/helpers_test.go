package video

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/replay"
)

// bay is a rig's video service, with a real server at which it has a sampler's token.
// A test makes the service's passes itself.
type bay struct {
	*testing.T
	*Service
	site   *apitest.Site
	admin  *api.Client
	videos string
	// epoch is the wall time that the test's seconds count from. It is a whole second, an hour ago.
	epoch time.Time
	// intercept, if set, sees each of the service's requests in place of the server.
	intercept atomic.Pointer[func(w http.ResponseWriter, r *http.Request, server http.Handler)]
}

func newBay(t *testing.T, adjust func(b *bay, c *Config)) *bay {
	b := &bay{T: t, videos: t.TempDir(), epoch: time.Now().Add(-time.Hour).Truncate(time.Second)}
	sampler, samplerSecret := access.NewToken("bay", access.Role("sampler"))
	admin, adminSecret := access.NewToken("office", access.Admin)
	b.site = apitest.NewSite(t, func(c *api.Config) {
		c.Gate = access.NewGate(func() ([]access.Token, error) { return []access.Token{sampler, admin}, nil }, rig.Quiet)
	})
	proxy := testkit.Proxy(t, b.site.Base, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if intercept := b.intercept.Load(); intercept != nil {
			(*intercept)(w, r, server)
			return
		}
		server.ServeHTTP(w, r)
	})
	client, err := api.NewClient(proxy, samplerSecret, nil)
	testkit.Check(t, err)
	b.admin, err = api.NewClient(b.site.Base, adminSecret, nil)
	testkit.Check(t, err)

	logs := t.TempDir()
	config := Config{
		Options: Options{Client: client, FFmpeg: filepath.Join(logs, "no-ffmpeg")},
		Logs:    logs,
		Dir:     filepath.Join(logs, "video"),
		Log:     slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	adjust(b, &config)
	b.Service, err = New(config)
	testkit.Check(t, err)
	t.Cleanup(func() { b.stopCaptures() })
	return b
}

func capturing(_ *bay, c *Config) { c.CaptureScreen = true }
func adopting(b *bay, c *Config)  { c.Videos = b.videos }

// restart leaves only what is on the disk.
func (b *bay) restart() {
	var err error
	b.Service, err = New(b.config)
	testkit.Check(b, err)
}

// work makes enough passes for each upload to be refused, changed and sent again. It skips the waits.
func (b *bay) work() {
	for range 8 {
		for _, d := range b.oldestFirst() {
			for _, u := range d.Uploads {
				u.nextTry = time.Time{}
			}
		}
		b.pass(context.Background())
	}
}

// answer makes each request fail with a status, or with 0 lets them through again.
func (b *bay) answer(status int) {
	refuse := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) }
	b.intercept.Store(&refuse)
	if status == 0 {
		b.intercept.Store(nil)
	}
}

func (b *bay) at(seconds float64) time.Time {
	return b.epoch.Add(tacho.FromSeconds(seconds).Duration())
}

// logOf returns a log of a drive that runs at full speed between two of the test's times.
func (b *bay) logOf(id string, from, to float64) string {
	return fmt.Sprintf(`{"session": {"id": %q, "drive": "d1"}}`+"\n"+
		`{"time": 0, "timestamp": %f, "speed": 1}`+"\n"+`{"time": %f, "speed": 1}`+"\n",
		id, wallOf(b.at(from)).Seconds(), to-from)
}

// save stores a drive on the server, and tells the service. Its log has the name of its id.
func (b *bay) save(id string, from, to float64) { b.saveLog(id, b.logOf(id, from, to)) }

func (b *bay) saveLog(id, text string) {
	b.site.Send(b, testkit.Drive(id, 10, 1))
	b.site.Drain(b)
	b.Saved(id, testkit.Header(id), clockOf(b, text))
}

func (b *bay) writeLog(id string, from, to float64) {
	testkit.Check(b, os.WriteFile(filepath.Join(b.config.Logs, id+logSuffix), []byte(b.logOf(id, from, to)), 0o600))
}

func clockOf(t testing.TB, text string) *Clock {
	clock := new(Clock)
	log := logfile.NewLog(strings.NewReader(text), "a")
	log.OnLine = clock.Add
	log.OnLoss = func(err error) { t.Error(err) }
	testkit.Check(t, log.ReadHead())
	_ = log.Play(nil) // It need not have an end.
	return clock
}

// leaveRecording leaves the files of a recording as an agent that was killed does, and restarts.
func (b *bay) leaveRecording(log string, from float64, video []byte) {
	name := digest(log, fmt.Sprint(from))
	testkit.Check(b, b.writeJSON(name+recordingSuffix, &recording{Format: format, Log: log, Launched: b.at(from - 0.3)}))
	start := fmt.Appendf(nil, "#tb 0: 1/1000000\n0, %[1]d, %[1]d, 33333, 921600, 0x0\n", wallOf(b.at(from)))
	testkit.Check(b, os.WriteFile(b.config.path(name+startSuffix), start, 0o600))
	writeAt(b, b.config.path(name+videoSuffix), video, b.at(from))
	b.restart()
}

// leaveFile puts a file in the folder of videos, last written at one of the test's times.
func (b *bay) leaveFile(name string, video []byte, written float64) {
	writeAt(b, filepath.Join(b.videos, name), video, b.at(written))
}

// obsName returns the name that OBS gives a recording which starts at one of the test's times.
func (b *bay) obsName(start float64, suffix string) string {
	return b.at(start).Format("2006-01-02 15-04-05") + suffix
}

func writeAt(t testing.TB, path string, content []byte, written time.Time) {
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(t, os.WriteFile(path, content, 0o600))
	testkit.Check(t, os.Chtimes(path, written, written))
}

// keyframe is the header of a VP8 frame, with no picture after it.
var keyframe = []byte{0x50, 0x00, 0x00, 0x9d, 0x01, 0x2a, 16, 0, 16, 0, 0, 0}

// webm returns a video with a keyframe for each of its seconds.
func webm(t testing.TB, seconds int) []byte {
	var recorder replay.Recorder
	testkit.Check(t, recorder.Arm(replay.Take{Codec: replay.VP8, Width: 16, Height: 16}))
	for second := range seconds {
		testkit.Check(t, recorder.Add(time.Duration(second)*time.Second, keyframe))
	}
	var file bytes.Buffer
	_, err := recorder.Disarm(&file)
	testkit.Check(t, err)
	return file.Bytes()
}

func (b *bay) session(id string) api.Session {
	session, err := api.GetSession.Call(b.Context(), b.admin, api.SessionRef{ID: id})
	testkit.Check(b, err)
	return session
}

// wantVideos checks a session's videos, each given as its name, length and offset: "screen 10 s at 0.5".
func (b *bay) wantVideos(id string, want ...string) {
	b.Helper()
	var got []string
	for _, v := range b.session(id).Videos {
		got = append(got, fmt.Sprintf("%s %.0f s at %.1f", v.Name, v.Duration, v.Offset))
	}
	if !slices.Equal(got, want) {
		b.Errorf("%s has the videos %q; want %q. Its warnings are %q", id, got, want, b.session(id).Warnings)
	}
}

// wantMissing checks that a session says why a camera has no video.
func (b *bay) wantMissing(id, camera, reason string) {
	b.Helper()
	warnings := b.session(id).Warnings
	says := func(w string) bool {
		return strings.Contains(w, "video "+camera+" is missing") && strings.Contains(w, reason)
	}
	if !slices.ContainsFunc(warnings, says) {
		b.Errorf("%s warns %q; want that %s is missing, with %q", id, warnings, camera, reason)
	}
}

// wantWaiting checks how many videos are in the service's own folder.
func (b *bay) wantWaiting(want int) {
	b.Helper()
	files, err := filepath.Glob(b.config.path("*" + videoSuffix))
	testkit.Check(b, err)
	if len(files) != want {
		b.Errorf("%d videos wait on the rig; want %d", len(files), want)
	}
}
