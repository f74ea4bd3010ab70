// Package ingest turns batches into stored sessions, and reads them back.
//
// Archive is the part that needs only a store. Service feeds it from NATS.
// Neither holds state that matters: any step can run twice, in any order, in
// any number of processes.
package ingest

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/replay"
)

// ErrInvalid marks a request that is the caller's to mend.
var ErrInvalid = errors.New("invalid")

// invalid is an error of the kind ErrInvalid that reads as its cause does.
type invalid struct{ error }

func (invalid) Is(target error) bool { return target == ErrInvalid }

// Archive is the sessions in a store.
type Archive struct {
	store   *store.Store
	rules   *perf.Rules
	log     *slog.Logger
	metrics *metrics
	cores   chan struct{} // bounds the sessions that are in memory to be derived

	mu       sync.Mutex
	progress map[string]progress      // of sessions being recorded; only a cache
	indexes  map[string]*replay.Index // by the video's checksum; likewise
}

// NewArchive returns the archive in s. New sessions are scored by rules, or by
// the default rules if that is nil.
func NewArchive(s *store.Store, rules *perf.Rules, log *slog.Logger) *Archive {
	if rules == nil {
		rules = perf.DefaultRules()
	}
	return &Archive{
		store: s, rules: rules, log: log, metrics: newMetrics(), cores: make(chan struct{}, max(2, runtime.GOMAXPROCS(0))),
		progress: map[string]progress{}, indexes: map[string]*replay.Index{},
	}
}

// Store returns the store that the archive is in.
func (a *Archive) Store() *store.Store { return a.store }

// Rules returns the rules that new sessions are scored by.
func (a *Archive) Rules() *perf.Rules { return a.rules }

// Sessions returns every id in the store, in order.
func (a *Archive) Sessions() ([]string, error) { return a.store.Sessions() }

// CatalogSource returns the archive as a catalog reads it.
func (a *Archive) CatalogSource() catalog.Source {
	return catalog.Source{Sessions: a.store.Survey, Stamp: a.store.Stamp, Summary: a.Summary}
}

// inputs lists a session that exists.
func (a *Archive) inputs(id string) (store.Inputs, error) {
	notFound := fmt.Errorf("%w %.80q", session.ErrNotFound, id)
	if tacho.CheckID(id) != nil {
		return store.Inputs{}, notFound
	}
	if purged, err := a.store.Purged(id); err != nil {
		return store.Inputs{}, err
	} else if purged {
		return store.Inputs{}, fmt.Errorf("the session %s %w", id, session.ErrPurged)
	}
	in, err := a.store.Inputs(id)
	if err == nil && len(in.Batches) == 0 {
		if _, err := a.store.ReadSession(id); errors.Is(err, fs.ErrNotExist) {
			return in, notFound
		} else if errors.Is(err, blob.ErrUnreachable) {
			return in, err
		}
	}
	return in, err
}

// Exists returns an error that offers the nearest ids if there is no session id.
func (a *Archive) Exists(id string) error {
	_, err := a.inputs(id)
	if errors.Is(err, session.ErrNotFound) {
		ids, _ := a.store.Sessions()
		return fmt.Errorf("%w%s", err, hint.Nearest(id, slices.DeleteFunc(ids, func(other string) bool { return other == id })))
	}
	return err
}

// Load returns a session with the parts asked for. One that is being recorded
// is derived up to its newest batch, and so is one whose derived files are
// stale or damaged.
func (a *Archive) Load(id string, parts session.Parts) (*session.Result, error) {
	r, mendable, err := a.load(id, parts)
	if err != nil {
		return nil, err
	}
	if mendable {
		if _, err := a.settle(id, rewrite); err != nil {
			a.log.Warn("cannot build a session's derived files again", "session", id, "error", err)
		}
	}
	return r.View(parts), nil
}

// load returns at least the parts, untrimmed, and writes nothing. It reports
// whether the derived files should be written again.
func (a *Archive) load(id string, parts session.Parts) (r *session.Result, mendable bool, err error) {
	in, err := a.inputs(id)
	if err != nil {
		return nil, false, err
	}
	var stored *session.Result
	info, err := a.store.ReadSession(id)
	sealed := !errors.Is(err, fs.ErrNotExist)
	if err == nil {
		stored, err = a.store.ReadResult(info, parts)
	}
	switch {
	case errors.Is(err, blob.ErrNewer), errors.Is(err, blob.ErrUnreachable):
		return nil, false, err
	case err == nil && !stale(info, in):
		return stored, false, nil
	}
	readable := err == nil
	fresh, err := a.derive(id, in, sealed)
	if readable && !errors.Is(err, blob.ErrUnreachable) && (err != nil || worse(fresh.Session, info)) {
		return stored, false, nil
	} else if err != nil {
		return nil, false, err
	}
	return fresh, sealed && a.store.Blobs().Writable() && len(fresh.Session.Damaged) == 0, nil
}

