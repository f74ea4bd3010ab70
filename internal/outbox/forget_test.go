package outbox_test

import (
	"net/http"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/outbox"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestForgetLeavesNoTraceAndSendsNoMore(t *testing.T) {
	for _, by := range []string{"the same outbox", "one that is not configured"} {
		t.Run(by, func(t *testing.T) {
			c := newCentre(t)
			p := c.start()
			c.hook.AnswerAll(http.StatusBadGateway)
			c.lrs.AnswerAll(http.StatusBadGateway)
			c.drive("given-away", "trainee 7") // It is noted before the roster has them.
			c.expect()
			c.change(school)
			c.drive("a", "Trainee 7")
			c.drive("b", "Trainee 7")
			c.expect()
			c.edit("given-away", journal.Edit{Driver: new("Trainee 8")})
			c.expect()
			traces := []string{seven.ID, seven.Name, seven.Email}
			for _, trace := range traces {
				if len(c.holders("outbox", trace)) == 0 {
					t.Fatalf("nothing that waits has %q", trace)
				}
			}

			c.purge("a")
			c.purge("b")
			if by != "the same outbox" {
				p = c.open(c.dir, disk.OS{})
			}
			testkit.Check(t, p.Forget(t.Context(), seven.ID))
			for _, trace := range traces {
				if left := c.holders("outbox", trace); len(left) > 0 {
					t.Errorf("%q still have %q", left, trace)
				}
			}
			c.recover()
			c.expect(`trainee-8 passed given-away`)
			c.change(roster.Change{RemovePeople: []string{seven.ID}})
			c.expect()
			if statements := c.lrs.Taken(); len(statements) != 1 {
				t.Errorf("the statements are %+v", statements)
			}
		})
	}
}

func TestForgetSparesWhoeverHasTheNameNow(t *testing.T) {
	c := newCentre(t)
	c.change(school)
	// A name passes from a person who leaves only within one change.
	c.change(roster.Change{RemovePeople: []string{seven.ID}, People: []roster.Person{{ID: "namesake", Name: seven.Name}}})
	p := c.start()
	c.drive("a", seven.Name)
	testkit.Check(t, p.Note(t.Context(), false))
	testkit.Check(t, p.Forget(t.Context(), seven.ID))
	c.expect(`namesake passed a`)
}

func TestAPurgeTakesWhatWaitsButNotAVoid(t *testing.T) {
	c := newCentre(t)
	c.start()
	c.drive("a", "Trainee 7")
	c.expect(`"Trainee 7" passed a`)
	c.hook.AnswerAll(http.StatusBadGateway)
	c.edit("a", journal.Edit{Deleted: new(true)})
	c.drive("b", "Trainee 7")
	c.expect()

	c.running = nil
	c.purge("a")
	c.purge("b")
	if left := c.holders("", "Trainee 7"); len(left) > 0 {
		t.Errorf("%q still name the driver", left)
	}
	p := c.start()
	c.recover()
	c.expect(`void "Trainee 7" passed a`)
	if left := c.holders("waiting/", ""); len(left) > 0 || p.Status()[0].Waiting > 0 {
		t.Errorf("%q still wait", left)
	}
}

func TestWithNoReceiverNothingIsStored(t *testing.T) {
	c := newCentre(t)
	c.drive("a", "Trainee 7")
	for _, o := range []*outbox.Outbox{nil, c.open(c.dir, disk.OS{}).Outbox} {
		o.Begin(t.Context())
		o.Changed("a")
		o.Run(t.Context())
		testkit.Check(t, o.Forget(t.Context(), seven.ID))
	}
	if files := c.holders("outbox", ""); len(files) > 0 {
		t.Errorf("there are %q", files)
	}
}
