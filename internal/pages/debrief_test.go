//go:build outside

package pages_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// These are two of the demo's drives, on the same route.
const (
	careless = "sim-careless-1"
	careful  = "sim-careful-1"
)

// openReplay opens a replay page, and waits until it and its videos have loaded.
func (b *tab) openReplay(path string) {
	b.t.Helper()
	b.open(path)
	b.waitFor(`document.body.classList.contains("loaded") &&
		[...document.querySelectorAll("video[src]")].every((v) => v.readyState > 0)`)
}

// seek moves the replay's cursor.
func (b *tab) seek(t tacho.Micros) {
	seconds := fmt.Sprint(t.Seconds())
	b.eval(fmt.Sprintf(`Object.assign($("#scrub"), {value: %q}).dispatchEvent(new Event("input"))`, seconds))
}

// now returns the time of the replay's cursor, in seconds.
func (b *tab) now() float64 {
	t, err := strconv.ParseFloat(b.eval(`$("#scrub").value`), 64)
	testkit.Check(b.t, err)
	return t
}

// debriefLessons returns a new site with some of the demo's drives, and a browser in which an instructor has attached
// the video of each.
func debriefLessons(t *testing.T, ids ...string) (*site, *tab) {
	t.Helper()
	s := newSite(t)
	b := s.browse(t)
	for _, lesson := range demo.Lessons(time.Now()) {
		if !slices.Contains(ids, lesson.Session.ID) {
			continue
		}
		s.Teach(t, "^"+lesson.Session.ID+"$")
		video, err := lesson.Video()
		testkit.Check(t, err)
		file := testkit.WriteFile(t, "view.webm", string(video))

		b.openReplay("/sessions/" + lesson.Session.ID + "/replay")
		b.do(click("#videos summary"), chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{file}))
		b.saveIn("#video-status", click("#attach .primary"))
	}
	return s, b
}

func TestAnInstructorFollowsAFaultToItsMoment(t *testing.T) {
	s, b := debriefLessons(t, careless)
	b.open("/sessions/" + careless)
	b.load(click("#faults tbody tr:nth-child(3) a"))
	b.waitFor(`$("video.shown")`)
	b.shows(".caption", "You turned left without signalling.")

	const kmhPerMetrePerSecond = 3.6
	var state struct{ Values map[string]float64 }
	s.Ask(t, fmt.Sprintf("GET /api/v1/sessions/%s/state?t=%v", careless, b.now()), "").Into(t, &state)
	b.shows(".gauges .speed", fmt.Sprintf("%.0f", state.Values["speed"]*kmhPerMetrePerSecond))
	b.shows("#labels [data-channel=steering]", fmt.Sprintf("%.0f°", state.Values["steering"]))
	b.look("replay")
}

func TestAnInstructorPlaysALoopAndThenPlaysOn(t *testing.T) {
	_, b := debriefLessons(t, careless)
	b.openReplay("/sessions/" + careless + "/replay")
	b.seek(40 * tacho.Second)
	b.do(chromedp.KeyEvent("i")) // the loop starts here
	b.seek(42 * tacho.Second)
	b.do(chromedp.KeyEvent("o]]] ")) // it ends here; go as fast as can be; play
	b.waitFor(`$("#scrub").value > 41.2 && $("#scrub").value < 42 &&
		$("video.shown")?.paused === false && $("#rate").value === "4"`)
	b.waitFor(`$("#scrub").value < 41`)

	b.do(chromedp.KeyEvent("[[l")) // go at the usual speed; end the loop
	b.waitFor(`$("#scrub").value > 43 && Math.abs($("video.shown").currentTime - $("#scrub").value) < 0.1`)
}

func TestAnInstructorPausesAtTheNextEventAndTheAddressFollows(t *testing.T) {
	_, b := debriefLessons(t, careless)
	b.openReplay("/sessions/" + careless + "/replay?t=43")
	b.do(chromedp.KeyEvent(" "))
	b.waitFor(`$("video.shown")?.paused === false`)

	b.do(chromedp.KeyEvent(" n")) // pause; go to the next event
	b.waitFor(fmt.Sprintf(`$("video.shown").paused && new URL(location).searchParams.get("t") == %v`, b.now()))
}

