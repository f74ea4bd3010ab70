package ingest

import (
	"context"
	"sync"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// A notice tells of all that the store holds, so one that is written after several
// batches serves them all. A drive therefore has at most two messages waiting: the
// one whose notice is being written, and one that stands in for all that have come
// since. The others are acknowledged as soon as they are saved. If the notice fails,
// the message that stood in comes again, and it is written then.

// noticeTurns has a line for each drive whose notice is being written. The zero
// value has none.
type noticeTurns struct {
	mu sync.Mutex
	// next has the message that waits in each line, or nil, by the notice's key.
	next map[string]*waiter
}

type waiter struct {
	request noticeRequest
	// turn gets true when it is this one's turn, or false if another stands in for it.
	turn chan bool
}

// notifyInTurn returns nil when the notice has been written, or when another
// message that is not acknowledged yet will see to that.
func (s *Service) notifyInTurn(ctx context.Context, request noticeRequest) error {
	key := wire.NoticeKey(request.id, request.drive)
	w := s.turns.join(key, request)
	if !<-w.turn {
		return nil
	}
	defer s.turns.pass(key)
	return s.notify(ctx, w.request)
}

func (t *noticeTurns) join(key string, request noticeRequest) *waiter {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next == nil {
		t.next = map[string]*waiter{}
	}
	joining := &waiter{request: request, turn: make(chan bool, 1)}
	waiting, lineExists := t.next[key]
	switch {
	case !lineExists:
		t.next[key] = nil
		joining.turn <- true
	case waiting == nil:
		t.next[key] = joining
	case request.refused != nil:
		// A refusal is not in the store, so only its own message can bring it again.
		joining.request.trigger = request.trigger.And(waiting.request.trigger)
		t.next[key] = joining
		waiting.turn <- false
	default:
		waiting.request.trigger = waiting.request.trigger.And(request.trigger)
		joining.turn <- false
	}
	return joining
}

// pass gives the turn to the message that waits, or ends the line.
func (t *noticeTurns) pass(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	waiting := t.next[key]
	if waiting == nil {
		delete(t.next, key)
		return
	}
	t.next[key] = nil
	waiting.turn <- true
}
