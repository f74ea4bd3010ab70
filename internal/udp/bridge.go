// Package udp records drives from the packets that simulators send.
//
// A [Bridge] receives datagrams, decodes each into a packet in Tacho's units and
// frame, finds the drive that the packet belongs to, and records it with that
// drive's sampler. To read another game's packets, write a decoder as forza.go
// does, and give it a name in newDecoder.
package udp

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/lru"
	"github.com/tacho-telemetry/tacho/sampler"
)

const (
	// maxLoggedWrong is how many wrong packets are logged. The rest are only counted.
	maxLoggedWrong = 3
	// maxLoggedIgnored is how many names of ignored fields are logged.
	maxLoggedIgnored = 100
	// checksPerSilence is how often drives are checked for silence within Bridge.Silence.
	checksPerSilence = 10
)

// Bridge records the drives in a UDP feed through a sampler.
type Bridge struct {
	// Profile is outgauge, outsim, beamng, forza or json.
	Profile string
	// Config is the configuration of every drive. Its Log is told of wrong packets too.
	Config sampler.Config
	// Tags are given to every drive.
	Tags []string
	// Silence is how long without a packet ends a drive, unless its datagrams gave it an id.
	Silence time.Duration
	// Patience is how long a drive that has ended may take to be saved.
	Patience time.Duration
	// Saved is called, on any goroutine, with the result of each drive.
	Saved func(sampler.Result)

	// Only the goroutine of Run changes the fields below.

	decode   decoder
	feeds    map[netip.AddrPort]*feed          // the latest drive of each sender
	saving   sync.WaitGroup                    // the goroutines that wait for a drive to be saved
	wrong    int                               // how many packets were skipped
	ignored  map[string]bool                   // the ignored fields that have been logged
	counters *lru.Cache[netip.AddrPort, int64] // the counter that is due from each sender
}

// Run records until ctx ends, and then waits for the drives to be saved. All the
// sockets feed the same drives. It fails if a drive cannot be started.
func (b *Bridge) Run(ctx context.Context, conns ...*net.UDPConn) error {
	if err := b.prepare(); err != nil {
		return err
	}

	ctx, stopReceiving := context.WithCancel(ctx)
	defer stopReceiving()
	arrived := receive(ctx, conns)
	err := b.handleAll(arrived)
	stopReceiving()
	for range arrived {
		// After a failure, the readers need room in the queue to finish.
	}

	for _, f := range b.feeds {
		b.cutOff(f)
	}
	b.saving.Wait()
	if b.wrong > 0 {
		b.Config.Log.Warn("wrong packets skipped", "count", b.wrong)
	}
	return err
}

func (b *Bridge) prepare() error {
	b.decode = newDecoder(b.Profile)
	if b.decode == nil {
		return fmt.Errorf("%.40q is not outgauge, outsim, beamng, forza or json", b.Profile)
	}
	b.feeds = map[netip.AddrPort]*feed{}
	b.ignored = map[string]bool{}
	b.counters = lru.New[netip.AddrPort, int64](maxCounters)
	return nil
}

// handleAll returns when the queue is closed, or when a drive cannot be started.
func (b *Bridge) handleAll(arrived <-chan datagram) error {
	tick := time.NewTicker(b.Silence / checksPerSilence)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			// A feed whose packets are still in the queue is not silent.
			if len(arrived) == 0 {
				b.endSilent()
			}
		case d, open := <-arrived:
			if !open {
				return nil
			}
			if err := b.handle(d); err != nil {
				return err
			}
		}
	}
}

// handle records one datagram. A wrong one is skipped, and is no error.
func (b *Bridge) handle(d datagram) error {
	p, err := b.decode(d.data, d.from)
	if err != nil {
		b.skip(err)
		if f := b.liveFeedOf(d.from); f != nil {
			f.loseUnread(err)
		}
		return nil
	}
	if p.idle {
		if f := b.liveFeedOf(d.from); f != nil {
			f.paces[p.kind].paused = true
		}
		return nil
	}
	if p.kind == kindJSON && p.line.IsHeartbeat() {
		if f := b.liveFeedOf(d.from); f != nil {
			f.lastHeard = d.at
		}
		return nil
	}
	b.logIgnored(p.line.Ignored)

	f, err := b.feedFor(d, p)
	if err != nil {
		return err
	}
	if f == nil {
		return nil
	}
	if counter := p.line.Counter; counter != nil {
		b.followCounter(f, *counter, d.from)
	}
	f.lastHeard = d.at
	if len(f.sources) < maxSources {
		f.sources[d.from.Port()] = true
	}
	if !f.ended() {
		if err := f.record(p, d.at); err != nil {
			b.skip(err)
		}
	}
	if p.line.End {
		b.end(f, p.line.Interrupted)
		b.saving.Go(func() {
			// A sender that hears no answer asks again.
			_, _ = d.conn.WriteToUDPAddrPort(f.awaitNotice(), d.from)
		})
	}
	return nil
}

// skip counts a wrong packet.
func (b *Bridge) skip(reason error) {
	b.wrong++
	if b.wrong <= maxLoggedWrong {
		b.Config.Log.Warn("skipping a wrong packet", "reason", reason)
	}
}

// logIgnored logs each name the first time that it comes.
func (b *Bridge) logIgnored(names []string) {
	for _, name := range names {
		if b.ignored[name] || len(b.ignored) >= maxLoggedIgnored {
			continue
		}
		b.ignored[name] = true
		b.Config.Log.Warn("ignoring a field that is no standard or declared channel or state", "name", name)
	}
}
