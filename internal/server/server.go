// Package server wires one running Tacho together: the broker, the ingester, the
// catalog, the API and the pages, all on one store.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/outbox"
	"github.com/tacho-telemetry/tacho/internal/pages"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

const (
	// readyTimeout bounds the answer to a health check. A silent bucket takes minutes to fail.
	readyTimeout = 5 * time.Second
	// shutdownGrace is how long requests may go on after the server is asked to stop.
	shutdownGrace = 5 * time.Second

	maxHeaderBytes    = 256 << 10
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
)

// Config describes a server.
type Config struct {
	// Store is open for writing. The caller closes it after the server.
	Store *store.Store
	// Rules score new sessions. Nil stands for the default rules.
	Rules *perf.Rules
	// Zone is the time zone that days follow.
	Zone *time.Location
	// StaleAfter is as in ingest.Options.
	StaleAfter time.Duration
	// CacheBytes is how much memory the drives in progress may hold. With 0, each is
	// derived from the store whenever that is needed.
	CacheBytes int

	// HTTPAddress is where the API and the pages are served.
	HTTPAddress string
	Broker      BrokerConfig
	// TLS, if set, protects HTTP and an embedded broker.
	TLS *tls.Config
	// Receivers are the systems that results are sent to.
	Receivers []outbox.Receiver

	Log *slog.Logger
}

// Server is one Tacho service.
type Server struct {
	config Config
	// gate is nil where there is no access control.
	gate     *access.Gate
	listener net.Listener
	broker   *brokerLink
	archive  *archive.Archive
	catalog  *catalog.Catalog
	follower *live.Follower
	ingester *ingest.Service
	outbox   *outbox.Outbox
	http     *http.Server
	// readyChecks lets health checks that overlap share one answer.
	readyChecks singleflight.Group
}

// New starts a server's broker and binds its HTTP address. The server does no
// more until it is run, and must be closed.
func New(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) open(ctx context.Context) error {
	config := s.config
	metrics := newMetrics()
	var err error

	s.gate, err = openGate(config)
	if err != nil {
		return err
	}
	s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", config.HTTPAddress)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	guard := broker.Guard{TLS: config.TLS, Gate: s.gate, Denied: metrics.countDenied("nats")}
	s.broker, err = openBroker(config, guard)
	if err != nil {
		return err
	}
	queue := s.broker.queue

	s.archive = archive.New(config.Store, config.Rules, config.Log)
	s.archive.SetCacheBytes(config.CacheBytes)
	s.catalog = catalog.New(config.Store.CatalogPath(), catalog.SourceOf(s.archive), config.Zone, config.Log)
	s.outbox = outbox.New(s.archive, s.catalog, config.Receivers, config.Log)
	s.outbox.Begin(ctx)
	wall := new(live.Wall)
	s.follower, err = live.NewFollower(wall, s.archive, queue, config.Log)
	if err != nil {
		return fmt.Errorf("watching the drives in progress: %w", err)
	}
	if err := queue.WatchNotices(s.changed); err != nil {
		return fmt.Errorf("watching the notices: %w", err)
	}
	s.ingester = ingest.NewService(s.archive, queue, config.Log, ingest.Options{
		StaleAfter: config.StaleAfter,
		Changed:    s.changed,
	})

	metrics.registry.MustRegister(s.archive.Collectors()...)
	metrics.registry.MustRegister(s.ingester.Collectors()...)
	metrics.registry.MustRegister(s.outbox.Collectors()...)
	metrics.registerReady(s.ready)
	s.http = s.newHTTPServer(wall, metrics)
	return nil
}

// changed tells all who care that a session has had a batch or an edit, on any ingester.
func (s *Server) changed(id string) {
	s.catalog.Changed(id)
	s.follower.Changed(id)
	s.outbox.Changed(id)
}

func (s *Server) newHTTPServer(wall *live.Wall, metrics metrics) *http.Server {
	handler := api.New(api.Config{
		Archive:       s.archive,
		Catalog:       s.catalog,
		Wall:          wall,
		Follower:      s.follower,
		Ready:         s.ready,
		Log:           s.config.Log,
		Sampler:       s.broker.samplerConfig(s.config.Broker.Layout),
		Outbox:        s.outbox,
		EraseInBroker: s.eraseInBroker,
		Gate:          s.gate,
		Denied:        metrics.countDenied("http"),
		Metrics:       metrics.registry,
	})
	pages.Add(handler)
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         s.config.TLS.Clone(),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: readHeaderTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(handler.StopImports)
	server.RegisterOnShutdown(s.follower.Close) // This ends the pages' streams too.
	return server
}

// Close frees all that New opened. Run must have returned.
func (s *Server) Close() {
	if s.follower != nil {
		s.follower.Close()
	}
	if s.catalog != nil {
		s.catalog.Close()
	}
	if s.broker != nil {
		s.broker.close()
	}
	if s.listener != nil {
		s.listener.Close()
	}
}

// Archive returns the server's sessions.
func (s *Server) Archive() *archive.Archive {
	return s.archive
}

// HTTPURL returns where the API and the pages are.
func (s *Server) HTTPURL() string {
	if s.config.TLS != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// NATS returns how a client in this process reaches the broker. The URL may hold a password.
func (s *Server) NATS() (url string, options []nats.Option) {
	return s.broker.url, s.broker.options
}

// RequiresTokens reports whether the server has access control.
func (s *Server) RequiresTokens() bool {
	return s.gate != nil
}

// Run serves until ctx ends, and returns nil once every part has stopped. If
// HTTP fails first, it stops the other parts and returns that error.
func (s *Server) Run(ctx context.Context) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var parts sync.WaitGroup
	parts.Go(func() { s.ingester.Run(running) })
	parts.Go(func() { s.catalog.Run(running) })
	parts.Go(func() { s.outbox.Run(running) })
	parts.Go(func() { s.broker.supervise(running, s.config.Store.Blobs()) })
	if s.gate != nil {
		parts.Go(func() { s.gate.Run(running) })
	}
	parts.Go(func() { stop(s.serveHTTP()) })

	<-running.Done()
	s.stopHTTP(context.WithoutCancel(ctx))
	parts.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

func (s *Server) serveHTTP() error {
	if s.config.TLS != nil {
		return s.http.ServeTLS(s.listener, "", "")
	}
	return s.http.Serve(s.listener)
}

func (s *Server) stopHTTP(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	if err := s.http.Shutdown(ctx); err != nil {
		_ = s.http.Close() // A download that is cut off can be asked for again.
	}
}

// ready returns nil while batches are being taken and can be stored.
func (s *Server) ready() error {
	answer := s.readyChecks.DoChan("ready", func() (any, error) {
		if err := s.ingester.Ready(); err != nil {
			return nil, err
		}
		return nil, s.broker.check()
	})
	select {
	case result := <-answer:
		return result.Err
	case <-time.After(readyTimeout):
		return errors.New("the store does not answer")
	}
}
