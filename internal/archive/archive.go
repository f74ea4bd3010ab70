// Package archive runs the life of a session in a store: it accepts the batches,
// seals the session, and then loads, edits, forks, verifies and purges it.
//
// An Archive holds no state that matters. Any step can run twice, in any order,
// in any number of processes. seal.go explains how sealing makes that safe. What an
// Archive remembers, in cache.go and ledger.go, only saves work.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/keyed"
	"github.com/tacho-telemetry/tacho/internal/lru"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/replay"
)

// Archive is the sessions in a store.
type Archive struct {
	store  *store.Store
	blobs  *blob.Store
	roster *roster.Book
	// rules score the sessions that are new, unless saved has others.
	rules    *perf.Rules
	saved    ruleKeeper
	log      *slog.Logger
	metrics  *metrics
	listener Listener
	// measure is perf.Measure, except in a test of what happens when that fails.
	measure func(*perf.Drive, *perf.Rules) *perf.Report

	// sealing runs the jobs that save drives, and reading those of requests. So no
	// number of requests can keep a drive from being saved.
	sealing *lanes
	reading *lanes
	// lastSeal is when a session last began to be sealed, in Unix milliseconds.
	lastSeal atomic.Int64
	// editing lets one edit of a session be tried at a time, by its id.
	editing keyed.Mutex
	// copying has the time.Time at which each fork that is being copied began, by its id.
	copying sync.Map

	// The rest are caches, which may be emptied at any time.
	cache *cache
	// ledgers has one for each session that has had a batch lately, by its id.
	ledgers     *lru.Cache[string, *ledger]
	ledgerLocks keyed.Mutex
	// mu guards indexes, which has some videos' indexes, by the video's checksum.
	mu      sync.Mutex
	indexes map[string]*replay.Index
}

// Listener hears of the changes that people make. Each is durable by then, so a
// listener cannot fail it.
type Listener interface {
	// Edited says that a session's journal or derived files have changed.
	Edited(ctx context.Context, id string)
	// Purged says that a session is erased. drive is its token, or empty if that
	// could not be read.
	Purged(ctx context.Context, id, drive string)
}

type noListener struct{}

func (noListener) Edited(context.Context, string)         {}
func (noListener) Purged(context.Context, string, string) {}

// New returns the archive in a store. New sessions are scored by rules, or by
// the default rules if that is nil.
func New(s *store.Store, rules *perf.Rules, log *slog.Logger) *Archive {
	if rules == nil {
		rules = perf.DefaultRules()
	}
	cacheBytes := DefaultCacheBytes
	cores := runtime.GOMAXPROCS(0)
	readers := cores / 2
	if !s.Blobs().Writable() {
		cacheBytes = 0  // A command reads each session once or twice, and ends.
		readers = cores // It has no drives to save.
	}
	s.Blobs().SetLog(log)
	return &Archive{
		store:    s,
		blobs:    s.Blobs(),
		roster:   roster.NewBook(s.Blobs()),
		rules:    rules,
		log:      log,
		metrics:  newMetrics(),
		listener: noListener{},
		measure:  perf.Measure,
		sealing:  newLanes(max(2, cores)),
		reading:  newLanes(max(2, readers)),
		cache:    newCache(cacheBytes),
		ledgers:  lru.New[string, *ledger](ledgerCacheBytes),
		indexes:  map[string]*replay.Index{},
	}
}

// SetCacheBytes replaces DefaultCacheBytes. It must be called before the archive
// is used, if at all.
func (a *Archive) SetCacheBytes(budget int) {
	a.cache = newCache(budget)
}

// SetListener must be called before the archive is used, if at all.
func (a *Archive) SetListener(listener Listener) {
	a.listener = listener
}

// Store returns the store that the archive is in.
func (a *Archive) Store() *store.Store {
	return a.store
}

// Roster returns the people, the classes and the courses in the store.
func (a *Archive) Roster() *roster.Book {
	return a.roster
}

// Sessions returns every id in the store, in order.
func (a *Archive) Sessions() ([]string, error) {
	return a.store.Sessions()
}

// Find returns nil if there is a session with the id.
func (a *Archive) Find(id string) error {
	_, err := a.inputs(id)
	return err
}

// Exists is Find with an error that offers the nearest ids.
func (a *Archive) Exists(id string) error {
	err := a.Find(id)
	if errors.Is(err, session.ErrNotFound) {
		return a.offerNearest(id, err)
	}
	return err
}

func (a *Archive) offerNearest(id string, notFound error) error {
	ids, _ := a.store.Sessions() // Without the list, there is just nothing to offer.
	others := slices.DeleteFunc(ids, func(other string) bool { return other == id })
	return fmt.Errorf("%w%s", notFound, hint.Nearest(id, others))
}

// inputs lists a session's batches and edits. Its error is session.ErrNotFound
// or session.ErrPurged if there is no such session.
func (a *Archive) inputs(id string) (store.Inputs, error) {
	if tacho.CheckID(id) != nil {
		return store.Inputs{}, notFound(id)
	}
	if err := a.checkNotPurged(id); err != nil {
		return store.Inputs{}, err
	}
	inputs, err := a.listInputs(id)
	if err != nil || len(inputs.Batches) > 0 {
		return inputs, err
	}

	// A session that has lost all its batches exists for as long as session.json does.
	_, err = a.store.ReadSession(id)
	if errors.Is(err, fs.ErrNotExist) {
		return inputs, notFound(id)
	}
	if errors.Is(err, blob.ErrUnreachable) {
		return inputs, err
	}
	return inputs, nil
}

func (a *Archive) listInputs(id string) (store.Inputs, error) {
	inputs, err := a.store.Inputs(id)
	a.metrics.work.filesListed.Add(int64(len(inputs.Batches) + len(inputs.Edits)))
	return inputs, err
}

// isGone reports whether an error from inputs says that there is no such session.
func isGone(err error) bool {
	return errors.Is(err, session.ErrNotFound) || errors.Is(err, session.ErrPurged)
}