func TestAnInstructorZoomsInAndClicksAFault(t *testing.T) {
	_, b := debriefLessons(t, careless)
	b.openReplay("/sessions/" + careless + "/replay?t=43")
	b.do(chromedp.KeyEvent("n"))
	event := b.now()

	b.do(chromedp.KeyEvent("pn++")) // go to the previous event and back; zoom in twice
	if got := b.now(); got != event {
		t.Errorf("going to the previous event and back ends at %v s, want %v s", got, event)
	}
	b.do(click(".pin.serious:not([hidden])"))
	if b.now() == event {
		t.Error("a click on a fault does not move the cursor")
	}
	if b.eval(`$(".pin[hidden]") !== null`) != "true" {
		t.Error("zooming in leaves every pin in view")
	}
}

// comparedAt is the time in the careless drive, in seconds, at which the tests compare it with the careful one.
const comparedAt = 108.9

// compareByPlace returns a browser that shows the careless drive beside the careful one, at the same place.
func compareByPlace(t *testing.T) *tab {
	t.Helper()
	_, b := debriefLessons(t, careless, careful)
	b.openReplay("/sessions/" + careless + "/replay?with=" + careful)
	b.do(click("#by-place"))
	b.seek(tacho.FromSeconds(comparedAt))
	b.waitFor(`[...document.querySelectorAll("video")].every((v) => v.readyState >= 2 && !v.seeking)`)
	return b
}

func TestAnInstructorComparesTwoDrivesByPlace(t *testing.T) {
	b := compareByPlace(t)

	// The demo's frames are half a metre apart, so equal numbers are one place.
	var ownFrame, otherFrame float64
	captions := b.eval(`[...document.querySelectorAll("figcaption")].map((c) => c.textContent)`)
	_, err := fmt.Sscanf(captions, "main · frame %f,main · frame %f", &ownFrame, &otherFrame)
	testkit.Check(t, err)
	if math.Abs(ownFrame-otherFrame) > 2 {
		t.Errorf("the videos show the frames %v and %v", ownFrame, otherFrame)
	}

	var gained float64
	_, err = fmt.Sscanf(b.eval(`$("#gain").textContent`), "The first drive has gained %f s", &gained)
	testkit.Check(t, err)
	want := carefulTimeAt(t, ownFrame*demo.FrameEvery) - comparedAt
	if math.Abs(gained-want) > 0.2 {
		t.Errorf("the page says that %v s are gained, want %v s", gained, want)
	}
	b.look("compare")
}

// carefulTimeAt returns when the careful driver is some metres along the route, in seconds.
func carefulTimeAt(t *testing.T, metres float64) float64 {
	t.Helper()
	const care, seed = 1, 0
	var seconds float64
	testkit.Check(t, demo.Drive(care, seed, func(state *demo.State) error {
		if state.Distance <= metres {
			seconds = state.T.Seconds()
		}
		return nil
	}))
	return seconds
}

func TestAComparisonSurvivesANewThemeAndFitsATablet(t *testing.T) {
	b := compareByPlace(t)
	b.load(click(`button[value=dark]`))
	b.do(chromedp.EmulateViewport(820, 1100))
	b.waitFor(`$("#by-place").ariaPressed === "true" && $("video.shown")`)
	b.look("compare-tablet")
}

// openSpikyDrive returns a browser on a drive with no video, which is level but for one sample up and one down.
func openSpikyDrive(t *testing.T) *tab {
	t.Helper()
	s := newSite(t)
	s.Send(t, apitest.Spiky())
	b := s.browse(t)
	b.openReplay("/sessions/spiky/replay")
	return b
}

func TestSpikesOfOneSampleShowWhenZoomedOut(t *testing.T) {
	b := openSpikyDrive(t)
	inkNearTopAndBottom := `((canvas) => [0.12, 0.88].map((y) => {
		const row = canvas.getContext("2d").getImageData(0, y * canvas.height, canvas.width, 1);
		return row.data.some((value) => value > 0);
	}))($("#plots [data-channel=steering] canvas"))`
	if got := b.eval(inkNearTopAndBottom); got != "true,true" {
		t.Errorf("whether the spikes reach the top and the bottom: %s", got)
	}
	b.look("replay-no-video")
}

func TestAnInstructorStepsThroughADriveWithNoVideo(t *testing.T) {
	b := openSpikyDrive(t)
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	if b.now() == 0 {
		t.Error("the cursor has not moved")
	}
}
