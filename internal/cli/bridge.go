package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/tacho-telemetry/tacho/internal/udp"
	"github.com/tacho-telemetry/tacho/sampler"
)

const udpScheme = "udp://"

func isUDP(name string) bool { return strings.HasPrefix(name, udpScheme) }

// bridge records UDP feeds until it is interrupted.
func (c *sendCommand) bridge(e *env, config sampler.Config) error {
	switch {
	case slices.ContainsFunc(c.Files, func(name string) bool { return !isUDP(name) }):
		return usage("files and udp:// addresses cannot go together")
	case !slices.Contains([]string{"outgauge", "outsim", "beamng", "forza", "json"}, c.Profile):
		return usage("udp:// needs --profile outgauge, outsim, beamng, forza or json")
	case c.ID+c.Video+c.StartedAt != "" || len(c.Attach) > 0 || c.DryRun || c.Speed > 0 || c.Clock != "file" || c.Silence.Milliseconds() < 10:
		return usage("udp:// records many drives as they come, so it takes no --id, --video, --attach, --started-at, --dry-run, --speed or --clock, and needs a --silence")
	}
	config.WaitForRoom = false
	if err := sampler.CheckSpool(config); err != nil {
		return err
	}
	var conns []*net.UDPConn
	for _, name := range c.Files {
		address := strings.TrimPrefix(name, udpScheme)
		if strings.HasPrefix(address, ":") {
			address = "127.0.0.1" + address
		}
		conn, err := new(net.ListenConfig).ListenPacket(e.ctx, "udp", address)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		defer func() { _ = conn.Close() }() // all that it received has been read
		conns = append(conns, conn.(*net.UDPConn))
		e.note("listening on %s%s", udpScheme, conn.LocalAddr())
	}
	var mu sync.Mutex
	var failure error
	b := udp.Bridge{Profile: c.Profile, Config: config, Tags: c.Tag, Silence: c.Silence, Patience: c.Timeout, Saved: func(r sampler.Result) {
		mu.Lock()
		defer mu.Unlock()
		if err := report(e, r); err != nil {
			e.note("tacho: %v", err)
			failure = errReported
		}
	}}
	var resuming sync.WaitGroup
	ctx, stop := context.WithCancel(e.ctx)
	resuming.Go(func() {
		left, _ := sampler.Resume(ctx, config) // each drive's own start looks again
		for _, r := range left {
			b.Saved(r)
		}
	})
	err := b.Run(e.ctx, conns...)
	stop()
	resuming.Wait()
	return cmp.Or(err, failure)
}
