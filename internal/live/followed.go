package live

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const (
	// askEvery is how often a sampler is asked for its tail.
	askEvery = 400 * time.Millisecond
	// A sampler that has let patientAsks go by, and has never answered, is asked only
	// once in that many rounds.
	patientAsks = 12
	// silentAsks is how many asks a sampler may let go by before the store stands in for it.
	silentAsks = 5
	// judgeEvery is the least time between two searches for faults. A mark does not wait for it.
	judgeEvery = 700 * time.Millisecond
	// rereadEvery is how often the store is looked at unprompted, in case news of a change was lost.
	rereadEvery = 15 * time.Second
	// retryAfter is how long a failure stands before a drive is followed afresh.
	retryAfter = 5 * time.Second

	maxWaitingParts = 8
)

// followed is a drive that is being followed.
type followed struct {
	follower *Follower
	id       string
	parts    chan wire.Part // the sampler's answers
	changed  chan struct{}  // has a value if the session may have changed in the store

	lastAsked time.Time // when somebody last asked the follower for it
	view      atomic.Pointer[View]
	// ready is closed by markReady, when there is a view or a failure.
	ready     chan struct{}
	markReady func()
	failure   error // written before view is emptied for good

	// The drive's goroutine owns the fields below.
	header     derive.Header
	status     tacho.Status // of the drive in the store, or empty
	headerRead time.Time    // zero if it must be read again
	progress   *progress
	// unanswered counts the asks since the sampler's last answer.
	unanswered  int
	hasAnswered bool
	// needsStore says that the sampler has let go of what comes next.
	needsStore bool
	judged     time.Time // when faults were last looked for
}

func newFollowed(follower *Follower, id string) *followed {
	ready := make(chan struct{})
	return &followed{
		follower:  follower,
		id:        id,
		parts:     make(chan wire.Part, maxWaitingParts),
		changed:   make(chan struct{}, 1),
		ready:     ready,
		markReady: sync.OnceFunc(func() { close(ready) }),
	}
}

// run follows the drive until nobody asks for it any more, or it fails.
func (d *followed) run(ctx context.Context) {
	err := d.follow(ctx)
	d.failure = errors.Join(err, ctx.Err())
	if d.failure == nil {
		d.failure = errIdle
	}
	d.replaceView(nil)
	select {
	case <-time.After(retryAfter):
	case <-ctx.Done():
	}
	d.follower.drop(d)
}

func (d *followed) follow(ctx context.Context) (err error) {
	// Samples come from outside. A bug that they set off must not stop drives from being saved.
	defer func() {
		if value := recover(); value != nil {
			d.follower.log.Error("a bug in Tacho", "session", d.id, "panic", value, "stack", string(debug.Stack()))
			err = fmt.Errorf("the drive cannot be followed: %v", value)
		}
	}()
	if err := d.readStore(ctx); err != nil {
		return err
	}
	d.ask()

	ticks := time.NewTicker(askEvery)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case part := <-d.parts:
			d.take(part)
		case <-d.changed:
			d.headerRead = time.Time{}
		case <-ticks.C:
			if d.follower.dropIfIdle(d) {
				return nil
			}
			d.sketch()
			d.ask()
		}
		// Any other failure of the store may pass, and the next round tries again.
		if err := d.readStore(ctx); errors.Is(err, session.ErrPurged) {
			return err
		}
		d.publish()
	}
}

// ask asks the sampler for what comes next.
func (d *followed) ask() {
	d.unanswered++
	seemsDeaf := !d.hasAnswered && d.unanswered > patientAsks
	if d.status == tacho.Complete || (seemsDeaf && d.unanswered%patientAsks != 0) {
		return
	}
	d.follower.queue.AskForTail(d.id, d.progress.place)
}

// take adds the sampler's answer to the tail. It passes over those to other ingesters' asks.
func (d *followed) take(part wire.Part) {
	p := d.progress
	isOwn := d.header.Sent.Drive == "" || d.header.Sent.Drive == part.Drive
	if part.From != p.place || !isOwn {
		return
	}
	if len(part.Message.Body) == 0 {
		d.noteAnswer()
		d.needsStore = part.Next != part.From
		return
	}
	batch, err := part.Message.Decode()
	if err != nil || batch.Validate() != nil || batch.Session.ID != d.id || batch.Session.Drive != part.Drive {
		return
	}
	d.noteAnswer()
	if !d.isStored() && p.isEmpty() {
		d.header.Sent = batch.Session // It says more than the wall did.
		d.headerRead = time.Time{}
	}
	p.add(batch, part.From.Seq)
	p.place = part.Next
	if len(batch.Marks) > 0 {
		d.judged = time.Time{}
	}
	if part.Next.Seq > part.From.Seq {
		d.ask() // The next batch has begun already.
	}
}

func (d *followed) noteAnswer() {
	d.hasAnswered = true
	d.unanswered = 0
}

// sketch stands in for a sampler that does not answer.
func (d *followed) sketch() {
	if d.hasAnswered || d.status == tacho.Complete {
		return
	}
	if heard, onWall := d.follower.wall.Drive(d.id); onWall && isSameDrive(heard.Drive, d.header.Sent.Drive) {
		d.progress.addSketch(heard.Live)
	}
}

// isSameDrive reports whether two tokens may be one drive's. An empty one is not known.
func isSameDrive(a, b string) bool { return a == "" || b == "" || a == b }

