package outbox

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxSending is how many requests a receiver gets at once.
	maxSending = 8
	// sendEvery is how often a sender looks for messages that are due.
	sendEvery = 200 * time.Millisecond
	// listEvery is how often it looks for those of other processes.
	listEvery = 30 * time.Second

	firstBackoff = time.Second
	// maxBackoff bounds the wait of one message, and maxPause that of a receiver that is down.
	maxBackoff = 15 * time.Minute
	maxPause   = 5 * time.Minute
)

// sender delivers the messages of one receiver. A message that fails waits longer each time.
// While the receiver seems to be down, only one message at a time is tried again, so a
// long list costs it no more than a short one.
type sender struct {
	receiver Receiver
	files    files
	client   *http.Client
	metrics  *metrics
	log      *slog.Logger
	listNow  atomic.Bool

	// mu guards the fields below, and the queue's values.
	mu    sync.Mutex
	queue map[string]*queued
	// outages counts the tries in a row that found the receiver down, and outage is the last of them.
	outages int
	outage  outcome
	// pausedUntil holds back all but new messages. Those may show that the fault lay with the old ones.
	pausedUntil time.Time
	// heldUntil is what the receiver itself has asked for, and holds back every message.
	heldUntil   time.Time
	deliveredAt time.Time
	// problem is why the store's messages could not all be read.
	problem error
}

func newSender(receiver Receiver, files files, metrics *metrics, log *slog.Logger) *sender {
	return &sender{
		receiver: receiver,
		files:    files,
		client:   newClient(),
		metrics:  metrics,
		log:      log,
		queue:    map[string]*queued{},
	}
}

func (s *sender) run(ctx context.Context) {
	defer s.client.CloseIdleConnections()
	var sending sync.WaitGroup
	defer sending.Wait()
	slots := make(chan struct{}, maxSending)
	var nextList time.Time
	for ctx.Err() == nil {
		if s.listNow.Swap(false) || time.Now().After(nextList) {
			s.list(ctx)
			nextList = time.Now().Add(listEvery)
		}
		for _, q := range s.due() {
			slots <- struct{}{} // Each request ends when ctx does.
			if ctx.Err() != nil || !s.start(q) {
				<-slots
				break
			}
			sending.Go(func() {
				defer func() { <-slots }()
				s.try(ctx, q)
			})
		}
		select {
		case <-ctx.Done():
		case <-time.After(sendEvery):
		}
	}
}

// due returns the messages that may be tried now. The new ones come first, and then those
// that have been tried least, so that one that always fails keeps no other from its turn.
func (s *sender) due() []*queued {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	var due []*queued
	for _, q := range s.queue {
		if !q.sending && !now.Before(q.due) && s.mayTry(q, now) && s.queue[q.After] == nil {
			due = append(due, q)
		}
	}
	turn := func(q *queued) int {
		if q.isNew {
			return -1
		}
		return q.tries
	}
	slices.SortFunc(due, func(a, b *queued) int { return cmp.Or(turn(a)-turn(b), byAge(a.message, b.message)) })
	return due
}

func byAge(a, b message) int {
	return cmp.Or(a.At.Compare(b.At), a.Entry-b.Entry, cmp.Compare(a.ID, b.ID))
}

// mayTry reports whether the receiver may be sent a message. The caller holds s.mu.
func (s *sender) mayTry(q *queued, now time.Time) bool {
	isHeld := s.outage.isGone || now.Before(s.heldUntil)
	return !isHeld && (q.isNew || !now.Before(s.pausedUntil))
}

// start claims a message for one try, unless the receiver has been paused meanwhile.
func (s *sender) start(q *queued) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if !s.mayTry(q, now) {
		return false
	}
	if s.outages > 0 && !q.isNew {
		s.pausedUntil = now.Add(backoff(s.outages, maxPause))
	}
	q.sending = true
	return true
}

func (s *sender) try(ctx context.Context, q *queued) {
	body, isNext, err := s.bodyIfNext(q.message)
	if !isNext {
		s.putOff(q, err)
		return
	}
	result := s.post(ctx, q.ID, body)
	if ctx.Err() != nil && result.kind != delivered {
		return
	}
	s.metrics.tries.WithLabelValues(s.receiver.kind, string(result.kind)).Inc()
	s.noteReceiver(result)
	if result.kind != delivered {
		s.backOff(q, result)
		return
	}
	if err := s.drop(q.message); err != nil {
		s.putOff(q, err)
	}
}

// putOff ends a try that did not depend on the receiver. err is the store's, or nil.
func (s *sender) putOff(q *queued, err error) {
	if err != nil {
		s.backOff(q, outcome{kind: refused, reason: "the store failed: " + err.Error()})
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	q.sending = false
	if s.queue[q.After] == nil { // The message before it cannot be read.
		q.due = time.Now().Add(firstBackoff)
	}
}

func (s *sender) backOff(q *queued, result outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if result.kind == refused && q.last.kind != refused {
		s.log.Warn("a result was not taken", "id", q.ID, "reason", result.reason)
	}
	q.sending = false
	q.isNew = false
	q.tries++
	q.last = result
	q.due = time.Now().Add(backoff(q.tries, maxBackoff))
}

// noteReceiver notes what an outcome says of the receiver as a whole.
func (s *sender) noteReceiver(result outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if result.kind == delivered {
		s.deliveredAt = now
	}
	if s.outage.isGone {
		return // A request that was under way does not undo that.
	}
	if result.kind != failed {
		s.outages = 0
		s.outage = outcome{}
		s.pausedUntil = time.Time{}
		return
	}
	if s.outages == 0 {
		s.log.Warn("results wait for their receiver", "reason", result.reason)
	}
	// Requests that fail together count once.
	if s.outages == 0 || now.Sub(s.outage.at) >= firstBackoff {
		s.outages++
	}
	s.outage = result
	s.pausedUntil = now.Add(backoff(s.outages, maxPause))
	if result.retryAfter > 0 {
		s.heldUntil = now.Add(result.retryAfter)
	}
}

// tryNow ends every wait.
func (s *sender) tryNow() {
	s.listNow.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outages = 0
	s.outage.isGone = false
	s.pausedUntil = time.Time{}
	s.heldUntil = time.Time{}
	for _, q := range s.queue {
		q.due = time.Time{}
	}
}

// backoff doubles with each failure up to a limit. Up to a fifth more, at random, keeps ingesters apart.
func backoff(failures int, limit time.Duration) time.Duration {
	const maxDoublings = 20
	wait := min(firstBackoff<<min(failures-1, maxDoublings), limit)
	return wait + rand.N(wait/5)
}
