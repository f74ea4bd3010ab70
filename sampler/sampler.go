// Package sampler is what a simulator links to record a drive.
//
// Record copies a sample into memory and returns. In the background, samples
// are synced to a spool on the simulator's own disk about once a second, and
// published to NATS JetStream in batches of 3,000. The spool keeps a drive
// until the ingester says that it is saved, so a simulator can start, drive and
// exit with no broker in reach: what is left is sent at the next Start.
package sampler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Errors to test for with errors.Is.
var (
	// ErrSpoolFull says that there was no room for a sample. Room returns as
	// the ingester saves what is spooled.
	ErrSpoolFull = errors.New("the spool is full")
	// ErrEnded says that the drive has ended.
	ErrEnded = errors.New("the drive has ended")
	// ErrPending says that the drive is safe in the spool, but not known to be
	// saved. The next Start or Resume sends it.
	ErrPending = errors.New("the drive is kept in the spool, to be sent later")
	// ErrRefused says that the ingester will not take the drive.
	ErrRefused = errors.New("the drive was refused")
	// ErrDenied says that the broker refuses the sampler's token or credentials, or
	// does not let them publish. A drive that has ended is then ErrPending too.
	ErrDenied = errors.New("denied by the broker")
	// ErrDeleted says that someone has deleted the session.
	ErrDeleted = errors.New("the session has been deleted")
)

// Result is what became of a drive.
type Result struct {
	ID string
	// Status is the ingester's last word, or empty if there was none.
	Status tacho.Status
	// Samples is how many of the trainee's the ingester has saved. A fork counts
	// only its own.
	Samples int
	// Err is nil if the ingester has saved all that was recorded.
	Err error
	// SetAside is the folder that keeps a drive that was refused. See Resend.
	SetAside string
}

// Status is how far a drive has come.
type Status struct {
	// Samples of the trainee were recorded. Dropped ones, of any road user, were
	// refused with ErrSpoolFull, which makes the drive end as interrupted.
	Samples, Dropped int
	// Batches are finished, and Published of them have reached the broker.
	// Stored of them are known to be with the ingester.
	Batches, Published, Stored int
	// Revision is that of the ingester's last notice.
	Revision int
	// Err is what holds the drive up, such as a broker that is out of reach or
	// a spool that cannot be written. The sampler keeps trying.
	Err error
}

// leftoverGrace is how long earlier drives that the broker has may wait for
// their notices once this one is done.
const leftoverGrace = 5 * time.Second

// Sampler records one drive. Its methods may be called from any goroutine.
type Sampler struct {
	config   Config
	header   header
	began    time.Time
	budget   int // the bytes that a batch has beside its header
	delivery *delivery
	stop     context.CancelFunc
	kick     chan struct{}
	hurry    chan bool // lets a test stand in for the tick

	spooled      chan struct{} // the last batch has been cut, and synced if it can be
	leftoverSent chan struct{}
	settled      chan struct{} // result is set
	stopped      chan struct{} // nothing runs any more
	result       Result
	called       atomic.Bool

	mu          sync.Mutex
	roomChanged sync.Cond
	inbox       []byte
	room        int64
	kicked      bool
	trainee     track
	children    map[string]bool // by id
	changes     []state         // scratch
	tags        map[string]bool
	ended, cut  bool
	status      Status
}

