//go:build outside

package pages_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// mover goes in a straight line from (x, y) at time 0, and is in the scene between two times.
func mover(user tacho.RoadUser, from, to int, x, y, vx, vy float64) tacho.Track {
	track, speed := tacho.Track{RoadUser: user}, max(vx, vy)
	for _, name := range []string{tacho.Speed, tacho.PositionX, tacho.PositionY, tacho.DirectionX, tacho.DirectionY} {
		track.Columns = append(track.Columns, tacho.Column{Channel: tacho.DefaultChannel(name)})
	}
	for i := 20 * from; i <= 20*to; i++ {
		t := float64(i) / 20
		track.Times = append(track.Times, tacho.FromSeconds(t))
		for c, v := range []float64{speed, x + vx*t, y + vy*t, vx / speed, vy / speed} {
			track.Columns[c].Values = append(track.Columns[c].Values, v)
		}
	}
	return track
}

// street goes east at 10 m/s until 40 s. Its one fault is to follow a lorry too closely from 10 s to 20 s.
func street(id string, from int) *tacho.Batch {
	own := mover(tacho.RoadUser{}, from, 40, 0, 0, 10, 0)
	b := &tacho.Batch{Session: testkit.Header(id), Last: true, Times: own.Times, Columns: own.Columns}
	if from > 0 {
		b.Session.Fork = &tacho.Fork{ID: "street", T: own.Times[0]}
		return b
	}
	b.Events = []tacho.Event{{Channel: tacho.Gear, Value: "2"}, {T: 8 * tacho.Second, Channel: tacho.Gear, Value: "3"}}
	b.Marks = []tacho.Mark{{T: 2 * tacho.Second, Kind: "sign", Label: "school"}, {T: 25 * tacho.Second, Kind: "sign", Label: hostile}}
	b.Children = []tacho.Track{
		mover(tacho.RoadUser{ID: "lorry", Name: hostile, Metadata: json.RawMessage(`{"kind":"lorry","length_m":10,"width_m":2.5}`)}, 10, 20, 17, 0, 9.75, 0),
		mover(tacho.RoadUser{ID: "bike", Name: "Cyclist", Metadata: json.RawMessage(`{"kind":"cyclist"}`)}, 12, 30, 140, -40, 0, 4),
	}
	return b
}

// sendScene sends a drive as the one batch that it is.
func (s *site) sendScene(t *testing.T, drive *tacho.Batch) {
	s.Publish(t, drive)
	s.Drain(t)
}

func (b *tab) ranNoText() {
	b.t.Helper()
	if b.eval("window.hacked ?? $('main img')") != "null" {
		b.t.Errorf("%s ran a user's text", b.eval("location"))
	}
}

// edit does what sends an edit from the replay page, and waits for the page to follow.
func (b *tab) edit(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.saveIn("#edit-status", steps...)
}

// saveIn does what sends an edit, and waits until a status line says how that went.
func (b *tab) saveIn(status string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`$(%q).textContent = ""`, status))
	b.do(steps...)
	b.waitForSaves(status)
}

func (b *tab) waitForSaves(status string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`!["", "Saving…"].includes($(%q).textContent)`, status))
}

// submit fills one of the replay page's forms from pairs of name and value, and sends it.
func (b *tab) submit(kind string, fields ...string) {
	b.t.Helper()
	form := "form[data-edit=" + kind + "] "
	b.fill("#edit-kind", kind)
	for i := 0; i < len(fields); i += 2 {
		b.fill(form+"[name="+fields[i]+"]", fields[i+1])
	}
	b.edit(click(form + ".primary"))
}

