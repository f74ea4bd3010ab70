package pages_test

import (
	"bufio"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// events is a stream of server-sent events.
type events struct {
	t     *testing.T
	lines *bufio.Reader
}

func (s *site) listen(t *testing.T, path, secret string) events {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.Base+path, nil)
	testkit.Check(t, err)
	request.Header.Set("Accept", "text/event-stream")
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return events{t, bufio.NewReader(response.Body)}
}

func (e events) next() (name, data string) {
	e.t.Helper()
	for {
		line, err := e.lines.ReadString('\n')
		testkit.Check(e.t, err)
		field, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch field {
		case "event":
			name = value
		case "data":
			return name, value
		}
	}
}

func TestAFollowedDriveComesWholeAndOnceWithinItsBound(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive, record := s.DriveLive(t, "Ann")
	speedAt := func(seconds float64) float64 { return 10 + 5*math.Sin(seconds) }
	recorded := 0
	driveTo := func(samples int) {
		for ; recorded < samples; recorded++ {
			record(float64(recorded)/100, speedAt(float64(recorded)/100))
		}
	}
	driveTo(500)
	testkit.Eventually(t, "the drive", func() bool { return s.Ask(t, "GET /api/v1/sessions/now", "").Status == 200 })
	stream := s.listen(t, "/sessions/now/stream?follow", "")

	// The steps stay within a batch, end one exactly, cross into the next, and pass over several.
	heard, latest := 0, -1.0
	for _, samples := range []int{500, 800, 3000, 5990, 6100, 16_000, 16_100} {
		driveTo(samples)
		for heard < samples {
			name, data := stream.next()
			if name == "drive" {
				heard, latest = 0, -1
			} else if name != "more" {
				continue
			}
			var stretch struct {
				Samples int
				Curves  []struct {
					Channel string
					Runs    []struct {
						Points [][2]float64 `json:"control_points"`
					}
				}
			}
			testkit.Check(t, json.Unmarshal([]byte(data), &stretch))
			heard += stretch.Samples
			for _, curve := range stretch.Curves {
				if curve.Channel != tacho.Speed {
					continue
				}
				points := curve.Runs[0].Points
				if latest >= 0 && math.Abs(points[0][0]-latest-0.01) > 1e-9 {
					t.Fatalf("a stretch starts at %v s, after one that ended at %v s", points[0][0], latest)
				}
				for _, point := range points {
					const betweenSamples = 1e-4
					if math.Abs(point[1]-speedAt(point[0])) > tacho.DefaultChannel(tacho.Speed).Tolerance+betweenSamples {
						t.Fatalf("the point %v is out of bounds", point)
					}
					latest = point[0]
				}
			}
		}
		if heard != samples {
			t.Fatalf("the page has %d of %d samples", heard, samples)
		}
	}

	testkit.Check(t, drive.Wait(t.Context()).Err)
	for data := ""; data != `{"status":"complete","edits":0,"samples":16100}`; {
		_, data = stream.next()
	}
	s.Ask(t, "DELETE /api/v1/sessions/now?purge=true", "").Is(t, 200)
	if name, _ := stream.next(); name != "gone" {
		t.Errorf("after a purge comes %q", name)
	}
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	s, secrets := guardedSite(t)
	go s.Server.Gate.Run(t.Context())
	stream := s.listen(t, "/live/stream", secrets["viewer"])
	stream.next()
	token, _ := s.Server.Gate.Check(secrets["viewer"])
	testkit.Check(t, access.NewTokenFiles(s.Ingester.Store().Blobs()).Revoke(token))
	testkit.Eventually(t, "the revocation", func() bool { return !s.Server.Gate.Holds(token) })

	s.Server.Wall.Hear("later", []byte(`{"driver": "Ann"}`))
	if rest, err := io.ReadAll(stream.lines); err != nil || strings.Contains(string(rest), "Ann") {
		t.Errorf("the stream went on with %q: %v", rest, err)
	}
}

// After a restart, a page may be back before its drive's sampler is.
func TestAStreamWaitsForItsDrive(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	stream := s.listen(t, "/sessions/now/stream?follow", "")
	if name, data := stream.next(); name != "stage" || data != `"unheard"` {
		t.Fatalf("got %s %s", name, data)
	}
	_, record := s.DriveLive(t, "Ann")
	record(0, 1)
	for name := ""; name != "more"; {
		name, _ = stream.next()
	}
}
