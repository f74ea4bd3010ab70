//go:build outside

package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// This file tests the replay page by touch and by keyboard, and what its forms take and say.

// swipe puts a finger down, moves it by some pixels in small steps, and lifts it.
func (b *tab) swipe(x, y, right, down float64) {
	b.t.Helper()
	touch := func(kind input.DispatchTouchEventType, points ...*input.TouchPoint) {
		params := input.DispatchTouchEventParams{Type: kind, TouchPoints: append([]*input.TouchPoint{}, points...)}
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, params)
		testkit.Check(b.t, err)
	}
	const steps = 10.0
	touch("touchStart", &input.TouchPoint{X: x, Y: y})
	for step := 1.0; step <= steps; step++ {
		touch("touchMove", &input.TouchPoint{X: x + right*step/steps, Y: y + down*step/steps})
	}
	touch("touchEnd")
}

func TestATabletScrollsOverTheStripsAndTouchesPins(t *testing.T) {
	s, b := newStreet(t)
	s.colleague(t, "POST /journal", `{"add_mark": {"t": 26, "kind": "cone"}}`)
	b.do(chromedp.EmulateViewport(820, 1100, chromedp.EmulateTouch, chromedp.EmulateMobile))
	b.openReplay(streetReplay + "?t=5")
	b.is(`[...document.querySelectorAll(".pin")].every((pin) => pin.offsetWidth >= 44 && pin.offsetHeight >= 44)`, "true")
	b.look("replay-tablet")

	// The cone's button covers the middle of the sign's, which is at 25 s.
	b.do(chromedp.TapXY(b.middleOf(`.pin[title^="0:25"]`)))
	b.waitFor(`$("#scrub").value === "25"`)
	x, y := b.middleOf("#plots [data-channel=speed]")
	b.do(chromedp.TapXY(x, y))
	b.waitFor(`Math.round($("#scrub").value) === 20`)
	b.swipe(x, y, -150, 5)
	b.waitFor(`Math.round($("#scrub").value) === 10`)

	for _, selector := range []string{"#plots [data-channel=speed]", "#scrub"} {
		b.seek(5 * tacho.Second)
		b.eval(`scrollTo(0, 0), window.moves = 0, new MutationObserver(() => window.moves++).observe($("#cursor"), {attributes: true})`)
		x, y = b.middleOf(selector)
		b.eval(`window.scrollEnded = false, addEventListener("scrollend", () => { window.scrollEnded = scrollY > 0 })`)
		b.swipe(x, y, 12, -120)
		b.waitFor(`window.scrollEnded`)
		b.is(`[$("#scrub").value, $("[data-edit=note] [name=t]").value, window.moves]`, "5,5,0")
	}
	b.do(chromedp.TapXY(b.middleOf("#scrub")))
	b.waitFor(`Math.round($("#scrub").value) === 20`)
}

// tabsTo presses Tab until an element has the focus, and fails if that takes more than some presses.
func (b *tab) tabsTo(selector string, most int) {
	b.t.Helper()
	for range most {
		b.do(chromedp.KeyEvent(kb.Tab))
		if b.eval(fmt.Sprintf(`document.activeElement.matches(%q)`, selector)) == "true" {
			return
		}
	}
	b.t.Fatalf("%s is more than %d presses of Tab away: those lead to %.200s", selector, most, b.eval("document.activeElement.outerHTML"))
}

func TestPinsAndListsAreOneTabStopEach(t *testing.T) {
	s := newSite(t)
	drive := street("street", 0)
	drive.Marks = nil
	for i := range 100 {
		drive.Marks = append(drive.Marks, tacho.Mark{T: tacho.Micros(i+1) * tacho.Second / 4, Kind: "collision"})
	}
	s.sendScene(t, drive)
	for range 4 {
		s.colleague(t, "POST /journal", `{"note": {"t": 39, "text": "Late"}}`)
	}
	b := s.browse(t)
	b.openReplay(streetReplay)
	b.do(chromedp.Focus(chromedp.CSS("#scrub")))
	b.tabsTo(".pin", 1)
	b.do(chromedp.KeyEvent(kb.End + kb.ArrowLeft))
	if b.now() != 0 {
		t.Errorf("moving among the pins moves the cursor to %v s", b.now())
	}
	b.do(chromedp.KeyEvent(kb.Enter))
	b.is(`$("#scrub").value`, "39")
	b.tabsTo("#derive input", 1)
	b.tabsTo("#derive button", 1)
	b.tabsTo("#edit-kind", 1)

	b.do(chromedp.Focus(chromedp.CSS("#journal-tab")))
	b.tabsTo("#moments .when", 1)
	b.do(chromedp.KeyEvent(kb.Home + kb.ArrowDown + kb.ArrowRight))
	b.is(`document.activeElement === $("#moments li:nth-child(2) .edits button")`, "true")
	b.tabsTo("#again summary", 1)
	b.do(click("#journal-tab"))
	b.tabsTo("#journal button", 1)
	b.tabsTo("#again summary", 1)

	// The pin that was the stop is now out of view.
	b.seek(10 * tacho.Second)
	b.do(chromedp.KeyEvent("++"), chromedp.Focus(chromedp.CSS("#scrub")))
	b.tabsTo(".pin", 1)

	b.open("/sessions/street")
	b.do(chromedp.Focus(chromedp.CSS("#faults a")))
	b.tabsTo("#name", 5)
	b.do(chromedp.Focus(chromedp.CSS("#save")))
	b.tabsTo("#delete", 2)
}

