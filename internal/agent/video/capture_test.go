package video

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// TestMain lets the test's own program stand in for an ffmpeg that goes wrong.
func TestMain(m *testing.M) {
	switch os.Getenv("TEST_FFMPEG") {
	case "crashes":
		fmt.Fprintln(os.Stderr, strings.Repeat("é", 2000), "\nCannot open display :9")
		os.Exit(1)
	case "quits":
	case "waits":
		_, _ = os.Stdin.Read(make([]byte, 1)) // It ends on any key, or when the pipe closes.
	default:
		m.Run()
	}
}

func withFakeFFmpeg(behaviour string) func(*bay, *Config) {
	return func(b *bay, c *Config) {
		b.Setenv("TEST_FFMPEG", behaviour)
		program, err := os.Executable()
		testkit.Check(b, err)
		c.CaptureScreen = true
		c.FFmpeg = program
	}
}

// saveNow saves a drive that is driven at this moment, once its recording has ended.
func (b *bay) saveNow(id string) {
	b.recorders.Wait()
	now := time.Since(b.epoch).Seconds()
	b.save(id, now-1, now)
	b.work()
}

func TestACaptureThatFailsIsToldOnTheSession(t *testing.T) {
	for reason, adjust := range map[string]func(*bay, *Config){
		"ffmpeg was not found":   capturing,
		"Cannot open display :9": withFakeFFmpeg("crashes"),
		"ffmpeg ended by itself": withFakeFFmpeg("quits"),
		"could not write the video": func(b *bay, c *Config) {
			c.CaptureScreen = true
			c.Dir = testkit.WriteFile(b, "in-the-way", "")
		},
	} {
		t.Run(reason, func(t *testing.T) {
			b := newBay(t, adjust)
			b.SetDriving("a", true)
			b.saveNow("a")
			b.wantMissing("a", "screen", reason)
			b.wantVideos("a")
			b.wantWaiting(0)
		})
	}
}

func TestEachPartOfADriveIsUsedAndThenRemoved(t *testing.T) {
	b := newBay(t, capturing)
	cutShort := webm(t, 11)
	b.leaveRecording("a", 0.5, cutShort[:bytes.LastIndex(cutShort, keyframe)+3])
	b.leaveRecording("a", 20, webm(t, 11))
	b.save("a", 0, 30)
	b.work()
	b.wantVideos("a", "screen 10 s at 0.5", "screen-2 11 s at 20.0")
	b.wantWaiting(0)
}

func TestADriveThatGoesOnAfterASilenceGetsItsFurtherPart(t *testing.T) {
	b := newBay(t, capturing)
	b.leaveRecording("a", 0, webm(t, 10))
	b.save("a", 0, 10)
	b.work()
	b.leaveRecording("a", 50, webm(t, 10))
	b.save("a", 0, 60)
	b.work()
	b.wantVideos("a", "screen 10 s at 0.0", "screen-2 10 s at 50.0")
}

func TestARecordingOfAnotherTimeOrLogIsNeverAttached(t *testing.T) {
	b := newBay(t, capturing)
	b.leaveRecording("a", 100, webm(t, 10))
	b.leaveRecording("b", 0, webm(t, 10))
	b.writeLog("b", 0, 10)
	b.save("a", 0, 10)
	b.work()
	b.wantVideos("a")
	b.wantMissing("a", "screen", "was not recording")
	b.wantWaiting(1) // The drive b is not saved yet.
}

func TestARecordingThatCannotBeCutToItsDriveIsNotSent(t *testing.T) {
	b := newBay(t, capturing)
	b.leaveRecording("a", 0, webm(t, 40))
	b.save("a", 0, 10)
	b.work()
	b.wantVideos("a")
	b.wantMissing("a", "screen", "could not be cut")
	b.wantWaiting(0)
}

func TestALogWithNoTimestampsGetsNoVideo(t *testing.T) {
	b := newBay(t, capturing)
	b.leaveRecording("a", 0, webm(t, 10))
	b.saveLog("a", `{"session": {}}`+"\n"+`{"time": 0, "speed": 1}`+"\n")
	b.work()
	b.wantVideos("a")
	b.wantMissing("a", "screen", "no timestamps")
	b.wantWaiting(0)
}

