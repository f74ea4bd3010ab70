package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const (
	// A new notice wakes a delivery. Polls are for one that it did not hear of, and
	// slow down, so that a fleet that waits does not hold up the ingester further.
	eagerPoll      = 2 * time.Millisecond // after the notice was heard, until the broker has stored it
	firstPoll      = 50 * time.Millisecond
	slowestPoll    = 2 * time.Second
	retryEvery     = 250 * time.Millisecond
	publishTimeout = 5 * time.Second
	slowestResend  = 10 * time.Minute
)

// delivery takes one drive from its outbox to the ingester's store. The
// broker's acknowledgement is not enough for that, since a broker can lose its
// disk: only the notice ends a delivery.
type delivery struct {
	link     *link
	box      *outbox
	leftover bool   // an earlier process has sent some of it
	rename   string // the id to send it under, if not its own
	dropFork bool
	patience time.Duration

	// sent is closed once the broker has had every batch, or never will.
	sent      chan struct{}
	closeSent func()
	published atomic.Int64
	stored    atomic.Int64
	revision  atomic.Int64
	recorded  atomic.Int64 // samples, once the drive has ended

	started bool
	epoch   uint64
	next    int
	// An earlier notice may be of a store that is no more, so only one that was
	// written since this delivery began is believed.
	baseline     version
	oldError     string
	seen         version
	quiet        time.Time // since when there has been no news
	timeout      time.Duration
	poll         time.Duration
	damage       error
	heard        chan struct{}
	stopWatching func()
}

func newDelivery(l *link, box *outbox, c *Config) *delivery {
	d := &delivery{link: l, box: box, patience: c.resendAfter, sent: make(chan struct{}), heard: make(chan struct{}, 1), timeout: publishTimeout}
	d.closeSent = sync.OnceFunc(func() { close(d.sent) })
	return d
}

func (d *delivery) id() string { return cmp.Or(d.rename, d.box.id) }

// run returns when the drive is saved or refused, or when ctx ends.
func (d *delivery) run(ctx context.Context) Result {
	defer d.closeSent()
	defer func() {
		if d.stopWatching != nil {
			d.stopWatching()
		}
	}()
	for {
		result, err := d.step(ctx)
		if result != nil {
			return *result
		} else if ctx.Err() != nil {
			return Result{ID: d.id(), Err: d.pending()}
		}
		// Waiting will not mend a denial, and the spool keeps the drive for when it is mended.
		if c := d.box.contents(); errors.Is(err, ErrDenied) && c.end != notLast && !c.unsafe {
			return Result{ID: d.id(), Err: fmt.Errorf("%w: %w", ErrPending, err)}
		}
		d.link.report(err)
		wait := retryEvery
		if c := d.box.contents(); err == nil && (c.end != notLast || c.crowded) {
			d.poll = min(max(d.poll+d.poll/2, eagerPoll), slowestPoll)
			wait = d.poll
		} else if err == nil {
			wait = time.Second
		}
		select {
		case <-ctx.Done():
		case <-d.box.wake:
		case <-d.heard:
			d.poll = 0
		case <-time.After(wait):
		}
	}
}

func (d *delivery) pending() error {
	cause := cmp.Or(d.link.problem(), errors.New("no ingester has answered"))
	if d.box.contents().unsafe {
		return fmt.Errorf("the drive is not confirmed as saved, and is not all in a spool: %w", cause)
	}
	return fmt.Errorf("%w: %w", ErrPending, cause)
}

func (d *delivery) step(ctx context.Context) (*Result, error) {
	if !d.link.conn.IsConnected() {
		return nil, d.link.offline()
	}
	c := d.box.contents()
	if epoch := d.link.conn.Stats().Reconnects; !d.started || epoch != d.epoch {
		n, err := d.link.notice(ctx, d.id(), d.box.drive)
		if err != nil {
			return nil, err
		}
		if d.started {
			d.rewind(n, c) // the broker may be back with an empty disk
		} else if d.baseline, d.oldError = n.version, n.Error; d.leftover {
			d.next = c.count
			d.rewind(n, c)
		}
		d.started, d.epoch = true, epoch
	}
	if d.stopWatching == nil && (c.end != notLast || c.crowded) {
		d.stopWatching = d.link.watch(d.id(), d.box.drive, func() { signal(d.heard) })
	}
	for d.next < c.count {
		if err := d.publish(ctx); err != nil {
			return nil, err
		}
	}
	if c.end == notLast && (!c.crowded || c.first == c.count) {
		return nil, nil
	}
	if c.end != notLast {
		d.closeSent()
	}
	n, err := d.link.notice(ctx, d.id(), d.box.drive)
	if err != nil {
		return nil, err
	}
	return d.consider(n, c), nil
}

