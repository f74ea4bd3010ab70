// Package apitest runs the API inside a test, on a real broker, ingester and catalog.
package apitest

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

// Site is a running server, whose days follow Tokyo.
type Site struct {
	*rig.Broker
	Ingester *rig.Ingester
	Server   *api.Server
	// Base is the server's URL.
	Base string
}

// NewSite starts a server with no sessions, which stops when the test ends.
func NewSite(t testing.TB, adjust ...func(*api.Config)) *Site {
	return newSite(t, rig.NewBroker(t), "", adjust)
}

// Twin starts another server on the same broker and store, as in a cluster.
func (s *Site) Twin(t testing.TB) *Site {
	return newSite(t, s.Broker, s.Ingester.Dir, nil)
}

func newSite(t testing.TB, broker *rig.Broker, dir string, adjust []func(*api.Config)) *Site {
	s := &Site{Broker: broker}

	// The ingester and those who hear of its changes each need the other.
	var index *catalog.Catalog
	var follower *live.Follower
	listening := make(chan struct{})
	changed := func(id string) {
		<-listening
		index.Changed(id)
		follower.Changed(id)
	}
	s.Ingester = s.Ingest(t, rig.Options{Dir: dir, Options: ingest.Options{Changed: changed}})
	zone, err := time.LoadLocation("Asia/Tokyo")
	testkit.Check(t, err)
	index = catalog.New(filepath.Join(t.TempDir(), "c.db"), catalog.SourceOf(s.Ingester.Archive), zone, rig.Quiet)
	t.Cleanup(index.Close)
	wall := new(live.Wall)
	follower, err = live.NewFollower(wall, s.Ingester.Archive, s.Ingester.Queue, rig.Quiet)
	testkit.Check(t, err)
	close(listening)
	testkit.Check(t, s.Ingester.Queue.WatchNotices(follower.Changed))

	config := api.Config{
		Archive:  s.Ingester.Archive,
		Catalog:  index,
		Wall:     wall,
		Follower: follower,
		Ready:    s.Ingester.Ready,
		Log:      rig.Quiet,
	}
	config.Sampler = &sampler.Config{URL: s.URL}
	for _, f := range adjust {
		f(&config)
	}
	s.Server = api.New(config)
	server := httptest.NewServer(s.Server)
	t.Cleanup(server.Close)
	t.Cleanup(follower.Close)
	s.Base = server.URL
	testkit.Eventually(t, "a ready ingester", func() bool { return s.Ingester.Ready() == nil })
	return s
}

// Teach sends the demo's drives whose ids match a regular expression.
func (s *Site) Teach(t testing.TB, pattern string) {
	wanted := regexp.MustCompile(pattern)
	for _, lesson := range demo.Lessons(time.Date(2026, 3, 20, 20, 0, 0, 0, time.UTC)) {
		if wanted.MatchString(lesson.Session.ID) {
			testkit.Check(t, lesson.Send(t.Context(), sampler.Config{URL: s.URL, NoSpool: true}))
		}
	}
}

// DriveLive starts the drive "now", and returns its sampler and a function that records one sample.
func (s *Site) DriveLive(t testing.TB, driver string) (*sampler.Sampler, func(seconds, speed float64)) {
	header := tacho.Session{ID: "now", Driver: driver}
	drive, err := sampler.Start(sampler.Config{URL: s.URL, NoSpool: true, Frame: sampler.Unreal, Session: header})
	testkit.Check(t, err)
	t.Cleanup(func() { drive.Wait(context.Background()) })
	return drive, func(seconds, speed float64) {
		var sample sampler.Sample
		sample.SetTime(tacho.FromSeconds(seconds).Duration())
		sample.Set(sampler.Speed, speed)
		sample.SetGear(-1)
		if seconds == 0 {
			sample.SetPosition(100, 200, 0)
		}
		testkit.Check(t, drive.Record(&sample))
	}
}

// Spiky returns a drive that is level, but for one sample up and one down, and has many gaps late on.
func Spiky() *tacho.Batch {
	spikes := map[int]float64{20_001: 400, 40_003: -300}
	steering := tacho.Column{Channel: tacho.DefaultChannel(tacho.Steering)}
	b := &tacho.Batch{Session: testkit.Header("spiky")}
	for i := range 60_000 {
		gaps := max(i-59_000, 0) / 10
		b.Times = append(b.Times, tacho.Micros(i*10_000+gaps*3_000_000))
		steering.Values = append(steering.Values, 3*math.Sin(float64(i)/9)+spikes[i])
	}
	b.Columns = []tacho.Column{steering}
	return b
}

// Ask takes "METHOD path", a body, and pairs of header and value. It follows no redirect.
func (s *Site) Ask(t testing.TB, what, body string, headers ...string) Answer {
	t.Helper()
	method, path, _ := strings.Cut(what, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.Base+path, strings.NewReader(body))
	testkit.Check(t, err)
	for i := 0; i < len(headers); i += 2 {
		name, value := headers[i], headers[i+1]
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.Check(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testkit.Check(t, err)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(data)}
}

// PutVideo uploads the file at path. The query is empty or starts with "?".
func (s *Site) PutVideo(t testing.TB, id, name, path, query string) Answer {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return s.Ask(t, "PUT /api/v1/sessions/"+id+"/videos/"+name+query, string(data))
}

// Answer is a whole response.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Is fails the test unless the answer has the status, and each part in its body.
func (a Answer) Is(t testing.TB, status int, parts ...string) Answer {
	t.Helper()
	if a.Status != status {
		t.Errorf("got %d %.300q; want %d with %q", a.Status, a.Body, status, parts)
		return a
	}
	for _, part := range parts {
		if !strings.Contains(a.Body, part) {
			t.Errorf("got %d %.300q; want it with %q", a.Status, a.Body, part)
			break
		}
	}
	return a
}

// Into decodes the JSON of a successful answer.
func (a Answer) Into(t testing.TB, v any) {
	t.Helper()
	a.Is(t, http.StatusOK)
	testkit.Check(t, json.Unmarshal([]byte(a.Body), v))
}
