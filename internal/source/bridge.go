package source

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

// maxFeeds bounds the simulators that one bridge records at once.
const maxFeeds = 64

// Bridge records the drives in a UDP feed through a sampler.
type Bridge struct {
	// Profile is outgauge, outsim, beamng, forza or json.
	Profile string
	// Config is that of every drive. Its Log is told of wrong packets too.
	Config sampler.Config
	Tags   []string
	// Silence ends a drive, unless its datagrams gave it an id.
	Silence time.Duration
	// Patience is how long a drive that has ended may take to be saved.
	Patience time.Duration
	// Saved is called, on any goroutine, with the result of each drive.
	Saved func(sampler.Result)

	decode  func(fields) (*packet, error)
	feeds   map[netip.AddrPort]*feed
	saving  sync.WaitGroup
	wrong   int
	ignored map[string]bool
}

type datagram struct {
	data []byte
	from netip.AddrPort
	conn *net.UDPConn
	at   time.Time
}

// Run records until ctx ends, and then waits for the drives to be saved. All the
// sockets feed the same drives. It fails if a drive cannot be started.
func (b *Bridge) Run(ctx context.Context, conns ...*net.UDPConn) (err error) {
	b.decode = map[string]func(fields) (*packet, error){
		"outgauge": decodeOut, "outsim": decodeOut, "beamng": decodeOut, "forza": decodeForza, "json": (&jsonDecoder{map[string]*layout{}}).decode,
	}[b.Profile]
	if b.feeds, b.ignored = map[netip.AddrPort]*feed{}, map[string]bool{}; b.decode == nil {
		return fmt.Errorf("%.40q is not outgauge, outsim, beamng, forza or json", b.Profile)
	}
	arrived := make(chan datagram, 4096)
	var reading sync.WaitGroup
	for _, conn := range conns {
		reading.Go(func() { receive(conn, arrived) })
	}
	stopReading := context.AfterFunc(ctx, func() { interrupt(conns) })
	go func() { reading.Wait(); close(arrived) }()
	tick := time.NewTicker(b.Silence / 10)
	defer tick.Stop()
	for open := true; open; {
		var d datagram
		select {
		case <-tick.C:
			if len(arrived) == 0 { // a feed whose packets are still waiting is not silent
				b.endSilent()
			}
		case d, open = <-arrived:
			if open && err == nil {
				if err = b.take(d); err != nil && stopReading() {
					interrupt(conns)
				}
			}
		}
	}
	for _, f := range b.feeds {
		b.finish(f, true)
	}
	if b.saving.Wait(); b.wrong > 0 {
		b.Config.Log.Warn("wrong packets skipped", "count", b.wrong)
	}
	return err
}

func interrupt(conns []*net.UDPConn) {
	for _, conn := range conns {
		_ = conn.SetReadDeadline(time.Now()) // fails only if it is closed, which ends its reader too
	}
}

func receive(conn *net.UDPConn, arrived chan<- datagram) {
	_ = conn.SetReadBuffer(4 << 20) // as much as the system allows
	for buf := make([]byte, 1<<16); ; {
		n, from, err := conn.ReadFromUDPAddrPort(buf)
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
			return
		} else if err == nil { // Windows reports here an answer that found nobody
			arrived <- datagram{slices.Clone(buf[:n]), from, conn, time.Now()}
		}
	}
}

func (b *Bridge) endSilent() {
	for key, f := range b.feeds {
		if time.Since(f.heard) > b.Silence && !f.named {
			b.finish(f, false)
		}
		if f.notice != nil && time.Since(f.heard) > b.Silence+b.Patience {
			delete(b.feeds, key)
		}
	}
}

func (b *Bridge) skip(err error) {
	if b.wrong++; b.wrong <= 3 {
		b.Config.Log.Warn("skipping a wrong packet", "reason", err)
	}
}

