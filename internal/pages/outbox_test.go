package pages_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/outbox"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// sendResults gives a site a webhook. The drives that it has by then are earlier results.
func (s *site) sendResults(t *testing.T, hook *testkit.Receiver) {
	address, err := outbox.ParseURL(hook.URL + "/hidden-path")
	testkit.Check(t, err)
	receiver, err := outbox.Webhook(address, testkit.WebhookSecret, nil)
	testkit.Check(t, err)
	s.Server.Outbox = outbox.New(s.Server.Archive, s.Server.Catalog, []outbox.Receiver{receiver}, rig.Quiet)
	s.Server.Outbox.Begin(t.Context())
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Server.Outbox.Run(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
}

func TestTheOutboxPageShowsWhatWaitsAndSendsIt(t *testing.T) {
	s := newSite(t)
	post := func(form string, status int, parts ...string) {
		t.Helper()
		s.Ask(t, "POST /outbox", form, "Content-Type", "application/x-www-form-urlencoded").Is(t, status, parts...)
	}
	awaitPage := func(text string) {
		t.Helper()
		testkit.Eventually(t, text, func() bool { return strings.Contains(s.Ask(t, "GET /outbox", "").Body, text) })
	}
	s.Ask(t, "GET /outbox", "").Is(t, http.StatusOK, "Results stay in Tacho")
	post("receiver=webhook&action=try", http.StatusBadRequest, "no such receiver")

	drive := testkit.Drive("a", 90, 1)
	drive.Session.Reports = []string{"collision"}
	drive.Session.MaxGap = 5 * tacho.Second
	s.Send(t, drive)
	hook := testkit.NewReceiver(t)
	hook.AnswerAll(http.StatusGone)
	s.sendResults(t, hook)
	s.Ask(t, "GET /outbox", "").Is(t, http.StatusOK, hook.URL+"<", "was 1 result", "only if you ask")

	post("receiver=webhook&action=earlier&from=soon", http.StatusBadRequest, `value="soon"`, "Give a day")
	post("receiver=webhook&action=earlier&from=2026-01-05", http.StatusSeeOther)
	awaitPage("It answered 410 Gone")
	s.Ask(t, "GET /outbox", "").Is(t, http.StatusOK, `href="/sessions/a"`, "Tried once", "from 5 Jan 2026 on")

	hook.AnswerAll(http.StatusOK)
	post("receiver=webhook&action=try", http.StatusSeeOther)
	awaitPage("<dd>Nothing</dd>")
	if taken := hook.Taken(); len(taken) != 1 {
		t.Errorf("the receiver took %+v", taken)
	}
}
