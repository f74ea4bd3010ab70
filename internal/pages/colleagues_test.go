//go:build outside

package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// This file tests the pages while edits are on their way, or are made by someone else.

const (
	streetAPI    = "/api/v1/sessions/street"
	streetReplay = "/sessions/street/replay"
	noteText     = "[data-edit=note] [name=text]"
)

// newStreet returns a site with the drive street, and a browser.
func newStreet(t *testing.T) (*site, *tab) {
	t.Helper()
	s := newSite(t)
	s.sendScene(t, street("street", 0))
	return s, s.browse(t)
}

// colleague makes an edit of the drive street as Bea. The request is a method and what follows the session's path.
func (s *site) colleague(t *testing.T, request, body string) {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	answer := s.Ask(t, method+" "+streetAPI+path+separator+"author=Bea", body, "Content-Type", "application/json")
	if answer.Status >= http.StatusBadRequest {
		t.Fatalf("%s: %s", request, answer.Body)
	}
}

// streetHas checks that the description of the drive street has some parts.
func (s *site) streetHas(t *testing.T, parts ...string) {
	t.Helper()
	s.Ask(t, "GET "+streetAPI, "").Is(t, http.StatusOK, parts...)
}

// expectRefusals keeps refused requests out of the console. A script's errors still fail the test.
func (b *tab) expectRefusals() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, log.Disable, cdp.Empty{})
	testkit.Check(b.t, err)
}

// hearNothing keeps the pages that are opened from now on from hearing of changes, so that they go stale.
func (b *tab) hearNothing() {
	b.t.Helper()
	script := page.AddScriptToEvaluateOnNewDocumentParams{Source: `EventSource = class extends EventTarget { close() {} }`}
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, script)
	testkit.Check(b.t, err)
}

// holdEdits makes the page's requests that edit wait until releaseEdits. The page counts them in window.held.
func (b *tab) holdEdits() {
	b.t.Helper()
	b.eval(`((send, gate) => {
		window.held = 0;
		window.release = () => { window.fetch = send; gate.resolve(); };
		window.fetch = async (path, request) => {
			if (request?.method) { window.held++; await gate.promise; }
			return send(path, request);
		};
	})(window.fetch.bind(window), Promise.withResolvers())`)
}

func (b *tab) releaseEdits(status string) {
	b.t.Helper()
	b.eval("window.release()")
	b.waitForSaves(status)
}

// catchUp has the replay page refresh itself several times at once, and waits until its journal has some entries.
func (b *tab) catchUp(entries int) {
	b.t.Helper()
	b.eval(`[1, 2, 3].map(() => dispatchEvent(new Event("focus")))`)
	b.waitFor(fmt.Sprintf(`$("#journal").children.length === %d`, entries))
}

func chooseFile(selector, path string) chromedp.Action[chromedp.Void] {
	return chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path})
}

func TestAStaleTrimKeepsAColleaguesWork(t *testing.T) {
	s, b := newStreet(t)
	b.hearNothing()
	b.expectRefusals()
	b.openReplay(streetReplay)
	s.colleague(t, "POST /journal", `{"trim": {"start": 21}}`)
	b.submit("trim", "end", "36")
	s.streetHas(t, `"trim":{"start":21,"end":36}`)
	b.is(`$("[name=start]").value`, "21")

	// A refresh neither takes away what is typed nor hides that it conflicts.
	b.fill("[data-edit=trim] [name=end]", "35")
	s.colleague(t, "POST /journal", `{"trim": {"start": 22, "end": 30}}`)
	b.catchUp(3)
	b.is(`[$("[name=start]").value, $("[data-edit=trim] [name=end]").value]`, "22,35")
	b.edit(click("[data-edit=trim] .primary"))
	b.shows("#edit-status.failed", "Bea has changed the end of the trim, which is now 30 s")
	s.streetHas(t, `"trim":{"start":22,"end":30}`)
	b.look("conflict")
	b.edit(click("[data-edit=trim] .primary"))
	s.streetHas(t, `"trim":{"start":22,"end":35}`)

	b.edit(click("#journal-tab"), click(`#journal [data-key="1"] button`))
	b.shows("#edit-status", "another edit overrides it")
	b.submit("trim", "start", "", "end", "")
	b.is(`$(".trimmed")`, "null")
}

