package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const (
	// MaxFollowed is how many drives one ingester follows at a time.
	MaxFollowed = 500
	// tailsBytes is the memory that their tails share.
	tailsBytes = 512 << 20
	// followFor is how long a drive is still followed after somebody last asked for it.
	// One that is complete has nothing to lose by being forgotten, and goes sooner.
	followFor         = time.Minute
	followCompleteFor = time.Second
)

// ErrTooMany says that a drive cannot be followed, because so many others are.
var ErrTooMany = fmt.Errorf("this ingester is at its limit of following %d drives", MaxFollowed)

var (
	errClosed = errors.New("the server is stopping")
	errIdle   = errors.New("the drive is no longer followed")
)

// Follower follows the drives that somebody watches. Each has a goroutine, which reads
// its stored batches once and then asks its sampler for what is new.
type Follower struct {
	wall    *Wall
	archive *archive.Archive
	queue   *broker.Queue
	log     *slog.Logger

	// catchingUp has a token while a stored batch is read and judged. A whole class may
	// be opened at once, and must leave the other cores to saving.
	catchingUp chan struct{}
	// editions numbers the tails.
	editions atomic.Int64

	// lifetime ends at Close, which calls cancel and waits for the goroutines in running.
	lifetime context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	// mu guards the fields below, and the lastAsked of each drive.
	mu     sync.Mutex
	drives map[string]*followed
	// listeners has the channels that hear of each session's changes, by its id.
	listeners map[string]map[chan struct{}]bool
}

// NewFollower feeds a wall from the broker, and returns a follower of its drives. The
// caller passes every change of a session to Changed, and calls Close at the end.
func NewFollower(wall *Wall, sessions *archive.Archive, queue *broker.Queue, log *slog.Logger) (*Follower, error) {
	lifetime, cancel := context.WithCancel(context.Background())
	f := &Follower{
		wall:       wall,
		archive:    sessions,
		queue:      queue,
		log:        log,
		catchingUp: make(chan struct{}, 1),
		lifetime:   lifetime,
		cancel:     cancel,
		drives:     map[string]*followed{},
		listeners:  map[string]map[chan struct{}]bool{},
	}
	err := errors.Join(queue.WatchLive(wall.Hear), queue.WatchParts(f.hearPart), queue.WatchEdited(f.Changed))
	if err != nil {
		cancel()
		return nil, err
	}
	return f, nil
}

// Close stops following, and tells those who wait on Closed.
func (f *Follower) Close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.running.Wait()
}

// Closed returns a channel that is closed when the server is stopping.
func (f *Follower) Closed() <-chan struct{} { return f.lifetime.Done() }

// Peek follows a drive, and returns its latest view. That is nil until the follower has
// caught up with the drive, and if it cannot follow it.
func (f *Follower) Peek(id string) *View {
	drive, err := f.start(id)
	if err != nil {
		return nil
	}
	return drive.view.Load()
}

// Follow is Peek, but waits for the first view, and says why if there is none.
func (f *Follower) Follow(ctx context.Context, id string) (*View, error) {
	drive, err := f.start(id)
	if err != nil {
		return nil, err
	}
	if view := drive.view.Load(); view != nil {
		return view, nil
	}
	select {
	case <-drive.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return drive.outcome()
}

// outcome returns the view of a drive that is ready, or why it has none.
func (d *followed) outcome() (*View, error) {
	if view := d.view.Load(); view != nil {
		return view, nil
	}
	return nil, d.failure
}

// FollowEdits is Follow for a caller who must find every edit that has been made so far.
func (f *Follower) FollowEdits(ctx context.Context, id string) (*View, error) {
	view, err := f.Follow(ctx, id)
	if err != nil {
		return nil, err
	}
	edited := *view
	edited.Header, err = f.readHeader(id, view.Header.Sent)
	if err != nil {
		return nil, err
	}
	edited.review()
	return &edited, nil
}

func (f *Follower) start(id string) (*followed, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lifetime.Err() != nil {
		return nil, errClosed
	}
	drive := f.drives[id]
	if drive == nil {
		if len(f.drives) >= MaxFollowed {
			return nil, ErrTooMany
		}
		drive = newFollowed(f, id)
		f.drives[id] = drive
		f.running.Go(func() { drive.run(f.lifetime) })
	}
	drive.lastAsked = time.Now()
	return drive, nil
}

// dropIfIdle forgets a drive that nobody has asked for in some time, and reports whether it did.
func (f *Follower) dropIfIdle(drive *followed, patience time.Duration) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	isIdle := time.Since(drive.lastAsked) > patience
	if isIdle {
		delete(f.drives, drive.id)
	}
	return isIdle
}

// drop forgets a drive, so that the next to ask for it starts afresh.
func (f *Follower) drop(drive *followed) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.drives[drive.id] == drive {
		delete(f.drives, drive.id)
	}
}

// bytesForEach returns the memory that one tail may have.
func (f *Follower) bytesForEach() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return tailsBytes / max(len(f.drives), 1)
}

func (f *Follower) hearPart(id string, part wire.Part) {
	f.mu.Lock()
	drive := f.drives[id]
	f.mu.Unlock()
	if drive == nil {
		return
	}
	select {
	case drive.parts <- part:
	default: // The drive's goroutine is busy, and will ask again.
	}
}

// TellEdited tells every ingester of an edit to a drive in progress, which may have no notice yet.
func (f *Follower) TellEdited(id string) {
	f.Changed(id)
	f.queue.TellEdited(id)
}

// Changed says that a session has had a batch or an edit, here or on another ingester.
func (f *Follower) Changed(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if drive := f.drives[id]; drive != nil {
		wake(drive.changed)
	}
	for listener := range f.listeners[id] {
		wake(listener)
	}
}

// Listen returns a channel that has a value after each change of a session. Changes
// that come close together may give only one. The caller calls stop when it is done.
func (f *Follower) Listen(id string) (changed <-chan struct{}, stop func()) {
	listener := make(chan struct{}, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listeners[id] == nil {
		f.listeners[id] = map[chan struct{}]bool{}
	}
	f.listeners[id][listener] = true
	return listener, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.listeners[id], listener)
		if len(f.listeners[id]) == 0 {
			delete(f.listeners, id)
		}
	}
}

// wake puts a value in a channel with a buffer of one, unless it has one already.
func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
