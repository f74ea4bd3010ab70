package outbox_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/outbox"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestAMessageThatFailsHoldsUpOnlyItsOwnDrive(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusInternalServerError} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			c := newCentre(t)
			p := c.start()
			c.hook.Answer(func(got testkit.Received, _ http.Header) int {
				if strings.Contains(got.Body, "odd") {
					return status
				}
				return http.StatusOK
			})
			c.drive("a", "odd")
			c.expect()
			c.edit("a", journal.Edit{Driver: new("d-17")})
			c.drive("b", "d-17")
			c.expect(`"d-17" passed b`)

			waiting := p.Status()[0].Oldest
			if len(waiting) != 3 || !strings.Contains(waiting[0].Why, fmt.Sprint(status)) || !strings.Contains(waiting[1].Why, "earlier") {
				t.Fatalf("waiting: %+v", waiting)
			}
			testkit.Check(t, p.Discard("webhook", waiting[0].ID))
			c.expect(`void `, `"d-17" passed a`)
		})
	}
}

func TestAnotherIngestersMessageGoesFirst(t *testing.T) {
	c := newCentre(t)
	first, second := c.start(), c.start()
	c.drive("a", "d-17")
	testkit.Check(t, first.Note(t.Context(), false))
	c.running = []*process{second}
	c.fail("a")
	c.expect(`"d-17" passed a`, `void "d-17" passed a`, `"d-17" failed a`)
	first.Send(t.Context())
	if requests := len(c.hook.Requests()); requests != 3 || first.Status()[0].Waiting != 0 {
		t.Errorf("%d requests, and %+v", requests, first.Status()[0])
	}
}

func TestEachFailureIsExplainedAndLosesNothing(t *testing.T) {
	c := newCentre(t)
	p := c.start()
	elsewhere := testkit.NewReceiver(t)
	for i, test := range []struct {
		status int
		why    string
		// tries is how many of two new messages are sent.
		tries int
	}{
		{http.StatusTemporaryRedirect, "redirects are not followed", 2},
		{http.StatusUnauthorized, "check the credentials", 2},
		{http.StatusGone, "until you try again", 1},
		{http.StatusTooManyRequests, "429 Too Many Requests", 1},
		{testkit.Hang, "did not answer in time", 0},
	} {
		c.hook.Answer(func(_ testkit.Received, header http.Header) int {
			header.Set("Location", elsewhere.URL)
			header.Set("Retry-After", "600")
			return test.status
		})
		if test.status == testkit.Hang {
			p.SetTimeout(50 * time.Millisecond)
		}
		before := len(c.hook.Requests())
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		c.drive(a, "d-17")
		c.drive(b, "d-17")
		c.expect()
		status := p.Status()[0]
		tried := map[string]bool{}
		for _, got := range c.hook.Requests()[before:] {
			tried[got.ID] = true
		}
		if status.Waiting != 2 || !strings.Contains(status.Outage, test.why) || (test.tries > 0 && len(tried) != test.tries) {
			t.Errorf("after %d: %d were tried, and %+v", test.status, len(tried), status)
		}
		if shown := fmt.Sprint(p.Status()); strings.Contains(shown, "hidden") {
			t.Errorf("the status has a secret: %s", shown)
		}
		p.SetTimeout(time.Minute)
		c.recover()
		c.expect(`"d-17" passed `+a, `"d-17" passed `+b)
	}
	if len(elsewhere.Requests()) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestAReceiverThatIsDownIsNotSentTheWholeList(t *testing.T) {
	c := newCentre(t)
	p := c.start()
	for i := range 10 {
		c.drive(fmt.Sprint("a", i), "d-17")
	}
	testkit.Check(t, p.Note(t.Context(), false))
	c.running = nil
	c.hook.AnswerAll(http.StatusBadGateway)
	c.lrs.AnswerAll(http.StatusConflict) // It has the statements already.
	p = c.start()
	c.expect()
	status := p.Status()
	if requests := len(c.hook.Requests()); requests > 2 || status[0].Waiting != 10 || status[1].Waiting != 0 {
		t.Errorf("%d requests, with %d webhooks and %d statements waiting", requests, status[0].Waiting, status[1].Waiting)
	}
}

func TestWaitsDoubleUpToALimit(t *testing.T) {
	for failures, least := range map[int]time.Duration{1: time.Second, 4: 8 * time.Second, 30: time.Hour, 9999: time.Hour} {
		if wait := outbox.Backoff(failures, time.Hour); wait < least || wait > least+least/5 {
			t.Errorf("after %d failures the wait is %v; want about %v", failures, wait, least)
		}
	}
}

// The disk fails at each write in turn, while a verdict is noted and sent.
func TestACrashAtAnyWriteLosesAndDoublesNothing(t *testing.T) {
	c := newCentre(t)
	testkit.Check(t, c.open(c.dir, disk.OS{}, c.webhook()).Note(t.Context(), true))
	c.drive("a", "d-17")
	for crash, crashed := 0, true; crashed; crash++ {
		dir := filepath.Join(t.TempDir(), "data")
		testkit.Check(t, os.CopyFS(dir, os.DirFS(c.dir)))
		c.hook = testkit.NewReceiver(t)
		failing := &failingDisk{left: -1}
		p := c.open(dir, failing, c.webhook())
		failing.left = crash
		_ = p.Note(t.Context(), true) // It fails wherever the disk does.
		p.Send(t.Context())
		crashed = failing.left == 0

		p = c.open(dir, disk.OS{}, c.webhook())
		p.List(t.Context())
		testkit.Check(t, p.Note(t.Context(), true))
		p.List(t.Context())
		p.Send(t.Context())
		left, _ := filepath.Glob(filepath.Join(dir, "outbox", "webhook", "waiting", "*"))
		bodies, _ := filepath.Glob(filepath.Join(dir, "sessions", "a", "outbox", "webhook", "bodies", "*"))
		if story := c.story(); len(story) != 1 || len(left)+len(bodies) > 0 {
			t.Fatalf("after a crash at write %d: sent %q, and left %q and %q", crash, story, left, bodies)
		}
		if !crashed && crash < 5 {
			t.Errorf("there were only %d writes", crash)
		}
	}
}

// failingDisk lets a number of files be named or removed, and then no more. A negative number is no limit.
type failingDisk struct {
	disk.OS
	left int
}

func (d *failingDisk) do(write func() error) error {
	if d.left == 0 {
		return os.ErrClosed
	}
	d.left--
	return write()
}

func (d *failingDisk) Link(from, to string) error {
	return d.do(func() error { return d.OS.Link(from, to) })
}

func (d *failingDisk) Rename(from, to string) error {
	return d.do(func() error { return d.OS.Rename(from, to) })
}

func (d *failingDisk) RemoveAll(path string) error {
	return d.do(func() error { return d.OS.RemoveAll(path) })
}
