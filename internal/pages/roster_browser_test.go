//go:build outside

package pages_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/sampler"
)

func TestAManagerTakesAClassThroughACourse(t *testing.T) {
	s := newSite(t)
	s.Teach(t, "careless-1")
	b := s.browse(t)

	b.open("/classes")
	b.load(click(`#first-class a[href="/courses"]`))
	b.load(typeIn("#add [name=name]", "Car"), typeIn("#add [name=scenario]", "town"), click("#add .primary"))
	b.load(click(`a[href="/classes#add"]`))
	b.load(typeIn("#add [name=name]", "Spring"), typeIn("#add select", "Car"), click("#add .primary"))
	class := b.eval("location.pathname")

	file := filepath.Join(t.TempDir(), "people.csv")
	const sheet = "\ufeffFirst name;Last name;Email\r\nTrainee;1;t1@example.org\r\n;;\r\nTrainee;2;\r\n"
	testkit.Check(t, os.WriteFile(file, []byte(sheet), 0o600))
	b.load(click(`#edit a[href^="/roster/import"]`))
	b.load(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{file}), click("[value=preview]"))
	b.shows("#preview", "People to add: 2", "New person, joins Spring")
	b.load(click("[value=import]"))
	b.load(click("#imported .primary"))
	b.shows("#finished", "0 of 2 have finished")

	b.load(click(`a[href^="/rigs?class"]`))
	b.load(typeIn("[name=rig]", "sim-bay-1"), typeIn("[name=trainee]", "trainee 1"), click("#seat h2"), click("[value=seat]"))
	b.shows("#seats", "sim-bay-1", "Trainee 1")
	lesson := demo.Lessons(time.Now())[0]
	lesson.Session.Driver = ""
	lesson.Session.StartedAt = time.Now()
	testkit.Check(t, lesson.Send(t.Context(), sampler.Config{URL: s.URL, NoSpool: true}))

	b.open("/people")
	b.load(typeIn("[name=owner]", "Trainee 2"), click("#unclaimed h2"), click("[value=claim]"))

	b.do(chromedp.EmulateViewport(390, 800))
	b.open(class)
	b.look("class-on-a-phone")
	b.shows("#finished", "1 of 2 has finished", "Under way 1")
	b.load(click("#progress .done"))
	b.shows("#results", "Trainee 1")
	b.open(class + "?show=finished")
	b.load(click("#progress th a"))
	b.load(click(`a[href$="/transcript"]`))
	b.shows(".transcript", "Transcript of Trainee 1", "Finished", "Passed")
}
