//go:build outside

package pages_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// dropFiles drags files from the desktop, and lets go of them over the page.
func (b *tab) dropFiles(paths ...string) {
	b.t.Helper()
	data := &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1}
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		_, err := chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: step, X: 200, Y: 300, Data: data})
		testkit.Check(b.t, err)
	}
}

// fileCard returns the selector of the nth file of the import.
func fileCard(n int) string { return fmt.Sprintf(".import-file:nth-child(%d)", n) }

func (b *tab) waitForState(card, state string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`$(%q)?.dataset.state === %q`, card, state))
}

// correctColumn chooses from the menu "read-as" or "unit" of a column, and waits for the file's new state.
func (b *tab) correctColumn(card string, position int, menu, value, state string) {
	b.t.Helper()
	b.fill(fmt.Sprintf("%s tbody tr:nth-child(%d) .%s", card, position, menu), value)
	b.waitForState(card, state)
}

// browseImport opens the results in Berlin. Refusals are what the import is for, so the console may log them.
func (s *site) browseImport(t *testing.T) *tab {
	b := s.browse(t)
	b.refusals.Store(true)
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Europe/Berlin"})
	testkit.Check(t, err)
	b.open("/")
	return b
}

// savedDrive waits for a file to be saved, checks its values at a time, and returns the session that its link leads to.
func (s *site) savedDrive(b *tab, card string, at float64, want map[string]float64) (session api.Session) {
	b.t.Helper()
	b.waitForState(card, "saved")
	address := "GET /api/v1" + b.eval(fmt.Sprintf(`$(%q).pathname`, card+" .outcome a"))
	s.Ask(b.t, address, "").Into(b.t, &session)
	var moment struct{ Values map[string]float64 }
	s.Ask(b.t, fmt.Sprintf("%s/state?t=%g", address, at), "").Into(b.t, &moment)
	for name, value := range want {
		if got, found := moment.Values[name]; !found || math.Abs(got-value) > tacho.DefaultChannel(name).Tolerance {
			b.t.Errorf("%s has the %s %g; want %g", session.ID, name, got, value)
		}
	}
	return session
}

func TestAManagerImportsAFileInKilometresAnHour(t *testing.T) {
	s := newSite(t)
	b := s.browseImport(t)
	b.look("import-empty")

	file := "time,speed,speedLimit,<img src=x>\n"
	for second := range 11 {
		file += fmt.Sprintf("2025-07-01 12:00:%02d,%d,80,<b>x</b>\n", second, 62+second)
	}
	card := fileCard(1)
	b.dropFiles(testkit.WriteFile(t, "lesson #1 & 'more'.csv", file))
	b.waitForState(card, "refused")
	b.shows(card+" .problem", `"speed" states no unit`)
	b.shows(card+" tbody", "62 to 72", "which is 223.2 to 259.2 km/h", "m/s (assumed)", "<img src=x>", "<b>x</b>")
	b.look("import-refused")
	if got := b.eval(`[$("#import img, #import b"), $("[name=send]").disabled, /profile|--/.test($(".problem").textContent)]`); got != ",true,false" {
		t.Errorf("markup from the file, a way to send, or talk of profiles: %s", got)
	}

	b.correctColumn(card, 2, "unit", "km/h", "refused")
	b.shows(card+" .problem", `"speedLimit" states no unit`)
	b.correctColumn(card, 3, "unit", "km/h", "ready")
	b.shows(card+" .outline", "11 rows over 0:10.0", "12:00:00")
	b.do(typeIn(card+" [name=driver]", "O'Neil & <Co>"), typeIn(card+" [name=scenario]", "town"))
	b.look("import-ready")

	folder := t.TempDir()
	_, err := chromedp.Call(b.ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder})
	testkit.Check(t, err)
	b.do(click(card + " [name=download]"))
	profile := filepath.Join(folder, "lesson #1 & 'more'.yaml")
	testkit.Eventually(t, "the profile", func() bool { _, err := os.Stat(profile); return err == nil })
	s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200, `"items":[]`)

	b.do(click(card + " [name=send]"))
	want := map[string]float64{tacho.Speed: 20, tacho.SpeedLimit: 22.22}
	saved := s.savedDrive(b, card, 10, want)
	if saved.Name != "lesson #1 & 'more'" || saved.Driver != "O'Neil & <Co>" || saved.Scenario != "town" ||
		!saved.StartedAt.Equal(time.Date(2025, 7, 1, 10, 0, 0, 0, time.UTC)) {
		t.Errorf("%+v", saved)
	}
	b.waitFor(`$("#results")`)
	b.shows("#results", "O'Neil & <Co>")
	b.look("import-saved")

	// The same file comes through the picker, with the profile that was downloaded.
	card = fileCard(2)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#import-picker"), []string{testkit.WriteFile(t, "lesson #1 & 'more'.csv", file)}))
	b.waitForState(card, "refused")
	b.do(chromedp.SetUploadFiles(chromedp.CSS(card+" .profile-picker"), []string{profile}))
	b.waitForState(card, "ready")
	b.do(typeIn(card+" [name=driver]", "O'Neil & <Co>"), typeIn(card+" [name=scenario]", "town\r"))
	if again := s.savedDrive(b, card, 10, want); again.ID != saved.ID {
		t.Errorf("the file is now %s too", again.ID)
	}
	b.shows(card+" .outcome", "here already")
}

