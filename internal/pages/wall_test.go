//go:build outside

package pages_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/sampler"
)

// trainee is a real sampler whose clock the test moves. It drives east at 10 m/s, sampled at
// 100 Hz so that a batch has 30 s, and a lorry is 25 m ahead from its second second on.
type trainee struct {
	*sampler.Sampler
	t     *testing.T
	lorry *sampler.Child
	next  int
	// limit is the speed limit, in m/s.
	limit float64
}

func (s *site) startTrainee(t *testing.T, id, driver string) *trainee {
	header := tacho.Session{ID: id, Driver: driver, Rig: "Bay " + id, Scenario: "town"}
	drive, err := sampler.Start(sampler.Config{URL: s.URL, NoSpool: true, Session: header})
	testkit.Check(t, err)
	t.Cleanup(func() { drive.Wait(context.Background()) })
	return &trainee{Sampler: drive, t: t, limit: 14}
}

func (d *trainee) driveTo(seconds int) {
	var sample sampler.Sample
	for ; d.next <= 100*seconds; d.next++ {
		now := time.Duration(d.next) * 10 * time.Millisecond
		sample.SetTime(now)
		sample.Set(sampler.Speed, 10)
		sample.Set(sampler.SpeedLimit, d.limit)
		sample.Set(sampler.Steering, 20*math.Sin(now.Seconds()))
		sample.SetPosition(10*now.Seconds(), 0, 0)
		sample.SetGear(2 + d.next/2000)
		testkit.Check(d.t, d.Record(&sample))
		if d.next == 100 {
			var err error
			d.lorry, err = d.AddChild("lorry", "Lorry", map[string]any{"kind": "lorry"})
			testkit.Check(d.t, err)
		}
		if d.next >= 100 && d.next%10 == 0 {
			sample.SetPosition(25+10*now.Seconds(), 0, 0)
			testkit.Check(d.t, d.lorry.Record(&sample))
		}
	}
}

// hasText is a condition for waitFor.
func hasText(selector, text string) string {
	return fmt.Sprintf(`$(%q)?.textContent.includes(%q)`, selector, text)
}

// editByKeys presses keys that make an edit, and waits for the page to follow.
func (b *tab) editByKeys(keys string) {
	b.t.Helper()
	b.eval(`$("#edit-status").textContent = ""`)
	for _, key := range keys {
		b.pressKey(string(key))
	}
	b.waitForSaves("#edit-status")
}

const isLorryDrawn = `$(".road-user[data-id=lorry]")?.getBoundingClientRect().width > 0`

func TestAnInstructorFollowsADriveFromTheWallToItsVerdict(t *testing.T) {
	for name, browse := range map[string]func(*site, *testing.T) *tab{"Chromium": (*site).browse, "Firefox": (*site).browseFirefox} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			followToTheVerdict(t, s, browse(s, t))
		})
	}
}

func followToTheVerdict(t *testing.T, s *site, b *tab) {
	b.open("/live")
	b.waitFor(`$("#nobody").checkVisibility()`)
	drive := s.startTrainee(t, "1", hostile)
	drive.driveTo(2)
	b.waitFor(hasText("#wall .tally", "No faults so far"))
	b.shows("#wall", hostile, "Bay 1", "36")
	b.ranNoText()

	b.loadBy(func() { b.clickOn("#wall a") })
	b.waitFor(`$("#now").ariaPressed === "true" && $("#scrub").value === "2" && ` + isLorryDrawn)
	b.eval(`window.isSamePage = true`)
	drive.limit = 5
	drive.driveTo(6)
	drive.limit = 14
	drive.driveTo(10)
	b.waitFor(hasText("#moments [data-type=fault]", "You reached 36 km/h") + ` && $("#scrub").value === "10"`)
	b.shows("#score", "1 provisional")

	b.editByKeys("t" + "too fast" + kb.Enter)
	b.editByKeys("f")
	b.waitFor(hasText("#moments [data-type=note]", "0:10too fast") + " && " + hasText("#score", "2 provisional"))
	if drive.Status().Batches > 0 {
		t.Error("the drive has a batch already")
	}

	// The cursor stays where it is put while the drive goes on, past its first batch.
	b.pressKey("k")
	b.seek(tacho.Second / 2)
	drive.driveTo(45)
	b.waitFor(`$("#scrub").max === "45"`)
	b.is(`[$("#scrub").value, $("#now").textContent, `+isLorryDrawn+`]`, "0.5,Back to now,false")
	for _, seconds := range []float64{0.5, 2.005, 29.995, 33} {
		b.seek(tacho.FromSeconds(seconds))
		within := tacho.DefaultChannel(tacho.Steering).Tolerance + 0.5 // It is shown in whole degrees.
		const steering = `parseFloat($("#labels [data-channel=steering] b").textContent)`
		b.is(fmt.Sprintf("Math.abs(%s - %g) <= %g", steering, 20*math.Sin(seconds), within), "true")
	}
	b.clickOn("#now")
	b.waitFor(`$("#scrub").value === "45" && ` + isLorryDrawn)
	b.shows(".gauges .gear", "4")
	b.look("live-replay")
	if b.isChromium() {
		b.do(chromedp.EmulateViewport(820, 1180))
		b.look("live-replay-tablet")
	}
	b.editByKeys("t" + "better" + kb.Enter)

	drive.driveTo(50)
	drive.End()
	b.waitFor(hasText("#score", "87 passed"))
	b.shows("#moments", "You reached 36 km/h", "too fast", "0:45better", "observation")
	b.is(`[window.isSamePage, $("#scrub").max, $("#now").checkVisibility(), $("option[value=trim]").disabled]`, "true,50,false,false")
	b.ranNoText()

	b.open("/live")
	b.waitFor(hasText("#ended .badge", "passed 87"))
	b.loadBy(func() { b.clickOn("#ended a") })
	b.waitFor(hasText("#score", "87 passed"))
}

