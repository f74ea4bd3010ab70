package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

const sessionA = "/api/v1/sessions/a"

// newFilmedSite returns a site whose session a has two edits: the video cab, and the attachment engine.
func newFilmedSite(t *testing.T) *apitest.Site {
	t.Helper()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Drive("a", 1500, 1))
	s.Ask(t, "PUT "+sessionA+"/videos/cab", `{"uri": "file:///cab.mp4"}`, "Content-Type", "application/json").Is(t, 200)
	s.Ask(t, "PUT "+sessionA+"/attachments/engine?uri=replay://1&replay=true", "").Is(t, 200)
	return s
}

// editRequest is a request on the session a. Its path ends in ? or &.
type editRequest struct{ method, path, body string }

func (r editRequest) send(t *testing.T, s *apitest.Site, query string) apitest.Answer {
	t.Helper()
	return s.Ask(t, r.method+" "+sessionA+r.path+query, r.body, "Content-Type", "application/json")
}

func patchCab(body string) editRequest { return editRequest{"PATCH", "/videos/cab?", body} }

func patchEngine(body string) editRequest { return editRequest{"PATCH", "/attachments/engine?", body} }

func trim(keep, sides string) editRequest {
	return editRequest{"POST", "/journal?keep=" + keep + "&", `{"trim": ` + sides + `}`}
}

const onePoint = `{"sync": [{"video_s": 5, "session_s": 9}]}`

func TestAnEditThatWouldOverwriteAnUnseenChangeIsRefused(t *testing.T) {
	t.Parallel()
	header := func(body string) editRequest { return editRequest{"PATCH", "?", body} }
	link := func(name, uri string) editRequest {
		return editRequest{"PUT", "/videos/" + name + "?", `{"uri": "` + uri + `"}`}
	}
	attach := func(name, uri string) editRequest {
		return editRequest{"PUT", "/attachments/" + name + "?uri=" + uri + "&", ""}
	}
	cases := []struct {
		theirs, mine editRequest
		want         string
	}{
		{header(`{"name": "x"}`), header(`{"name": "y"}`), "the name, which is now “x”"},
		{header(`{"driver": "x"}`), header(`{"driver": "y"}`), "the driver, which is now “x”"},
		{header(`{"scenario": "x"}`), header(`{"scenario": "y"}`), "the scenario, which is now “x”"},
		{header(`{"started_at": "2026-03-01T10:00"}`), header(`{"started_at": "2026-04-01"}`), "the start, which is now 1 Mar 2026, 10:00:00"},
		{header(`{"add_tags": ["x"]}`), header(`{"tags": ["y"]}`), "the tag “x”"},
		{trim("end", `{"start": 2}`), trim("end", `{"start": 3}`), "the start of the trim, which is now 2 s"},
		{trim("start", `{"end": 9}`), trim("", `{"start": 1}`), "the end of the trim, which is now 9 s"},
		{patchCab(`{"offset_s": 1}`), patchCab(`{"offset_s": 2}`), "the offset of the video cab, which is now 1 s"},
		{patchCab(onePoint), patchCab(`{"sync": []}`), "the list of sync points of the video cab, which is now “5=9”"},
		{patchCab(`{"frame_rate": 25}`), patchCab(`{"frame_rate": 30}`), "the frame rate of the video cab, which is now 25"},
		{link("cab", "file:///x"), patchCab(`{"offset_s": 2}`), "the video cab, which is now a link to file:///x"},
		{patchCab(`{"offset_s": 4}`), editRequest{"DELETE", "/videos/cab?", ""}, "the offset of the video cab"},
		{link("rear", "file:///x"), link("rear", "file:///y"), "the video rear"},
		{patchEngine(`{"offset_s": 1}`), patchEngine(`{"offset_s": 2}`), "the offset of the attachment engine, which is now 1 s"},
		{attach("engine", "x:1"), patchEngine(`{"name": "old"}`), "the attachment engine, which is now a link to x:1"},
		{attach("map", "x:1"), attach("map", "x:2"), "the attachment map"},
		{attach("map", "x:3"), editRequest{"DELETE", "/attachments/map?", ""}, "the attachment map"},
	}
	s := newFilmedSite(t)
	for _, c := range cases {
		seen := editCount(t, s)
		c.theirs.send(t, s, "author=Bea").Is(t, 200)
		c.mine.send(t, s, fmt.Sprint("seen=", seen)).Is(t, 409, "Bea has changed "+c.want, `"location":"query.seen"`)
		if got := editCount(t, s); got != seen+1 {
			t.Errorf("%v was refused, but the journal has grown by %d", c.mine, got-seen)
		}
		if answer := c.mine.send(t, s, fmt.Sprint("seen=", seen+1)); answer.Status >= 300 {
			t.Errorf("%v is refused though it has seen everything: %s", c.mine, answer.Body)
		}
		link("cab", "file:///cab.mp4").send(t, s, "").Is(t, 200)
	}
}

func editCount(t *testing.T, s *apitest.Site) int {
	t.Helper()
	var session api.Session
	s.Ask(t, "GET "+sessionA, "").Into(t, &session)
	return session.Inputs.Edits
}

