package udp

// This file decides which drive a packet belongs to, and when a drive starts and ends.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

// maxFeeds bounds the simulators that one bridge records at once.
const maxFeeds = 64

// feedFor returns the drive that a packet belongs to, and starts one if need be.
// It returns nil if it has skipped the packet.
func (b *Bridge) feedFor(d datagram, p *packet) (*feed, error) {
	sender := senderOf(d, p)
	id := p.sessionID()
	if id != "" {
		b.followSession(id, sender)
	}

	f := b.feeds[sender]
	switch {
	case f == nil:
		if len(b.feeds) == maxFeeds {
			b.skip(errors.New("too many senders"))
			return nil, nil
		}
	case id != "" && id != f.sampler.ID():
		b.cutOff(f) // The sender has gone on to another session.
	case f.accepts(p):
		return f, nil
	case f.isLate(p):
		b.skip(fmt.Errorf("the session %s has ended", f.sampler.ID()))
		return nil, nil
	default:
		b.end(f, false)
	}

	next, err := b.start(p, d.at)
	if err != nil {
		return nil, err
	}
	b.feeds[sender] = next
	return next, nil
}

// senderOf returns the key of a packet's sender in Bridge.feeds. A game sends
// its feeds from several ports, so only JSON senders are told apart by port.
func senderOf(d datagram, p *packet) netip.AddrPort {
	if p.kind == kindJSON {
		return d.from
	}
	return gameAt(d.from)
}

func gameAt(from netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(from.Addr(), 0) }

// followSession moves a session's drive to sender if it was at another address,
// as it is when the simulator has opened a new socket.
func (b *Bridge) followSession(id string, sender netip.AddrPort) {
	for address, f := range b.feeds {
		if address == sender || f.sampler.ID() != id {
			continue
		}
		if displaced := b.feeds[sender]; displaced != nil {
			b.cutOff(displaced)
		}
		delete(b.feeds, address)
		b.feeds[sender] = f
		return
	}
}

// start begins the drive whose first packet is p.
func (b *Bridge) start(p *packet, arrived time.Time) (*feed, error) {
	config := b.Config
	config.Channels = p.dialect.Channels()
	if p.line.Session != nil {
		config.Session = withDefaults(*p.line.Session, b.Config.Session)
	}
	var start tacho.Micros
	if config.Session.Fork != nil {
		start = config.Session.Fork.T
	}
	if config.Session.StartedAt.IsZero() {
		config.Session.StartedAt = arrived.Add(-start.Duration())
	}

	s, err := sampler.Start(config)
	if err != nil {
		return nil, err
	}
	p.line.Tags = append(p.line.Tags, b.Tags...)
	config.Log.Info("recording", "session", s.ID())
	return &feed{
		sampler:      s,
		recorder:     logfile.NewRecorder(s),
		named:        config.Session.ID != "",
		firstArrival: arrived,
		start:        start,
		latest:       start,
		clocks:       map[packetKind]*senderClock{},
		lastOfKind:   map[packetKind]tacho.Micros{},
		sources:      map[uint16]bool{},
	}, nil
}

// withDefaults completes a sender's header with what the bridge was told of every drive.
func withDefaults(s, defaults tacho.Session) tacho.Session {
	s.Name = cmp.Or(s.Name, defaults.Name)
	s.Driver = cmp.Or(s.Driver, defaults.Driver)
	s.Scenario = cmp.Or(s.Scenario, defaults.Scenario)
	s.Rig = cmp.Or(s.Rig, defaults.Rig)
	if s.Reports == nil {
		s.Reports = defaults.Reports
	}
	if s.Metadata == nil {
		s.Metadata = defaults.Metadata
	}
	return s
}

// endSilent ends the drives that have fallen silent. It forgets a drive that has
// ended once its sender has had time to ask for the notice.
func (b *Bridge) endSilent() {
	for sender, f := range b.feeds {
		silence := time.Since(f.lastHeard)
		if silence > b.Silence && !f.named {
			b.end(f, false)
		}
		if f.ended() && silence > b.Silence+b.Patience {
			delete(b.feeds, sender)
		}
	}
}

// cutOff ends a drive before its sender did. One that has an id is saved as
// interrupted, since its sender would have said that it had ended.
func (b *Bridge) cutOff(f *feed) {
	b.end(f, f.named)
}

// end ends a drive, unless it has ended, and saves it in the background.
func (b *Bridge) end(f *feed, interrupted bool) {
	if f.ended() {
		return
	}
	f.warnOfShortSkips()
	f.recorder.End(interrupted)
	if f.lost > 0 {
		b.Config.Log.Warn("datagrams were lost", "session", f.sampler.ID(), "count", f.lost)
	}
	f.awaitNotice = sync.OnceValue(func() []byte { return b.awaitSaved(f.sampler) })
	b.saving.Go(func() { f.awaitNotice() })
}

// awaitSaved waits for a drive's result, reports it, and returns it as a notice in JSON.
func (b *Bridge) awaitSaved(s *sampler.Sampler) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), b.Patience)
	defer cancel()
	result := s.Wait(ctx)
	b.Saved(result)

	data, _ := json.Marshal(logfile.Notice(result, s.Status())) // It was read from JSON.
	return data
}
