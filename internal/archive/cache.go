package archive

import (
	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/keyed"
	"github.com/tacho-telemetry/tacho/internal/lru"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// DefaultCacheBytes is how much memory the drives in progress may hold.
const DefaultCacheBytes = 512 << 20

// cache holds the running derivations of the drives in progress. Anything in it can
// be built again from the store, so anything may be forgotten at any time.
type cache struct {
	// turns lets one goroutine at a time use a drive's derivation, by its id.
	turns keyed.Mutex
	// feeding lets one batch of a drive at a time ask for that turn.
	feeding keyed.Mutex

	// budget is how many bytes drives and samples may hold between them.
	budget int
	// drives has each derivation that is not in use, without its samples.
	drives *lru.Cache[string, *runningDrive]
	// samples has those. They give way to the fitters, which are far smaller and cost
	// more to build again.
	samples *lru.Cache[string, *perf.Samples]
	// waiting has batches that were saved and could not be fitted at once.
	waiting *lru.Cache[batchKey, savedBatch]
}

// runningDrive is a running derivation, with what it was given.
type runningDrive struct {
	*derive.Running
	// token is the drive's, in case its id is ever another's.
	token string
	// hasCopy says that a fork's copy of its original has been added, or that it is no fork.
	hasCopy bool
	// added has the batches that it was given, in order.
	added []addedBatch
	// shared is the latest result that a reader took, or nil if a batch has come since.
	shared *sharedResult
}

type addedBatch struct {
	seq      int
	checksum uint32
}

// sharedResult serves all the readers who find the same inputs.
type sharedResult struct {
	result *session.Result
	// measured says that the report has its measures.
	measured bool
}

type batchKey struct {
	id  string
	seq int
}

// savedBatch is a batch that is durable, with its file's checksum.
type savedBatch struct {
	batch    *tacho.Batch
	checksum uint32
}

func newCache(budget int) *cache {
	forWaiting := budget / 32
	forDrives := budget - forWaiting
	return &cache{
		budget:  forDrives,
		drives:  lru.New[string, *runningDrive](forDrives),
		samples: lru.New[string, *perf.Samples](0),
		waiting: lru.New[batchKey, savedBatch](forWaiting),
	}
}

func startDrive(h derive.Header) *runningDrive {
	return &runningDrive{Running: derive.Start(h), token: h.Sent.Drive, hasCopy: h.Sent.Fork == nil}
}

// next returns the number of the batch that would follow with no hole.
func (d *runningDrive) next() int {
	if len(d.added) == 0 {
		return 0
	}
	return d.added[len(d.added)-1].seq + 1
}

func (d *runningDrive) add(saved savedBatch) error {
	d.shared = nil
	d.added = append(d.added, addedBatch{seq: saved.batch.Seq, checksum: saved.checksum})
	return d.Sequence().Add(saved.batch)
}

func (d *runningDrive) size() int {
	const addedBytes = 16
	size := d.Size() + addedBytes*cap(d.added)
	if d.shared != nil {
		size += derive.ResultSize(d.shared.result)
	}
	return size
}

// take removes a session's derivation from the cache, for a caller who has the turn.
// It starts a new one if there is none that serves the header.
func (c *cache) take(h derive.Header) *runningDrive {
	drive, found := c.drives.Take(h.Sent.ID)
	samples, _ := c.samples.Take(h.Sent.ID)
	if !found || drive.token != h.Sent.Drive || !drive.Serves(h) {
		return startDrive(h)
	}
	drive.Samples = samples
	return drive
}

// put returns a derivation to the cache, unless it cannot be carried on.
func (c *cache) put(id string, drive *runningDrive) {
	isEmpty := len(drive.added) == 0
	if isEmpty || drive.MayChange() {
		return
	}
	samples := drive.Samples
	drive.Samples = nil
	c.drives.Put(id, drive, drive.size())

	// Samples save only a second decoding, so they fill the cache to no more than a quarter.
	c.samples.SetBudget(max(0, c.budget/4-c.drives.Used()))
	if samples != nil {
		c.samples.Put(id, samples, samples.Size())
	}
}

// forget drops a session's derivation.
func (c *cache) forget(id string) {
	c.drives.Take(id)
	c.samples.Take(id)
}

// used returns how many bytes the cache holds.
func (c *cache) used() int {
	return c.drives.Used() + c.samples.Used() + c.waiting.Used()
}

// feed fits a batch that was just saved, if it is the next of a running derivation
// or the first of its drive. Otherwise the batch waits in the cache for a while. It
// never reads the store, and never waits for a reader.
func (a *Archive) feed(h derive.Header, saved savedBatch) {
	id := h.Sent.ID
	if saved.batch.Interrupted {
		return // It may yet be replaced by the whole batch.
	}
	defer a.cache.feeding.Hold(id)()

	if unlock, free := a.cache.turns.TryLock(id); free {
		defer unlock()
		drive := a.cache.take(h)
		if drive.hasCopy && drive.next() == saved.batch.Seq && !drive.Sequence().Ended() {
			a.feedFrom(id, drive, saved)
			return
		}
		a.cache.put(id, drive)
	}
	a.cache.waiting.Put(batchKey{id, saved.batch.Seq}, saved, derive.BatchSize(saved.batch))
}

// feedFrom fits a batch and any that waited for it, and puts the derivation back.
func (a *Archive) feedFrom(id string, drive *runningDrive, saved savedBatch) {
	err := a.catchPanic(id, func() error {
		if err := a.fit(drive, saved); err != nil {
			return err
		}
		return a.fitWaiting(id, drive, func(int) bool { return true })
	})
	// After a failure, the seal starts afresh and deals with it.
	if err == nil {
		a.cache.put(id, drive)
	}
}

// fitWaiting fits the waiting batches that come next, for as long as they are wanted.
func (a *Archive) fitWaiting(id string, drive *runningDrive, wanted func(seq int) bool) error {
	for !drive.Sequence().Ended() && wanted(drive.next()) {
		saved, found := a.cache.waiting.Take(batchKey{id, drive.next()})
		if !found || saved.batch.Session.Drive != drive.token {
			break
		}
		if err := a.fit(drive, saved); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) fit(drive *runningDrive, saved savedBatch) error {
	a.metrics.work.batchesFitted.Add(1)
	return drive.add(saved)
}

// forget drops all that this process remembers of a session.
func (a *Archive) forget(id string) {
	a.ledgers.Take(id)
	a.cache.forget(id)
	a.cache.waiting.RemoveFunc(func(key batchKey) bool { return key.id == id })
}
