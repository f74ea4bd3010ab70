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
	"regexp"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/web"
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
}

type ingestCommand struct {
	Data string `setting:"" default:"tacho-data" placeholder:"DIR" help:"The data folder (${default})."`
	storeFlags
	serviceFlags
	Replicas   uint8         `setting:"" placeholder:"N" help:"How many servers of a NATS cluster hold the stream and the notices. A new stream has 1."`
	NATS       string        `setting:"" name:"nats" placeholder:"URL" help:"Use this NATS server, with JetStream, instead of embedding one."`
	QueueMiB   int64         `setting:"" name:"queue-mib" placeholder:"N" help:"The size of the stream, beyond which samplers wait. A new one has 4096."`
	StaleAfter time.Duration `setting:"" default:"10m" help:"Seal a session as interrupted after this much silence."`
}

func (c *ingestCommand) Run(e *env) error {
	return c.serve(e, func(context.Context, *service) error { return nil })
}

// service is a running Tacho.
type service struct {
	*ingest.Service
	natsURL, httpURL string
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
		} else if !web.IsLoopback(flag[1]) {
			return usage("%s: %s is not a loopback address, and Tacho has no access control: use 127.0.0.1, and --nats for samplers on other machines", flag[0], flag[1])
		}
	}
	if c.QueueMiB < 0 || c.QueueMiB > 1<<30 || c.StaleAfter < 0 {
		return usage("--queue-mib or --stale-after is out of range")
	}
	return nil
}

// serve runs the service and then started, until the command is interrupted.
func (c *ingestCommand) serve(e *env, started func(context.Context, *service) error) error {
	zone, zoneErr := c.zone()
	_, rules, rulesErr := readRules(c.Rules)
	if err := cmp.Or(c.check(), zoneErr, rulesErr); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(e.ctx, "tcp", c.HTTP)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	defer listener.Close()
	log := slog.New(slog.NewTextHandler(e.stderr, nil))
	st, err := c.openStore(e.ctx, c.Data)
	if err != nil {
		return err
	}
	defer st.Close()
	b, err := c.openBroker(st, log)
	if err != nil {
		return err
	}
	defer b.close()
	archive := ingest.NewArchive(st, rules, log)
	index := catalog.New(st.Path("catalog.db"), archive.CatalogSource(), zone, log)
	defer index.Close()
	wall := new(web.Wall)
	if err := cmp.Or(b.queue.WatchNotices(index.Changed), b.queue.WatchLive(wall.Hear)); err != nil {
		return err
	}
	s := &service{ingest.NewService(archive, b.queue, ingest.Options{StaleAfter: c.StaleAfter, Changed: index.Changed}), b.url, "http://" + listener.Addr().String()}
	ready := func() error { return cmp.Or(s.Ready(), b.check()) }
	server := &http.Server{
		Handler:           web.New(web.Config{Service: s.Service, Catalog: index, Wall: wall, Ready: ready, Log: log}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}

	ctx, stop := context.WithCancelCause(e.ctx)
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	running.Go(func() { index.Run(ctx) })
	running.Go(func() { b.supervise(ctx, st) })
	running.Go(func() { stop(server.Serve(listener)) })
	log.Info("listening", "http", s.httpURL, "nats", redact(s.natsURL), "data", c.Data, "rules", archive.Rules().ID())
	if err := started(ctx, s); err != nil {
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

var userInfo = regexp.MustCompile(`(^|//|,)[^/,]*@`)

// redact hides any passwords or tokens in a list of URLs.
func redact(urls string) string { return userInfo.ReplaceAllString(urls, "$1***@") }

// brokerLink is the queue, with the embedded server if there is one.
type brokerLink struct {
	queue    *broker.Queue
	embedded *broker.Embedded
	url      string
	log      *slog.Logger
}

func (c *ingestCommand) openBroker(st *store.Store, log *slog.Logger) (b *brokerLink, err error) {
	b = &brokerLink{url: c.NATS, log: log}
	var options []nats.Option
	if c.NATS == "" {
		if b.embedded, err = broker.Start(st.Path("nats"), c.Listen, log); err != nil {
			return nil, err
		}
		b.url, options = b.embedded.URL(), append(options, nats.InProcessServer(b.embedded))
	}
	if b.queue, err = broker.Connect(b.url, broker.Layout{MaxBytes: c.QueueMiB << 20, Replicas: int(c.Replicas)}, options...); err != nil {
		b.close()
		return nil, errors.New("--nats: " + redact(err.Error()))
	}
	return b, nil
}

func (b *brokerLink) check() error {
	if b.embedded == nil {
		return nil
	}
	return b.embedded.Check()
}

// supervise restarts an embedded server that a full disk has stopped, once
// there is room again.
func (b *brokerLink) supervise(ctx context.Context, st *store.Store) {
	for failures := 0; b.embedded != nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		err := b.check()
		if failures++; err == nil {
			failures = 0
		} else if failures >= 2 && st.Check() == nil {
			b.log.Warn("restarting the broker", "reason", err)
			if err := b.embedded.Restart(); err != nil {
				b.log.Error("cannot restart the broker", "error", err)
			}
			failures = 0
		}
	}
}

func (b *brokerLink) close() {
	if b.queue != nil {
		b.queue.Close()
	}
	if b.embedded != nil {
		_ = b.embedded.Close() // only its lock can fail, and the exit frees that
	}
}
