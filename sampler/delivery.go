package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

const (
	// A new notice wakes a delivery. Polling is for a notice that it did not hear
	// of, and slows down, so that a fleet that waits does not hold up the ingester
	// further.
	eagerPoll   = 2 * time.Millisecond  // after a notice was heard, until the broker has stored it
	firstPoll   = 50 * time.Millisecond // after a batch was published or the notice changed
	slowestPoll = 2 * time.Second

	idleWait  = time.Second            // between steps while there is nothing to do
	retryWait = 250 * time.Millisecond // after a step that failed

	firstPublishTimeout   = 5 * time.Second
	longestPublishTimeout = time.Minute
	longestResendAfter    = 10 * time.Minute
)

// delivery takes one drive from its outbox to the ingester's store. The broker's
// acknowledgement is not enough for that, since a broker can lose its disk: only
// the ingester's notice ends a delivery.
//
// It repeats one step: publish the batches that are ready, then read the notice.
// After a reconnection, or when the notice stands still, it goes back to the first
// batch that the notice does not count. The ingester takes a repeat without harm.
type delivery struct {
	// These are set before run is called, and never change.
	link        *link
	box         *outbox
	leftover    bool          // the drive is from an earlier run, which may have sent some of it
	newID       string        // the id to send it under, if not its own
	dropFork    bool          // it is sent as a drive by itself, and not as a fork
	sent        chan struct{} // closed once the broker has had every batch, or never will
	noticeHeard chan struct{} // wakes run when the notice is being written

	// The goroutine that calls run writes these, and Sampler.Status reads them.
	published atomic.Int64 // the most batches that the broker has taken; a rewind leaves it
	stored    atomic.Int64 // the batches that the latest fresh notice counts
	revision  atomic.Int64 // the session's revision in that notice

	// recordedSamples is how many samples of the trainee the final notice must count.
	// Sampler.end sets it before the last batch is cut. A leftover has none.
	recordedSamples atomic.Int64

	// The goroutine that calls run owns the rest.
	started    bool   // the baseline has been read
	reconnects uint64 // the link's count of reconnections when next was last checked
	next       int    // the batch to publish next
	damage     error  // why a batch was skipped, if one could not be read from the spool

	// baseline is the notice that was there before this delivery published anything.
	// It may be about a store that is gone, so only a later one, a fresh one, is believed.
	baseline notice

	// purgedAt is the revision at which a notice that counts nothing proves a purge.
	// It is 0 until testForPurge has run.
	purgedAt int

	lastSeen       noticeVersion // of the notice that was read last
	lastProgress   time.Time     // when a batch was last published, or the notice last changed
	resendAfter    time.Duration // how long without progress before a rewind; doubles with each
	publishTimeout time.Duration // doubles each time that it runs out
	pollEvery      time.Duration // the last wait for the notice; grows by half with each
	stopWatching   func()        // ends the subscription to the notice; nil until there is one
}

func newDelivery(l *link, box *outbox, c *Config) *delivery {
	return &delivery{
		link:           l,
		box:            box,
		sent:           make(chan struct{}),
		noticeHeard:    make(chan struct{}, 1),
		resendAfter:    c.resendAfter,
		publishTimeout: firstPublishTimeout,
	}
}

// id returns the id that the drive is sent under.
func (d *delivery) id() string { return cmp.Or(d.newID, d.box.id) }

// run returns when the drive is saved, refused or denied, or when ctx ends.
func (d *delivery) run(ctx context.Context) Result {
	defer d.markSent()
	defer d.unwatchNotice()
	for {
		result, err := d.step(ctx)
		if result != nil {
			return *result
		}
		if ctx.Err() != nil {
			return Result{ID: d.id(), Err: d.unconfirmedError()}
		}
		// Waiting will not mend a denial, and the spool keeps the drive for when it is mended.
		box := d.box.contents()
		if errors.Is(err, ErrDenied) && box.ended() && !box.inMemory {
			return Result{ID: d.id(), Err: fmt.Errorf("%w: %w", ErrPending, err)}
		}
		d.link.setProblem(err)

		select {
		case <-ctx.Done():
		case <-d.box.changed:
		case <-d.noticeHeard:
			d.pollEvery = 0
		case <-time.After(d.nextWait(err, box)):
		}
	}
}

// nextWait returns how long to wait after a step, unless something wakes the delivery.
func (d *delivery) nextWait(stepErr error, box contents) time.Duration {
	if stepErr != nil {
		return retryWait
	}
	if !box.awaitsNotice() {
		return idleWait
	}
	d.pollEvery += d.pollEvery / 2
	d.pollEvery = min(max(d.pollEvery, eagerPoll), slowestPoll)
	return d.pollEvery
}

func (d *delivery) markSent() {
	if !isClosed(d.sent) {
		close(d.sent)
	}
}

