//go:build outside

package pages_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestErasingAPersonInABrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive := func(id, driver string) *tacho.Batch {
		batch := testkit.Drive(id, 200, 1)
		batch.Session.Driver = driver
		return batch
	}
	s.Ask(t, "PUT /api/v1/people/trainee-7", `{"name":"Learner <b>VII</b>","email":"seven@example.org"}`).Is(t, 200)
	s.Ask(t, "PUT /api/v1/people/trainee-7", `{"name":"Trainee 7"}`).Is(t, 200)
	s.Ask(t, "PUT /api/v1/people/trainee-8", `{"name":"Trainee 8"}`).Is(t, 200)
	s.Send(t, drive("trainee-7-town", "trainee 7"), drive("early", "Learner <b>VII</b>"), drive("other", "Trainee 8"), drive("tagged", "Trainee 8"))
	s.Ask(t, "PATCH /api/v1/sessions/tagged", `{"add_tags":["with-trainee-7"]}`).Is(t, 200)
	fork := &tacho.Batch{Session: drive("fork", "Trainee 8").Session}
	fork.Session.Fork = &tacho.Fork{ID: "early", T: tacho.Second}
	s.Send(t, fork)
	s.Ask(t, "PATCH /api/v1/sessions/other", `{"name":"Behind Trainee 7"}`).Is(t, 200)

	b := s.browse(t)
	b.refusals.Store(true)
	b.open("/people/trainee-7/erase")
	b.shows("#goes", "Learner <b>VII</b>", "seven@example.org", "no longer have this name", "holds a copy")
	b.shows("#goes", "from notes and edits on other people's drives")
	b.shows("#stays", "tagged", "with-trainee-7")
	b.load(typeIn("#confirm", "Trainee 8"), click("#purge"))
	b.shows("#mistyped", "nothing was erased")
	if typed := b.eval(`$("#confirm").value`); typed != "Trainee 8" {
		t.Errorf("the field has %q", typed)
	}
	for _, width := range []int64{390, 820, 1280} {
		b.do(chromedp.EmulateViewport(width, 900))
		b.look(fmt.Sprint("erase-", width))
	}

	b.load(click("#forks"))
	s.Send(t, drive("late", "Trainee 7"))
	b.load(typeIn("#confirm", "trainee 7"), click("#purge"))
	b.shows("#changed", "not erased")
	b.shows("#drives", "late")
	s.Ask(t, "GET /api/v1/sessions/early", "").Is(t, 200)

	b.load(click("#purge"))
	b.shows("#erased", "3 drives")
	b.shows("#stays", "somebody else's fork")
	b.look("erased")
	s.Ask(t, "GET /api/v1/sessions/late", "").Is(t, 410)
	s.Ask(t, "GET /api/v1/sessions/fork", "").Is(t, 200)
	s.Ask(t, "GET /api/v1/sessions/other", "").Is(t, 200, "Behind (erased)")
	s.Ask(t, "GET /api/v1/people/trainee-7", "").Is(t, 404)
}
