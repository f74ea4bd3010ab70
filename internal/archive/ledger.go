package archive

import (
	"errors"
	"io/fs"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Listing a session's batches costs more with each one. So a batch in the middle of
// a drive works from a ledger: what this process has seen of the session's inputs.
// Other processes add inputs too, so the ledger looks for the next batch and the
// next edit by name each time. Whatever ends or seals a drive works from a listing.

const (
	// ledgerCacheBytes is room for the ledgers of about 20,000 drives.
	ledgerCacheBytes = 64 << 20
	// maxProbes is the most batches that are looked for by name, instead of by a listing.
	maxProbes = 64
)

// ledger may be used only under its session's key in Archive.ledgerLocks.
type ledger struct {
	header derive.Header

	// batches counts those that are stored with none missing before them. It stops
	// short of one that ends the drive, since that may be replaced by one that does not.
	batches int
	// samples counts the trainee's samples in those batches.
	samples int
	// later has the other batches that are known to be stored. A value is nil until
	// that batch's head is known.
	later map[int]*store.Head

	// open is a number below which no stored batch ends the drive for good.
	open int

	// volumes has what each batch that this process admitted adds to the session,
	// where that is anything. volume is their sum.
	volumes map[int]derive.Volume
	volume  derive.Volume
}

// has reports whether a batch is known to be stored.
func (l *ledger) has(seq int) bool {
	_, isLater := l.later[seq]
	return seq < l.batches || isLater
}

// count returns how many batches are known to be stored.
func (l *ledger) count() int {
	return l.batches + len(l.later)
}

func (l *ledger) size() int {
	const headerBytes, editBytes, entryBytes = 3 << 10, 1 << 10, 80
	size := headerBytes + len(l.header.Sent.Metadata) + editBytes*len(l.header.Edits)
	return size + entryBytes*(len(l.later)+len(l.volumes))
}

// addVolume counts a batch's marks and events, and fails if the session would then
// have too many. It counts only some of them, so deriving checks the limits again.
func (l *ledger) addVolume(seq int, added derive.Volume) error {
	_, isCounted := l.volumes[seq]
	if isCounted || l.has(seq) || added == (derive.Volume{}) {
		return nil
	}
	sum := l.volume.Plus(added)
	if err := sum.Check(); err != nil {
		return err
	}
	l.volume = sum
	l.volumes[seq] = added
	return nil
}

// keepLedger stores a ledger that may have grown.
func (a *Archive) keepLedger(l *ledger) {
	a.ledgers.Put(l.header.Sent.ID, l, l.size())
}

// updateLedger returns a session's ledger with what a listing has shown. It starts
// the ledger if there is none. The caller holds its lock.
func (a *Archive) updateLedger(h derive.Header, inputs store.Inputs) (*ledger, error) {
	id := h.Sent.ID
	l, found := a.ledgers.Get(id)
	if !found || l.header.Sent.Drive != h.Sent.Drive {
		l = &ledger{volumes: map[int]derive.Volume{}}
	}
	l.header = h

	lost, err := a.hasLostBatch(id, inputs, l.batches)
	if err != nil {
		return nil, err
	}
	if lost {
		l.batches = 0
		l.samples = 0
	}
	known := l.later
	l.later = map[int]*store.Head{}
	for _, seq := range inputs.Batches {
		if seq >= l.batches {
			l.later[seq] = known[seq]
		}
	}
	a.keepLedger(l)
	return l, nil
}

// hasLostBatch reports whether any of a session's first count batches has gone. The
// listing may be older than some of them, so each that it lacks is looked for.
func (a *Archive) hasLostBatch(id string, inputs store.Inputs, count int) (bool, error) {
	if inputs.HasFirst(count) {
		return false, nil
	}
	for seq := range count {
		if inputs.Has(seq) {
			continue
		}
		_, err := a.readHead(id, seq)
		if blob.IsLost(err) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// noteStored tells a session's ledger of a batch that is durable, and returns the
// session's header if there is a ledger. head is nil if it is not known.
func (a *Archive) noteStored(id string, seq int, head *store.Head) (h derive.Header, found bool) {
	defer a.ledgerLocks.Hold(id)()
	l, found := a.ledgers.Get(id)
	if !found {
		return derive.Header{}, false
	}
	if seq >= l.batches {
		l.later[seq] = head
		a.keepLedger(l)
	}
	return l.header, true
}

// describeProgress describes a session from the heads of its batches, without
// decoding any. It reports whether the batches are all there.
func (a *Archive) describeProgress(l *ledger) (info *session.Info, allThere bool, err error) {
	last, err := a.advance(l)
	if err != nil {
		return nil, false, err
	}
	h := l.header
	h.Inputs.Batches = l.count()
	info = h.Describe(tacho.Recording)
	info.Batches = l.batches
	info.Samples = l.samples
	if last != nil {
		info.Batches++
		info.Samples += last.Samples
	}
	return info, last != nil, nil
}

// advance counts the batches up to the first that is missing. If it comes to one
// that ends the drive, it returns that one's head.
func (a *Archive) advance(l *ledger) (last *store.Head, err error) {
	for {
		head := l.later[l.batches]
		if head == nil || head.Last {
			read, err := a.readHead(l.header.Sent.ID, l.batches)
			if blob.IsLost(err) {
				return nil, nil // The batch is not counted, so its sampler sends it again.
			}
			if err != nil {
				return nil, err
			}
			head = &read
		}
		if head.Last {
			l.later[l.batches] = head
			return head, nil
		}
		delete(l.later, l.batches)
		l.batches++
		l.samples += head.Samples
	}
}

// readNewEdits adds the edits that have come since the ledger's header was read.
// It reports false if it meets one that is damaged.
func (a *Archive) readNewEdits(l *ledger) (ok bool, err error) {
	for {
		edit, err := a.store.ReadEdit(l.header.Sent.ID, l.header.Inputs.Edits+1)
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		if blob.IsLost(err) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		l.header = l.header.WithEdit(edit)
	}
}

// isBeforeEnd reports whether it is sure, with no listing, that no batch before
// seq ends the drive for good.
func (a *Archive) isBeforeEnd(l *ledger, seq int) (bool, error) {
	open := max(l.open, l.batches)
	if seq-open > maxProbes {
		return false, nil
	}
	// Only the highest stored batch can end a drive.
	for earlier := seq - 1; earlier >= open; earlier-- {
		head, err := a.readHead(l.header.Sent.ID, earlier)
		if blob.IsLost(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		return !endsForGood(head), nil
	}
	return true, nil
}

// endsForGood reports whether no batch may follow. One that was cut off does not
// end a drive for good, since the rest may yet be sent.
func endsForGood(head store.Head) bool {
	return head.Last && !head.Interrupted
}

func (a *Archive) readHead(id string, seq int) (store.Head, error) {
	a.metrics.work.headsRead.Add(1)
	return a.store.ReadHead(id, seq)
}

// describeUnsealed is describeProgress for a caller that has listed the inputs.
func (a *Archive) describeUnsealed(id string, inputs store.Inputs) (info *session.Info, allThere bool, err error) {
	h, err := a.readHeader(id, inputs)
	if err != nil {
		return nil, false, err
	}
	defer a.ledgerLocks.Hold(id)()
	l, err := a.updateLedger(h.Header, inputs)
	if err != nil {
		return nil, false, err
	}
	return a.describeProgress(l)
}

// hasAllBatches reports whether an unsealed session is known to have all its batches.
func (a *Archive) hasAllBatches(id string, inputs store.Inputs) bool {
	_, allThere, err := a.describeUnsealed(id, inputs)
	return err == nil && allThere
}