// Start begins a drive. It fails if the configuration is wrong or the spool
// cannot be written, but not for a broker that is down. It tries the broker
// once, for up to two seconds, so call it while loading and not in a tick.
func Start(c Config) (*Sampler, error) {
	if err := c.fillDefaults(); err != nil {
		return nil, err
	}
	h, err := c.header()
	if err != nil {
		return nil, err
	}
	box := newOutbox(h, nil)
	b, err := newBatcher(h, 0, box.stage)
	if err != nil {
		return nil, err
	}
	l, err := dial(&c)
	if err != nil {
		return nil, err
	}
	if !c.NoSpool {
		if box.folder, err = createFolder(&c, h); err != nil {
			l.conn.Close()
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Sampler{
		config: c, header: h, began: time.Now(), delivery: newDelivery(l, box, &c), stop: stop, kick: make(chan struct{}, 1), hurry: make(chan bool),
		spooled: make(chan struct{}), leftoverSent: make(chan struct{}), settled: make(chan struct{}), stopped: make(chan struct{}),
		inbox: make([]byte, 0, inboxSize), changes: make([]state, 0, 16), room: box.room(c.SpoolLimit), tags: map[string]bool{},
		trainee: newTrack(0, &h), children: map[string]bool{}, budget: b.budget,
	}
	s.roomChanged.L = &s.mu
	go s.run(ctx, b)
	return s, nil
}

func (s *Sampler) run(ctx context.Context, b *batcher) {
	defer close(s.stopped)
	var others, writer sync.WaitGroup
	others.Go(func() { s.sendLeftovers(ctx) })
	writing, stopWriting := context.WithCancel(ctx)
	writer.Go(func() { s.write(writing, b) })
	if !s.config.NoLive {
		others.Go(func() { s.showLive(ctx) })
	}

	result := s.delivery.run(ctx)
	stopWriting()
	writer.Wait()
	s.result = s.delivery.settle(result)
	close(s.settled)
	if !s.config.Poll {
		s.Poll()
	}

	<-s.leftoverSent
	grace := time.AfterFunc(leftoverGrace, s.stop)
	others.Wait()
	grace.Stop()
	s.stop()
	s.delivery.link.conn.Close()
}

func (s *Sampler) sendLeftovers(ctx context.Context) {
	if s.config.NoSpool {
		close(s.leftoverSent)
		return
	}
	results, err := resume(ctx, &s.config, s.delivery.link, func() { close(s.leftoverSent) })
	if err != nil {
		s.config.Log.Error("cannot look for earlier drives in the spool", "error", err)
	}
	for _, r := range results {
		if r.Err == nil {
			s.config.Log.Info("sent an earlier drive from the spool", "session", r.ID, "status", r.Status)
		} else {
			s.config.Log.Warn("an earlier drive is not saved", "session", r.ID, "error", r.Err)
		}
	}
}

// ID returns the session's id, which Start makes up if the Config has none.
func (s *Sampler) ID() string { return s.header.Session.ID }

// Field returns where a channel goes in a Sample. Look it up once.
func (s *Sampler) Field(channel string) (Field, error) {
	f, ok := s.header.field(channel)
	if !ok {
		return f, s.header.unknown(channel)
	}
	return f, nil
}

// Status returns how far the drive has come.
func (s *Sampler) Status() Status {
	s.mu.Lock()
	status := s.status
	s.mu.Unlock()
	d := s.delivery
	status.Batches, status.Published, status.Stored = d.box.contents().count, int(d.published.Load()), int(d.stored.Load())
	status.Revision = int(d.revision.Load())
	status.Err = errors.Join(status.Err, d.link.problem())
	return status
}

// End finishes the drive without waiting: the partial batch is sent in the
// background. Call Close before the program exits.
func (s *Sampler) End() { s.end(false) }

// Interrupt is End for a drive that was cut off. It gets no score.
func (s *Sampler) Interrupt() { s.end(true) }

func (s *Sampler) end(cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.ended, s.cut = true, cut || s.status.Dropped > 0
		s.delivery.recorded.Store(int64(s.status.Samples))
		s.roomChanged.Broadcast()
		signal(s.kick)
	}
}

// Close ends the drive and waits until the broker has it, and any drives left
// from earlier runs. OnSaved follows when the ingester has saved it.
//
// If ctx ends first, the sampler stops and returns ErrPending. Even with a ctx
// that has already ended, the drive is synced to the spool first.
func (s *Sampler) Close(ctx context.Context) error {
	s.End()
	<-s.spooled
	for _, sent := range []chan struct{}{s.delivery.sent, s.leftoverSent} {
		s.await(ctx, sent)
	}
	if status := s.Status(); status.Published < status.Batches {
		<-s.settled
		return errors.Join(s.result.Err, s.dropped())
	}
	return s.dropped()
}

// await waits for c, and stops the sampler if ctx ends first.
func (s *Sampler) await(ctx context.Context, c chan struct{}) {
	select {
	case <-c:
		return
	default:
	}
	select {
	case <-c:
	case <-ctx.Done():
		s.stop()
		<-s.stopped
	}
}

func (s *Sampler) dropped() error {
	if n := s.Status().Dropped; n > 0 {
		return fmt.Errorf("%d samples were not recorded: %w", n, ErrSpoolFull)
	}
	return nil
}

// Wait is Close, and then waits until the ingester has saved the drive, or ctx
// ends. When it returns, OnSaved has been called and nothing runs any more.
func (s *Sampler) Wait(ctx context.Context) Result {
	s.End()
	<-s.spooled
	s.await(ctx, s.stopped)
	s.Poll()
	return s.result
}

// Poll reports whether the drive has its result, and never waits. The first
// time that it does, it calls OnSaved on the caller's goroutine.
func (s *Sampler) Poll() bool {
	select {
	case <-s.settled:
	default:
		return false
	}
	if !s.called.Swap(true) && s.config.OnSaved != nil {
		s.config.OnSaved(s.result)
	}
	return true
}
