package cli

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/udp"
	"github.com/tacho-telemetry/tacho/sampler"
)

const udpScheme = "udp://"

func isUDP(name string) bool { return strings.HasPrefix(name, udpScheme) }

// bridge records UDP feeds until it is interrupted.
func (c *sendCommand) bridge(e *env, config sampler.Config) error {
	if err := c.checkBridgeFlags(); err != nil {
		return err
	}
	config.WaitForRoom = false // Packets keep coming, so the bridge cannot wait for room in the spool.
	if err := sampler.CheckSpool(config); err != nil {
		return err
	}
	var conns []*net.UDPConn
	for _, name := range c.Files {
		conn, err := listenUDP(e.ctx, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		defer func() { _ = conn.Close() }() // All that it received has been read by then.
		conns = append(conns, conn)
		e.note("listening on %s%s", udpScheme, conn.LocalAddr())
	}

	// What earlier runs left in the spool is sent meanwhile.
	reporter := &resultReporter{e: e}
	resumeCtx, stopResuming := context.WithCancel(e.ctx)
	var resuming sync.WaitGroup
	resuming.Go(func() {
		results, _ := sampler.Resume(resumeCtx, config) // After a failure, the start of each drive tries again.
		for _, result := range results {
			reporter.report(result, maybeAFork)
		}
	})

	fork := notAFork
	if c.Profile == "json" { // Only JSON datagrams bring a session's header.
		fork = maybeAFork
	}
	b := udp.Bridge{
		Profile:  c.Profile,
		Config:   config,
		Tags:     c.Tag,
		Silence:  c.Silence,
		Patience: c.Timeout,
		Saved:    func(result sampler.Result) { reporter.report(result, fork) },
	}
	err := b.Run(e.ctx, conns...)
	stopResuming()
	resuming.Wait()
	if err != nil {
		return err
	}
	return reporter.err()
}

// minSilence is the least that --silence may be.
const minSilence = 10 * time.Millisecond

func (c *sendCommand) checkBridgeFlags() error {
	for _, name := range c.Files {
		if !isUDP(name) {
			return usage("files and udp:// addresses cannot go together")
		}
	}
	if !udp.IsProfile(c.Profile) {
		return usage("udp:// needs --profile outgauge, outsim, beamng, forza or json")
	}
	forOneDrive := c.ID != "" || c.Video != "" || len(c.Attach) > 0 || c.StartedAt != ""
	forFiles := c.DryRun || c.Speed > 0 || c.Clock != "file"
	if forOneDrive || forFiles || c.Silence < minSilence {
		return usage("udp:// records many drives as they come, so it takes no " +
			"--id, --video, --attach, --started-at, --dry-run, --speed or --clock, and needs a --silence")
	}
	return nil
}

// listenUDP listens on udp://HOST:PORT. With no host, it listens only on loopback.
func listenUDP(ctx context.Context, name string) (*net.UDPConn, error) {
	address := strings.TrimPrefix(name, udpScheme)
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", address)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UDPConn), nil
}