func TestStaleVideoFormsKeepAColleaguesWork(t *testing.T) {
	s, b := newStreet(t)
	b.hearNothing()
	b.expectRefusals()
	s.colleague(t, "PUT /videos/cab", `{"uri": "file:///cab.mp4"}`)
	b.openReplay(streetReplay)
	b.do(click("#videos summary"))
	save := func() { b.saveIn("#video-status", click("[data-name=cab] [value=save]")) }

	s.colleague(t, "PATCH /videos/cab", `{"sync": [{"video_s": 10, "session_s": 12}]}`)
	b.fill("[data-name=cab] [name=offset]", "1.50")
	save()
	s.streetHas(t, `"offset_s":1.5,"sync":[{"video_s":10,"session_s":12}]`)
	b.is(`[...$("[data-name=cab]").querySelectorAll("input")].map((input) => input.value)`, "1.5,10=12,")

	s.colleague(t, "PATCH /videos/cab", `{"offset_s": 3}`)
	b.fill("[data-name=cab] [name=offset]", "2")
	save()
	b.shows("#video-status.failed", "Bea has changed the offset of the video cab, which is now 3 s")
	save()
	s.streetHas(t, `"offset_s":2,`)

	b.fill("#attach [name=camera]", "cab")
	b.do(typeIn("#attach [name=uri]", "file:///mine.mp4"+kb.Enter))
	b.waitFor(`$("#attach .question")`)
	b.look("replace-video")
	b.do(click("#attach .question button:not(.danger)"))
	s.streetHas(t, "file:///cab.mp4")

	// The colleague takes the name while the upload is on its way.
	b.fill("#attach [name=camera]", "rear")
	b.holdEdits()
	b.do(click("#attach .primary"))
	b.waitFor(`window.held === 1`)
	s.colleague(t, "PUT /videos/rear", `{"uri": "file:///theirs.mp4"}`)
	b.releaseEdits("#video-status")
	b.shows("#attach .question", "Bea", "file:///theirs.mp4")
	s.streetHas(t, "file:///theirs.mp4")
	b.saveIn("#video-status", click("#attach .question .danger"))
	s.streetHas(t, "file:///mine.mp4")
}

func TestAStaleSessionPageKeepsAColleaguesWorkAndWhatIsTyped(t *testing.T) {
	s, b := newStreet(t)
	b.hearNothing()
	b.expectRefusals()
	s.colleague(t, "PUT /attachments/engine?uri=replay://1&replay=true", "")
	b.open("/sessions/street")
	b.fill("#name", "Mine")
	s.colleague(t, "PATCH ", `{"name": "Theirs", "driver": "d-9"}`)

	s.colleague(t, "PATCH /attachments/engine", `{"offset_s": 4}`)
	b.do(click("#attachment-engine summary"))
	b.fill("[data-name=engine] [name=name]", "unreal")
	b.saveIn("#attachment-status", click("[data-name=engine] [value=save]"))
	s.streetHas(t, `"name":"unreal"`, `"offset_s":4`)

	s.colleague(t, "PATCH /attachments/unreal", `{"offset_s": 5}`)
	b.do(click("#attachment-unreal summary"))
	b.fill("[data-name=unreal] [name=offset]", "6")
	b.saveIn("#attachment-status", click("[data-name=unreal] [value=save]"))
	b.shows("#attachment-status.failed", "Bea has changed the offset of the attachment unreal, which is now 5 s")
	b.saveIn("#attachment-status", click("[data-name=unreal] [value=save]"))
	s.streetHas(t, `"offset_s":6`)

	s.colleague(t, "PUT /attachments/map?uri=x:theirs", "")
	b.saveIn("#attachment-status", click("#attach summary"), typeIn("#refer [name=uri]", "x:mine"),
		typeIn("#refer [name=name]", "map"+kb.Enter))
	b.shows("#refer .question", "Bea", "x:theirs")
	b.saveIn("#attachment-status", click("#refer .question .danger"))
	s.streetHas(t, "x:mine")

	b.is(`[$("#name").value, $("#driver").value]`, "Mine,d-9")
	b.load(click("#save"))
	b.shows("#refusal", "Bea has changed the name, which is now “Theirs”")
	b.look("record-conflict")
	b.load(click("#save"))
	s.streetHas(t, `"name":"Mine","driver":"d-9"`)
}

// doubleClick clicks twice where an element is. The page has shown the first click's edit before the second comes.
func (b *tab) doubleClick(selector, status string) {
	b.t.Helper()
	b.saveIn(status, click(selector))
	// Whatever the layout has done, the second click meets the button of another edit.
	x, y := b.middleOf(selector)
	b.holdEdits()
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.is("window.held", "0")
	b.eval("window.release()")
}

// middleOf scrolls an element into view, and returns where it is in the window.
func (b *tab) middleOf(selector string) (x, y float64) {
	b.t.Helper()
	place := b.eval(fmt.Sprintf(`((element) => {
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})($(%q))`, selector))
	_, err := fmt.Sscanf(place, "%f,%f", &x, &y)
	testkit.Check(b.t, err)
	return x, y
}

func TestADoubleClickUndoesOneEdit(t *testing.T) {
	s, b := newStreet(t)
	for i := range 6 {
		s.colleague(t, "POST /journal", fmt.Sprintf(`{"note": {"t": 1, "text": "note %d"}}`, i))
	}
	b.openReplay(streetReplay)
	b.doubleClick("#moments [data-type=note] .edits button", "#edit-status")
	b.do(click("#journal-tab"))
	b.doubleClick(`#journal button[aria-label^=Undo]`, "#edit-status")
	b.open("/sessions/street")
	b.doubleClick(".history [value$=undo]", "#history-status")
	s.streetHas(t, `"edits":9`)
}