// watchNotice has the delivery woken when its notice is written.
func (d *delivery) watchNotice() {
	if d.stopWatching == nil {
		d.stopWatching = d.link.watchNotice(d.id(), d.box.drive, func() { wake(d.noticeHeard) })
	}
}

func (d *delivery) unwatchNotice() {
	if d.stopWatching != nil {
		d.stopWatching()
	}
}

// unconfirmedError returns the error of a delivery that was stopped before its end.
func (d *delivery) unconfirmedError() error {
	cause := d.link.problem()
	if cause == nil {
		cause = errors.New("no ingester has answered")
	}
	if d.box.contents().inMemory {
		return fmt.Errorf("the drive is not confirmed as saved, and is not all in a spool: %w", cause)
	}
	return fmt.Errorf("%w: %w", ErrPending, cause)
}

// step publishes what is ready, and reads the notice if that is of use. It
// returns a result only when the delivery is over.
func (d *delivery) step(ctx context.Context) (*Result, error) {
	if !d.link.conn.IsConnected() {
		return nil, d.link.offlineError()
	}
	box := d.box.contents()
	if err := d.findPosition(ctx, box); err != nil {
		return nil, err
	}
	if box.awaitsNotice() {
		d.watchNotice()
	}
	for d.next < box.count {
		if err := d.publishNext(ctx); err != nil {
			return nil, err
		}
	}

	if box.ended() {
		d.markSent()
	}
	canPrune := box.crowded && box.first != box.count
	if !box.ended() && !canPrune {
		return nil, nil
	}
	n, err := d.link.readNotice(ctx, d.id(), d.box.drive)
	if err != nil {
		return nil, err
	}
	return d.handleNotice(n, box), nil
}

// findPosition decides which batch to go on from. It has work to do only at the
// first step and after a reconnection.
func (d *delivery) findPosition(ctx context.Context, box contents) error {
	reconnects := d.link.reconnects()
	if d.started && reconnects == d.reconnects {
		return nil
	}
	n, err := d.link.readNotice(ctx, d.id(), d.box.drive)
	if err != nil {
		return err
	}
	d.reconnects = reconnects
	if d.started {
		d.rewind(n, box) // the broker may be back with an empty disk
		return nil
	}

	d.started = true
	d.baseline = n
	if d.leftover {
		// Skip what the earlier run got as far as the ingester.
		d.next = box.count
		d.rewind(n, box)
	}
	return nil
}

// rewind goes back to the first batch that the notice does not count, or to the
// oldest that is still held.
func (d *delivery) rewind(n notice, box contents) {
	d.next = min(d.next, n.Batches)
	if box.ended() {
		// The last batch always goes again, so that a fresh notice is written.
		d.next = min(d.next, box.count-1)
	}
	d.next = max(d.next, box.first)
}

// publishNext publishes the next batch, or skips it if its file is damaged.
func (d *delivery) publishNext(ctx context.Context) error {
	if err := d.link.acquireSlot(ctx); err != nil {
		return err
	}
	defer d.link.releaseSlot()

	body, err := d.readBatch(d.next)
	if errors.Is(err, errDamaged) || errors.Is(err, fs.ErrNotExist) {
		// The rest of the drive is still worth saving.
		d.damage = err
		d.next++
		return nil
	}
	if err != nil {
		return err
	}

	if err := d.link.publish(ctx, d.id(), body, d.publishTimeout); err != nil {
		// If the connection has held, the network may only be slow.
		if errors.Is(err, context.DeadlineExceeded) && d.link.reconnects() == d.reconnects {
			d.publishTimeout = min(2*d.publishTimeout, longestPublishTimeout)
		}
		return err
	}
	d.next++
	d.noteProgress()
	d.published.Store(max(d.published.Load(), int64(d.next)))
	return nil
}

// readBatch returns a batch from the outbox, with the changes to its header that
// Resend asked for.
func (d *delivery) readBatch(seq int) ([]byte, error) {
	body, err := d.box.read(seq)
	if err != nil {
		return nil, err
	}
	if d.newID == "" && !d.dropFork {
		return body, nil
	}

	batch, err := wire.Message{Body: body, Protobuf: true, Zstd: true}.Decode()
	if err != nil {
		return nil, fmt.Errorf("a batch %w: %w", errDamaged, err)
	}
	batch.Session.ID = d.id()
	if d.dropFork {
		batch.Session.Fork = nil
	}
	message, err := wire.Encode(batch)
	if err != nil {
		return nil, err
	}
	return message.Compressed().Body, nil
}

// noteProgress puts off the next rewind, and makes polling quick again.
func (d *delivery) noteProgress() {
	d.lastProgress = time.Now()
	d.pollEvery = firstPoll
}
