package ingest

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Verify checks every file of a session against its checksum, and every curve
// against its samples. It returns an error for each file that is wrong, and
// changes nothing.
func (a *Archive) Verify(id string) []error {
	// session.json comes first, so that a batch that arrives meanwhile cannot
	// look like one that was lost.
	info, infoErr := a.store.ReadSession(id)
	in, err := a.inputs(id)
	if errors.Is(err, session.ErrNotFound) || errors.Is(err, session.ErrPurged) {
		return nil
	} else if err != nil {
		return []error{err}
	}
	found := a.verifyInputs(id, in, info)
	if errors.Is(infoErr, fs.ErrNotExist) {
		if _, whole, _ := a.recording(id, in); !whole {
			return found
		}
	}
	if infoErr != nil {
		return append(found, infoErr)
	}
	r, err := a.store.ReadResult(info, session.Everything)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		found = append(found, joined.Unwrap()...)
	}
	if len(found) == 0 && in.Counts() == info.Inputs {
		if err := a.verifyCurves(r); err != nil {
			found = append(found, err)
		}
	}
	return found
}

func (a *Archive) verifyInputs(id string, in store.Inputs, info *session.Info) (found []error) {
	note := func(err error) {
		if err != nil {
			found = append(found, err)
		}
	}
	claim, claimErr := a.store.ReadClaim(id)
	note(claimErr)
	for _, seq := range in.Batches {
		b, err := a.store.ReadBatch(id, seq)
		if err == nil && claimErr == nil {
			err = ofDrive(b, claim.Session)
		}
		note(err)
	}
	if claim.Session.Fork != nil {
		origin, err := a.store.ReadOrigin(id)
		note(err)
		for _, seq := range origin.Batches {
			_, err := a.store.ReadCopy(id, seq)
			note(err)
		}
	}
	edits := in.Counts().Edits
	if info != nil {
		found, edits = append(found, missingBatches(info, in)...), max(edits, info.Inputs.Edits)
	}
	checked := map[string]bool{}
	checkOnce := func(path, sum string) (first bool) {
		if first = !checked[path]; first {
			checked[path] = true
			note(a.store.Blobs().VerifyFile(path, sum))
		}
		return first
	}
	for n := 1; n <= edits; n++ {
		e, err := a.store.ReadEdit(id, n)
		if note(err); e.Attachment != nil && e.Attachment.Stored() {
			checkOnce(store.AttachmentPath(id, *e.Attachment), e.Attachment.SHA256)
		}
		if e.Video != nil && e.Video.SHA256 != "" && checkOnce(store.VideoPath(id, *e.Video), e.Video.SHA256) {
			if _, err := a.store.ReadIndex(id, *e.Video); !errors.Is(err, fs.ErrNotExist) { // one is built when it is needed
				note(err)
			}
		}
	}
	return found
}

// missingBatches names the batches that a sealed session had and has no more.
func missingBatches(info *session.Info, in store.Inputs) (found []error) {
	for seq := range info.Batches {
		if !in.Has(seq) {
			found = append(found, &blob.FileError{Path: store.BatchPath(info.ID, seq), Err: fs.ErrNotExist})
		}
	}
	if others := info.Inputs.Batches - len(in.Batches) - len(found); others > 0 {
		found = append(found, &blob.FileError{Path: store.SessionPath(info.ID), Err: fmt.Errorf("was built from %s that the store no longer has", plural(others, "batch", "batches"))})
	}
	return found
}

func (a *Archive) verifyCurves(r *session.Result) error {
	checkers := map[[2]string]*curves.Checker{} // by road user and channel
	for _, t := range r.Tracks() {
		for i, c := range t.Curves {
			checkers[[2]string{t.ID, c.Channel.Name}] = curves.NewChecker(&t.Curves[i])
		}
	}
	blame := func(roadUser string, err error) error {
		if err == nil {
			return nil
		} else if roadUser != "" {
			err = fmt.Errorf("%s: %w", roadUser, err)
		}
		return &blob.FileError{Path: store.CurvesPath(r.Session.ID, roadUser), Err: fmt.Errorf("%w: %w", blob.ErrDamaged, err)}
	}
	err := a.Batches(r.Session.ID, func(b *tacho.Batch) error {
		for _, t := range b.Tracks() {
			for _, c := range t.Columns {
				key := [2]string{t.ID, c.Name}
				if checkers[key] == nil {
					checkers[key] = curves.NewChecker(&curves.Curve{Channel: c.Channel})
				}
				if err := checkers[key].Add(t.Times, c.Values); err != nil {
					return blame(t.ID, err)
				}
			}
		}
		return nil
	})
	for key, k := range checkers {
		if err == nil {
			err = blame(key[0], k.Finish())
		}
	}
	return err
}
