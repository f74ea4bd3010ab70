package api_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/sampler"
)

func TestVideoLinks(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	drive := testkit.Drive("a", 100, 1)
	drive.Last, drive.Session.Videos = false, []tacho.VideoLink{{Name: "cab", URI: s.Base + "/never", Offset: 1}}
	s.Publish(t, drive) // still being recorded
	s.Drain(t)
	const videos = " /api/v1/sessions/a/videos/"
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)
	s.Ask(t, "PUT"+videos+"main?started_at=2026-01-05T08:59:58Z", string(video)).Is(t, 200, `"offset_s":-2`, `"frames":10`)
	s.Ask(t, "GET"+videos+"main/frames", "").Is(t, 200, `{"frames":[{"t":-2,"key":true,"video_t":0},{"t":-1.9,"key":false`)
	s.Ask(t, "GET"+videos+"main", "", "Range", "bytes=100-119").Is(t, 206, string(video[100:120]))
	s.Ask(t, "PATCH"+videos+"main", `{"offset_s":1,"sync":[{"video_s":0.5,"session_s":2}]}`).Is(t, 200)
	s.Ask(t, "GET"+videos+"main/frames", "").Is(t, 200, `{"t":1.2,"key":false,"video_t":0.1}`, `{"t":2.4,"key":false,"video_t":0.9}],"end":2.5,`)
	s.Ask(t, "PUT"+videos+"rear", string(video[:len(video)-100])).Is(t, 200, "cut short")
	s.Ask(t, "PUT"+videos+"side", `{"uri":"file:///side.mp4","frame_rate":25}`, "Content-Type", "application/json").Is(t, 200)
	s.Ask(t, "DELETE"+videos+"side", "").Is(t, 204)
	s.Ask(t, "GET"+videos+"cab", "").Is(t, 404, "/never")
	before := s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `"name":"cab"`, "The video rear was cut short").Body

	s.Ask(t, "PUT"+videos+"main", "time,speed").Is(t, 400, "video main is not a playable video")
	s.Ask(t, "PUT"+videos+"main", "\x00\x00\x00\x08ftyp").Is(t, 400, "never finished")
	s.Ask(t, "PUT"+videos+"Main", string(video)).Is(t, 400, "name")
	s.Ask(t, "PUT"+videos+"main?offset=NaN", string(video)).Is(t, 400, "offset")
	s.Ask(t, "PUT"+videos+"main?started_at=2025-01-05T09:00:00Z", string(video)).Is(t, 400, "started_at: is not within 7 days of the session's start, 2026-01-05T09:00:00Z")
	s.Ask(t, "PATCH"+videos+"main", `{"offset_s":3}`).Is(t, 400, "sync[0]")
	broken, err := http.NewRequestWithContext(t.Context(), http.MethodPut, s.Base+videos[1:]+"main",
		io.MultiReader(strings.NewReader(string(video)+strings.Repeat("x", 1<<20)), iotest.ErrReader(io.ErrClosedPipe)))
	testkit.Check(t, err)
	if response, err := http.DefaultClient.Do(broken); err == nil {
		response.Body.Close()
		t.Error("the upload did not break")
	}
	testkit.Eventually(t, "the draft to go", func() bool { left, _ := os.ReadDir(s.Ingester.Store().Blobs().LocalPath("tmp")); return len(left) == 0 })
	if s.Ask(t, "GET /api/v1/sessions/a", "").Body != before || s.Ask(t, "GET"+videos+"main", "").Body != string(video) || strings.Contains(before, "side") {
		t.Error("the earlier link did not stay")
	}
}

func TestCurvesAndState(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, apitest.Spiky(), testkit.Drive("a", 1000, 1))
	for _, limit := range []int{4, 5, 50, 1000} {
		var got struct{ Curves []export.Curve }
		s.Ask(t, fmt.Sprint("GET /api/v1/sessions/spiky/curves?channel=steering&from=0.005&max_points=", limit), "").Into(t, &got)
		var values []float64
		for _, run := range got.Curves[0].Runs {
			for _, p := range run.ControlPoints {
				values = append(values, p[1])
			}
		}
		if len(values) > limit || slices.Max(values) < 396 || slices.Min(values) > -296 || got.Curves[0].Runs[0].ControlPoints[0][0] != 0.005 {
			t.Errorf("with at most %d: %d points, from %v to %v", limit, len(values), slices.Min(values), slices.Max(values))
		}
	}
	s.Ask(t, "GET /api/v1/sessions/a/state?t=11", "").Is(t, 200, `{"t":11,"values":{"brake":null,"head_yaw":null,"speed":null,"steering":null},"states":{"gear":"2"},"children":[]}`)
	s.Ask(t, "GET /api/v1/sessions/a/state?t=0.1", "").Is(t, 200, `"brake":0,`, `"gear":"-1"`)
	for query, name := range map[string]string{"state": "t: ", "curves?channel=sped": "nearest: speed", "curves?from=2&to=1": "to: ", "curves?max_points=1": "max_points: "} {
		s.Ask(t, "GET /api/v1/sessions/a/"+query, "").Is(t, 400, name)
	}
}

func TestLiveDoesNotDisturbTheBatches(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	live, record := s.DriveLive(t, "d-1")
	shows := func(part string) {
		testkit.Eventually(t, part, func() bool { return strings.Contains(s.Ask(t, "GET /api/v1/live", "").Body, part) })
	}
	record(0, 5)
	shows(`"values":{"position_x":1,"position_y":-2,"position_z":0,"speed":5},"states":{"gear":"-1"}`)
	record(3, 7)
	shows(`"t":3,"values":{"speed":7}`)
	if live.Status().Batches != 0 || s.Backlog(t) != 0 {
		t.Error("the live view made a batch")
	}
	live.End()
	shows(`{"items":[],`)
}

func BenchmarkWindowOfAnHour(b *testing.B) {
	s := apitest.NewSite(b)
	hour, err := sampler.Start(sampler.Config{URL: s.URL, NoSpool: true, WaitForRoom: true, Session: tacho.Session{ID: "hour"}})
	testkit.Check(b, err)
	var sample sampler.Sample
	for n := 0; n < 3600*demo.Rate; {
		testkit.Check(b, demo.Drive(0, uint64(n), func(state *demo.State) error {
			state.T, n = tacho.FromSeconds(float64(n)/demo.Rate), n+1
			state.Fill(&sample)
			sample.Set(sampler.Steering, state.Steering+20*math.Sin(float64(n)/2)) // as many points as a rally has
			return hour.Record(&sample)
		}))
	}
	began := time.Now()
	testkit.Check(b, hour.Wait(b.Context()).Err)
	points := 0
	for _, c := range s.Ingester.Result(b, "hour").Trainee.Curves {
		points += c.Len()
	}
	b.Logf("%d points, saved %v after the end", points, time.Since(began))
	for name, query := range map[string]string{"a minute": "from=1800&to=1860", "all in 1000 points": "max_points=1000"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.Ask(b, "GET /api/v1/sessions/hour/curves?"+query, "").Is(b, 200)
			}
		})
	}
}
