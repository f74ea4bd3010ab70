package sampler

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// denyingServer starts a NATS server whose one user may do nothing.
func denyingServer(t *testing.T) *server.Server {
	t.Helper()
	nothing := &server.SubjectPermission{Deny: []string{">"}}
	user := &server.User{
		Username:    "nobody",
		Password:    "secret",
		Permissions: &server.Permissions{Publish: nothing, Subscribe: nothing},
	}
	srv, err := server.NewServer(&server.Options{
		Host:   "127.0.0.1",
		Port:   server.RANDOM_PORT,
		NoLog:  true,
		NoSigs: true,
		Users:  []*server.User{user},
	})
	testkit.Check(t, err)
	srv.Start()
	t.Cleanup(func() {
		srv.Shutdown()
		srv.WaitForShutdown()
	})
	if !srv.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return srv
}

// The errors come from a real server, so this fails if a new version words them
// another way.
func TestViolationsAreReadFromTheServersWording(t *testing.T) {
	errs := make(chan error, 1)
	conn, err := nats.Connect(denyingServer(t).ClientURL(),
		nats.UserInfo("nobody", "secret"),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { errs <- err }),
	)
	testkit.Check(t, err)
	defer conn.Close()

	for subject, want := range map[string]violation{
		wire.BatchSubjectPrefix + "a":            {},
		wire.BatchSubjectPrefix + "Subscription": {},
		wire.LiveSubjectPrefix + "a":             {bestEffort: true},
		"_INBOX.answers":                         {subscription: true},
		noticeSubjectPrefix + "a":                {subscription: true, bestEffort: true},
		// The request that reads a notice has the notice's subject at its end.
		"$JS.API.DIRECT.GET.bucket." + noticeSubjectPrefix + "a": {},
	} {
		if want.subscription {
			_, err = conn.SubscribeSync(subject)
		} else {
			err = conn.Publish(subject, nil)
		}
		testkit.Check(t, err)

		select {
		case err = <-errs:
		case <-time.After(time.Minute):
			t.Fatalf("%s was not denied", subject)
		}
		if !errors.Is(err, nats.ErrPermissionViolation) {
			t.Fatalf("%s: %v is no permission violation", subject, err)
		}
		if got := parseViolation(err); got != want {
			t.Errorf("%v: got %+v, want %+v", err, got, want)
		}
	}
}
