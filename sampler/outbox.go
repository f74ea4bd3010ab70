package sampler

import "sync"

// outbox holds a drive's finished batches until the ingester has them. They are
// in the spool, or in memory if there is no spool or it cannot be written.
//
// Two goroutines use it. The writer calls stage, persist and measureRoom, and the
// delivery calls read and prune. Anyone may call contents.
//
// A batch is staged in memory, then persisted, and only then ready to be published.
// So a batch that the broker has is also on disk, unless the disk has failed.
type outbox struct {
	// These do not change once the goroutines have started.
	id      string        // the session's id
	drive   string        // the session's drive token
	folder  *folder       // nil with NoSpool
	changed chan struct{} // wakes the delivery when a batch is ready or the spool is crowded

	// mu guards the fields below. Only the writer changes staged, spooled and end,
	// so it may read those three without the lock.
	mu          sync.Mutex
	memory      map[int][]byte // the batches that are not on disk, by number
	memoryBytes int64          // the size of those batches
	staged      int            // the number of batches that have been cut
	spooled     int            // the batches before this one are on disk, unless they were pruned
	ready       int            // the batches before this one may be published
	first       int            // the batches before this one were saved, and pruned to make room
	logSeq      int            // the batch that the log on disk is for
	end         ending         // how the last staged batch ends the drive
	crowded     bool           // the spool is more than half full
}

func newOutbox(h header, f *folder) *outbox {
	return &outbox{
		id:      h.Session.ID,
		drive:   h.Session.Drive,
		folder:  f,
		changed: make(chan struct{}, 1),
		memory:  map[int][]byte{},
	}
}

// stage takes the next batch from the batcher.
func (o *outbox) stage(body []byte, end ending) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.memory[o.staged] = body
	o.memoryBytes += int64(len(body))
	o.staged++
	o.end = end
}

// batchFile returns the name of a batch's file. The caller holds o.mu.
func (o *outbox) batchFile(seq int) string {
	if seq == o.staged-1 {
		return fileName(seq, batchSuffixes[o.end])
	}
	return fileName(seq, batchSuffixes[notLast])
}

// persist syncs the staged batches to the spool. With withLog it also syncs
// pending, the records that follow them. If the disk fails, the batches become
// ready all the same, and are published from memory.
func (o *outbox) persist(pending []byte, withLog bool) error {
	defer o.markReady()
	if o.folder == nil {
		return nil
	}
	for o.spooled < o.staged {
		if err := o.spoolNext(); err != nil {
			return err
		}
	}
	if !withLog || o.end != notLast {
		return nil
	}
	err := o.folder.syncLog(o.staged, pending)

	// Even a sync that failed may have started the new log.
	o.mu.Lock()
	o.logSeq = o.folder.logSeq
	o.mu.Unlock()
	return err
}

// spoolNext moves the oldest batch that is not on disk from memory to the spool.
func (o *outbox) spoolNext() error {
	o.mu.Lock()
	name := o.batchFile(o.spooled)
	body := o.memory[o.spooled]
	o.mu.Unlock()

	// There is no body if the batch was saved and pruned while the disk was failing.
	if body != nil {
		if err := o.folder.writeFile(name, body); err != nil {
			return err
		}
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	o.dropFromMemory(o.spooled)
	o.spooled++
	return nil
}

// markReady lets the delivery publish every staged batch.
func (o *outbox) markReady() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ready < o.staged {
		o.ready = o.staged
		wake(o.changed)
	}
}

// dropFromMemory frees a batch, if it is in memory. The caller holds o.mu.
func (o *outbox) dropFromMemory(seq int) {
	o.memoryBytes -= int64(len(o.memory[seq]))
	delete(o.memory, seq)
}

// measureRoom returns how many more bytes may be recorded. If that is under half
// of the limit, it wakes the delivery to prune what the ingester has stored.
func (o *outbox) measureRoom(limit int64) int64 {
	room := limit
	if o.folder != nil {
		// The drive's own log does not count, or a small spool could never finish a batch.
		room -= o.folder.usage.total() - o.folder.logSize
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	room -= o.memoryBytes
	o.crowded = room < limit/2
	if o.crowded {
		wake(o.changed)
	}
	return room
}

// contents is a view of the outbox at one moment.
type contents struct {
	first    int    // the oldest batch that is still held
	count    int    // the number of batches that are ready, with the pruned ones
	end      ending // notLast until the last batch is ready
	crowded  bool   // the spool is more than half full
	inMemory bool   // some batches are only in memory, so an exit would lose them
}

// ended reports whether the drive's last batch is ready.
func (c contents) ended() bool { return c.end != notLast }

// awaitsNotice reports whether a notice would be of use: to finish the drive, or
// to make room.
func (c contents) awaitsNotice() bool { return c.ended() || c.crowded }

func (o *outbox) contents() contents {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := contents{first: o.first, count: o.ready, crowded: o.crowded, inMemory: len(o.memory) > 0}
	if o.ready == o.staged {
		c.end = o.end
	}
	return c
}

// read returns a batch that is ready, from memory or from the spool.
func (o *outbox) read(seq int) ([]byte, error) {
	o.mu.Lock()
	body := o.memory[seq]
	name := o.batchFile(seq)
	o.mu.Unlock()
	if body != nil {
		return body, nil
	}
	return readSpoolFile(o.folder.pathOf(name))
}

// prune deletes the batches before seq, which the ingester has stored. It leaves
// a drive that has ended alone, since that is soon removed whole.
func (o *outbox) prune(seq int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.end != notLast {
		return
	}
	for o.first < seq && !o.keepsCount(o.first) {
		o.dropFromMemory(o.first)
		if o.folder != nil {
			o.folder.deleteFile(o.batchFile(o.first))
		}
		o.first++
	}
}

// keepsCount reports whether a batch's file is all that would say, after a crash,
// how many batches there were. That is true of the newest one until a log follows
// it. The caller holds o.mu.
func (o *outbox) keepsCount(seq int) bool {
	isNewest := seq == o.spooled-1 && o.spooled == o.staged
	return isNewest && o.logSeq < o.spooled
}