func TestTheCamerasFollowTheJournal(t *testing.T) {
	s, b := newStreet(t)
	b.expectRefusals()
	b.openReplay(streetReplay + "?t=0.1")
	b.do(typeIn(noteText, "Half a thou"), click("#videos summary"), chooseFile("#attach [name=file]", testkit.TinyVideo()))
	b.saveIn("#video-status", click("#attach .primary"))
	showsCaption := func(text string) {
		t.Helper()
		b.waitFor(fmt.Sprintf(`[...document.querySelectorAll("figcaption")].map((c) => c.textContent).join().startsWith(%q)`, text))
	}
	showsCaption("main · frame")
	b.is(`$("`+noteText+`").value`, "Half a thou")

	b.fill("[data-name=main] [name=offset]", "20")
	b.saveIn("#video-status", click("[data-name=main] [value=save]"))
	showsCaption("main · no video at this time")
	b.edit(click("#journal-tab"), click(`#journal [data-key="2"] button`))
	showsCaption("main · frame")
	b.is(`[$("[data-name=main] [name=offset]").value, document.querySelectorAll(".camera").length]`, "0,1")

	b.edit(click(`#journal [data-key="2"] button`))
	b.edit(click(`#journal [data-key="1"] button`))
	b.is(`[$(".camera"), $("[data-name=main]")]`, ",")
	s.streetHas(t, `"videos":[]`)

	// Another file under the same name has the same address, and must not be played from the browser's memory.
	b.edit(click(`#journal [data-key="1"] button`))
	b.waitFor(`$(".camera video")?.readyState > 0`)
	longer := testkit.WriteFile(t, "long.webm", string(encodeNumbered(t, "long.webm", "-c:v", "libvpx", "-deadline", "realtime")))
	s.PutVideo(t, "street", "main", longer, "").Is(t, http.StatusOK)
	b.catchUp(7)
	b.waitFor(`[...document.querySelectorAll(".camera video")].every((video) => video.readyState > 0)`)
	b.is(`[...document.querySelectorAll(".camera video")].map((video) => Math.round(video.duration))`, "20,20")
}

func TestNotesTypedWhileOneIsSavingAreAllKept(t *testing.T) {
	s, b := newStreet(t)
	b.expectRefusals()
	b.openReplay(streetReplay + "?t=5")
	b.holdEdits()
	b.do(typeIn(noteText, "First"+kb.Enter+"Second"+kb.Enter))
	b.fill("[data-edit=note] [name=t]", "99")
	b.do(typeIn(noteText, "Too late"+kb.Enter+"Third"+kb.Enter+"Fou"))
	b.releaseEdits("#edit-status")
	s.Ask(t, "GET "+streetAPI+"/events", "").Is(t, http.StatusOK, `"text":"First"`, `"text":"Second"`, `"text":"Third"`)
	b.is(`document.activeElement.value`, "Fou")
	b.shows("#edit-status.failed", "outside the drive")
	b.shows("#unsaved", "Too late", "outside the drive")
	b.look("unsaved")

	b.do(click("#unsaved button"))
	b.is(`[$("`+noteText+`").value, $("[data-edit=note] [name=t]").value]`, "Too late,99")
	b.shows("#unsaved", "Fou")
}

func TestARefreshDisturbsNothing(t *testing.T) {
	s, b := newStreet(t)
	b.openReplay(streetReplay + "?t=26&zoom=5-20")
	b.do(click("#moments [data-type=fault] .edits button"), chromedp.KeyEvent("Unfir"+kb.ArrowLeft+kb.ArrowLeft))
	s.colleague(t, "POST /journal", `{"add_fault": {"kind": "late", "t": 26, "severity": "minor"}}`)
	s.colleague(t, "PATCH ", `{"name": "Renamed"}`)
	b.catchUp(2)
	b.shows(".instruments h2", "Renamed")
	b.is(`$("[name=back]").value.includes("zoom=5.000-20.000")`, "true")
	b.edit(chromedp.KeyEvent("a" + kb.Enter))
	b.shows("#edit-status", "Dismissed tailgating", "Unfair")

	b.seek(2 * tacho.Second)
	for i, control := range []string{".pin.mark", "#moments [data-type=mark] .when", "#moments [data-type=mark] .small"} {
		b.do(chromedp.Focus(chromedp.CSS(control)))
		s.colleague(t, "POST /journal", `{"note": {"t": 1, "text": "Earlier"}}`)
		b.catchUp(4 + i)
		b.is(fmt.Sprintf(`document.activeElement === $(%q)`, control), "true")
	}
}