func TestAComparisonKeepsTheMomentTheLoopAndTheZoom(t *testing.T) {
	s, b := newStreet(t)
	s.sendScene(t, street("again", 9))
	b.openReplay(streetReplay + "?t=20&loop=18-24")
	b.do(chromedp.KeyEvent("+"))
	b.waitFor(`location.search.includes("zoom=10.000-30.000")`)
	keepsView := func(sides string) {
		t.Helper()
		b.waitFor(`document.body.classList.contains("loaded")`)
		b.is(`[...document.querySelectorAll(".side")].map((side) => side.dataset.id)`, sides)
		b.is(`[$("#scrub").value, $("#range").style.left, $("#range").hidden]`, "20,40%,false")
	}
	b.fill("[name=with]", "again")
	b.load(click("[name=with] + button"))
	keepsView("street,again")
	b.load(click("#again summary"), click("a.beside"))
	keepsView("again,street")

	b.do(chromedp.KeyEvent("0"))
	b.waitFor(`!location.search.includes("zoom")`)
	b.openReplay(streetReplay + "?zoom=30-x&t=3")
	if b.now() != 3 {
		t.Errorf("with a bad zoom the cursor is at %v s", b.now())
	}
}

func TestDismissFollowsTheCursorUntilAReasonIsTyped(t *testing.T) {
	s, b := newStreet(t)
	s.colleague(t, "POST /journal", `{"add_fault": {"kind": "late", "t": 22, "severity": "minor"}}`)
	b.openReplay(streetReplay + "?t=23")
	b.fill("#edit-kind", "dismiss_fault")
	const target = `JSON.parse($("[data-edit=dismiss_fault] select").value).kind`
	b.is(target, "late")
	b.seek(19 * tacho.Second) // This is in the tailgating, but nearer to the other fault's start.
	b.is(target, "tailgating")
	b.do(typeIn("[name=reason]", "Cut in"))
	b.seek(22 * tacho.Second)
	b.is(target, "tailgating")
}

func TestFormsTakeAndSayWhatPeopleDo(t *testing.T) {
	s, b := newStreet(t)
	b.expectRefusals()
	s.colleague(t, "PUT /videos/cab", `{"uri": "file:///cab.mp4"}`)
	b.openReplay(streetReplay + "?t=30")
	b.submit("set_state", "t", "28", "value", "R")
	b.submit("set_state", "t", "29", "value", "n")
	s.Ask(t, "GET "+streetAPI+"/events", "").Is(t, http.StatusOK,
		`{"t":28,"channel":"gear","value":"-1"},{"t":29,"channel":"gear","value":"0"}`)
	b.is(`[...$("#state-values").options].map((option) => option.value)`, "R,N,2,3")

	for want, edit := range map[string][]string{
		"“Until” must not be earlier than “At”.":         {"note", "t", "9", "end", "3", "text", "x"},
		"“End” must be later than “Start”.":              {"trim", "start", "9", "end", "3"},
		"A gear is R, N, or a number from 1 to 99.":      {"set_state", "value", "top"},
		"“Reason”: is missing.":                          {"dismiss_fault", "reason", " "},
		"“Label”: 2000 bytes is over the limit of 1024.": {"add_mark", "kind", "x", "label", strings.Repeat("x", 2000)},
	} {
		b.submit(edit[0], edit[1:]...)
		b.is(`$("#edit-status").textContent`, "Not saved. "+want)
	}

	b.do(click("#videos summary"))
	for _, c := range []struct{ field, value, want string }{
		{"sync", "5=6 4=7", "later than the offset or the point before it, which is 5=6."},
		{"rate", "5000", "“Frames a second” must be from 0.01 to 1000."},
	} {
		b.fill("[data-name=cab] [name="+c.field+"]", c.value)
		b.saveIn("#video-status", click("[data-name=cab] [value=save]"))
		b.shows("#video-status.failed", c.want)
	}
}
