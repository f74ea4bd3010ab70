package archive

import (
	"errors"
	"io/fs"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Verify checks every file of a session against its checksum, and every curve
// against its samples. It returns an error for each file that is wrong, and
// changes nothing.
func (a *Archive) Verify(id string) []error {
	// session.json is read before the inputs are listed. Otherwise a batch that
	// arrives between the two would look like one that was lost.
	info, infoErr := a.store.ReadSession(id)
	inputs, err := a.inputs(id)
	v := &verifier{archive: a, id: id, checkedUploads: map[string]bool{}}
	if errors.Is(err, session.ErrNotFound) && a.hasEarlyEdits(id) {
		v.checkEarlyEdits()
		return v.problems
	}
	if isGone(err) {
		return nil
	}
	if err != nil {
		return []error{err}
	}

	v.checkEarlyEdits()
	v.checkBatches(inputs)
	edits := inputs.Counts().Edits
	if info != nil {
		v.report(missingBatches(info, inputs)...)
		edits = max(edits, info.Inputs.Edits)
	}
	v.checkEdits(edits)

	stillRecording := errors.Is(infoErr, fs.ErrNotExist) && !a.hasAllBatches(id, inputs)
	if stillRecording {
		return v.problems
	}
	if infoErr != nil {
		return append(v.problems, infoErr)
	}
	v.checkDerived(info, inputs)
	return v.problems
}

// verifier gathers the problems of one session.
type verifier struct {
	archive  *Archive
	id       string
	problems []error
	// checkedUploads has the paths that were checked. Several edits may name one file.
	checkedUploads map[string]bool
}

// report notes each error that is not nil.
func (v *verifier) report(errs ...error) {
	for _, err := range errs {
		if err != nil {
			v.problems = append(v.problems, err)
		}
	}
}

// checkBatches checks the claim, the batches and a fork's copy.
func (v *verifier) checkBatches(inputs store.Inputs) {
	files := v.archive.store
	claim, claimErr := files.ReadClaim(v.id)
	v.report(claimErr)
	for _, seq := range inputs.Batches {
		var err error
		if claimErr == nil {
			_, err = v.archive.readBatch(claim.Session, seq)
		} else {
			// With no claim, nothing says which drive the batch should be of.
			_, err = files.ReadBatch(v.id, seq)
		}
		v.report(err)
	}
	if claim.Session.Fork == nil {
		return
	}
	origin, err := files.ReadOrigin(v.id)
	v.report(err)
	for _, seq := range origin.Batches {
		_, err := files.ReadCopy(v.id, seq)
		v.report(err)
	}
}

// checkEdits checks the first count edits, and the uploads that they name.
func (v *verifier) checkEdits(count int) {
	for n := 1; n <= count; n++ {
		edit, err := v.archive.store.ReadEdit(v.id, n)
		if err != nil {
			v.report(err)
			continue
		}
		v.checkUploads(edit)
	}
}

// checkEarlyEdits checks the edits that wait for the session, and their uploads.
func (v *verifier) checkEarlyEdits() {
	names, err := v.archive.store.ListEarly(v.id)
	v.report(err)
	for _, name := range names {
		early, err := v.archive.store.ReadEarly(v.id, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It has just been moved into the journal.
		}
		v.report(err)
		v.checkUploads(early.Edit)
	}
}

func (v *verifier) checkUploads(edit journal.Edit) {
	if edit.Attachment != nil && edit.Attachment.Stored() {
		v.checkAttachment(*edit.Attachment)
	}
	if edit.Video != nil && edit.Video.SHA256 != "" {
		v.checkVideo(*edit.Video)
	}
}

func (v *verifier) checkAttachment(attachment journal.Attachment) {
	path := store.AttachmentPath(v.id, attachment)
	if v.checkedUploads[path] {
		return
	}
	v.checkedUploads[path] = true
	v.report(v.archive.blobs.VerifyFile(path, attachment.SHA256))
}

func (v *verifier) checkVideo(video journal.Video) {
	path := store.VideoPath(v.id, video)
	if v.checkedUploads[path] {
		return
	}
	v.checkedUploads[path] = true
	v.report(v.archive.blobs.VerifyFile(path, video.SHA256))

	// An index that is missing is built when it is needed.
	_, err := v.archive.store.ReadIndex(v.id, video)
	if !errors.Is(err, fs.ErrNotExist) {
		v.report(err)
	}
}

// checkDerived checks the derived files. If all is well so far, and they were
// built from just these inputs, it also holds the curves against the samples.
func (v *verifier) checkDerived(info *session.Info, inputs store.Inputs) {
	result, err := v.archive.store.ReadResult(info, session.Everything)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		v.report(joined.Unwrap()...)
	}
	if len(v.problems) == 0 && inputs.Counts() == info.Inputs {
		v.report(v.checkCurves(result))
	}
}

// curveKey names one curve of a session.
type curveKey struct {
	roadUser string
	channel  string
}

// checkCurves returns an error for the first curve that is out of its bound.
func (v *verifier) checkCurves(result *session.Result) error {
	checkers := map[curveKey]*curves.Checker{}
	for _, track := range result.Tracks() {
		for i, curve := range track.Curves {
			checkers[curveKey{track.ID, curve.Channel.Name}] = curves.NewChecker(&track.Curves[i])
		}
	}

	err := v.archive.Batches(v.id, func(batch *tacho.Batch) error {
		for _, track := range batch.Tracks() {
			for _, column := range track.Columns {
				key := curveKey{track.ID, column.Name}
				if checkers[key] == nil {
					// The channel has no curve, which is right only if it has no sample.
					checkers[key] = curves.NewChecker(&curves.Curve{Channel: column.Channel})
				}
				if err := checkers[key].Add(track.Times, column.Values); err != nil {
					return v.wrongCurve(track.ID, err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	for key, checker := range checkers {
		if err := checker.Finish(); err != nil {
			return v.wrongCurve(key.roadUser, err)
		}
	}
	return nil
}

func (v *verifier) wrongCurve(roadUser string, err error) error {
	path := store.CurvesPath(v.id, roadUser)
	if roadUser == "" {
		return blob.Damaged(path, "%v", err)
	}
	return blob.Damaged(path, "%s: %v", roadUser, err)
}
