package outbox_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/outbox"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

var (
	seven = roster.Person{ID: "trainee-7", Name: "Trainee 7", Email: "seven@example.org", Classes: []string{"spring"}}
	eight = roster.Person{ID: "trainee-8", Name: "Trainee 8", Classes: []string{"spring"}}
	// school has a course that takes two passes in town.
	school = roster.Change{
		People:  []roster.Person{seven, eight},
		Classes: []roster.Class{{ID: "spring", Name: "Spring", Course: "basic"}},
		Courses: []roster.Course{{ID: "basic", Name: "Basic", Lessons: []roster.Lesson{{Scenario: "town", Passes: 2}}}},
	}
)

// centre is a store, and a receiver of each kind.
type centre struct {
	*testing.T
	dir       string
	idle      *rig.Idle
	ingester  *rig.Ingester
	hook, lrs *testkit.Receiver
	// running are the outboxes that hear of changes.
	running []*process
	// checked counts the webhooks that expect has seen.
	checked int
	drives  int
}

// process is the part of one ingester that sends results.
type process struct {
	*outbox.Outbox
	catalog *catalog.Catalog
}

func newCentre(t *testing.T) *centre {
	t.Parallel()
	dir := t.TempDir()
	c := &centre{T: t, dir: dir, idle: rig.NewIdle(t), hook: testkit.NewReceiver(t), lrs: testkit.NewReceiver(t)}
	c.ingester = c.idle.InFolder(dir, disk.OS{})
	return c
}

func (c *centre) url(text string) *url.URL {
	address, err := outbox.ParseURL(text)
	testkit.Check(c, err)
	return address
}

func (c *centre) webhook() outbox.Receiver {
	receiver, err := outbox.Webhook(c.url(c.hook.URL+"/hidden-path"), testkit.WebhookSecret, c.url("https://tacho.example.org"))
	testkit.Check(c, err)
	return receiver
}

func (c *centre) xapi() outbox.Receiver {
	return outbox.XAPI(outbox.LRS{
		Endpoint:  c.url(c.lrs.URL + "/xapi/"),
		User:      "key",
		Password:  "hidden",
		PublicURL: c.url("https://tacho.example.org/"),
	})
}

// open returns an outbox that shares nothing but the folder with the others.
func (c *centre) open(dir string, fsys disk.FS, receivers ...outbox.Receiver) *process {
	files, err := store.Open(dir, fsys)
	testkit.Check(c, err)
	return c.openIn(files, receivers...)
}

func (c *centre) openIn(files *store.Store, receivers ...outbox.Receiver) *process {
	c.Cleanup(files.Close)
	sessions := archive.New(files, nil, rig.Quiet)
	index := catalog.New(filepath.Join(c.TempDir(), "c.db"), catalog.SourceOf(sessions), time.UTC, rig.Quiet)
	c.Cleanup(index.Close)
	return &process{outbox.New(sessions, index, receivers, rig.Quiet), index}
}

// start adds an ingester with both receivers.
func (c *centre) start() *process {
	p := c.open(c.dir, disk.OS{}, c.webhook(), c.xapi())
	p.List(c.Context())
	testkit.Check(c, p.Note(c.Context(), true))
	c.running = append(c.running, p)
	return p
}

func (c *centre) changed(id string) {
	for _, p := range c.running {
		p.catalog.Changed(id)
		p.Changed(id)
	}
}

// drive saves a short drive in town, which fails if it has a collision.
func (c *centre) drive(id, driver string, marks ...string) {
	batch := testkit.Drive(id, 90, 1)
	c.drives++
	batch.Session.Driver = driver
	batch.Session.StartedAt = time.Date(2026, 1, c.drives, 9, 0, 0, 0, time.UTC)
	batch.Session.Reports = []string{"collision"}
	batch.Session.MaxGap = 5 * tacho.Second
	for _, kind := range marks {
		batch.Marks = append(batch.Marks, tacho.Mark{T: tacho.Second / 2, Kind: kind})
	}
	if !c.ingester.Deliver(c, batch) {
		c.Fatalf("%s was not saved", id)
	}
	c.changed(id)
}

func (c *centre) edit(id string, edit journal.Edit) {
	testkit.Check(c, c.ingester.Edit(c.Context(), id, edit))
	c.changed(id)
}

// fail adds a collision, as a session's next edit.
func (c *centre) fail(id string) {
	c.edit(id, journal.Edit{Correction: journal.Correction{AddMark: &journal.AddMark{T: 0.5, Kind: "collision"}}})
}

func (c *centre) purge(id string) {
	testkit.Check(c, c.ingester.Purge(c.Context(), id))
	c.changed(id)
}

func (c *centre) change(change roster.Change) {
	_, err := c.ingester.Roster().Update("", func(*roster.Roster) (roster.Change, error) { return change, nil })
	testkit.Check(c, err)
}

// work lets each ingester do all that is due.
func (c *centre) work() {
	c.Helper()
	for _, p := range c.running {
		testkit.Check(c, p.Note(c.Context(), false))
		p.Send(c.Context())
	}
}

// recover has the receivers take everything, and ends every wait.
func (c *centre) recover() {
	c.hook.AnswerAll(200)
	c.lrs.AnswerAll(204)
	for _, p := range c.running {
		testkit.Check(c, p.TryNow("webhook"))
		testkit.Check(c, p.TryNow("xapi"))
	}
}

// story describes the webhooks that were taken, in order.
func (c *centre) story() []string {
	var lines []string
	byID := map[string]string{}
	for _, got := range c.hook.Taken() {
		var payload struct {
			Type string
			Data struct {
				Session string `json:"session_id"`
				Driver  string
				Voids   string
				Person  struct{ ID string }
				Course  struct{ ID string }
			}
		}
		testkit.Check(c, json.Unmarshal([]byte(got.Body), &payload))
		data := payload.Data
		who := data.Person.ID
		if who == "" {
			who = fmt.Sprintf("%q", data.Driver)
		}
		_, what, _ := strings.Cut(payload.Type, ".")
		line := fmt.Sprintf("%s %s %s", who, what, data.Session+data.Course.ID)
		if payload.Type == "result.voided" {
			line = "void " + byID[data.Voids]
		}
		byID[got.ID] = line
		lines = append(lines, line)
	}
	return lines
}

// expect does the work, and checks the webhooks that are new. Those about one result must be in order.
func (c *centre) expect(want ...string) {
	c.Helper()
	c.work()
	story := c.story()
	got := slices.Clone(story[c.checked:])
	c.checked = len(story)
	byResult := func(a, b string) int {
		return strings.Compare(a[strings.LastIndex(a, " "):], b[strings.LastIndex(b, " "):])
	}
	slices.SortStableFunc(got, byResult)
	slices.SortStableFunc(want, byResult)
	if !slices.Equal(got, want) {
		c.Errorf("got %q; want %q", got, want)
	}
}

// holders returns the files under a folder of the store whose name or content has a text, in any case.
func (c *centre) holders(under, text string) (found []string) {
	testkit.Check(c, filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(strings.TrimPrefix(path, c.dir))
		if err != nil || !strings.Contains(name, under) {
			return err
		}
		var content []byte
		if !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		if strings.Contains(strings.ToLower(name+string(content)), strings.ToLower(text)) {
			found = append(found, name)
		}
		return err
	}))
	return found
}
