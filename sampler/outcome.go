package sampler

import (
	"fmt"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// This file is the half of a delivery that decides, from the ingester's notice,
// what has become of the drive.

// handleNotice acts on a notice that was read after every ready batch had been
// published. It returns a result if the delivery is over.
func (d *delivery) handleNotice(n notice, box contents) *Result {
	if n.version.follows(d.baseline.version) {
		d.stored.Store(int64(n.Batches))
		d.revision.Store(int64(n.Revision))
		if result := d.finalResult(n, box); result != nil {
			return result
		}
		if !box.ended() {
			d.box.prune(min(n.Batches, box.count))
		} else if mayBePurged(n) && d.purgedAt == 0 {
			d.testForPurge(n, box)
		}
	}
	if n.version != d.lastSeen {
		d.lastSeen = n.version
		d.noteProgress()
	}
	if time.Since(d.lastProgress) <= d.resendAfter {
		return nil
	}

	// The notice stands still, so the ingester lacks a batch. If that is one which
	// could not be read, sending again would not help.
	if d.damage != nil && box.ended() {
		err := fmt.Errorf("part of the drive is lost: %w", d.damage)
		return &Result{ID: d.id(), Status: tacho.Interrupted, Samples: n.Samples, Err: err}
	}
	d.rewind(n, box)
	d.lastProgress = time.Now()
	d.resendAfter = min(2*d.resendAfter, longestResendAfter)
	return nil
}

// finalResult returns the result that a fresh notice gives a drive that has ended,
// or nil if the delivery must go on.
func (d *delivery) finalResult(n notice, box contents) *Result {
	if !box.ended() {
		return nil
	}
	result := &Result{ID: d.id(), Status: n.Status, Samples: n.Samples}

	// A notice keeps its error. One that the baseline already had may be from an
	// earlier try, so it counts only once the ingester can get no further.
	newError := n.Error != "" && n.Error != d.baseline.Error
	if !newError {
		// Another drive with this token may be stored, with the same counts.
		refusedAgain := n.Refusals > d.baseline.Refusals
		if d.isPurged(n) || (d.isSaved(n, box) && !refusedAgain) {
			result.Score = n.Score
			result.Verdict = n.Verdict
			result.Faults = n.Faults
			result.WhyNoScore = n.WhyNoScore
			if n.Deleted || n.Status == tacho.Deleted {
				result.Status = tacho.Deleted
				result.Err = ErrDeleted
			}
			return result
		}
		stillTakingBatches := n.Status == tacho.Recording && n.Awaits <= 0
		if n.Error == "" || stillTakingBatches {
			return nil
		}
	}
	result.Status = tacho.Refused
	result.Err = fmt.Errorf("%w: %s", ErrRefused, n.Error)
	return result
}

// isSaved reports whether a notice accounts for the whole of a drive that has ended.
func (d *delivery) isSaved(n notice, box contents) bool {
	expected := tacho.Complete
	if box.end == interrupted {
		expected = tacho.Interrupted
	}
	status := n.Status
	if status == tacho.Deleted {
		// That hides the drive's own status, and an older ingester says it of a
		// drive that still lacks batches. So only the counts can decide.
		status = tacho.Complete
	}
	if box.end == interrupted && status == tacho.Complete && n.Batches >= box.count {
		// The same drive may since have been sent whole.
		return d.leftover || int64(n.Samples) >= d.recordedSamples.Load()
	}
	if status != expected || n.Batches != box.count {
		return false
	}
	// Nobody knows how many samples a leftover has.
	return d.leftover || int64(n.Samples) == d.recordedSamples.Load()
}

// isPurged reports whether a notice shows that the session is erased for good.
func (d *delivery) isPurged(n notice) bool {
	if n.Purged {
		return true
	}
	return mayBePurged(n) && d.purgedAt > 0 && n.Revision >= d.purgedAt
}

// mayBePurged reports whether a notice is what an older ingester, which has no
// field for it, writes of a purged session. It writes the same of a session that
// is only deleted and lacks its first batch.
func mayBePurged(n notice) bool {
	return n.Status == tacho.Deleted && !n.Purged && n.Batches == 0 && n.Samples == 0
}

// testForPurge tells those two cases apart by sending every batch again. A deleted
// session then counts its first batch. A purged one goes on counting none, and its
// revision rises with every batch, where the other's does not rise with a repeat.
func (d *delivery) testForPurge(n notice, box contents) {
	d.rewind(n, box)
	d.purgedAt = n.Revision + box.count - d.next
}

// closeFolder keeps, removes or sets aside the drive's folder, as its result
// calls for. It returns the result with SetAside filled in.
func (d *delivery) closeFolder(result Result) Result {
	folder := d.box.folder
	if folder == nil {
		return result
	}
	switch {
	case result.Status == "": // the ingester has not answered, so a later run sends the drive
		folder.release()
	case result.Err == nil || result.Status == tacho.Deleted:
		folder.remove()
	default:
		path, err := folder.setAside(result.Err)
		if err != nil {
			d.link.log.Error("cannot set a drive aside", "folder", folder.path, "error", err)
			path = folder.path
		}
		result.SetAside = path
	}
	return result
}
