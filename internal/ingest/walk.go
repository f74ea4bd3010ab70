package ingest

import (
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// walked is what came of reading a session's batches in order.
type walked struct {
	inherited   int // samples that a fork copied
	whole       int // batches stored with no hole
	missing     int
	ended       bool // the last batch was reached
	interrupted bool
	setAside    error   // why the batches from some point on are not used
	lost        []error // the files that are damaged
	tree        tacho.Tree
}

// walk calls visit with each batch that can be used, and says whether one is
// missing before it. The columns carry the session's own declarations. A fork
// starts with its copy of the original.
func (a *Archive) walk(s tacho.Session, in store.Inputs, visit func(b *tacho.Batch, afterHole bool) error) (w walked, err error) {
	seam := seam{tree: &w.tree, tracks: map[string]*trackSeam{}}
	if s.Fork != nil {
		if err := a.walkCopy(s.ID, &w, &seam, visit); err != nil {
			return w, err
		}
	}
	next := 0
	for _, seq := range in.Batches {
		b, err := a.store.ReadBatch(s.ID, seq)
		if err == nil {
			err = ofDrive(b, s)
		}
		if blob.IsLost(err) {
			w.lost = append(w.lost, err)
			continue
		} else if err != nil {
			return w, err
		}
		if seq == w.whole {
			w.whole++
		}
		if w.setAside != nil {
			continue
		}
		if err := seam.join(b, seq > next || w.missing+len(w.lost) > 0); err != nil {
			w.setAside = fmt.Errorf("batch %d and those after it are set aside: %w", seq, err)
			continue
		}
		if err := visit(b, seq > next); err != nil {
			return w, err
		}
		w.missing, next = w.missing+seq-next, seq+1
		if b.Last {
			w.ended, w.interrupted = true, b.Interrupted
			break
		}
	}
	return w, nil
}

func (a *Archive) walkCopy(id string, w *walked, s *seam, visit func(*tacho.Batch, bool) error) error {
	note := func(err error) error {
		if blob.IsLost(err) {
			w.lost, err = append(w.lost, err), nil
		}
		return err
	}
	origin, err := a.store.ReadOrigin(id)
	if err = note(err); err != nil {
		return err
	}
	next := 0
	for _, seq := range origin.Batches {
		b, err := a.store.ReadCopy(id, seq)
		if err == nil {
			if err = s.join(b, true); err == nil {
				err = visit(b, seq > next)
			}
			w.inherited, next = w.inherited+len(b.Times), seq+1
		}
		if err = note(err); err != nil {
			return err
		}
	}
	s.inherit()
	return nil
}

// ofDrive checks that a stored batch was not copied in from another drive.
func ofDrive(b *tacho.Batch, s tacho.Session) error {
	if b.Session.Drive == s.Drive {
		return nil
	}
	return &blob.FileError{Path: store.BatchPath(s.ID, b.Seq), Err: fmt.Errorf("%w: it is of another drive", blob.ErrDamaged)}
}
