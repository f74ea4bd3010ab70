//go:build outside

package pages_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/server"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

// emptyServer runs a whole server on a store that has nothing but its first token.
func emptyServer(t *testing.T) (s *site, natsURL, secret string) {
	files, err := store.Open(t.TempDir(), disk.OS{})
	testkit.Check(t, err)
	t.Cleanup(files.Close)
	token, secret := access.NewToken("office", access.Admin)
	testkit.Check(t, access.NewTokenFiles(files.Blobs()).Save(token))
	broker := server.BrokerConfig{Listen: testkit.FreeAddress(t)}
	service, err := server.New(t.Context(), server.Config{Store: files, Zone: time.UTC, HTTPAddress: "127.0.0.1:0", Broker: broker, Log: rig.Quiet})
	testkit.Check(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = service.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		service.Close()
	})
	return &site{&apitest.Site{Base: service.HTTPURL()}}, "nats://" + broker.Listen, secret
}

// All is done in the browser, but for the first token and the drives.
func TestAManagerTakesAClassThroughACourse(t *testing.T) {
	s, natsURL, secret := emptyServer(t)
	b := s.browse(t)
	b.open("/tokens")
	b.load(typeIn("#token", secret), click("#enter"))
	b.load(typeIn("#make [name=sees]", "Everyone"), typeIn("#make [name=role]", "Sampler"), typeIn("#make [name=name]", "bay-1"), click("#make button"))
	rigConfig := sampler.Config{URL: natsURL, NoSpool: true, NATS: []nats.Option{nats.Token(b.eval(`$("#secret").value`))}}
	lessons := demo.Lessons(time.Now())
	careless := lessons[slices.IndexFunc(lessons, func(l demo.Lesson) bool { return l.Session.ID == "sim-careless-1" })]
	testkit.Check(t, careless.Send(t.Context(), rigConfig))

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
	lesson := lessons[0]
	lesson.Session.Driver = ""
	lesson.Session.StartedAt = time.Now()
	testkit.Check(t, lesson.Send(t.Context(), rigConfig))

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

	// Kinder rules pass the other trainee's drive, and so finish the class.
	b.do(chromedp.EmulateViewport(windowWidth, windowHeight))
	b.open("/rules")
	b.fill("[name=pass_mark]", "0")
	for _, kind := range []string{"collision", "red_light", "wrong_way"} {
		b.fill("[name="+kind+"]", "serious")
	}
	b.load(click("#try"))
	b.look("rules-preview")
	b.shows("#result", "1 verdict would change", "Trainee 2", "Failed", "Passed")
	b.load(click("[value=rebuild]"))
	b.open(class)
	b.shows("#finished", "2 of 2 have finished")

	// That trainee signs in by a link, and sees only their own drive.
	b.open("/tokens")
	b.load(typeIn("#make [name=sees]", "Trainee 2"), click("#make button"))
	b.open(strings.TrimPrefix(b.eval(`$("#link").value`), s.Base))
	b.waitFor(`$("#by-link").checkVisibility()`)
	b.load(click("#enter"))
	b.look("trainee-signed-in")
	b.shows("main", "Trainee 2", "Car")
	if page := b.eval(`document.body.innerHTML`); strings.Contains(page, "Trainee 1") || strings.Contains(page, lesson.Session.ID) {
		t.Error("the trainee's page tells of the other")
	}
}
