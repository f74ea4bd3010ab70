package sampler

import (
	"sync"
)

// outbox holds a drive's finished batches until the ingester has them. They
// are in the spool, or in memory if there is none or it cannot be written.
type outbox struct {
	id, drive string
	folder    *folder // nil with NoSpool
	wake      chan struct{}

	mu      sync.Mutex
	memory  map[int][]byte
	held    int64 // bytes in memory
	first   int   // the batches before it were saved, and deleted to make room
	spooled int   // the batches before it are on disk
	logged  int   // the batch that the log on disk is for
	staged  int
	ready   int    // the batches before it may be published
	end     ending // of the last staged batch
	crowded bool   // the spool is nearly full
}

func newOutbox(h header, f *folder) *outbox {
	return &outbox{id: h.Session.ID, drive: h.Session.Drive, folder: f, wake: make(chan struct{}, 1), memory: map[int][]byte{}}
}

// signal wakes whoever waits on c, or will next.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (o *outbox) stage(body []byte, end ending) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.memory[o.staged], o.held, o.staged, o.end = body, o.held+int64(len(body)), o.staged+1, end
}

// fileName needs o.mu.
func (o *outbox) fileName(seq int) string {
	if seq == o.staged-1 {
		return name(seq, batchSuffix[o.end])
	}
	return name(seq, batchSuffix[notLast])
}

// persist syncs the staged batches to the spool, and with log the records that
// follow them. If the disk fails they are published all the same, from memory.
// Only one goroutine may stage and persist.
func (o *outbox) persist(pending []byte, log bool) error {
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.ready < o.staged {
			o.ready = o.staged
			signal(o.wake)
		}
	}()
	if o.folder == nil {
		return nil
	}
	for o.spooled < o.staged {
		o.mu.Lock()
		name, body := o.fileName(o.spooled), o.memory[o.spooled]
		o.mu.Unlock()
		if body != nil { // else it was saved before the disk came back
			if err := o.folder.write(name, body); err != nil {
				return err
			}
		}
		o.mu.Lock()
		o.forget(o.spooled)
		o.spooled++
		o.mu.Unlock()
	}
	if o.end != notLast || !log {
		return nil
	}
	err := o.folder.syncLog(o.staged, pending)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.logged = o.folder.logSeq
	return err
}

func (o *outbox) forget(seq int) {
	o.held -= int64(len(o.memory[seq]))
	delete(o.memory, seq)
}

// room returns how many more bytes may be recorded. It is for the goroutine
// that persists.
func (o *outbox) room(limit int64) int64 {
	room := limit
	if o.folder != nil {
		room -= o.folder.usage.get() - o.folder.logSize
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	room -= o.held
	if o.crowded = room < limit/2; o.crowded {
		signal(o.wake)
	}
	return room
}

// contents is a view of the outbox at one moment.
type contents struct {
	first, count int
	end          ending // notLast until the last batch is ready
	crowded      bool
	unsafe       bool // some batches are only in memory
}

func (o *outbox) contents() contents {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := contents{first: o.first, count: o.ready, crowded: o.crowded, unsafe: len(o.memory) > 0}
	if o.ready == o.staged {
		c.end = o.end
	}
	return c
}

func (o *outbox) read(seq int) ([]byte, error) {
	o.mu.Lock()
	body, name := o.memory[seq], o.fileName(seq)
	o.mu.Unlock()
	if body != nil {
		return body, nil
	}
	return readFile(o.folder.file(name))
}

// prune deletes the batches before seq, which the ingester has stored.
func (o *outbox) prune(seq int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for ; o.first < seq && o.end == notLast; o.first++ {
		// Until a log follows it, the newest file is what says how many there were.
		if o.first+1 == o.spooled && o.logged < o.spooled && o.staged == o.spooled {
			return
		}
		if o.forget(o.first); o.folder != nil {
			o.folder.delete(o.fileName(o.first))
		}
	}
}
