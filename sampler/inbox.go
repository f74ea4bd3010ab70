package sampler

// The inbox is the buffer between Record and the writer. The writer takes the
// whole of it and leaves an empty one, so the two share a lock only for a moment.

// These sizes are in bytes.
const (
	// inboxStartSize holds several seconds of every standard channel at 60 Hz. An
	// inbox grows to fit a faster drive, and is then reused.
	inboxStartSize = 64 << 10
	// At inboxWakeSize, the writer is woken and does not wait for its tick.
	inboxWakeSize = 128 << 10
	// At inboxWaitSize, a sender with WaitForRoom waits for the writer to catch up.
	inboxWaitSize = 2 * inboxWakeSize
	// inboxSceneSize is for a drive with other road users. It reaches inboxWakeSize
	// before the writer's tick, so it needs room well beyond that.
	inboxSceneSize = 4 * inboxWakeSize
	// inboxFileSize is for a sender with WaitForRoom. It has room for the sample that
	// takes it past inboxWaitSize.
	inboxFileSize = inboxWaitSize + 8<<10
	// inboxMaxSize bounds the memory that is taken while the disk hangs.
	inboxMaxSize = 64 << 20
)

// inboxCapacity returns the size that an inbox is given in advance. The caller
// holds s.mu.
func (s *Sampler) inboxCapacity() int {
	if len(s.children) > 0 {
		return inboxSceneSize
	}
	if s.config.WaitForRoom {
		return inboxFileSize
	}
	return inboxStartSize
}

// inboxHasRoom reports whether one more record may be appended. The caller holds s.mu.
func (s *Sampler) inboxHasRoom() bool {
	size := int64(len(s.inbox))
	if s.config.WaitForRoom && size >= inboxWaitSize {
		return false
	}
	return size < min(s.room, inboxMaxSize)
}

// wakeWriterIfFilling wakes the writer once for each inbox that reaches
// inboxWakeSize. The caller holds s.mu.
func (s *Sampler) wakeWriterIfFilling() {
	if len(s.inbox) >= inboxWakeSize && !s.writerWoken {
		s.writerWoken = true
		wake(s.wakeWriter)
	}
}

// takeInbox returns the inbox's records and makes spare the new inbox. If the
// ending is not notLast, these records are the drive's last.
func (s *Sampler) takeInbox(spare []byte) ([]byte, ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := s.inbox
	s.inbox = grow(spare[:0], s.inboxCapacity())
	s.room -= int64(len(records))
	s.writerWoken = false
	s.roomChanged.Broadcast()
	return records, s.ending
}
