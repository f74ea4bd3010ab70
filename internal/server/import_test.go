package server_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/server"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// importThrough runs a server with TLS and tokens on a broker, and imports a file with a sampler's token.
func importThrough(t *testing.T, link server.BrokerConfig) (api.Import, error) {
	st, err := store.Open(t.TempDir(), disk.OS{})
	testkit.Check(t, err)
	defer st.Close()
	token, secret := access.NewToken("rig", access.Sampler)
	testkit.Check(t, access.NewTokenFiles(st.Blobs()).Save(token))

	// This server is only there for its certificate, and a client that trusts it.
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	s, err := server.New(t.Context(), server.Config{
		Store:       st,
		Zone:        time.UTC,
		HTTPAddress: "127.0.0.1:0",
		Broker:      link,
		TLS:         &tls.Config{Certificates: certified.TLS.Certificates, MinVersion: tls.VersionTLS12},
		Log:         rig.Quiet,
	})
	testkit.Check(t, err)
	defer s.Close()
	running, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- s.Run(running) }()
	defer func() {
		stop()
		testkit.Check(t, <-stopped)
	}()

	testkit.Eventually(t, "a ready server", func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.HTTPURL()+"/readyz", nil)
		testkit.Check(t, err)
		response, err := certified.Client().Do(request)
		testkit.Check(t, err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	client, err := api.NewClient(s.HTTPURL(), secret, certified.Client().Transport)
	testkit.Check(t, err)
	// This is less than the time for which an import waits for a broker that is silent.
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	defer cancel()
	return api.ImportSession.Call(ctx, client, api.ImportRequest{ID: "a", Content: strings.NewReader("time,speed\n0,5\n1,6\n")})
}

// deployedBroker is a NATS server with the users of deploy/nats, after some replacements in their file.
func deployedBroker(t *testing.T, oldAndNew ...string) server.BrokerConfig {
	users, err := os.ReadFile(filepath.Join(testkit.Root(), "deploy", "nats", "users.conf"))
	testkit.Check(t, err)
	oldAndNew = append(oldAndNew, "$NATS_SAMPLER_PASSWORD", "one", "$NATS_INGESTER_PASSWORD", "two")
	config := "jetstream { max_file_store: 1TB }\nno_auth_user: sampler\n" + strings.NewReplacer(oldAndNew...).Replace(string(users))
	return server.BrokerConfig{URL: rig.NewConfiguredBroker(t, config).URL, Options: []nats.Option{nats.UserInfo("ingester", "two")}}
}

func TestAnImportGoesThroughEveryKindOfBroker(t *testing.T) {
	t.Parallel()
	for name, link := range map[string]func(*testing.T) server.BrokerConfig{
		"embedded":   func(*testing.T) server.BrokerConfig { return server.BrokerConfig{Listen: "127.0.0.1:0"} },
		"with users": func(t *testing.T) server.BrokerConfig { return deployedBroker(t) },
		"behind a leaf node": func(t *testing.T) server.BrokerConfig {
			_, leaf := rig.NewLeaf(t)
			return server.BrokerConfig{URL: leaf.URL, Layout: broker.Layout{Domain: rig.HubDomain}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answer, err := importThrough(t, link(t))
			testkit.Check(t, err)
			if answer.Status != tacho.Complete || !strings.HasPrefix(answer.URL, "https://127.0.0.1:") {
				t.Errorf("%+v", answer)
			}
		})
	}
}

func TestAnImportThatTheBrokerDeniesNamesThePermission(t *testing.T) {
	t.Parallel()
	_, err := importThrough(t, deployedBroker(t, `"tacho.batch.*"`, ""))
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok || problem.Status != http.StatusServiceUnavailable || !strings.Contains(problem.Detail, "tacho.batch.*") {
		t.Error(err)
	}
}
