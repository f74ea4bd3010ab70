package web_test

import (
	"fmt"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestEditsReachTheAPIAndTheDashboard(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, testkit.Scene("a", 1500, 1))
	const a = "/api/v1/sessions/a"
	var driven struct{ Score float64 }
	s.ask(t, "GET "+a+"/performance", "").into(t, &driven)
	s.ask(t, "POST "+a+"/journal?author=i-3", `{"add_fault": {"kind": "mirror", "t": 2, "severity": "minor"}}`).is(t, 200, `"n":1`, `"author":"i-3"`, "Added a minor fault at 0:02.0")
	s.ask(t, "GET /api/v1/sessions?fault=mirror", "").is(t, 200, fmt.Sprintf(`"score":%g,"score_as_driven":%g`, driven.Score-3, driven.Score))
	s.ask(t, "GET /api/v1/aggregates?by=fault", "").is(t, 200, `"fault":"mirror","faults":1`)
	s.ask(t, "GET "+a+"/performance?as_driven=true", "").is(t, 200, fmt.Sprintf(`"score":%g,`, driven.Score))
	s.ask(t, "POST "+a+"/journal/1/undo", "").is(t, 200, "Undid edit 1")
	s.ask(t, "GET "+a+"/journal", "").is(t, 200, `"undone":true`)
	s.ask(t, "GET /api/v1/sessions?fault=mirror", "").is(t, 200, `"items":[]`)
	s.ask(t, "POST "+a+"/journal", `{"trim": {"start": 5}}`).is(t, 200)
	s.ask(t, "GET "+a+"/state?t=1", "").is(t, 200, `"speed":null`)
	s.ask(t, "GET "+a+"/state?t=1&as_driven=true", "").is(t, 200, `"id":"cyclist","present":false`, `"parent":"lorry","name":"its trailer","metadata":{"length_m":8},"present":true`, `"lights":"on"`)
	s.ask(t, "GET "+a+"/curves?road_user=lorry&channel=position_y", "").is(t, 200, `"children":[{"id":"lorry"`, `"control_points":[[5,0],`)
	s.ask(t, "GET "+a+"/curves?road_user=lory", "").is(t, 400, "lorry")
	for body, want := range map[string]string{`{}`: "needs one of", `{"name": "x"}`: "unknown field", `{"trim": {}} {}`: "more than one",
		`{"add_mark": {"kind": "x"}}`: "add_mark.t: is missing", `{"move_mark": {"t": 5.2, "kind": "hazard"}}`: "move_mark.to: is missing",
		`{"note": {"t": 99, "text": "x"}}`: "outside the drive"} {
		s.ask(t, "POST "+a+"/journal", body).is(t, 400, want)
	}
	s.ask(t, "POST "+a+"/journal/x/redo", "").is(t, 400, "number")

	fork := testkit.Drive("b", 1, 1)
	fork.Session.Fork = &tacho.Fork{ID: "a", T: fork.Times[0]}
	fork.Events = nil
	s.Send(t, fork)
	s.ask(t, "DELETE "+a+"?purge=true", "").is(t, 200, `{"id":"a","copies":["b"]}`)
}

func TestAttachmentsAreDownloadsAndNeverPages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive := testkit.Drive("a", 100, 1)
	drive.Session.Attachments = []tacho.Attachment{{Name: "engine", URI: "replay://7", Replay: true, Offset: -2}}
	s.Send(t, drive)
	const at, page = "/api/v1/sessions/a/attachments/", "<html><script>alert(1)</script>"
	s.ask(t, "PUT "+at+"scenario?file=..%2Fa%22%0D%0Ab.html&metadata=%7B%22v%22:2%7D", page, "Content-Type", "text/html").is(t, 200, `"size":31`, `"metadata":{"v":2}`)
	s.ask(t, "PATCH "+at+"scenario", `{"name": "map"}`).is(t, 200, `"name":"map"`)
	h := s.ask(t, "GET "+at+"map", "").is(t, 200, page).header
	if got := fmt.Sprint(h["Content-Type"], h["Content-Disposition"], h["X-Content-Type-Options"]); got != "[application/octet-stream] [attachment; filename*=utf-8''a%22%0D%0Ab.html] [nosniff]" {
		t.Error(got)
	}
	s.ask(t, "GET "+at+"engine", "").is(t, 404, "replay://7")
	s.ask(t, "PATCH "+at+"engine", `{"name": "map"}`).is(t, 400, "already")
	s.ask(t, "PATCH "+at+"engine", `{"name": "unreal", "offset_s": 1.5}`).is(t, 200, `"replay":true,"offset_s":1.5`)
	s.ask(t, "PUT "+at+"Bad.Name", "x").is(t, 400, "name:")
	s.ask(t, "PUT "+at+"b?metadata=%7B", "x").is(t, 400, "metadata:")
	s.ask(t, "PUT "+at+"b?uri=x", "x").is(t, 400, "no body")
	s.ask(t, fmt.Sprintf("PUT %sb?sha256=%064d", at, 0), "x").is(t, 400, "sha256:")
	s.ask(t, "DELETE "+at+"map", "").is(t, 204)
	s.ask(t, "GET "+at+"map", "").is(t, 404)
	s.ask(t, "POST /api/v1/sessions/a/journal/4/undo", "").is(t, 200)
	s.ask(t, "GET "+at+"map", "").is(t, 200, page)
	if found := s.in.Verify("a"); len(found) > 0 {
		t.Error(found)
	}
}