func TestTheWallPutsFirstWhatNeedsAttention(t *testing.T) {
	s := newSite(t)
	twin := s.twin(t)
	b := twin.browse(t)
	b.open("/live")
	s.Send(t, testkit.Drive("5", 100, 1))
	drives := map[string]*trainee{}
	for id, driver := range map[string]string{"1": "Ann", "2": "Bo", "3": "Cy", "4": "Di", "5": "Ed"} {
		drives[id] = s.startTrainee(t, id, driver)
		drives[id].driveTo(10)
	}
	testkit.Check(t, drives["2"].Mark("off_road", hostile))
	testkit.Check(t, drives["3"].Mark("collision", "lorry"))
	testkit.Check(t, drives["4"].Mark("red_light", ""))
	b.waitFor(`$("#wall").children.length === 5`)
	drives["4"].End()

	// Once they have all paused, only their faults set them apart.
	const order = `[...document.querySelectorAll(".wall a")].map((a) => a.dataset.id + " " + a.querySelector(".badge").textContent).join()`
	b.waitFor(order + ` === "3 Paused,2 Paused,1 Paused,5 Will be refused,4 failed 100"`)
	b.shows(`[data-id="2"]`, "1 fault so far · provisional", "You left the road ("+hostile)
	b.is(`[$(".alarming").dataset.id, $("[data-id='5']").href, $("#status").textContent]`, "3,,4 in progress")
	b.ranNoText()
	b.look("live")
	b.do(chromedp.EmulateViewport(820, 1180))
	b.look("live-tablet")

	s.Ask(t, "POST /api/v1/sessions/4/journal", `{"dismiss_fault": {"kind": "red_light", "t": 10, "reason": "amber"}}`).Is(t, 200)
	b.waitFor(hasText("#ended .badge", "passed 100"))
	s.Ask(t, "DELETE /api/v1/sessions/4?purge=true", "").Is(t, 200)
	b.waitFor(`!$("#ended a")`)
}

func TestAColleaguesEditsShowAtOnceFromAnotherIngester(t *testing.T) {
	s := newSite(t)
	twin := s.twin(t)
	b := twin.browse(t)
	drive := s.startTrainee(t, "1", "Ann")
	drive.driveTo(8)
	testkit.Eventually(t, "the drive", func() bool {
		return s.Ask(t, "GET /api/v1/sessions/1", "").Status == 200 && twin.Ask(t, "GET /api/v1/sessions/1", "").Status == 200
	})
	b.openReplay("/sessions/1") // It has no report yet, so this leads to the replay.
	b.do(typeIn(noteText, "Half typed"))
	note := func(text string) {
		s.Ask(t, "POST /api/v1/sessions/1/journal?author=Bea", `{"note": {"t": 1, "text": "`+text+`"}}`).Is(t, 200)
	}
	shown := func(text string) { b.waitFor(hasText("#moments", text) + " && " + hasText("#journal", text)) }
	note("Before any batch")
	shown("Before any batch")

	drive.driveTo(35)
	s.Drain(t)
	b.waitFor(`$("#scrub").value === "35"`)
	note("While recording")
	shown("While recording")
	testkit.Check(t, drive.Wait(t.Context()).Err)
	b.waitFor(hasText("#score", "100 passed"))
	note("Sealed")
	shown("Sealed")
	b.is(`[$("`+noteText+`").value, $("[data-edit=note] [name=t]").value]`, "Half typed,8")
	b.is(`dispatchEvent(new Event("beforeunload", {cancelable: true}))`, "false")
	b.edit(typeIn(noteText, kb.Enter))
	b.shows("#moments", "0:08Half typed")

	b.open("/sessions/1")
	note("On the report")
	b.waitFor(hasText("#notes", "On the report"))
}

func TestAPageSaysHowItsDriveIsGoingAndKeepsWhatIsBegun(t *testing.T) {
	s := newSite(t)
	b := s.browse(t)
	drive := s.startTrainee(t, "1", "Ann")
	drive.driveTo(5)
	testkit.Check(t, drive.Mark("off_road", ""))
	testkit.Eventually(t, "the drive", func() bool { return s.Ask(t, "GET /api/v1/sessions/1", "").Status == 200 })
	b.openReplay("/sessions/1/replay")
	b.waitFor(hasText("#now", "Paused") + " && " + hasText("#stage-note", "stopped sending"))

	b.fill("#edit-kind", "add_fault")
	b.do(typeIn("[data-edit=add_fault] [name=detail]", "Wide"+kb.Escape))
	drive.driveTo(9)
	b.waitFor(`$("#scrub").value === "9"`)
	b.clickOn("#moments [data-type=fault] .edits button")
	b.editByKeys("cone" + kb.Enter)
	b.editByKeys("f")
	b.shows("#edit-status", "fault at 0:09.0")
	b.fill("#edit-kind", "add_fault")
	b.is(`$("[data-edit=add_fault] [name=t]").value`, "5")

	drive.Interrupt()
	b.waitFor(hasText("#why-no-score", "There is no score, because"))
	b.is(`$("[data-edit=add_fault] [name=t]").value`, "5")
}