func TestAnImportedFileGoesToWhoeverIsSeatedAtItsRig(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	earlier := testkit.Drive("earlier", 100, 1)
	earlier.Session.Rig = "bay-1"
	s.Send(t, earlier)
	s.Ask(t, "PUT /api/v1/people/t7", `{"name":"Trainee 7"}`).Is(t, 200)
	testkit.Check(t, s.Ingester.Roster().Seat("bay-1", "t7", time.UTC))
	b := s.browse(t)
	b.open("/")
	// The drive has no date, so it started when its file was written.
	file := testkit.WriteFile(t, "seated.csv", "time,speed\n0,1\n1,2\n")
	testkit.Check(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Second)))
	card := fileCard(1)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#import-picker"), []string{file}))
	b.waitForState(card, "ready")
	b.do(typeIn(card+" [name=rig]", "bay-1\r"))
	b.waitForState(card, "saved")
	s.Ask(t, "GET /api/v1/sessions?person=t7", "").Is(t, 200, `"name":"seated"`)
}

func TestAManagerImportsSeveralFilesThatEachNeedSomething(t *testing.T) {
	s := newSite(t)
	s.Teach(t, "careless-1")
	b := s.browseImport(t)
	wide := "time,speed" + strings.Repeat(",other", 20) + "\n0,500" + strings.Repeat(",1", 20) + "\n1,500" + strings.Repeat(",2", 20) + "\n"
	b.dropFiles(
		testkit.WriteFile(t, "radians.csv", "time,Speed,SteeringWheelAngle\n0,12,0\n0.5,12,0.8\n1,12,1.6\n"),
		testkit.WriteFile(t, "two speeds.csv", "timestamp,speed,speed\ns,m/s,m/s\n0,10,20\n1,11,21\n"),
		testkit.WriteFile(t, "no clock.csv", "Speed (m/s)\n5\n6\n7\n8\n"),
		testkit.WriteFile(t, "cyrillic.csv", "time,\xd1\xea\xee\xf0\xee\xf1\xf2\xfc\n0,36\n1,36\n"),
		testkit.WriteFile(t, "engine.csv", wide),
		testkit.WriteFile(t, "rig.jsonl", `{"session": {"id": "logged"}}`+"\n"+`{"time": 0, "speed": 3}`+"\n"+`{"time": 1, "speed": 3}`+"\n"+`{"end": true}`+"\n"),
		testkit.WriteFile(t, "book.xlsx", "PK\x03\x04"),
	)
	b.waitForState(fileCard(7), "refused")
	b.shows(fileCard(7), "save it as CSV")
	b.shows("#import-send-all", "1 of 7")
	b.look("import-several")

	b.do(click(fileCard(1) + " [name=suggest]"))
	b.waitForState(fileCard(1), "ready")
	b.shows(fileCard(1)+" .warnings", "steering in rad")
	b.do(click(fileCard(1) + " tr:nth-child(3) .reversed"))
	b.waitForState(fileCard(1), "ready")

	b.correctColumn(fileCard(2), 3, "read-as", "speed", "ready")

	b.fill(fileCard(3)+" [name=rate]", "2")
	b.waitForState(fileCard(3), "ready")
	b.fill(fileCard(3)+" [name=started_at]", "2025-01-10T09:30")

	b.fill(fileCard(4)+" [name=encoding]", "windows-1251")
	b.waitForState(fileCard(4), "refused")
	b.shows(fileCard(4)+" tbody", "Скорость")
	b.correctColumn(fileCard(4), 2, "read-as", "speed", "ready")
	b.correctColumn(fileCard(4), 2, "unit", "km/h", "ready")

	b.fill(fileCard(5)+" [name=profile]", "unreal")
	b.waitForState(fileCard(5), "ready")
	b.shows(fileCard(5)+" .unread", "20 columns")
	b.do(chromedp.EmulateViewport(420, 900))
	b.look("import-narrow")

	b.do(click("#import-send-all"))
	s.savedDrive(b, fileCard(1), 1, map[string]float64{tacho.Steering: -91.67})
	s.savedDrive(b, fileCard(2), 1, map[string]float64{tacho.Speed: 21})
	if dated := s.savedDrive(b, fileCard(3), 1, map[string]float64{tacho.Speed: 7}); dated.StartedAt.UTC().Hour() != 8 {
		t.Error(dated.StartedAt)
	}
	s.savedDrive(b, fileCard(4), 1, map[string]float64{tacho.Speed: 10})
	s.savedDrive(b, fileCard(5), 1, map[string]float64{tacho.Speed: 5})
	s.savedDrive(b, fileCard(6), 1, map[string]float64{tacho.Speed: 3})
	b.waitFor(`$("#drives").textContent === "7"`)
}

