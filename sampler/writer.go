package sampler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// inboxSize holds several seconds of every standard channel at 60 Hz. An inbox
// grows to fit a faster drive, and is then reused.
const inboxSize = 64 << 10

// inboxCapacity needs s.mu. A scene reaches inboxKick before the writer's tick,
// so its inbox has room well beyond that.
func (s *Sampler) inboxCapacity() int {
	if len(s.children) > 0 {
		return 4 * inboxKick
	}
	return inboxSize
}

// write moves records from the inbox to batches and to the spool, until the
// last batch is there or ctx ends.
func (s *Sampler) write(ctx context.Context, b *batcher) {
	box, spare := s.delivery.box, make([]byte, 0, inboxSize)
	closeSpooled := sync.OnceFunc(func() { close(s.spooled) })
	tick := time.NewTicker(s.config.syncEvery)
	defer tick.Stop()
	seq, since, last, failing := b.seq, time.Now(), false, false
	for {
		due := false
		select {
		case <-tick.C:
			due = true
		case due = <-s.hurry:
		case <-s.kick:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		records, ended, cut := s.inbox, s.ended, s.cut
		s.inbox, s.room, s.kicked = slices.Grow(spare[:0], s.inboxCapacity()), s.room-int64(len(records)), false
		s.roomChanged.Broadcast()
		s.mu.Unlock()

		_ = b.add(records) // Record wrote them, so they are well formed
		if spare = records; b.seq != seq {
			seq, since = b.seq, time.Now()
		}
		switch {
		case last:
		case ended && cut:
			b.cut(interrupted)
		case ended:
			b.cut(finished)
		case len(b.pending) > 0 && !s.config.WaitForRoom && time.Since(since) >= s.config.maxAge:
			b.cut(notLast)
		}
		// A fast drive kicks many times a second. Its log keeps to the tick, unless
		// that is to find out whether a failing disk is back.
		err := box.persist(b.pending, due || failing)
		failing = err != nil
		s.spoolState(box.room(s.config.SpoolLimit), err)
		if last = ended; last {
			if closeSpooled(); err == nil {
				return
			}
		}
	}
}

func (s *Sampler) spoolState(room int64, err error) {
	if err == nil && room <= 0 {
		err = fmt.Errorf("%w: drives wait in %s, and refused ones stay there until they are sent again or deleted", ErrSpoolFull, cmp.Or(s.config.SpoolDir, "memory"))
	} else if err != nil {
		err = fmt.Errorf("the spool cannot be written, so the drive is kept in memory: %w", err)
	}
	s.mu.Lock()
	began := err != nil && s.status.Err == nil
	s.room, s.status.Err = room, err
	s.roomChanged.Broadcast()
	s.mu.Unlock()
	if began {
		s.config.Log.Error(err.Error())
	}
}
