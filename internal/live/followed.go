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
	d.progress = nil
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
			d.judgeIfDue()
		case <-d.changed:
			d.headerRead = time.Time{}
		case <-ticks.C:
			if d.follower.dropIfIdle(d, d.patience()) {
				return nil
			}
			if d.unanswered > 0 {
				d.judgeIfDue() // No answer has come to set that off.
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

// patience returns how long the drive is still followed when nobody asks for it.
func (d *followed) patience() time.Duration {
	if d.status == tacho.Complete {
		return followCompleteFor
	}
	return followFor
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

func (d *followed) judgeIfDue() {
	if d.progress.needsJudging && time.Since(d.judged) >= judgeEvery {
		d.judge()
	}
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
	last := d.view.Load()
	if last == nil && !d.hasAnswered && d.unanswered <= 1 {
		return
	}
	shown := p.shown()
	judgedTo := p.judge.to.Seconds()
	hasSameTail := last != nil && last.edition == p.edition && last.tail.count() == shown.count()
	if hasSameTail && !p.needsReview && last.JudgedTo == judgedTo {
		return
	}

	var view View
	if last != nil {
		view = *last
	}
	view.Header = d.header
	view.JudgedTo = judgedTo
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