func TestEditsOfDifferentSettingsAreMerged(t *testing.T) {
	t.Parallel()
	s := newFilmedSite(t)
	for _, request := range []editRequest{
		trim("end", `{"start": 2}`), trim("start", `{"end": 9}`), trim("start", `{"end": 9}`),
		patchCab(onePoint), patchCab(`{"offset_s": 1}`), patchCab(`{"frame_rate": 25}`),
		patchEngine(`{"offset_s": 3}`), patchEngine(`{"name": "unreal"}`),
	} {
		request.send(t, s, "seen=2").Is(t, 200)
	}
	s.Ask(t, "GET "+sessionA, "").Is(t, 200, `"trim":{"start":2,"end":9}`, `"name":"unreal"`, `"offset_s":3`,
		`"offset_s":1,"sync":[{"video_s":5,"session_s":9}],"uri":"file:///cab.mp4","frame_rate":25`)

	trim("start", `{"end": 1}`).send(t, s, "").Is(t, 400, "trim.end: must be after start")
	trim("middle", `{}`).send(t, s, "").Is(t, 400, "keep:")
	trim("", `{}`).send(t, s, "seen=-1").Is(t, 400, "seen:")
	s.Ask(t, "POST "+sessionA+"/journal?keep=end", `{"note": {"t": 1, "text": "x"}}`).Is(t, 400, "only for a trim")

	// Without the parameters, a trim replaces the whole of the one before.
	trim("", `{"end": 8}`).send(t, s, "").Is(t, 200)
	s.Ask(t, "GET "+sessionA, "").Is(t, 200, `"trim":{"start":0,"end":8}`)
}

// sendAtOnce returns the statuses of some requests that race each other, sorted.
func sendAtOnce(t *testing.T, s *apitest.Site, query string, requests ...editRequest) []int {
	statuses := make([]int, len(requests))
	var group sync.WaitGroup
	for i, request := range requests {
		group.Go(func() { statuses[i] = request.send(t, s, query).Status })
	}
	group.Wait()
	slices.Sort(statuses)
	return statuses
}

func TestRacingEditsOfAVideoLoseNothing(t *testing.T) {
	t.Parallel()
	s := newFilmedSite(t)
	for round := 1; round <= 5; round++ {
		offset := fmt.Sprintf(`"offset_s":%d`, -round)
		points := fmt.Sprintf(`"sync":[{"video_s":5,"session_s":%d}]`, round)
		sendAtOnce(t, s, "", patchCab("{"+offset+"}"), patchCab("{"+points+"}"))
		s.Ask(t, "GET "+sessionA, "").Is(t, 200, offset+","+points)

		seen := fmt.Sprint("seen=", editCount(t, s))
		got := sendAtOnce(t, s, seen, patchCab(`{"offset_s": 0.1}`), patchCab(`{"offset_s": 0.2}`), patchCab(`{"offset_s": 0.3}`))
		if want := []int{http.StatusOK, http.StatusConflict, http.StatusConflict}; !slices.Equal(got, want) {
			t.Errorf("three racing offsets get %v, want %v", got, want)
		}
	}
}

func TestUndoingAVideosEditTakesEffectWhateverCameAfter(t *testing.T) {
	t.Parallel()
	s := newFilmedSite(t)
	patchCab(`{"offset_s": 2}`).send(t, s, "").Is(t, 200) // edit 3
	patchCab(onePoint).send(t, s, "").Is(t, 200)          // edit 4
	const points = `"sync":[{"video_s":5,"session_s":9}],`
	for _, step := range []struct{ action, want string }{
		{"3/undo", `"offset_s":0,` + points},
		{"4/undo", `"offset_s":0,"uri"`},
		{"3/redo", `"offset_s":2,"uri"`},
		{"4/redo", `"offset_s":2,` + points},
		{"1/undo", `"videos":[]`},
		{"3/undo", `"videos":[]`},
		{"1/redo", `"offset_s":0,` + points},
		{"3/redo", `"offset_s":2,` + points},
	} {
		s.Ask(t, "POST "+sessionA+"/journal/"+step.action, "").Is(t, 200)
		s.Ask(t, "GET "+sessionA, "").Is(t, 200, step.want)
	}
	if found := s.Ingester.Verify("a"); len(found) > 0 {
		t.Error(found)
	}

	patchCab(`{"offset_s": -5}`).send(t, s, "").Is(t, 200)
	undo := fmt.Sprintf("POST %s/journal/%d/undo", sessionA, editCount(t, s))
	patchCab(`{"sync": [{"video_s": 1, "session_s": -4}]}`).send(t, s, "").Is(t, 200)
	s.Ask(t, undo, "").Is(t, 400, "would not fit an offset of 2 s")
}

func TestUndoingAnUploadBringsBackWhatItReplaced(t *testing.T) {
	t.Parallel()
	s := newFilmedSite(t)
	editRequest{"PUT", "/videos/rear?", `{"missing": "no camera"}`}.send(t, s, "").Is(t, 200) // edit 3
	for _, name := range []string{"cab", "rear"} {                                            // edits 4 to 7
		s.PutVideo(t, "a", name, testkit.TinyVideo(), "").Is(t, 200)
		s.Ask(t, "PATCH "+sessionA+"/videos/"+name, `{"offset_s": 2}`).Is(t, 200)
	}
	s.Ask(t, "POST "+sessionA+"/journal/4/undo", "").Is(t, 200)
	s.Ask(t, "POST "+sessionA+"/journal/6/undo", "").Is(t, 200)
	s.Ask(t, "GET "+sessionA, "").Is(t, 200, `"videos":[{"name":"cab","offset_s":0,"uri":"file:///cab.mp4"}]`, "rear is missing")
	s.Ask(t, "GET "+sessionA+"/videos/rear", "").Is(t, 404)
}