// rewind goes back to the first batch that the ingester lacks. The last batch
// always goes again, so that a new notice is written.
func (d *delivery) rewind(n notice, c contents) {
	if d.next = min(d.next, n.Batches); c.end != notLast {
		d.next = min(d.next, c.count-1)
	}
	d.next = max(d.next, c.first)
}

func (d *delivery) publish(ctx context.Context) error {
	select {
	case d.link.turns <- struct{}{}:
		defer func() { <-d.link.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	body, err := d.box.read(d.next)
	if err == nil && (d.rename != "" || d.dropFork) {
		body, err = d.reheaded(body)
	}
	if errors.Is(err, errSpoolFile) || errors.Is(err, fs.ErrNotExist) {
		d.damage, d.next = err, d.next+1 // the rest is still worth saving
		return nil
	} else if err != nil {
		return err
	}
	if err := d.link.publish(ctx, d.id(), body, d.timeout); err != nil {
		if errors.Is(err, context.DeadlineExceeded) && d.link.conn.Stats().Reconnects == d.epoch {
			d.timeout = min(2*d.timeout, time.Minute) // the network may only be slow
		}
		return err
	}
	d.next, d.quiet, d.poll = d.next+1, time.Now(), firstPoll
	d.published.Store(max(d.published.Load(), int64(d.next)))
	return nil
}

func (d *delivery) reheaded(body []byte) ([]byte, error) {
	b, err := wire.Message{Body: body, Protobuf: true, Zstd: true}.Decode()
	if err != nil {
		return nil, fmt.Errorf("a batch %w: %w", errSpoolFile, err)
	}
	if b.Session.ID = d.id(); d.dropFork {
		b.Session.Fork = nil
	}
	m, err := wire.Encode(b)
	return m.Compressed().Body, err
}

// follows reports whether v was written after old. A replica that lags can give
// an earlier one, and a broker that lost its disk counts from 1 again.
func (v version) follows(old version) bool {
	return v != version{} && (v.revision > old.revision || v.written > old.written)
}

// consider acts on a notice when all that is ready has been published.
func (d *delivery) consider(n notice, c contents) *Result {
	fresh := n.version.follows(d.baseline)
	if fresh {
		d.stored.Store(int64(n.Batches))
		d.revision.Store(int64(n.Revision))
		if c.end == notLast {
			d.box.prune(min(n.Batches, c.count))
		} else if result := d.outcome(n, c); result != nil {
			return result
		}
	}
	if n.version != d.seen {
		d.seen, d.quiet, d.poll = n.version, time.Now(), firstPoll
	}
	if time.Since(d.quiet) > d.patience {
		if d.damage != nil && c.end != notLast {
			return &Result{ID: d.id(), Status: tacho.Interrupted, Samples: n.Samples, Err: fmt.Errorf("part of the drive is lost: %w", d.damage)}
		}
		d.rewind(n, c)
		d.quiet, d.patience = time.Now(), min(2*d.patience, slowestResend)
	}
	return nil
}

func (d *delivery) outcome(n notice, c contents) *Result {
	result := &Result{ID: d.id(), Status: n.Status, Samples: n.Samples}
	expected := map[ending]tacho.Status{finished: tacho.Complete, interrupted: tacho.Interrupted}[c.end]
	switch {
	case n.Error != "" && n.Error != d.oldError:
		result.Status, result.Err = tacho.Refused, fmt.Errorf("%w: %s", ErrRefused, n.Error)
	case n.Status == expected && n.Batches == c.count && (d.leftover || int64(n.Samples) == d.recorded.Load()):
	case n.Status == tacho.Complete && c.end == interrupted && n.Batches >= c.count: // it has since been sent whole
	case n.Status == tacho.Deleted:
		result.Err = ErrDeleted
	case n.Error != "" && (n.Status != tacho.Recording || n.Awaits > 0):
		result.Status, result.Err = tacho.Refused, fmt.Errorf("%w: %s", ErrRefused, n.Error)
	default:
		return nil
	}
	return result
}

// settle does with the drive's folder what its result calls for.
func (d *delivery) settle(result Result) Result {
	switch f := d.box.folder; {
	case f == nil:
	case result.Status == "":
		f.release()
	case result.Err == nil || result.Status == tacho.Deleted:
		f.remove()
	default:
		path, err := f.setAside(result.Err)
		if err != nil {
			d.link.log.Error("cannot set a drive aside", "folder", f.path, "error", err)
			path = f.path
		}
		result.SetAside = path
	}
	return result
}
