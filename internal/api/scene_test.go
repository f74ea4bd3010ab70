package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// sceneAnswers gives the declared type of the answer at each path that is written by hand.
var sceneAnswers = map[string]func() any{
	"/sessions/a/process":                                 func() any { return new(api.Document) },
	"/sessions/a/process?road_user=all":                   func() any { return new(api.Document) },
	"/sessions/a/events?road_user=lorry":                  func() any { return new(api.Moments) },
	"/sessions/a/curves?road_user=all&from=3&to=9":        func() any { return new(api.CurveList) },
	"/sessions/a/curves?road_user=all&max_points=4":       func() any { return new(api.CurveList) },
	"/sessions/a/curves?road_user=all&channel=head_yaw":   func() any { return new(api.CurveList) },
	"/export/process?session=a&road_user=all&start=4.321": func() any { return new(export.Document) },
}

func TestAScenesAnswersAreTheJSONOfTheirTypes(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Scene("a", 6000, 1))
	for _, edit := range []string{`{"note":{"t":5,"text":"<slow> & steady"}}`, `{"trim":{"start":2.5,"end":40}}`} {
		s.Ask(t, "POST /api/v1/sessions/a/journal", edit).Is(t, 200)
		for path, newAnswer := range sceneAnswers {
			got := s.Ask(t, "GET /api/v1"+path, "")
			answer := newAnswer()
			got.Into(t, answer)
			want, err := json.Marshal(answer)
			testkit.Check(t, err)
			if got.Body != string(want)+"\n" || got.Header.Get("Content-Type") != "application/json" {
				t.Errorf("%s gives\n%.500s\nand its type gives\n%.500s", path, got.Body, want)
			}
		}
	}

	var trimmed api.CurveList
	s.Ask(t, "GET /api/v1/sessions/a/curves?road_user=lorry&channel=position_x", "").Into(t, &trimmed)
	if start := trimmed.Children[0].Curves[0].Runs[0].ControlPoints[0][0]; start != 2.5 {
		t.Errorf("the lorry's curve starts at %v, and the trim at 2.5", start)
	}
	s.Ask(t, "GET /api/v1/sessions/a/state?t=2.4", "").Is(t, 200, `"speed":null`)
	s.Ask(t, "GET /api/v1/sessions/a/state?t=3", "").Is(t, 200,
		`{"id":"cyclist","present":false,"values":{"position_x":null,"position_y":null},"states":{}}`,
		`"metadata":{"length_m":6},"present":true`)
}

func TestNoReaderChangesTheCurvesThatAllShare(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Scene("a", 2000, 1))
	shared := s.Ingester.Result(t, "a")
	before := rig.Essence(t, shared)
	paths := []string{"/sessions/a/state?t=3"}
	for path := range sceneAnswers {
		paths = append(paths, path)
	}
	for _, table := range []string{"curves?", "curves?around=gear&", "resampled?rate=10&", "raw?"} {
		paths = append(paths, "/export/"+table+"road_user=all&format=csv")
	}
	for _, edit := range []string{`{"note":{"t":5,"text":"a note"}}`, `{"trim":{"start":2.5,"end":20}}`} {
		s.Ask(t, "POST /api/v1/sessions/a/journal", edit).Is(t, 200)
		for _, path := range paths {
			s.Ask(t, "GET /api/v1"+path, "").Is(t, 200)
		}
	}
	if rig.Essence(t, shared) != before {
		t.Error("the curves have changed")
	}
}

// crowd returns a drive with 40 road users, whose speeds need a point for nearly every sample.
func crowd() *tacho.Batch {
	drive := testkit.Drive("crowd", 3000, 1)
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 40 {
		speed := tacho.Column{Channel: tacho.DefaultChannel(tacho.Speed)}
		for range drive.Times {
			speed.Values = append(speed.Values, 10+random.Float64())
		}
		user := tacho.RoadUser{ID: fmt.Sprint("car-", n)}
		drive.Children = append(drive.Children, tacho.Track{RoadUser: user, Times: drive.Times, Columns: []tacho.Column{speed}})
	}
	return drive
}

// viewer takes an answer and keeps none of it. It calls afterWrite after each piece.
type viewer struct {
	*httptest.ResponseRecorder
	afterWrite func()
	bytes      uint64
	writes     int
}

func (v *viewer) Write(p []byte) (int, error) {
	v.bytes += uint64(len(p))
	v.writes++
	v.afterWrite()
	return len(p), nil
}

func view(ctx context.Context, s *apitest.Site, path string, afterWrite func()) (v *viewer, aborted bool) {
	v = &viewer{ResponseRecorder: httptest.NewRecorder(), afterWrite: afterWrite}
	defer func() { aborted = recover() == any(http.ErrAbortHandler) }()
	s.Server.ServeHTTP(v, httptest.NewRequestWithContext(ctx, http.MethodGet, s.Base+"/api/v1"+path, nil))
	return v, false
}

// This test is not parallel, since it counts the allocations of the whole process.
func TestAViewerHoldsNoCopyOfTheScene(t *testing.T) {
	s := apitest.NewSite(t)
	s.Publish(t, testkit.Cut(crowd(), testkit.Every(1000))...)
	s.Drain(t)
	var pointBytes uint64
	for _, track := range s.Ingester.Result(t, "crowd").Children {
		pointBytes += 16 * uint64(track.Curves[0].Len())
	}
	paths := []string{
		"/sessions/crowd/process?road_user=all",
		"/sessions/crowd/curves?road_user=all",
		"/export/process?session=crowd&road_user=all",
	}
	liveBytes := func() int64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // This one empties the pools.
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	for _, edit := range []string{`{"note":{"t":5,"text":"a note"}}`, `{"trim":{"start":1}}`} {
		s.Ask(t, "POST /api/v1/sessions/crowd/journal", edit).Is(t, 200)
		s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200) // The catalog has now read the edit.
		for _, path := range paths {
			view(t.Context(), s, path, func() {}) // The first viewer decodes the scene.
			before := liveBytes()
			var held int64
			v, _ := view(t.Context(), s, path, sync.OnceFunc(func() { held = liveBytes() - before }))
			if v.bytes < pointBytes || held > int64(pointBytes/4) {
				t.Errorf("%s held %d bytes to write %d, of a scene of %d", path, held, v.bytes, pointBytes)
			}
		}
	}

	ctx, hangUp := context.WithCancel(t.Context())
	if v, aborted := view(ctx, s, paths[0], hangUp); v.writes != 1 || !aborted {
		t.Errorf("a viewer who left after one piece got %d, and aborted is %v", v.writes, aborted)
	}
}
