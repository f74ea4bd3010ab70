package ingest

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// sealing says when settle writes a session's derived files.
type sealing int

const (
	whenDue    sealing = iota // if its batches are all there, or it has more since it was sealed
	afterBatch                // also if it was interrupted, since that batch may have completed another
	giveUp                    // also if batches are still awaited
	rewrite                   // as whenDue, and also if session.json looks up to date
)

// settle brings a session's derived files up to date with its inputs, and
// returns the session. For one that was purged, it erases whatever is left.
func (a *Archive) settle(id string, when sealing) (*session.Info, error) {
	unlock, err := a.store.Blobs().Lock(id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return a.settleLocked(id, when)
}

// settleLocked lists the inputs again after each seal, since no lock spans
// machines. If they have changed, it may have written over some files of a later
// result, so it writes them all again, however new session.json looks.
func (a *Archive) settleLocked(id string, when sealing) (*session.Info, error) {
	var written *session.Info
	var from store.Inputs
	for {
		in, err := a.inputs(id)
		if errors.Is(err, session.ErrPurged) {
			a.forget(id)
			if eraseErr := a.store.Purge(id); eraseErr != nil {
				return nil, eraseErr
			}
		}
		switch {
		case err != nil:
			return nil, err
		case written != nil && from.Same(in):
			return written, nil
		case written != nil:
			when = rewrite
		}
		old, err := a.store.ReadSession(id)
		if err == nil && when == afterBatch && !stale(old, in) {
			when, err = a.afterRepeat(old)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) && when != giveUp:
			if info, whole, err := a.recording(id, in); err != nil || !whole {
				return info, err
			}
		case err != nil && !blob.IsLost(err):
			return nil, err
		case err == nil && when != rewrite && !stale(old, in):
			a.forget(id)
			return old, nil
		}
		a.forget(id)
		began := time.Now()
		r, err := a.derive(id, in, true)
		if err != nil {
			return nil, err
		} else if old != nil && worse(r.Session, old) {
			return old, nil
		}
		if err := a.store.WriteResult(r); err != nil {
			return nil, err
		}
		written, from = r.Session, in
		a.metrics.noteSeal(r, old == nil, began)
		a.log.Info("sealed", "session", id, "status", written.Status, "samples", written.Samples, "revision", written.Revision)
	}
}

// afterRepeat says what a batch calls for that a sealed session already counts.
// It may have completed one that was cut off. Or it comes again because its
// ingester died, perhaps after writing an older file over another's result.
func (a *Archive) afterRepeat(info *session.Info) (sealing, error) {
	if cmp.Or(info.Was, info.Status) == tacho.Interrupted {
		return rewrite, nil
	} else if !a.store.Blobs().Shared() {
		return whenDue, nil
	}
	_, err := a.store.ReadResult(info, session.Everything)
	if blob.IsLost(err) {
		return rewrite, nil
	}
	return whenDue, err
}

// progress is how far a session's batches reach with no hole.
type progress struct {
	batches, samples int
	ended            bool
}

// recording describes a session that is not sealed from the heads of its
// batches, and reports whether they are all there.
func (a *Archive) recording(id string, in store.Inputs) (info *session.Info, whole bool, err error) {
	h, err := a.header(id, in)
	if err != nil {
		return nil, false, err
	}
	a.mu.Lock()
	p := a.progress[id]
	a.mu.Unlock()
	if p.batches > len(in.Batches) || p.batches > 0 && in.Batches[p.batches-1] != p.batches-1 {
		p = progress{} // a file has gone
	}
	for !p.ended && in.Has(p.batches) {
		head, err := a.store.ReadHead(id, p.batches)
		if blob.IsLost(err) {
			break // so that the sampler sends it again
		} else if err != nil {
			return nil, false, err
		}
		p = progress{p.batches + 1, p.samples + head.Samples, head.Last}
	}
	a.mu.Lock()
	a.progress[id] = p
	a.mu.Unlock()
	info = h.describe(h.state(), tacho.Recording, in.Counts())
	info.Batches, info.Samples = p.batches, p.samples
	return info, p.ended, nil
}

func (a *Archive) forget(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.progress, id)
}

// Summary returns a session and its performance without reading any samples,
// or nil if there is no such session. One that is not sealed has no
// performance, channels or duration here.
func (a *Archive) Summary(id string) (*session.Result, error) {
	in, err := a.inputs(id)
	if errors.Is(err, session.ErrNotFound) || errors.Is(err, session.ErrPurged) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := a.store.ReadSession(id); errors.Is(err, fs.ErrNotExist) {
		info, _, err := a.recording(id, in)
		return &session.Result{Session: info}, err
	}
	return a.Load(id, session.Parts{Performance: true})
}
