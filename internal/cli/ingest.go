package cli

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/server"
	"github.com/tacho-telemetry/tacho/perf"
)

// maxQueueMiB keeps the size of the stream, in bytes, far from overflowing.
const maxQueueMiB = 1 << 30

// serviceFlags are what ingest and demo share.
type serviceFlags struct {
	Listen   string `setting:"" default:"127.0.0.1:4222" placeholder:"ADDR" help:"Where the embedded NATS server listens (${default})."`
	HTTP     string `setting:"" default:"127.0.0.1:8420" placeholder:"ADDR" help:"Where the API and the pages are served (${default})."`
	Rules    string `setting:"" placeholder:"FILE" help:"The rules that score new sessions."`
	CacheMiB int    `setting:"" name:"cache-mib" default:"512" placeholder:"N" help:"The memory that drives in progress may hold, so that they are quick to read and to save (${default})."`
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
	outboxFlags

	defaultRules *perf.Rules // in place of the built-in ones, if no file is named
}

func (c *ingestCommand) Run(e *env) error {
	return c.serve(e, func(context.Context, *server.Server) error { return nil })
}

// serve runs a server until the command is interrupted. It runs alongside at the
// same time, and stops if that fails.
func (c *ingestCommand) serve(e *env, alongside func(context.Context, *server.Server) error) error {
	log := c.logger(e.stderr)
	config, err := c.serverConfig(log)
	if err != nil {
		return err
	}
	config.Store, err = c.openStore(e.ctx, c.Data)
	if err != nil {
		return err
	}
	defer config.Store.Close()

	service, err := server.New(e.ctx, config)
	if _, needsToken := errors.AsType[*server.NeedsTokenError](err); needsToken {
		return usage("%v. Make one with: tacho token create NAME --role admin --data %s", err, c.Data)
	}
	if err != nil {
		return err
	}
	defer service.Close()

	natsURL, _ := service.NATS()
	log.Info("listening",
		"http", service.HTTPURL(),
		"nats", redactURLs(natsURL),
		"tokens", service.RequiresTokens(),
		"data", c.Data,
		"rules", service.Archive().Rules().ID())

	running, ctx := errgroup.WithContext(e.ctx)
	running.Go(func() error { return service.Run(ctx) })
	running.Go(func() error { return alongside(ctx, service) })
	err = running.Wait()
	if e.ctx.Err() != nil {
		return nil // An interrupt is how a server is meant to end.
	}
	return err
}

// serverConfig checks the flags, and reads the files that they name. It leaves the store out.
func (c *ingestCommand) serverConfig(log *slog.Logger) (server.Config, error) {
	if err := c.checkFlags(); err != nil {
		return server.Config{}, err
	}
	config := server.Config{
		StaleAfter:  c.StaleAfter,
		CacheBytes:  c.CacheMiB << 20,
		HTTPAddress: c.HTTP,
		Broker: server.BrokerConfig{
			URL:    c.NATS,
			Listen: c.Listen,
			Layout: broker.Layout{MaxBytes: c.QueueMiB << 20, Replicas: int(c.Replicas)},
		},
		Log: log,
	}
	var err error
	config.Zone, err = c.zone()
	if err != nil {
		return server.Config{}, err
	}
	_, config.Rules, err = readRules(c.Rules)
	if err != nil {
		return server.Config{}, err
	}
	if c.Rules == "" {
		config.Rules = c.defaultRules
	}
	config.TLS, err = c.serverTLS(log)
	if err != nil {
		return server.Config{}, err
	}
	config.Receivers, err = c.receivers(log)
	if err != nil {
		return server.Config{}, err
	}
	if c.NATS != "" {
		config.Broker.Layout.Domain = c.NATSDomain
		config.Broker.Options, err = c.natsOptions()
		if err != nil {
			return server.Config{}, err
		}
	}
	return config, nil
}

func (c *ingestCommand) checkFlags() error {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return usage("--listen: %v", err)
	}
	if _, _, err := net.SplitHostPort(c.HTTP); err != nil {
		return usage("--http: %v", err)
	}
	if c.QueueMiB < 0 || c.QueueMiB > maxQueueMiB || c.StaleAfter < 0 {
		return usage("--queue-mib or --stale-after is out of range")
	}
	if c.CacheMiB < 0 || c.CacheMiB > math.MaxInt>>20 {
		return usage("--cache-mib is out of range")
	}
	return nil
}

var userInfo = regexp.MustCompile(`(^|//|,)[^/,]*@`)

// redactURLs hides any passwords or tokens in a list of URLs, which may lack schemes.
func redactURLs(urls string) string {
	return userInfo.ReplaceAllString(urls, "$1***@")
}
