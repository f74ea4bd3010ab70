package cli_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// certificate makes one for loopback that signs itself.
func certificate(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testkit.Check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Check(t, err)
	return testkit.WriteFile(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))),
		testkit.WriteFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

// guarded is a Tacho with TLS and a token for each role, named after it.
type guarded struct {
	*tacho
	ca, key string
	tokens  map[string]string
}

func serveGuarded(t *testing.T) guarded {
	t.Parallel()
	g := guarded{tacho: newTacho(t), tokens: map[string]string{}}
	for _, role := range []string{"sampler", "viewer", "instructor", "admin"} {
		g.tokens[role] = strings.TrimSpace(run(t, "", "token", "create", role, "--role", role, "--data", g.data).ok(t))
	}
	g.ca, g.key = certificate(t)
	g.start(t, "--tls-cert", g.ca, "--tls-key", g.key, "--log-format", "json")
	testkit.Eventually(t, "/readyz", func() bool { return g.fetch(t, "/readyz") == "ready\n" })
	return g
}

func (g guarded) as(role string, args ...string) []string {
	return append(args, "--token", g.tokens[role], "--ca", g.ca)
}

func (g guarded) fetch(t *testing.T, path string) string {
	text, err := os.ReadFile(g.ca)
	testkit.Check(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(text)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+g.http+path, nil)
	testkit.Check(t, err)
	request.SetBasicAuth("any", g.tokens["viewer"])
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (g guarded) connect(secret string) (*nats.Conn, error) {
	return nats.Connect(g.listen, nats.RootCAs(g.ca), nats.Token(secret), nats.NoReconnect(), nats.Timeout(time.Minute), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}

func TestEverySubjectWithEveryRole(t *testing.T) {
	g := serveGuarded(t)
	for _, secret := range []string{"", "wrong", g.tokens["admin"] + "a"} {
		if _, err := g.connect(secret); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("with no token: %v", err)
		}
	}
	const everyone = "sampler viewer instructor admin"
	table := map[string]string{
		"pub tacho.batch.a": "sampler admin", "pub tacho.live.a": "sampler admin", "sub tacho.live.*": "viewer instructor admin",
		"pub tacho.tail.part.a": "sampler admin", "sub tacho.tail.ask.a": "sampler admin",
		"pub tacho.tail.ask.a": "admin", "sub tacho.tail.part.*": "admin", "pub tacho.tail.edited.a": "admin",
		"sub $KV.TACHO_SESSIONS.>": everyone, "sub _INBOX.a.*": everyone, "pub $JS.API.STREAM.INFO.KV_TACHO_SESSIONS": everyone,
		"pub $JS.API.DIRECT.GET.KV_TACHO_SESSIONS.$KV.TACHO_SESSIONS.a.b": everyone, "pub $JS.API.STREAM.MSG.GET.KV_TACHO_SESSIONS": everyone,
	}
	for _, what := range []string{
		"sub >", "sub tacho.batch.*", "sub _TACHO_INGEST.>", "sub $JS.>", "sub $SYS.>", "pub other", "pub _INBOX.a.b", "pub _TACHO_INGEST.a.b", "pub $KV.TACHO_SESSIONS.a.b",
		"pub $JS.API.STREAM.INFO.TACHO_BATCHES", "pub $JS.API.STREAM.MSG.GET.TACHO_BATCHES", "pub $JS.API.STREAM.PURGE.TACHO_BATCHES", "pub $JS.API.STREAM.DELETE.TACHO_BATCHES",
		"pub $JS.API.STREAM.PURGE.KV_TACHO_SESSIONS", "pub $JS.API.CONSUMER.MSG.NEXT.TACHO_BATCHES.ingest", "pub $JS.API.CONSUMER.CREATE.TACHO_BATCHES.x", "pub $JS.ACK.TACHO_BATCHES.ingest.1",
	} {
		table[what] = "admin"
	}
	for what, who := range table {
		for role, secret := range g.tokens {
			conn, err := g.connect(secret)
			testkit.Check(t, err)
			if subject, publish := strings.CutPrefix(what, "pub "); publish {
				err = conn.Publish(subject, []byte("not a request"))
			} else {
				_, err = conn.SubscribeSync(what[4:])
			}
			testkit.Check(t, errors.Join(err, conn.FlushTimeout(time.Minute)))
			if denied := errors.Is(conn.LastError(), nats.ErrPermissionViolation); denied == slices.Contains(strings.Fields(who), role) {
				t.Errorf("%s, %s: %v", role, what, conn.LastError())
			}
			conn.Close()
		}
	}
}

func TestTokensHoldFromEndToEndAndReachNoLog(t *testing.T) {
	g := serveGuarded(t)
	drive := testkit.WriteFile(t, "drive.csv", harshDrive)
	// With this timeout, a denial that looked like silence would hang the test.
	g.send(t, g.as("viewer", drive, "--id", "a", "--timeout", "1h")...).fails(t, 1, `denied by the broker: nats: permissions violation: Permissions Violation for Publish to "tacho.batch.a"`)
	g.send(t, g.as("nobody", "--resume", "--timeout", "1h")...).fails(t, 1, "denied by the broker")
	g.send(t, "--resume", "--token", g.tokens["sampler"], "--timeout", "2s").fails(t, 1, "certificate")
	g.send(t, g.as("sampler", "--resume")...).has(t, "a\n")
	g.send(t, g.as("sampler", drive, "--id", "b", "--video", testkit.TinyVideo(), "--attach", drive)...).ok(t)
	g.do(t, g.as("sampler", "sessions", "list")...).fails(t, 1, "has the role sampler, and this needs viewer")
	g.do(t, g.as("nobody", "export", "events")...).fails(t, 1, "TACHO_TOKEN")
	g.do(t, "sessions", "list").fails(t, 1, "uses TLS: give --server https://"+g.http)
	g.do(t, g.as("instructor", "sessions", "delete", "b", "--purge")...).fails(t, 1, "needs admin")
	g.do(t, g.as("admin", "sessions", "delete", "b", "--purge")...).ok(t)
	if _, err := nats.Connect(g.listen, nats.RootCAs(g.ca), nats.UserInfo(g.tokens["admin"], "the token is the user by mistake")); err == nil {
		t.Error("a user name is taken for a token")
	}

	metrics := g.fetch(t, "/metrics")
	for _, want := range []string{
		`tacho_ready 1`, `tacho_backlog_batches \d`, `tacho_save_seconds_count [2-9]`, `tacho_batches_total{result="refused"} 0`, `tacho_sessions_sealed_total{status="complete"} 2`,
		`tacho_values_total 8\n`, `tacho_points_total 8\n`, `tacho_worst_error_ratio 0\.\d`, `tacho_denied_total{via="http"} 3`, `tacho_denied_total{via="nats"} [1-9]`,
		`tacho_http_requests_total{code="403",route="GET /api/v1/sessions"} 1`,
	} {
		if !regexp.MustCompile(`(?m)^` + want).MatchString(metrics) {
			t.Errorf("no %s in %s", want, regexp.MustCompile(`(?m)^tacho_.*`).FindAllString(metrics, -1))
		}
	}

	conn, err := g.connect(g.tokens["instructor"])
	testkit.Check(t, err)
	defer conn.Close()
	run(t, "", "token", "create", "instructor", "--role", "admin", "--data", g.data).fails(t, 1, "already")
	run(t, "", "token", "revoke", "instructr", "--data", g.data).fails(t, 1, "instructor")
	run(t, "", "token", "revoke", "instructor", "--data", g.data).ok(t)
	testkit.Eventually(t, "the revoked connection to close", conn.IsClosed)
	g.do(t, g.as("instructor", "sessions", "list")...).fails(t, 1, "needs a token")
	g.tokens["new"] = strings.TrimSpace(run(t, "", "token", "create", "instructor", "--role", "viewer", "--data", g.data).ok(t))
	g.do(t, g.as("new", "sessions", "list")...).has(t, "passed")
	list := run(t, "", "token", "list", "--data", g.data)
	list.has(t, "revoked", "active")

	exposed := g.stderr.String() + list.stdout
	for line := range strings.Lines(g.stderr.String()) {
		if !json.Valid([]byte(line)) {
			t.Error("the log has", line)
		}
	}
	for _, content := range testkit.Snapshot(t, g.data+"/tokens") {
		exposed += content
	}
	for role, secret := range g.tokens {
		if strings.Contains(exposed, secret[6:]) {
			t.Errorf("the secret of %s is in the log or the store", role)
		}
	}
}

func TestARenewedCertificateIsTakenWithoutARestart(t *testing.T) {
	g := serveGuarded(t)
	cert, key := certificate(t)
	testkit.Check(t, errors.Join(os.Rename(cert, g.ca), os.Rename(key, g.key)))
	testkit.Eventually(t, "the new certificate", func() bool { return g.fetch(t, "/healthz") == "ok\n" })
}

func TestAnOpenAddressNeedsATokenInForce(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	// If either started, it would return at once, since its context has ended.
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for range 2 {
		for _, flag := range []string{"--http", "--listen"} {
			runIn(ended, "", "ingest", "--data", data, flag, ":0").fails(t, 2, "tacho token create NAME --role admin --data "+data)
		}
		run(t, "", "token", "create", "gone", "--role", "admin", "--data", data).ok(t)
		run(t, "", "token", "revoke", "gone", "--data", data).ok(t)
	}
	if o := run(t, "", "ingest", "--data", data, "--http", "127.0.0.1:0", "--nats", "nats://u:pass/word@127.0.0.1:1"); o.code != 1 || strings.Contains(o.stderr, "pass/") {
		t.Error(o)
	}
}

// operatedServer runs a NATS server that wants a credentials file and a client certificate.
func operatedServer(t *testing.T, cert, key string) (url, creds string) {
	pair := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		keys, err := create()
		testkit.Check(t, err)
		public, err := keys.PublicKey()
		testkit.Check(t, err)
		return keys, public
	}
	encode := func(claims jwt.Claims, signer nkeys.KeyPair) string {
		text, err := claims.Encode(signer)
		testkit.Check(t, err)
		return text
	}
	operator, operatorID := pair(nkeys.CreateOperator)
	account, accountID := pair(nkeys.CreateAccount)
	_, systemID := pair(nkeys.CreateAccount)
	user, userID := pair(nkeys.CreateUser)
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.DiskStorage = -1
	resolver := new(server.MemAccResolver)
	seed, err := user.Seed()
	testkit.Check(t, errors.Join(err, resolver.Store(accountID, encode(claims, operator)), resolver.Store(systemID, encode(jwt.NewAccountClaims(systemID), operator))))
	file, err := jwt.FormatUserConfig(encode(jwt.NewUserClaims(userID), account), seed)
	testkit.Check(t, err)
	secure, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true})
	testkit.Check(t, err)
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), TLSConfig: secure, TLSTimeout: 30, AuthTimeout: 30,
		TrustedKeys: []string{operatorID}, AccountResolver: resolver, SystemAccount: systemID,
	})
	testkit.Check(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	testkit.Eventually(t, "the server", func() bool { return s.ReadyForConnections(time.Second) })
	return s.ClientURL(), testkit.WriteFile(t, "user.creds", string(file))
}

