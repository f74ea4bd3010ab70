package archive

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

// Load returns a session with the parts asked for. Other readers may share the
// result, so the caller must not change what it points to.
//
// A session that is being recorded is derived up to its newest batch. So is one
// whose derived files are outdated or damaged, and those files are then written again.
//
// A session that the context's scope does not have is session.ErrNotFound.
func (a *Archive) Load(ctx context.Context, id string, parts session.Parts) (*session.Result, error) {
	if access.ScopeOf(ctx).IsLimited() {
		if err := a.ExistsFor(ctx, id); err != nil {
			return nil, err
		}
	}
	result, err := a.load(ctx, id, parts)
	if err != nil {
		return nil, err
	}
	if err := a.Limit(ctx, result.Session); err != nil {
		return nil, err
	}
	return result, nil
}

// load is Load for any scope. The result's Session is the caller's own copy.
func (a *Archive) load(ctx context.Context, id string, parts session.Parts) (*session.Result, error) {
	f, err := a.find(id, parts)
	if err != nil {
		return nil, err
	}
	repair := f.sealed && !f.isCurrent() && a.blobs.Writable()
	if repair {
		// Under the lock, only the first of several readers has to do the work.
		unlock, err := a.blobs.Lock(ctx, id)
		if err != nil {
			return nil, err
		}
		defer unlock()
		f, err = a.find(id, parts)
		if err != nil {
			return nil, err
		}
	}

	best, err := a.bestResult(ctx, &f, parts)
	if err != nil {
		return nil, err
	}
	if repair && f.mayReplaceWith(best.result) {
		if err := a.writeAndCheck(context.WithoutCancel(ctx), f.inputs, best.files); err != nil {
			a.log.Warn("cannot build a session's derived files again", "session", id, "error", err)
		}
	}
	view := best.result.View(parts)
	if !parts.Performance {
		view.Performance = nil
	}
	return view, nil
}

// Report returns the performance of a session that Refresh has found sealed.
func (a *Archive) Report(ctx context.Context, info *session.Info) (*perf.Report, error) {
	parts := session.Parts{Performance: true}
	result, err := a.store.ReadResult(info, parts)
	if blob.IsLost(err) {
		// The file is damaged, or an edit has replaced it since.
		result, err = a.Load(ctx, info.ID, parts)
	}
	if err != nil {
		return nil, err
	}
	return result.Performance, nil
}

// Summary returns a session and its performance without reading any samples, or
// nil if there is no such session. A session that is being recorded has no
// performance, channels or duration here.
func (a *Archive) Summary(id string) (*session.Result, error) {
	parts := session.Parts{Performance: true}
	if info, err := a.describeByLedger(id, IfDue); err == nil && info != nil && !info.Sealed() {
		return &session.Result{Session: info}, nil
	}
	f, err := a.find(id, parts)
	if isGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if !f.sealed {
		info, _, err := a.describeUnsealed(id, f.inputs)
		if err != nil {
			return nil, err
		}
		return &session.Result{Session: info}, nil
	}
	// A list of sessions must not wait for one that is being sealed again.
	if f.isCurrent() || (f.stored != nil && a.blobs.IsLocked(id)) {
		return f.stored.View(parts), nil
	}
	return a.load(context.Background(), id, parts)
}

// found is what the store has of a session.
type found struct {
	id     string
	inputs store.Inputs
	// sealed says that the session has a session.json, and has not been resumed since.
	sealed bool
	// info is that file. It is nil if the session is not sealed, or the file is damaged.
	info *session.Info
	// stored has info and the parts that were asked for. It is nil if any is damaged.
	stored *session.Result
}

func (f found) isCurrent() bool {
	return f.stored != nil && !isOutdated(f.info, f.inputs)
}

// mayReplaceWith reports whether a reader should write a result that it has derived.
func (f found) mayReplaceWith(result *session.Result) bool {
	info := result.Session
	isWhole := len(info.Damaged) == 0 && !info.Derivation.Failed
	isNoWorse := f.info == nil || !isWorse(info, f.info)
	return f.sealed && result != f.stored && isWhole && isNoWorse
}

// find lists a session's inputs, and then reads its derived files.
func (a *Archive) find(id string, parts session.Parts) (found, error) {
	inputs, err := a.inputs(id)
	if err != nil {
		return found{}, err
	}
	f := found{id: id, inputs: inputs}
	info, err := a.store.ReadSession(id)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && isResumed(info, len(inputs.Batches))) {
		return f, nil
	}
	f.sealed = true
	if err == nil {
		f.info = info
		f.stored, err = a.store.ReadResult(info, parts)
	}
	if errors.Is(err, blob.ErrNewer) || errors.Is(err, blob.ErrUnreachable) {
		return found{}, err
	}
	return f, nil
}

// bestResult returns the stored result if that is current, and otherwise derives
// one. The result has at least the parts, untrimmed. It may bring f's inputs up to date.
func (a *Archive) bestResult(ctx context.Context, f *found, parts session.Parts) (derived, error) {
	if f.isCurrent() {
		return derived{result: f.stored}, nil
	}
	fresh, err := a.deriveFound(ctx, f, parts)
	if errors.Is(err, blob.ErrUnreachable) || (err != nil && ctx.Err() != nil) {
		return derived{}, err
	}
	if f.stored != nil && (err != nil || isWorse(fresh.result.Session, f.info)) {
		// Some input is lost, so the outdated result is the best record there is.
		return derived{result: f.stored}, nil
	}
	return fresh, err
}

func (a *Archive) deriveFound(ctx context.Context, f *found, parts session.Parts) (derived, error) {
	h, err := a.readHeader(f.id, f.inputs)
	if err != nil {
		return derived{}, err
	}
	j := &job{
		header:       h.Header,
		inputs:       f.inputs,
		lanes:        a.reading,
		sealed:       f.sealed,
		skipMeasures: !parts.Performance,
		previous:     f.info,
	}
	fresh, err := a.derive(ctx, j)
	f.inputs = j.inputs
	return fresh, err
}