func (b *Bridge) take(d datagram) error {
	p, err := b.decode(d.data)
	if err == nil && p.session != nil {
		probe := *p.session
		probe.ID, probe.Drive, probe.StartedAt = cmp.Or(probe.ID, strings.ToLower(rand.Text())), cmp.Or(probe.Drive, "a"), cmp.Or(probe.StartedAt, d.at)
		err = probe.Validate()
	}
	if err != nil {
		b.skip(err)
		return nil
	} else if p.idle {
		return nil
	}
	for _, name := range p.ignored {
		if !b.ignored[name] && len(b.ignored) < 100 {
			b.ignored[name] = true
			b.Config.Log.Warn("ignoring a field that is no standard channel or state", "name", name)
		}
	}
	f, err := b.feedFor(d, p)
	if f == nil {
		return err
	}
	if f.heard = d.at; f.notice == nil {
		if err := f.record(p, d.at); err != nil {
			b.skip(err)
		}
	}
	if p.end {
		b.finish(f, false)
		b.saving.Go(func() { _, _ = d.conn.WriteToUDPAddrPort(f.notice(), d.from) }) // a sender that hears nothing asks again
	}
	return nil
}

// feedFor returns the drive that a packet belongs to, and starts one if need be.
func (b *Bridge) feedFor(d datagram, p *packet) (*feed, error) {
	key, id := d.from, ""
	if p.kind != "json" { // a game sends its feeds from several ports
		key = netip.AddrPortFrom(d.from.Addr(), 0)
	} else if p.session != nil {
		id = p.session.ID
	}
	f := b.feeds[key]
	for otherKey, other := range b.feeds {
		if id != "" && other != f && other.sampler.ID() == id { // its sender has a new socket
			delete(b.feeds, otherKey)
			b.finish(f, true)
			f, b.feeds[key] = other, other
		}
	}
	same := f != nil && (id == "" || id == f.sampler.ID())
	switch {
	case same && (p.end || f.notice == nil && (f.named || !f.restarted(p))):
		return f, nil
	case same && f.named && (id != "" || p.timed && !f.restarted(p)):
		b.skip(fmt.Errorf("the session %s has ended", f.sampler.ID()))
		return nil, nil
	case f == nil && len(b.feeds) == maxFeeds:
		b.skip(errors.New("too many senders"))
		return nil, nil
	}
	b.finish(f, !same)
	f, err := b.start(p, d.at)
	if err == nil {
		b.feeds[key] = f
	}
	return f, err
}

func (b *Bridge) start(p *packet, at time.Time) (*feed, error) {
	c := b.Config
	c.Channels = []tacho.Channel{{Name: "rpm", Unit: "1/min", Tolerance: 25}}
	if s, own := &c.Session, p.session; own != nil {
		own.Name, own.Driver, own.Scenario = cmp.Or(own.Name, s.Name), cmp.Or(own.Driver, s.Driver), cmp.Or(own.Scenario, s.Scenario)
		if own.Metadata == nil {
			own.Metadata = s.Metadata
		}
		*s = *own
	}
	var start tacho.Micros
	if c.Session.Fork != nil {
		start = c.Session.Fork.T
	}
	c.Session.StartedAt = cmp.Or(c.Session.StartedAt, at.Add(-start.Duration()))
	s, err := sampler.Start(c)
	if err != nil {
		return nil, err
	}
	p.tags = append(p.tags, b.Tags...)
	c.Log.Info("recording", "session", s.ID())
	return &feed{sampler: s, named: c.Session.ID != "", began: at, start: start, now: start, clocks: map[string]*feedClock{}}, nil
}

// finish ends a drive, unless it has ended. One that has an id is interrupted
// if it is cut off, since its sender would have said that it had ended.
func (b *Bridge) finish(f *feed, cutOff bool) {
	if f == nil || f.notice != nil {
		return
	}
	if cutOff && f.named {
		f.sampler.Interrupt()
	}
	if f.sampler.End(); f.lost > 0 {
		b.Config.Log.Warn("datagrams were lost", "session", f.sampler.ID(), "count", f.lost)
	}
	f.notice = sync.OnceValue(func() []byte {
		ctx, cancel := context.WithTimeout(context.Background(), b.Patience)
		defer cancel()
		r := f.sampler.Wait(ctx)
		b.Saved(r)
		status := f.sampler.Status()
		n := wire.Notice{ID: r.ID, Status: cmp.Or(r.Status, tacho.Recording), Batches: status.Stored, Samples: r.Samples, Revision: status.Revision}
		if r.Err != nil {
			n.Error = r.Err.Error()
		}
		data, _ := json.Marshal(n) // text and whole numbers cannot fail
		return data
	})
	b.saving.Go(func() { f.notice() })
}
