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
	// ErrDeleted says that someone has deleted the session. Unless it was
	// purged, the ingester has saved the whole drive, so it can be restored.
	ErrDeleted = errors.New("the session has been deleted")
)

// Result is what became of a drive.
type Result struct {
	// ID is the id that the drive was sent under.
	ID string
	// Status is what the ingester last reported, or empty if it reported nothing.
	Status tacho.Status
	// Samples is how many of the trainee's samples the ingester has saved. A fork
	// counts only its own.
	Samples int
	// Err is nil if the ingester has saved all that was recorded.
	Err error
	// SetAside is the folder that keeps a drive that was refused. See Resend.
	SetAside string
	// Score is from 0 to 100, or nil if the drive has none.
	Score *float64
	// Verdict is "passed", "failed", or empty if the drive has neither.
	Verdict string
	// Faults counts the faults in the drive's report.
	Faults int
	// WhyNoScore says why a drive that is saved has no score, such as that part of it was lost.
	WhyNoScore string
}

// Status is how far a drive has come.
type Status struct {
	// Samples counts the trainee's samples that were recorded.
	Samples int
	// Dropped counts the samples, of any road user, that were refused with
	// ErrSpoolFull. If there are any, the drive ends as interrupted.
	Dropped int
	// Batches counts the batches that are finished.
	Batches int
	// Published counts the batches that have reached the broker.
	Published int
	// Stored counts the batches that are known to be with the ingester.
	Stored int
	// Revision is the session's revision in the ingester's last notice.
	Revision int
	// Err is what holds the drive up, such as a broker that is out of reach or
	// a spool that cannot be written. The sampler keeps trying.
	Err error
}

// leftoverGrace is how long the drives of earlier runs may still wait for their
// notices once this drive is done and the broker has them all.
const leftoverGrace = 5 * time.Second

// Sampler records one drive. Its methods may be called from any goroutine.
type Sampler struct {
	// A sample passes through these stages:
	//
	//	Record -> inbox -> batcher -> outbox and spool -> delivery -> broker
	//
	// The caller's goroutine appends to the inbox. The writer goroutine (writer.go)
	// empties it into the batcher and the outbox. The run goroutine delivers what
	// is in the outbox (delivery.go), and starts and ends all the others. Two more
	// goroutines feed the live wall and send the drives that earlier runs left.

	// Start sets these, and they never change.
	config      Config
	header      header
	began       time.Time // the zero of the wall clock, for samples with no time of their own
	batchBudget int       // the bytes that a batch has beside its header
	delivery    *delivery
	stop        context.CancelFunc // tells every goroutine to give up
	wakeWriter  chan struct{}      // starts a round of the writer before its tick
	testTick    chan struct{}      // lets a test stand in for the writer's tick

	// Each of these is closed once, when the drive reaches that point.
	spooled       chan struct{} // the last batch has been cut, and synced if the disk allows
	leftoversSent chan struct{} // the broker has the drives of earlier runs, or never will
	resultReady   chan struct{} // result is set
	stopped       chan struct{} // no goroutine runs any more

	result        Result      // written by the run goroutine before it closes resultReady
	onSavedCalled atomic.Bool // keeps OnSaved to one call

	// mu guards the fields below, and the track of every Child. Nobody holds it
	// during I/O, so Record never waits for the disk or the network.
	mu           sync.Mutex
	roomChanged  sync.Cond       // wakes a Record that waits for room, or for the end
	inbox        []byte          // the records that the writer has not taken yet
	room         int64           // the bytes that the inbox may hold before the spool is full
	writerWoken  bool            // the writer has been told that this inbox is filling up
	trainee      track           // the trainee's clock, latest values and states
	children     map[string]bool // the ids of the other road users
	stateBuffer  []state         // reused by statesOf, so that Record does not allocate
	tags         map[string]bool // the tags that have been recorded
	ending       ending          // notLast until the drive ends, and then how it ended
	status       Status          // only Samples, Dropped and the spool's Err are kept here
	refusals     int             // the samples and marks that a full spool refused
	firstRefusal tacho.Micros    // the trainee's time at the first of those
}

// Start begins a drive. It fails if the configuration is wrong or the spool
// cannot be written, but not for a broker that is down. It tries the broker
// once, for up to two seconds, so call it while loading and not in a tick.
func Start(c Config) (*Sampler, error) {
	if err := c.fillDefaults(); err != nil {
		return nil, err
	}
	header, err := newHeader(&c)
	if err != nil {
		return nil, err
	}
	box := newOutbox(header, nil)
	batcher, err := newBatcher(header, 0, box.stage)
	if err != nil {
		return nil, err
	}
	link, err := dial(&c)
	if err != nil {
		return nil, err
	}
	if !c.NoSpool {
		box.folder, err = createFolder(&c, header)
		if err != nil {
			link.close()
			return nil, err
		}
	}

	ctx, stop := context.WithCancel(context.Background())
	s := &Sampler{
		config:        c,
		header:        header,
		began:         time.Now(),
		batchBudget:   batcher.budget,
		delivery:      newDelivery(link, box, &c),
		stop:          stop,
		wakeWriter:    make(chan struct{}, 1),
		testTick:      make(chan struct{}),
		spooled:       make(chan struct{}),
		leftoversSent: make(chan struct{}),
		resultReady:   make(chan struct{}),
		stopped:       make(chan struct{}),
		room:          box.measureRoom(c.SpoolLimit),
		trainee:       newTrack(traineeIndex, &header),
		children:      map[string]bool{},
		stateBuffer:   make([]state, 0, usualStates),
		tags:          map[string]bool{},
	}
	s.inbox = make([]byte, 0, s.inboxCapacity())
	s.roomChanged.L = &s.mu
	go s.run(ctx, batcher)
	return s, nil
}

