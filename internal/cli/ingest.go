package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/pages"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

type zoneFlag struct {
	Timezone string `setting:"" default:"Local" placeholder:"ZONE" help:"The time zone that days follow, such as Europe/Oslo. The default is this machine's."`
}

func (f zoneFlag) zone() (*time.Location, error) {
	zone, err := time.LoadLocation(f.Timezone)
	if err != nil {
		return nil, usage("--timezone: %v", err)
	}
	return zone, nil
}

// serviceFlags are what ingest and demo share.
type serviceFlags struct {
	Listen string `setting:"" default:"127.0.0.1:4222" placeholder:"ADDR" help:"Where the embedded NATS server listens (${default})."`
	HTTP   string `setting:"" default:"127.0.0.1:8420" placeholder:"ADDR" help:"Where the API and the pages are served (${default})."`
	Rules  string `setting:"" placeholder:"FILE" help:"The rules that score new sessions."`
	zoneFlag
	tlsFlags
	logFlags
}

type ingestCommand struct {
	Data string `setting:"" default:"tacho-data" placeholder:"DIR" help:"The data folder, or s3://BUCKET/PREFIX (${default})."`
	storeFlags
	serviceFlags
	Replicas   uint8         `setting:"" placeholder:"N" help:"How many servers of a NATS cluster hold the stream and the notices. A new stream has 1."`
	NATS       string        `setting:"" name:"nats" placeholder:"URL" help:"Use this NATS server, with JetStream, instead of embedding one."`
	QueueMiB   int64         `setting:"" name:"queue-mib" placeholder:"N" help:"The size of the stream, beyond which samplers wait. A new one has 4096."`
	StaleAfter time.Duration `setting:"" default:"10m" help:"Seal a session as interrupted after this much silence."`
	natsFlags
}

func (c *ingestCommand) Run(e *env) error {
	return c.serve(e, func(context.Context, *service) error { return nil })
}

// service is a running Tacho.
type service struct {
	*ingest.Service
	archive *archive.Archive
	broker  *brokerLink
	httpURL string
	checks  singleflight.Group
}

// ready answers within five seconds, though a silent bucket takes minutes to fail.
func (s *service) ready() error {
	select {
	case result := <-s.checks.DoChan("", func() (any, error) { return nil, cmp.Or(s.Ready(), s.broker.check()) }):
		return result.Err
	case <-time.After(5 * time.Second):
		return errors.New("the store does not answer")
	}
}

func readRules(path string) (text []byte, rules *perf.Rules, err error) {
	if path == "" {
		return nil, nil, nil
	}
	if text, err = os.ReadFile(path); err != nil {
		return nil, nil, fmt.Errorf("--rules: %w", err)
	}
	if rules, err = perf.ParseRules(text); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, rules, nil
}

func (c *ingestCommand) check() error {
	for _, flag := range [][2]string{{"--listen", c.Listen}, {"--http", c.HTTP}} {
		if _, _, err := net.SplitHostPort(flag[1]); err != nil {
			return usage("%s: %v", flag[0], err)
		}
	}
	if c.QueueMiB < 0 || c.QueueMiB > 1<<30 || c.StaleAfter < 0 {
		return usage("--queue-mib or --stale-after is out of range")
	}
	return nil
}

// openGate returns nil where there is no access control: on loopback, in a store
// that has never had a token.
func (c *ingestCommand) openGate(st *store.Store, log *slog.Logger) (*access.Gate, error) {
	list := access.NewTokenFiles(st.Blobs()).List
	tokens, err := list()
	if err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	var exposed string
	if !api.IsLoopback(c.HTTP) {
		exposed = "--http " + c.HTTP
	} else if c.NATS == "" && !api.IsLoopback(c.Listen) {
		exposed = "--listen " + c.Listen
	}
	switch {
	case exposed != "" && !slices.ContainsFunc(tokens, func(t access.Token) bool { return !t.Revoked }):
		return nil, usage("%s is not a loopback address, so it needs a token. Make one with: tacho token create NAME --role admin --data %s", exposed, c.Data)
	case len(tokens) == 0:
		return nil, nil
	case exposed != "" && c.TLSCert == "":
		log.Warn("tokens cross the network in the clear: add --tls-cert and --tls-key, unless a proxy ends TLS")
	}
	return access.NewGate(list, log), nil
}

// serve runs the service and then started, until the command is interrupted.
func (c *ingestCommand) serve(e *env, started func(context.Context, *service) error) error {
	log, metrics := c.logger(e.stderr), newMonitor()
	zone, zoneErr := c.zone()
	_, rules, rulesErr := readRules(c.Rules)
	secure, tlsErr := c.serverTLS(log)
	if err := cmp.Or(c.check(), zoneErr, rulesErr, tlsErr); err != nil {
		return err
	}
	st, err := c.openStore(e.ctx, c.Data)
	if err != nil {
		return err
	}
	defer st.Close()
	gate, err := c.openGate(st, log)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(e.ctx, "tcp", c.HTTP)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	defer listener.Close()
	b, err := c.openBroker(st, broker.Guard{TLS: secure, Gate: gate, Denied: metrics.denied("nats")}, log)
	if err != nil {
		return err
	}
	defer b.close()
	sessions := archive.New(st, rules, log)
	index := catalog.New(st.CatalogPath(), catalog.SourceOf(sessions), zone, log)
	defer index.Close()
	wall := new(live.Wall)
	if err := cmp.Or(b.queue.WatchNotices(index.Changed), b.queue.WatchLive(wall.Hear)); err != nil {
		return err
	}
	s := &service{Service: ingest.NewService(sessions, b.queue, log, ingest.Options{StaleAfter: c.StaleAfter, Changed: index.Changed}), archive: sessions, broker: b, httpURL: "http://" + listener.Addr().String()}
	if metrics.watch(s, sessions); secure != nil {
		s.httpURL = "https://" + listener.Addr().String()
	}
	handler := api.New(api.Config{Archive: sessions, Catalog: index, Wall: wall, Ready: s.ready, Log: log, Gate: gate, Denied: metrics.denied("http"), Metrics: metrics.Registry})
	pages.Add(handler)
	server := &http.Server{
		Handler:   handler,
		TLSConfig: secure.Clone(), MaxHeaderBytes: 256 << 10, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("listening", "http", s.httpURL, "nats", redactURLs(b.url), "tokens", gate != nil, "data", c.Data, "rules", sessions.Rules().ID())
	loops := []func(context.Context){s.Run, index.Run, func(ctx context.Context) { b.supervise(ctx, st) }}
	if gate != nil {
		loops = append(loops, gate.Run)
	}
	return runAll(e, server, listener, loops, func(ctx context.Context) error { return started(ctx, s) })
}

// runAll returns when the command is interrupted or a part fails, and all have stopped.
func runAll(e *env, server *http.Server, listener net.Listener, loops []func(context.Context), started func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(e.ctx)
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	running.Go(func() {
		if server.TLSConfig != nil {
			stop(server.ServeTLS(listener, "", ""))
		} else {
			stop(server.Serve(listener))
		}
	})
	if err := started(ctx); err != nil {
		stop(err)
	}
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // a download that is cut off can be asked for again
	}
	if running.Wait(); e.ctx.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}