// stale reports whether a sealed session has more to be built from.
func stale(info *session.Info, in store.Inputs) bool {
	return !lostInputs(info, in.Counts()) && (in.Counts() != info.Inputs || len(info.Damaged) > 0)
}

func lostInputs(info *session.Info, now session.Counts) bool {
	return now.Batches < info.Inputs.Batches || now.Edits < info.Inputs.Edits
}

// worse reports whether fresh lacks inputs that old was built from. Then old
// is the best record there is, and stays.
func worse(fresh, old *session.Info) bool {
	return lostInputs(old, fresh.Inputs) || len(fresh.Damaged) > len(old.Damaged)
}

// header is all that a session is built from, but for its batches.
type header struct {
	claim   store.Claim
	edits   []journal.Entry
	origins []string
	lost    []error // the files that are damaged or missing
	// claimLost says that the claim is among them, and was made up for.
	claimLost bool
}

func (h header) state() journal.State { return journal.Replay(h.claim.Session, h.claim.Rules, h.edits) }

func (a *Archive) header(id string, in store.Inputs) (h header, err error) {
	var lost error
	if h.claim, lost, err = a.claim(id, in); err != nil {
		return h, err
	} else if lost != nil {
		h.lost, h.claimLost = append(h.lost, lost), true
	}
	for n := 1; n <= in.Counts().Edits; n++ {
		switch e, err := a.store.ReadEdit(id, n); {
		case err == nil:
			h.edits = append(h.edits, journal.Entry{N: n, Edit: e})
		case blob.IsLost(err):
			h.lost = append(h.lost, err)
		default:
			return h, err
		}
	}
	journal.MarkUndone(h.edits)
	if fork := h.claim.Session.Fork; fork != nil {
		origin, err := a.store.ReadOrigin(id)
		if errors.Is(err, blob.ErrUnreachable) { // walk reports any other
			return h, err
		}
		if h.origins = origin.Sessions; h.origins == nil {
			h.origins = []string{fork.ID}
		}
	}
	return h, nil
}

// claim reads a session's claim. If that is lost, it says so, and makes up for
// it from the first batch that can be read.
func (a *Archive) claim(id string, in store.Inputs) (c store.Claim, lost, err error) {
	if c, err = a.store.ReadClaim(id); !blob.IsLost(err) {
		return c, nil, err
	}
	for _, seq := range in.Batches {
		if b, batchErr := a.store.ReadBatch(id, seq); batchErr == nil {
			return store.Claim{Session: b.Session, Rules: a.rules}, err, nil
		} else if errors.Is(batchErr, blob.ErrUnreachable) {
			return c, nil, batchErr
		}
	}
	return c, nil, err
}

// Journal returns a session's edits, oldest first.
func (a *Archive) Journal(id string) ([]journal.Entry, error) {
	in, err := a.inputs(id)
	if err != nil {
		return nil, err
	}
	h, err := a.header(id, in)
	if info, _ := a.store.ReadSession(id); info != nil {
		for _, skip := range info.Skipped {
			if i := slices.IndexFunc(h.edits, func(e journal.Entry) bool { return e.N == skip.N }); i >= 0 {
				h.edits[i].Skipped = skip.Reason
			}
		}
	}
	return h.edits, err
}

// Batches calls visit with each batch that a session is built from, in order.
// It fails if any is damaged.
func (a *Archive) Batches(id string, visit func(*tacho.Batch) error) error {
	in, err := a.inputs(id)
	if err != nil {
		return err
	}
	claim, _, err := a.claim(id, in)
	if err != nil {
		return err
	}
	w, err := a.walk(claim.Session, in, func(b *tacho.Batch, _ bool) error { return visit(b) })
	if err != nil {
		return err
	}
	if info, err := a.store.ReadSession(id); err == nil {
		w.lost = append(w.lost, missingBatches(info, in)...)
	}
	return errors.Join(w.lost...)
}
