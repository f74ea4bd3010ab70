package archive

import (
	"time"

	"github.com/tacho-telemetry/tacho/perf"
)

// Work is how many steps of each kind an archive has taken.
type Work struct {
	Listed, Heads, Read, Fitted, Measured int
}

// TakeWork returns the steps since it was last called.
func (a *Archive) TakeWork() Work {
	w := &a.metrics.work
	return Work{
		Listed:   int(w.filesListed.Swap(0)),
		Heads:    int(w.headsRead.Swap(0)),
		Read:     int(w.batchesRead.Swap(0)),
		Fitted:   int(w.batchesFitted.Swap(0)),
		Measured: int(w.measures.Swap(0)),
	}
}

// BeforeMeasuring has a function called with each drive that is about to be measured.
func (a *Archive) BeforeMeasuring(before func(id string)) {
	a.measure = func(drive *perf.Drive, rules *perf.Rules) *perf.Report {
		before(drive.Session.ID)
		return perf.Measure(drive, rules)
	}
}

// SetShortJobBytes changes how much a job may decode before it counts as long.
func (a *Archive) SetShortJobBytes(limit int) {
	a.sealing.shortBytes = limit
	a.reading.shortBytes = limit
}

// CacheBytes returns how much the cache holds.
func (a *Archive) CacheBytes() int { return a.cache.used() }

// Evictions are the ways in which an archive can forget something of a session.
var Evictions = []func(a *Archive, id string){
	func(a *Archive, id string) { a.cache.drives.Take(id) },
	func(a *Archive, id string) { a.cache.samples.Take(id) },
	func(a *Archive, _ string) { a.cache.waiting.RemoveFunc(func(batchKey) bool { return true }) },
	func(a *Archive, id string) { a.ledgers.Take(id) },
	(*Archive).forget,
}

// IsEditing reports whether an edit of a session is being tried.
func (a *Archive) IsEditing(id string) bool { return a.editing.IsLocked(id) }

// PretendToCopy holds what the copying of a fork's original holds, until finish is called.
func (a *Archive) PretendToCopy(id string, began time.Time) (finish func()) {
	a.copying.Store(id, began)
	return a.ledgerLocks.Hold(id)
}
