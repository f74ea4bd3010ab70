package api_test

import (
	"fmt"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestEditsReachTheAPIAndTheDashboard(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Scene("a", 1500, 1))
	const a = "/api/v1/sessions/a"
	var driven struct{ Score float64 }
	s.Ask(t, "GET "+a+"/performance", "").Into(t, &driven)
	s.Ask(t, "POST "+a+"/journal?author=i-3", `{"add_fault": {"kind": "mirror", "t": 2, "severity": "minor"}}`).Is(t, 200, `"n":1`, `"author":"i-3"`, "Added a minor fault at 0:02.0")
	s.Ask(t, "GET /api/v1/sessions?fault=mirror", "").Is(t, 200, fmt.Sprintf(`"score":%g,"score_as_driven":%g`, driven.Score-3, driven.Score))
	s.Ask(t, "GET /api/v1/aggregates?by=fault", "").Is(t, 200, `"fault":"mirror","faults":1`)
	s.Ask(t, "GET "+a+"/performance?as_driven=true", "").Is(t, 200, fmt.Sprintf(`"score":%g,`, driven.Score))
	s.Ask(t, "POST "+a+"/journal/1/undo", "").Is(t, 200, "Undid edit 1")
	s.Ask(t, "GET "+a+"/journal", "").Is(t, 200, `"undone":true`)
	s.Ask(t, "GET /api/v1/sessions?fault=mirror", "").Is(t, 200, `"items":[]`)
	s.Ask(t, "POST "+a+"/journal", `{"trim": {"start": 5}}`).Is(t, 200)
	s.Ask(t, "GET "+a+"/state?t=1", "").Is(t, 200, `"speed":null`)
	s.Ask(t, "GET "+a+"/state?t=1&as_driven=true", "").Is(t, 200, `"id":"cyclist","present":false`, `"parent":"lorry","name":"its trailer","metadata":{"length_m":8},"present":true`, `"lights":"on"`)
	s.Ask(t, "GET "+a+"/curves?road_user=lorry&channel=position_y", "").Is(t, 200, `"children":[{"id":"lorry"`, `"control_points":[[5,0],`)
	s.Ask(t, "GET "+a+"/curves?road_user=lory", "").Is(t, 400, "lorry")
	for body, want := range map[string]string{`{}`: "needs one of", `{"name": "x"}`: "unknown field", `{"trim": {}} {}`: "more than one",
		`{"add_mark": {"kind": "x"}}`: "add_mark.t: is missing", `{"move_mark": {"t": 5.2, "kind": "hazard"}}`: "move_mark.to: is missing",
		`{"note": {"t": 99, "text": "x"}}`: "outside the drive"} {
		s.Ask(t, "POST "+a+"/journal", body).Is(t, 400, want)
	}
	s.Ask(t, "POST "+a+"/journal/x/redo", "").Is(t, 400, "number")

	fork := testkit.Drive("b", 1, 1)
	fork.Session.Fork = &tacho.Fork{ID: "a", T: fork.Times[0]}
	fork.Events = nil
	s.Send(t, fork)
	s.Ask(t, "DELETE "+a+"?purge=true", "").Is(t, 200, `{"id":"a","copies":["b"]}`)
}

func TestAttachmentsAreDownloadsAndNeverPages(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	drive := testkit.Drive("a", 100, 1)
	drive.Session.Attachments = []tacho.Attachment{{Name: "engine", URI: "replay://7", Replay: true, Offset: -2}}
	s.Send(t, drive)
	const at, page = "/api/v1/sessions/a/attachments/", "<html><script>alert(1)</script>"
	s.Ask(t, "PUT "+at+"scenario?file=..%2Fa%22%0D%0Ab.html&metadata=%7B%22v%22:2%7D", page, "Content-Type", "text/html").Is(t, 200, `"size":31`, `"metadata":{"v":2}`)
	s.Ask(t, "PATCH "+at+"scenario", `{"name": "map"}`).Is(t, 200, `"name":"map"`)
	h := s.Ask(t, "GET "+at+"map", "").Is(t, 200, page).Header
	if got := fmt.Sprint(h["Content-Type"], h["Content-Disposition"], h["X-Content-Type-Options"]); got != "[application/octet-stream] [attachment; filename*=utf-8''a%22%0D%0Ab.html] [nosniff]" {
		t.Error(got)
	}
	s.Ask(t, "GET "+at+"engine", "").Is(t, 404, "replay://7")
	s.Ask(t, "PATCH "+at+"engine", `{"name": "map"}`).Is(t, 400, "already")
	s.Ask(t, "PATCH "+at+"engine", `{"name": "unreal", "offset_s": 1.5}`).Is(t, 200, `"replay":true,"offset_s":1.5`)
	s.Ask(t, "PUT "+at+"Bad.Name", "x").Is(t, 400, "name:")
	s.Ask(t, "PUT "+at+"b?metadata=%7B", "x").Is(t, 400, "metadata:")
	s.Ask(t, "PUT "+at+"b?uri=x", "x").Is(t, 400, "no body")
	s.Ask(t, fmt.Sprintf("PUT %sb?sha256=%064d", at, 0), "x").Is(t, 400, "sha256:")
	s.Ask(t, "DELETE "+at+"map", "").Is(t, 204)
	s.Ask(t, "GET "+at+"map", "").Is(t, 404)
	s.Ask(t, "POST /api/v1/sessions/a/journal/4/undo", "").Is(t, 200)
	s.Ask(t, "GET "+at+"map", "").Is(t, 200, page)
	if found := s.Ingester.Verify("a"); len(found) > 0 {
		t.Error(found)
	}
}