func (b *tab) is(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func TestAnInstructorNotesDismissesUndoesAndSavesAClip(t *testing.T) {
	s := newSite(t)
	s.sendScene(t, street("street", 0))
	b := s.browse(t)
	b.openReplay("/sessions/street/replay?t=15")
	driven := b.eval(`$("#score").textContent`)
	b.edit(typeIn("[name=author]", "Ann"), typeIn("[data-edit=note] [name=text]", hostile+kb.Enter))
	b.shows("#moments [data-type=note]", "0:15", hostile, "Ann")
	b.shows(".remarks", hostile)
	b.is(`$(".pin.remark").style.left`, "37.5%")

	b.do(click("#moments [data-type=fault] .edits button"))
	b.edit(chromedp.KeyEvent("unfair " + hostile + kb.Enter))
	b.shows("#moments [data-type=dismissed]", "Dismissed: unfair "+hostile)
	b.is(`[$("#score").textContent, $("#score-driven").textContent, $("#driven").checkVisibility(), $(".pin.serious")]`, "100 passed,"+driven+",true,")
	b.look("replay-edited")
	b.ranNoText()

	b.open("/sessions/street")
	b.shows("#dismissed", "unfair "+hostile)
	b.shows("#notes", hostile, "Ann")
	b.shows("#as-driven", strings.Fields(driven)[0])
	b.shows("#road-users", hostile, "Cyclist")
	b.shows("#min_headway_s", "0.70 s", hostile+", at 0:20") // 12 m to the lorry's centre, less half its length
	b.look("session-edited")
	b.ranNoText()
	b.open("/")
	b.shows("#results tbody", strings.Fields(driven)[0]+" as driven")

	b.openReplay("/sessions/street/replay?t=15")
	b.is(`$("[name=author]").value`, "Ann")
	b.edit(click("#journal-tab"), click("#journal li:first-child button"))
	b.is(`[$("#score").textContent, $(".pin.serious") !== null, $(".pin.dismissed"), $("#scrub").value, document.activeElement.textContent]`, driven+",true,,15,Redo")
	s.Ask(t, "GET /api/v1/sessions/street/performance", "").Is(t, 200, `"faults":[{"kind":"tailgating"`)
	b.ranNoText()
	b.saveClip(14*tacho.Second, 15*tacho.Second)
}

func TestRoadUsersComeAndGoOnTheMap(t *testing.T) {
	s := newSite(t)
	s.sendScene(t, street("street", 0))
	b := s.browse(t)
	b.openReplay("/sessions/street/replay")
	const drawn = `[...document.querySelectorAll(".road-user")].filter((g) => g.getBoundingClientRect().width > 0).map((g) => g.dataset.id).sort()`
	for at, want := range map[tacho.Micros]string{5: "", 11: "lorry", 15: "bike,lorry", 25: "bike", 35: ""} {
		b.seek(at * tacho.Second)
		b.is(drawn, want)
	}
	b.seek(16 * tacho.Second)
	// A road user's centre from the car, and its size, in metres by the map's own ruler.
	const metres = `((r, map, m) => [r.x + r.width / 2 - map.x - map.width / 2, map.y + map.height / 2 - r.y - r.height / 2, r.width, r.height].map((px) => Math.round(px / m - 0.1)))
		($("[data-id=%s] path").getBoundingClientRect(), $("#map").getBoundingClientRect(), $(".ruler").getBBox().width / parseFloat($("#map > text").textContent))`
	b.is(fmt.Sprintf(metres, "lorry"), "13,0,10,2")
	b.is(fmt.Sprintf(metres, "bike")+".slice(0, 2)", "-20,24")
	b.is(`$("[data-id=bike] path").getAttribute("transform")`, "rotate(-90.0)")
	b.shows("[data-id=bike] text", "Cyclist")
	b.shows("[data-id=lorry] title", hostile)
	b.ranNoText()
	const fits = `$(".path").getBoundingClientRect().width < $("#map").getBoundingClientRect().width`
	b.is(fits, "false")
	b.do(chromedp.KeyEvent("m"))
	b.is(fits, "true")
	b.is(drawn, "bike,lorry")
	b.waitFor(`location.search.includes("map=route")`)
}

func TestEveryKindOfEditFromTheReplayPage(t *testing.T) {
	s := newSite(t)
	s.sendScene(t, street("street", 0))
	b := s.browse(t)
	b.openReplay("/sessions/street/replay?t=26&loop=27-29")
	const api = "GET /api/v1/sessions/street/"
	b.edit(click("[data-edit=note] [data-fill]"), typeIn("[name=text]", "Drifting"+kb.Enter))
	s.Ask(t, api+"events", "").Is(t, 200, `"t":27,"end":29,"text":"Drifting"`)
	b.submit("add_fault", "kind", "observation", "severity", "serious", "detail", hostile)
	s.Ask(t, api+"performance", "").Is(t, 200, `"kind":"observation","t":26,"end":26,"severity":"serious"`)
	b.submit("add_mark", "t", "33", "kind", "sign", "label", "stop")
	b.submit("move_mark", "to", "24") // the nearest to the cursor
	b.shows("#moments", "0:33sign: stop", "0:24sign: "+hostile)
	b.submit("add_mark", "t", "25", "kind", "cone", "label", "")
	b.eval(`$("#edit-kind").value = "move_mark", $("#edit-kind").dispatchEvent(new Event("change"))`)
	b.eval(`$("[data-edit=move_mark] select").value = [...document.querySelectorAll("[data-edit=move_mark] option")].find((o) => o.value.includes("cone")).value`)
	b.edit(click("[data-edit=move_mark] [value=remove]"))
	s.Ask(t, api+"journal", "").Is(t, 200, "The cone mark at 0:25.0 removed")
	b.submit("set_state", "t", "22", "value", "4")
	b.shows(".gauges .gear", "4")
	b.submit("move_event", "to", "30")
	b.shows(".gauges .gear", "3")
	s.Ask(t, api+"events", "").Is(t, 200, `{"t":30,"channel":"gear","value":"4"}`)
	b.edit(click("[data-edit=move_event] [value=remove]"))
	s.Ask(t, api+"state?t=35", "").Is(t, 200, `"gear":"3"`)

	b.refusal.Store(true)
	b.submit("trim", "start", "99")
	b.is(`[$("#edit-status").className, $("[name=start]").value, $(".trimmed")]`, "note failed,99,")
	b.submit("trim", "start", "10", "end", "36")
	b.is(`[...document.querySelectorAll(".trimmed")].map((e) => Math.round(100 * e.offsetWidth / $("#plots").offsetWidth))`, "25,10")
	b.is(`$("#scrub").value`, "26")
	b.seek(3 * tacho.Second)
	b.shows(".gauges", "36km/h")
	b.shows(".gauges .gear", "2")
	b.shows(".caption", "school")
	b.ranNoText()

	// Undoing the added state leaves its move with nothing to move.
	added := b.eval(`[...$("#journal").children].find((li) => li.textContent.includes("0:22.0 set to 4")).dataset.key`)
	s.Ask(t, "POST /api/v1/sessions/street/journal/"+added+"/undo", "").Is(t, 200)
	b.eval(`dispatchEvent(new Event("focus"))`)
	b.waitFor(`$("#journal").textContent.includes("Skipped: ")`)
	b.load(click(`button[value=dark]`))
	b.waitFor(`document.body.classList.contains("loaded")`)
	b.seek(16 * tacho.Second)
	b.do(click("#journal-tab"), click("#again summary"))
	b.look("replay-trimmed")
	b.do(chromedp.EmulateViewport(400, 800))
	b.look("replay-phone")
	b.do(chromedp.EmulateViewport(1360, 1000))
	b.open("/sessions/street")
	b.shows("#skipped", "no longer appl")
	b.look("session-trimmed")
	b.saveIn("#history-status", click(".history button"))
	s.Ask(t, api+"events", "").Is(t, 200, "school")
	b.saveIn("#history-status", click(".history [value$=redo]"))
	s.Ask(t, "GET /api/v1/sessions/street", "").Is(t, 200, `"trim":{"start":10,"end":36}`)
}

func TestAttachmentsAndForksOnThePages(t *testing.T) {
	s := newSite(t)
	drive := street("street", 0)
	drive.Session.Attachments = []tacho.Attachment{{Name: "script", URI: "javascript:window.hacked=1"}, {Name: "plan", URI: s.Base + "/plan"}}
	s.sendScene(t, drive)
	b := s.browse(t)
	b.open("/sessions/street")
	b.is(`[...document.querySelectorAll("#attachments a")].map((a) => a.href)`, s.Base+"/plan")
	b.shows("#attachments", "javascript:window.hacked=1")
	b.do(click("#attach summary"), chromedp.SetUploadFiles(chromedp.CSS("#upload [type=file]"), []string{testkit.WriteFile(t, "Town 2.xosc", "<scenario/>")}))
	b.saveIn("#attachment-status", click("#upload button"))
	s.Ask(t, "GET "+b.eval(`$("#attachments a[download]").pathname`), "").Is(t, 200, "<scenario/>")
	b.shows("#attachments", "town-2-xosc", "Town 2.xosc", "11 bytes")
	b.do(typeIn("#refer [name=name]", "unreal"), typeIn("#refer [name=uri]", "unreal://demo/7"), click("#refer [name=replay]"))
	b.fill("#refer [name=offset]", "2.5")
	b.saveIn("#attachment-status", click("#refer button"))
	b.do(click("#attachment-unreal summary"))
	b.fill("[data-name=unreal] [name=name]", "plan")
	b.refusal.Store(true)
	b.do(click("[data-name=unreal] [value=save]"))
	b.waitFor(`$("#attachments .failed")`)
	b.fill("[data-name=unreal] [name=name]", "engine")
	b.look("attachments")
	b.saveIn("#attachment-status", click("[data-name=unreal] [value=save]"))
	b.saveIn("#attachment-status", click("#attachment-script summary"), click("[data-name=script] [value=remove]"))
	b.is(`$("#attachment-script")`, "null")

	b.openReplay("/sessions/street/replay?t=9")
	b.shows("#engine", "engine: 0:06.500")
	b.shows("#fork", `"fork": {"id": "street", "t_us": 9000000}`)
	s.Ask(t, "GET "+b.eval(`$("#fork-state").getAttribute("href")`), "").Is(t, 200, `"t":9,`, `"lorry"`)
	s.sendScene(t, street("again", 9))
	for _, path := range []string{"/sessions/street", "/sessions/again", "/sessions/street/replay", "/sessions/again/replay"} {
		b.open(path)
		b.eval(`$("#again")?.setAttribute("open", "")`)
		b.load(click("a.beside"))
		b.waitFor(`document.body.classList.contains("loaded")`)
		b.is(`[...document.querySelectorAll(".side")].map((e) => e.dataset.id) + " " + $("#scrub").value`, "again,street 9")
	}
	b.look("fork")

	s.Ask(t, "DELETE /api/v1/sessions/street", "").Is(t, 204)
	b.open("/sessions/street")
	b.shows("form[action$=purge]", "again")
	b.load(typeIn("#confirm", "street"), click("#purge"))
	b.look("purged")
	b.load(click("#copies a"))
	b.is(`[location.pathname, $("a.beside")]`, "/sessions/again,")
	b.shows("#forked", "street", "0:09")
}