func TestAnImportsCorrectionsServeOnlyFilesWithItsTitles(t *testing.T) {
	s := newSite(t)
	b := s.browseImport(t)
	b.dropFiles(
		testkit.WriteFile(t, "a.csv", "time,speed\n0,180\n1,180\n"),
		testkit.WriteFile(t, "b.csv", "time,speed\n0,36\n1,36\n"),
		testkit.WriteFile(t, "crash.csv", "time,speed,mark\n0,30,\n1,30,collision\n2,30,\n"),
		testkit.WriteFile(t, "miles.csv", "time,speed (mph)\n0,45\n1,45\n"),
	)
	b.waitForState(fileCard(4), "ready")
	b.shows(fileCard(2)+" .warnings", "top speed 130 km/h")

	// The menu is worked by keyboard, and keeps the focus while the file is read again.
	b.do(typeIn(fileCard(1)+" tr:nth-child(2) .unit", "km"))
	b.waitForState(fileCard(1), "ready")
	if focused := b.eval(`document.activeElement.value`); focused != "km/h" {
		t.Errorf("the focus is on %q", focused)
	}
	b.do(click(fileCard(1) + " [name=share]"))
	b.waitFor(`$(".shared").textContent`)
	b.shows(fileCard(1)+" .shared", "1 other file.", "same column titles: crash.csv, miles.csv.")
	b.waitForState(fileCard(2), "ready")
	b.do(click("#import-send-all"))
	s.savedDrive(b, fileCard(1), 1, map[string]float64{tacho.Speed: 50})
	s.savedDrive(b, fileCard(2), 1, map[string]float64{tacho.Speed: 10})
	s.savedDrive(b, fileCard(3), 1, map[string]float64{tacho.Speed: 30})
	b.shows(fileCard(3)+" .outcome", "Failed")
	s.savedDrive(b, fileCard(4), 1, map[string]float64{tacho.Speed: 20.12})
}

func TestAResearcherDropsAStudysFolder(t *testing.T) {
	study := filepath.Join(t.TempDir(), "study")
	const text = "t,v,truck\n0,10,36\n1,10,36\n"
	for _, name := range []string{"P7/wet.csv", "P10/wet.csv", "P7/.hidden"} {
		testkit.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(study, name)), 0o700))
		testkit.Check(t, os.WriteFile(filepath.Join(study, name), []byte(text), 0o600))
	}
	profile := testkit.WriteFile(t, "study.yaml", `time: {column: t, unit: s}
path: "P{driver}/{scenario}.csv"
channels: {speed: {column: v, unit: m/s}}
road_users: {lorry: {channels: {speed: {column: truck, unit: km/h}}}}`)

	s := newSite(t)
	b := s.browseImport(t)
	b.dropFiles(t.TempDir())
	b.waitFor(`!$("#import").hidden`)
	b.shows("#import > .problem", "The folder has no files.")

	b.dropFiles(study)
	b.waitForState(fileCard(2), "refused")
	b.is(`document.querySelectorAll(".import-file").length`, "2")
	b.do(chromedp.SetUploadFiles(chromedp.CSS(fileCard(1)+" .profile-picker"), []string{profile}))
	b.waitForState(fileCard(1), "ready")
	b.shows(fileCard(1), "study/P7/wet.csv", "Lorry: speed")
	b.is(fmt.Sprintf(`$(%q).value`, fileCard(1)+" tr:nth-child(3) .unit"), "km/h")
	b.do(click(fileCard(1) + " [name=share]"))
	b.waitForState(fileCard(2), "ready")
	b.is(fmt.Sprintf(`$(%q).placeholder`, fileCard(2)+" [name=driver]"), "10")
	b.look("import-study")
	b.do(click("#import-send-all"))
	for n, driver := range []string{"7", "10"} {
		saved := s.savedDrive(b, fileCard(n+1), 1, map[string]float64{tacho.Speed: 10})
		if saved.Driver != driver || saved.Scenario != "wet" {
			t.Errorf("the driver is %q, and the scenario %q", saved.Driver, saved.Scenario)
		}
	}
}
