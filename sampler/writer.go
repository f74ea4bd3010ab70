package sampler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// writer moves records from the inbox to batches and to the spool. It runs on a
// goroutine of its own, which owns all its fields and the batcher.
type writer struct {
	sampler *Sampler
	batcher *batcher
	box     *outbox

	spare       []byte    // the previous inbox, which becomes the next one; nil at first
	seq         int       // the batch that was being filled when the writer last looked
	seqBegan    time.Time // when the writer first saw that batch
	lastIsCut   bool      // the drive's last batch has been cut
	diskFailing bool      // the previous round could not write to the spool
}

func newWriter(s *Sampler, b *batcher) *writer {
	return &writer{
		sampler:  s,
		batcher:  b,
		box:      s.delivery.box,
		seq:      b.seq,
		seqBegan: time.Now(),
	}
}

// run returns when the last batch is in the spool, or when ctx ends. While the
// disk fails, it tries again at each tick.
func (w *writer) run(ctx context.Context) {
	s := w.sampler
	tick := time.NewTicker(s.config.syncEvery)
	defer tick.Stop()
	var asks <-chan wire.Place
	if !s.config.NoLive {
		var stopListening func()
		asks, stopListening = s.delivery.link.listenForAsks(s.ID())
		defer stopListening()
	}
	for {
		ticked := false
		select {
		case <-tick.C:
			ticked = true
		case <-s.testTick:
			ticked = true
		case <-s.wakeWriter:
		case place := <-asks:
			w.batchInbox()
			s.delivery.link.publishPart(s.ID(), w.batcher.partFrom(place))
		case <-ctx.Done():
			return
		}

		w.batchInbox()
		w.persist(ticked)
		if !w.lastIsCut {
			continue
		}
		// Close waits for one try only, so that a disk that has failed cannot hang it.
		if !isClosed(s.spooled) {
			close(s.spooled)
		}
		if !w.diskFailing {
			return
		}
	}
}

// batchInbox empties the inbox into the batcher, and cuts a partial batch if the
// drive has ended or the batch has waited too long.
func (w *writer) batchInbox() {
	records, end := w.sampler.takeInbox(w.spare)
	_ = w.batcher.add(records) // Record wrote them, so they are well formed
	w.spare = records
	if w.batcher.seq != w.seq {
		w.seq = w.batcher.seq
		w.seqBegan = time.Now()
	}

	if w.lastIsCut {
		return
	}
	switch {
	case end != notLast:
		w.batcher.cut(end)
		w.lastIsCut = true
	case w.batchIsOverdue():
		w.batcher.cut(notLast)
	}
}

// batchIsOverdue reports whether a partial batch has waited long enough to be sent.
func (w *writer) batchIsOverdue() bool {
	config := &w.sampler.config
	if config.WaitForRoom {
		return false // a file's batches must not depend on how fast it is sent
	}
	return len(w.batcher.pending) > 0 && time.Since(w.seqBegan) >= config.maxBatchAge
}

// persist writes to the spool, and tells the sampler how that went.
func (w *writer) persist(ticked bool) {
	// A fast drive wakes the writer many times a second. Its log is still synced
	// only at the tick, unless that is to find out whether a failing disk is back.
	withLog := ticked || w.diskFailing
	err := w.box.persist(w.batcher.pending, withLog)
	w.diskFailing = err != nil

	room := w.box.measureRoom(w.sampler.config.SpoolLimit)
	w.sampler.setSpoolState(room, err)
}

// setSpoolState gives Record the room that is left, and Status the spool's
// problem. A problem is logged only when it begins.
func (s *Sampler) setSpoolState(room int64, writeErr error) {
	var problem error
	switch {
	case writeErr != nil:
		problem = fmt.Errorf("the spool cannot be written, so the drive is kept in memory: %w", writeErr)
	case room <= 0:
		problem = fmt.Errorf("%w: drives wait in %s, and refused ones stay there until they are sent again or deleted",
			ErrSpoolFull, cmp.Or(s.config.SpoolDir, "memory"))
	}

	s.mu.Lock()
	isNew := problem != nil && s.status.Err == nil
	s.status.Err = problem
	s.room = room
	s.roomChanged.Broadcast()
	s.mu.Unlock()

	if isNew {
		s.config.Log.Error(problem.Error())
	}
}