func (d *followed) isStored() bool { return d.header.Inputs.Batches > 0 }

// readStore reads the header if it may have changed, and the batches that the sampler cannot give.
func (d *followed) readStore(ctx context.Context) error {
	if time.Since(d.headerRead) > rereadEvery || d.isSupplanted() {
		if err := d.readHeader(); err != nil {
			return err
		}
	}
	if d.status == tacho.Complete {
		return nil // Its report has its faults.
	}
	p := d.progress
	isBehind := d.header.Inputs.Batches > p.place.Seq
	lacksCopy := d.isStored() && d.header.Sent.Fork != nil && !p.hasCopy
	// A batch cannot take the place of its first parts, since viewers have had those.
	isStuck := isBehind && p.place.Count > 0 && (d.needsStore || d.unanswered > silentAsks) && d.status == tacho.Recording
	if isStuck || (lacksCopy && !p.isEmpty()) {
		d.progress = d.follower.newProgress()
		d.needsStore = false
	}
	return d.catchUp(ctx, lacksCopy)
}

// isSupplanted reports whether a drive that has no batch has given way to another with its id.
func (d *followed) isSupplanted() bool {
	if d.isStored() || d.unanswered <= silentAsks {
		return false
	}
	heard, onWall := d.follower.wall.Drive(d.id)
	return onWall && heard.Drive != "" && heard.Drive != d.header.Sent.Drive
}

func (d *followed) readHeader() error {
	sent := d.header.Sent
	if heard, onWall := d.follower.wall.Drive(d.id); onWall && (d.progress == nil || d.isSupplanted()) {
		sent = headerOf(heard)
	}
	header, err := d.follower.readHeader(d.id, sent)
	if err != nil {
		return err
	}
	summary, err := d.follower.archive.Summary(d.id)
	if err != nil {
		return err
	}
	if d.progress == nil || !isSameDrive(header.Sent.Drive, d.header.Sent.Drive) {
		d.progress = d.follower.newProgress()
		d.hasAnswered = false
		d.unanswered = 0
	}
	d.header = header
	d.status = ""
	if summary != nil {
		d.status = summary.Session.DriveStatus()
	}
	d.headerRead = time.Now()
	d.progress.needsReview = true
	d.progress.missing = false
	return nil
}

// readHeader returns the header of the session with an id. If there is none, it returns
// the one that a drive will have. sent is the zero value if no drive has been heard.
func (f *Follower) readHeader(id string, sent tacho.Session) (derive.Header, error) {
	header, err := f.archive.Header(id)
	if errors.Is(err, session.ErrNotFound) && sent.ID == id {
		return f.archive.EarlyHeader(sent)
	}
	return header, err
}

// catchUp adds the stored batches that come next.
func (d *followed) catchUp(ctx context.Context, withCopy bool) error {
	p := d.progress
	sessions := d.follower.archive
	if withCopy {
		err := sessions.ReadCopy(ctx, d.id, func(batch *tacho.Batch) error {
			return d.follower.inTurn(ctx, func() error { d.addStored(batch, copySeq); return nil })
		})
		if err != nil {
			return err
		}
		p.endCopy()
	}
	for !p.missing && p.place.Count == 0 && p.place.Seq < d.header.Inputs.Batches {
		err := d.follower.inTurn(ctx, func() error {
			batch, err := sessions.ReadBatch(d.header.Sent, p.place.Seq)
			// A batch that was cut off may yet be replaced by the whole one.
			p.missing = err == nil && (batch == nil || batch.Interrupted)
			if err != nil || p.missing {
				return err
			}
			d.addStored(batch, p.place.Seq)
			p.place.Seq++
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inTurn does some catching up when no other drive is doing any.
func (f *Follower) inTurn(ctx context.Context, work func() error) error {
	select {
	case f.catchingUp <- struct{}{}:
		defer func() { <-f.catchingUp }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *followed) addStored(batch *tacho.Batch, seq int) {
	d.progress.add(batch, seq)
	d.judge()
}

// judge looks for faults, and only then lets go of the parts that are no longer needed.
func (d *followed) judge() {
	p := d.progress
	// A viewer has the stored batches from the store, and needs the parts after them from here.
	keepSeq := max(d.header.Inputs.Batches, p.place.Seq-1)
	p.judgeAndTrim(d.header.State(), keepSeq, d.follower.bytesForEach())
	d.judged = time.Now()
}

// publish gives a new view if there is anything new. The first waits for the sampler's
// answer, or for the round in which that should have come.
func (d *followed) publish() {
	p := d.progress
	if p.needsJudging && time.Since(d.judged) >= judgeEvery {
		d.judge()
	}
	last := d.view.Load()
	if last == nil && !d.hasAnswered && d.unanswered <= 1 {
		return
	}
	shown := p.shown()
	if last != nil && !p.needsReview && last.edition == p.edition && last.tail.count() == shown.count() {
		return
	}

	var view View
	if last != nil {
		view = *last
	}
	view.Header = d.header
	view.JudgedTo = p.judge.to.Seconds()
	view.isComplete = d.status == tacho.Complete
	view.found = p.judge.faults
	view.tail = shown
	view.edition = p.edition
	view.outdated = make(chan struct{})
	if p.needsReview {
		view.review()
		p.needsReview = false
	}
	d.replaceView(&view)
}

func (d *followed) replaceView(view *View) {
	if last := d.view.Swap(view); last != nil {
		close(last.outdated)
	}
	d.markReady()
}
