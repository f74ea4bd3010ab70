package cli_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	vocabulary "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// receivers are a webhook's and a learning record store, with the flags that send results to them.
type receivers struct {
	hook, lrs *testkit.Receiver
	flags     []string
}

func newReceivers(t *testing.T) receivers {
	r := receivers{hook: testkit.NewReceiver(t), lrs: testkit.NewReceiver(t)}
	settings := fmt.Sprintf("xapi-url: %s/xapi\nxapi-user: key\nxapi-password: hidden-password\n", r.lrs.URL)
	r.flags = []string{
		"--config", testkit.WriteFile(t, "tacho.yaml", settings),
		"--webhook-url", r.hook.URL + "/hidden-path?key=hidden-query",
		"--webhook-secret-file", testkit.WriteFile(t, "secret", testkit.WebhookSecret+"\n"),
		"--public-url", "https://tacho.example.org",
	}
	return r
}

func (r receivers) answerAll(status int) {
	r.hook.AnswerAll(status)
	r.lrs.AnswerAll(status)
}

// await waits until each receiver has taken a number of messages, and no server has any left.
func (r receivers) await(t *testing.T, count int, servers ...*tacho) {
	t.Helper()
	testkit.Eventually(t, "the results", func() bool { return len(r.hook.Taken()) >= count && len(r.lrs.Taken()) >= count })
	for _, s := range servers {
		s.awaitWaiting(t, 0)
	}
	if hooks, statements := len(r.hook.Taken()), len(r.lrs.Taken()); hooks != count || statements != count {
		t.Errorf("%d webhooks and %d statements; want %d of each", hooks, statements, count)
	}
}

func (s *tacho) awaitWaiting(t *testing.T, count int) {
	t.Helper()
	for _, kind := range []string{"webhook", "xapi"} {
		line := fmt.Sprintf("tacho_outbox_waiting{receiver=%q} %d\n", kind, count)
		testkit.Eventually(t, line, func() bool {
			_, metrics := s.get(t, "/metrics")
			return strings.Contains(string(metrics), line)
		})
	}
}

func passingDrive(id string) *vocabulary.Batch {
	drive := testkit.Drive(id, 90, 1)
	drive.Session.Reports = []string{"collision"}
	drive.Session.MaxGap = 5 * vocabulary.Second
	return drive
}

func TestEveryResultArrivesThroughFailuresAndAKill(t *testing.T) {
	r := newReceivers(t)
	r.answerAll(http.StatusInternalServerError)
	s := serve(t, r.flags...)
	s.publish(t, passingDrive("failing"))
	testkit.Eventually(t, "the reason on the page", func() bool {
		_, page := s.get(t, "/outbox")
		return strings.Count(string(page), "It answered 500") == 2
	})
	_, page := s.get(t, "/outbox")

	r.answerAll(testkit.Hang)
	s.publish(t, passingDrive("hanging"))
	testkit.Eventually(t, "a request that hangs", func() bool {
		requests := r.hook.Requests()
		return requests[len(requests)-1].Status == testkit.Hang
	})
	s.do(t, "sessions", "delete", "failing").ok(t)
	s.publish(t, passingDrive("unnoted")) // It is saved beside the requests that hang.
	s.kill(t)
	logs := s.stderr.String()

	r.answerAll(http.StatusNoContent)
	s.start(t, r.flags...)
	s.ready(t)
	r.await(t, 4, s)
	var bodies string
	for _, got := range r.hook.Taken() {
		bodies += got.Body
	}
	for _, want := range []string{`"failing"`, `"hanging"`, `"unnoted"`, `"voids":"` + r.hook.Requests()[0].ID} {
		if strings.Count(bodies, want) != 1 {
			t.Errorf("want %s once in %s", want, bodies)
		}
	}
	if shown := logs + s.stderr.String() + string(page); strings.Contains(shown, "hidden-") || strings.Contains(shown, "whsec_") {
		t.Errorf("a secret is in %s", shown)
	}
}

func TestTwoIngestersGiveEachResultOneID(t *testing.T) {
	t.Parallel()
	r := newReceivers(t)
	broker := rig.NewBroker(t)
	first, second := newTacho(t), newTacho(t)
	second.data = first.data
	for _, s := range []*tacho{first, second} {
		s.start(t, append([]string{"--nats", broker.URL}, r.flags...)...)
	}
	first.ready(t)
	second.ready(t)

	const drives = 8
	for i := range drives {
		broker.Publish(t, passingDrive(fmt.Sprint("a", i)))
	}
	r.await(t, drives, first, second)
	second.do(t, "sessions", "edit", "a0", "--driver", "d-18").ok(t)
	first.do(t, "sessions", "edit", "a1", "--driver", "d-18").ok(t)
	r.await(t, drives+4, first, second)
}

func TestAnErasureTakesWhatWaitsEvenWithNoReceiverConfigured(t *testing.T) {
	r := newReceivers(t)
	r.answerAll(http.StatusBadGateway)
	s := serve(t, r.flags...)
	ask := func(method, path, body string) {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.http+"/api/v1"+path, strings.NewReader(body))
		testkit.Check(t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		testkit.Check(t, err)
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			t.Fatalf("%s %s: %s", method, path, response.Status)
		}
	}
	ask("PUT", "/courses/basic", `{"name": "Basic", "lessons": [{"scenario": "town", "passes": 1}]}`)
	ask("PUT", "/classes/spring", `{"name": "Spring", "course": "basic"}`)
	ask("PUT", "/people/trainee-7", `{"name": "Trainee 7", "email": "seven@example.org", "classes": ["spring"]}`)
	drive := passingDrive("a")
	drive.Session.Driver = "Trainee 7"
	s.publish(t, drive)
	s.awaitWaiting(t, 2) // The verdict and the completion.
	s.kill(t)

	s.start(t)
	s.ready(t)
	ask("DELETE", "/people/trainee-7?purge=true", "")
	s.kill(t)
	for name, content := range testkit.Snapshot(t, s.data) {
		if regexp.MustCompile(`(?i)trainee.7|seven@`).MatchString(name+content) || strings.Contains(name, "waiting") {
			t.Errorf("%s is left", name)
		}
	}
}

func TestWrongSettingsOfResultsAreRefusedWithoutTheirSecrets(t *testing.T) {
	const hook, lrs = "--webhook-url=http://127.0.0.1:24001", "--xapi-url=http://127.0.0.1:24001"
	const public = "--public-url=https://tacho.example.org"
	for want, flags := range map[string][]string{
		"needs a secret":      {hook},
		"24 to 64 bytes":      {hook, "--webhook-secret=hidden"},
		"needs --webhook-url": {"--webhook-secret=hidden"},
		"not both":            {hook, "--webhook-secret=hidden", "--webhook-secret-file=secret"},
		"starts with https":   {"--webhook-url=hidden"},
		"must not hold a use": {"--xapi-url=http://key:hidden@127.0.0.1:24001", public},
		"needs --public-url":  {lrs},
		"need --xapi-url":     {"--xapi-password=hidden"},
		"email or account":    {lrs, public, "--xapi-actor=name"},
		"hold a colon":        {lrs, public, "--xapi-user=key:hidden"},
	} {
		got := run(t, "", append([]string{"ingest", "--data", t.TempDir(), "--listen=127.0.0.1:0", "--http=127.0.0.1:0"}, flags...)...)
		got.fails(t, 2, want)
		if strings.Contains(got.stdout+got.stderr, "hidden") {
			t.Errorf("a secret is in %q", got.stderr)
		}
	}
}