// run delivers the drive, and starts and ends the sampler's other goroutines.
func (s *Sampler) run(ctx context.Context, b *batcher) {
	defer close(s.stopped)

	var background sync.WaitGroup
	background.Go(func() { s.sendLeftovers(ctx) })
	if !s.config.NoLive {
		background.Go(func() { s.publishLive(ctx) })
	}
	var writing sync.WaitGroup
	writerCtx, stopWriter := context.WithCancel(ctx)
	writing.Go(func() { newWriter(s, b).run(writerCtx) })

	result := s.delivery.run(ctx)

	// The drive's folder is the writer's until the writer has returned.
	stopWriter()
	writing.Wait()
	s.result = s.delivery.closeFolder(result)
	close(s.resultReady)
	if !s.config.Poll {
		s.callOnSaved()
	}

	<-s.leftoversSent
	grace := time.AfterFunc(leftoverGrace, s.stop)
	background.Wait()
	grace.Stop()
	s.stop()
	s.delivery.link.close()
}

// sendLeftovers sends the drives that earlier runs left in the spool, and logs
// what became of them.
func (s *Sampler) sendLeftovers(ctx context.Context) {
	if s.config.NoSpool {
		close(s.leftoversSent)
		return
	}
	results, err := resume(ctx, &s.config, s.delivery.link, func() { close(s.leftoversSent) })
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
	field, ok := s.header.field(channel)
	if !ok {
		return field, s.header.unknownChannel(channel)
	}
	return field, nil
}

// Status returns how far the drive has come.
func (s *Sampler) Status() Status {
	s.mu.Lock()
	status := s.status
	s.mu.Unlock()

	d := s.delivery
	status.Batches = d.box.contents().count
	status.Published = int(d.published.Load())
	status.Stored = int(d.stored.Load())
	status.Revision = int(d.revision.Load())
	status.Err = errors.Join(status.Err, d.link.problem())
	return status
}

// End finishes the drive without waiting: the partial batch is sent in the
// background. Call Close before the program exits.
func (s *Sampler) End() { s.end(finished) }

// Interrupt is End for a drive that was cut off. It gets no score.
func (s *Sampler) Interrupt() { s.end(interrupted) }

// end ends the drive. Only the first call counts.
func (s *Sampler) end(how ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended() {
		return
	}
	s.markRefusals()
	s.ending = how
	if s.status.Dropped > 0 {
		s.ending = interrupted
	}
	s.delivery.recordedSamples.Store(int64(s.status.Samples))
	s.roomChanged.Broadcast()
	wake(s.wakeWriter)
}

// ended reports whether the drive has ended. The caller holds s.mu.
func (s *Sampler) ended() bool { return s.ending != notLast }

// Close ends the drive and waits until the broker has it, and any drives left
// from earlier runs. OnSaved follows when the ingester has saved it.
//
// If ctx ends first, the sampler stops and returns ErrPending. Even with a ctx
// that has already ended, the drive is synced to the spool first.
func (s *Sampler) Close(ctx context.Context) error {
	s.End()
	<-s.spooled
	s.await(ctx, s.delivery.sent)
	s.await(ctx, s.leftoversSent)

	status := s.Status()
	if status.Published < status.Batches {
		// The delivery gave up, and its result says why.
		<-s.resultReady
		return errors.Join(s.result.Err, s.droppedError())
	}
	return s.droppedError()
}

// await waits until done is closed. If ctx ends first, it stops the sampler.
func (s *Sampler) await(ctx context.Context, done <-chan struct{}) {
	// Where both are ready, the select below would choose at random.
	if isClosed(done) {
		return
	}
	select {
	case <-done:
	case <-ctx.Done():
		s.stop()
		<-s.stopped
	}
}

// droppedError counts the samples that a full spool refused, or is nil if there
// were none.
func (s *Sampler) droppedError() error {
	dropped := s.Status().Dropped
	if dropped == 0 {
		return nil
	}
	return fmt.Errorf("%d samples were not recorded: %w", dropped, ErrSpoolFull)
}

// Wait is Close, and then waits until the ingester has saved the drive, or ctx
// ends. When it returns, OnSaved has been called and nothing runs any more.
func (s *Sampler) Wait(ctx context.Context) Result {
	s.End()
	<-s.spooled
	s.await(ctx, s.stopped)
	s.callOnSaved()
	return s.result
}

// Poll reports whether the drive has its result, and never waits. The first
// time that it does, it calls OnSaved on the caller's goroutine.
func (s *Sampler) Poll() bool {
	if !isClosed(s.resultReady) {
		return false
	}
	s.callOnSaved()
	return true
}

// callOnSaved calls OnSaved unless that has been done. The result must be ready.
func (s *Sampler) callOnSaved() {
	alreadyCalled := s.onSavedCalled.Swap(true)
	if !alreadyCalled && s.config.OnSaved != nil {
		s.config.OnSaved(s.result)
	}
}

// isClosed reports whether a channel that nobody sends on has been closed.
func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// wake wakes the goroutine that waits on c, or that waits on it next. The
// channel has a buffer of one, so wake never blocks and many calls count as one.
func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