func TestAnExternalServerWithCredentialsAndTLS(t *testing.T) {
	cert, key := certificate(t)
	url, creds := operatedServer(t, cert, key)
	flags := []string{"--nats", url, "--nats-ca", cert, "--nats-cert", cert, "--nats-key", key}
	s, drive := serve(t, append(flags, "--nats-creds", creds, "--queue-mib", "8")...), testkit.WriteFile(t, "drive.csv", harshDrive)
	s.send(t, append(flags, drive, "--id", "a", "--timeout", "1h")...).fails(t, 1, "denied by the broker")
	s.send(t, append(flags, drive, "--id", "a", "--nats-creds", creds)...).has(t, "a\n")
	s.send(t, drive, "--nats-creds", "absent").fails(t, 1, "--nats-creds")
	without := newTacho(t)
	without.start(t, flags...)
	testkit.Eventually(t, "the reason", func() bool {
		_, body := without.get(t, "/readyz")
		return strings.Contains(string(body), "Authorization Violation")
	})
}

func TestALimitedTokenIsListedAndHasNoNATSRights(t *testing.T) {
	t.Parallel()
	s := newTacho(t)
	create := func(args ...string) outcome {
		return run(t, "", append([]string{"token", "create", "--data", s.data}, args...)...)
	}
	create("x", "--role", "admin", "--person", "p7").fails(t, 2, "only a viewer or an instructor")
	create("x", "--role", "sampler", "--class", "c1").fails(t, 2, "only a viewer or an instructor")
	create("x", "--role", "viewer", "--person", "p7", "--class", "c1").fails(t, 2, "can't be used together")
	create("x", "--role", "viewer", "--person", "").fails(t, 2, "need an id")
	create("x", "--role", "viewer", "--person", "Trainee 7").fails(t, 2, "the id")

	own := create("own", "--role", "viewer", "--person", "p7")
	if !strings.Contains(own.stderr, "there is no person p7") {
		t.Errorf("nothing says that the token sees nobody: %s", own.stderr)
	}
	class := create("room", "--role", "instructor", "--class", "c1")
	run(t, "", "token", "list", "--data", s.data).has(t, "person p7", "class c1")
	run(t, "", "token", "list", "--json", "--data", s.data).has(t, `"p7"`, `"c1"`)

	s.start(t)
	testkit.Eventually(t, "a server that asks for a token", func() bool {
		status, _ := s.get(t, "/api/v1/sessions")
		return status == http.StatusUnauthorized
	})
	for _, made := range []outcome{own, class} {
		secret := strings.TrimSpace(made.ok(t))
		s.do(t, "sessions", "list", "--token", secret).ok(t)
		if _, err := nats.Connect(s.listen, nats.Token(secret), nats.NoReconnect()); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("NATS answers a limited token with %v", err)
		}
	}
}