func TestAnUploadOutlastsRestartsAndWeeksOfRefusals(t *testing.T) {
	b := newBay(t, capturing)
	b.leaveRecording("a", 0, webm(t, 10))
	b.save("a", 0, 10)
	b.restart()
	for _, status := range []int{503, 401, 403, 404, 408, 500} {
		b.answer(status)
		b.work()
		b.wantWaiting(1)
		b.restart()
	}
	b.oldestFirst()[0].Saved = time.Now().Add(-3 * keepFor)
	b.work()

	// The server takes the video, and its answer is lost.
	loseAnswer := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	}
	b.intercept.Store(&loseAnswer)
	b.work()
	b.answer(0)
	b.work()
	b.wantVideos("a", "screen 10 s at 0.0")
	if left := testkit.Snapshot(t, b.config.Dir); len(left) > 0 {
		t.Errorf("this is left of an old drive: %.80q", left)
	}
}

func TestTheWaitBetweenTriesGrowsToItsBound(t *testing.T) {
	b := newBay(t, capturing)
	b.save("a", 0, 10)
	b.answer(http.StatusServiceUnavailable)
	b.work()
	b.work()
	b.answer(0)
	b.pass(t.Context())
	if u := b.oldestFirst()[0].Uploads[0]; u.IsDone || u.wait != longestRetryWait {
		t.Errorf("after 16 failures the upload is %+v", u)
	}
}

func TestARefusalThatCannotChangeIsNotTriedForEver(t *testing.T) {
	for status, reason := range map[int]string{400: "the server refused it", 413: "too large", 409: "", 410: ""} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			b := newBay(t, capturing)
			b.leaveRecording("a", 0, webm(t, 10))
			b.save("a", 0, 10)
			refuseVideos := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if r.Header.Get("Content-Type") == "application/json" {
					server.ServeHTTP(w, r)
					return
				}
				w.WriteHeader(status)
			}
			b.intercept.Store(&refuseVideos)
			b.work()
			b.wantWaiting(0)
			if reason != "" {
				b.wantMissing("a", "screen", reason)
			}

			complain := func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("it was tried again") }
			b.intercept.Store(&complain)
			b.restart()
			b.work()
		})
	}
}

func TestANameThatIsTakenIsLeftAlone(t *testing.T) {
	b := newBay(t, capturing)
	b.leaveRecording("a", 0, webm(t, 10))
	b.save("a", 0, 10)
	request := requestFor(&drive{ID: "a"}, "screen")
	request.Content = bytes.NewReader(webm(t, 3))
	_, err := api.PutVideo.Call(t.Context(), b.admin, request)
	testkit.Check(t, err)
	b.work()
	b.wantVideos("a", "screen 3 s at 0.0", "screen-2 10 s at 0.0")
}

func TestTheOldestVideosGiveWayToTheDiskLimit(t *testing.T) {
	b := newBay(t, capturing)
	video := webm(t, 10)
	for i, id := range []string{"waits", "unsaved", "newest"} {
		b.leaveRecording(id, float64(100*i), video)
		b.writeLog(id, float64(100*i), float64(100*i+10))
	}
	b.answer(http.StatusServiceUnavailable)
	b.save("waits", 0, 10)
	b.work()
	if freed := b.Free(0); freed != 0 {
		t.Errorf("%d bytes were freed within the limit", freed)
	}
	if freed := b.Free(int64(len(video) + 1)); freed != int64(2*len(video)) {
		t.Errorf("%d bytes were freed; want two videos of %d", freed, len(video))
	}

	b.restart()
	b.answer(0)
	b.save("unsaved", 100, 110)
	b.save("newest", 200, 210)
	b.work()
	b.wantMissing("waits", "screen", "--disk-mib")
	b.wantMissing("unsaved", "screen", "--disk-mib")
	b.wantVideos("newest", "screen 10 s at 0.0")
}

func TestTheDiskLimitStopsARecordingAndStartsNoOther(t *testing.T) {
	b := newBay(t, withFakeFFmpeg("waits"))
	b.SetDriving("a", true)
	b.Free(1)
	b.saveNow("a")
	b.SetDriving("b", true)
	b.saveNow("b")
	b.wantMissing("a", "screen", "--disk-mib")
	b.wantMissing("b", "screen", "--disk-mib")
}
