package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Load returns a session with the parts asked for. A session that is being
// recorded is derived up to its newest batch. So is one whose derived files are
// outdated or damaged, and those files are then written again.
func (a *Archive) Load(_ context.Context, id string, parts session.Parts) (*session.Result, error) {
	result, repairable, err := a.load(id, parts)
	if err != nil {
		return nil, err
	}
	if repairable {
		if _, err := a.Refresh(id, rewrite); err != nil {
			a.log.Warn("cannot build a session's derived files again", "session", id, "error", err)
		}
	}
	return result.View(parts), nil
}

// Summary returns a session and its performance without reading any samples, or
// nil if there is no such session. A session that is not sealed has no
// performance, channels or duration here.
func (a *Archive) Summary(id string) (*session.Result, error) {
	inputs, err := a.inputs(id)
	if isGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if _, err := a.store.ReadSession(id); !errors.Is(err, fs.ErrNotExist) {
		return a.Load(context.Background(), id, session.Parts{Performance: true})
	}
	info, _, err := a.describeUnsealed(id, inputs)
	if err != nil {
		return nil, err
	}
	return &session.Result{Session: info}, nil
}

// load returns at least the parts, untrimmed, and writes nothing. It reports
// whether the derived files are wrong and could be written again.
func (a *Archive) load(id string, parts session.Parts) (result *session.Result, repairable bool, err error) {
	inputs, err := a.inputs(id)
	if err != nil {
		return nil, false, err
	}
	stored, sealed, err := a.readStored(id, parts)
	if err != nil {
		return nil, false, err
	}
	if stored != nil && !isOutdated(stored.Session, inputs) {
		return stored, false, nil
	}

	fresh, err := a.deriveStored(id, inputs, sealed)
	if errors.Is(err, blob.ErrUnreachable) {
		return nil, false, err
	}
	if stored != nil && (err != nil || isWorse(fresh.Session, stored.Session)) {
		// Some input is lost, so the outdated result is the best record there is.
		return stored, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	repairable = sealed && a.blobs.Writable() && len(fresh.Session.Damaged) == 0
	return fresh, repairable, nil
}

// readStored reads a session's derived files. The result is nil if the session
// is not sealed, or if they cannot be read and should be derived instead.
func (a *Archive) readStored(id string, parts session.Parts) (result *session.Result, sealed bool, err error) {
	info, err := a.store.ReadSession(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err == nil {
		result, err = a.store.ReadResult(info, parts)
	}
	if errors.Is(err, blob.ErrNewer) || errors.Is(err, blob.ErrUnreachable) {
		return nil, true, err
	}
	return result, true, nil
}

// deriveStored builds a session from its stored inputs, and writes nothing.
func (a *Archive) deriveStored(id string, inputs store.Inputs, sealed bool) (*session.Result, error) {
	h, err := a.readHeader(id, inputs)
	if err != nil {
		return nil, err
	}
	return a.derive(h.Header, inputs, sealed)
}

// derive builds a session from a header and the stored batches. With sealed, no
// more batches are awaited.
func (a *Archive) derive(h derive.Header, inputs store.Inputs, sealed bool) (result *session.Result, err error) {
	a.deriving <- struct{}{}
	defer func() { <-a.deriving }()

	// A drive's batches come again after a restart. If a bug here could end the
	// process, one drive would stop the service for everyone, for good.
	defer func() {
		if value := recover(); value != nil {
			a.log.Error("a bug in Tacho", "session", h.Sent.ID, "panic", value, "stack", string(debug.Stack()))
			result = nil
			err = fmt.Errorf("deriving the session %s: %v", h.Sent.ID, value)
		}
	}()

	if len(inputs.Batches) >= longDriveBatches {
		restore := collectGarbageSooner()
		defer restore()
	}
	source := func(sequence *derive.Sequence) error { return a.readBatches(h.Sent, inputs, sequence) }
	return derive.Session(h, source, sealed)
}
